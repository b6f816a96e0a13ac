"""Tables as text."""

from __future__ import annotations

from collections.abc import Container, Sequence


def table(rows: Sequence[Sequence[object]], text_columns: Container[int] = (0,)) -> str:
    """The first row is the heading. Text stands at the left of its column, and figures right."""
    cells = [[f"{x:,}" if isinstance(x, int) else str(x) for x in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = [str.ljust if at in text_columns else str.rjust for at in range(len(widths))]
    heading, *lines = (
        "  ".join(side(x, width) for x, side, width in zip(row, sides, widths, strict=True))
        for row in cells
    )
    return "\n".join([heading, "-" * len(heading), *lines])
