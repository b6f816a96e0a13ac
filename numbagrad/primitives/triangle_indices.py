"""The positions in a triangle of a matrix, each worked out from its own place in the list.

A lower triangle is a trapezoid, whose rows grow by one element, above a rectangle. An upper one is
a lower one turned by half a circle.
"""

from __future__ import annotations

import functools

from numbagrad.backend import maths
from numbagrad.backend.device import Device
from numbagrad.backend.dtypes import DType, float64
from numbagrad.backend.expr import Expr, cast, index, machine, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.core.tensor import Tensor
from numbagrad.primitives.generating import generated


@functools.cache
def _coordinate(dtype: DType, upper: bool) -> Formula:
    """In float64, which holds every count that fits in memory, and divides sooner than int64."""

    def coordinate(
        count: Expr, top: Expr, first: Expr, growing: Expr, rows: Expr, columns: Expr
    ) -> Expr:
        def start(row: Expr) -> Expr:
            return row * first + row * (row - 1) / 2

        place = cast(index, float64)
        is_column = place >= count
        place = where(is_column, place - count, place)
        place = count - 1 - place if upper else place
        half = first - 0.5
        row = machine("floor", maths.sqrt(half * half + 2 * place) - half)
        # The root may have been rounded across an integer.
        row = where(start(row) > place, row - 1, where(start(row + 1) <= place, row + 1, row))
        rest = place - start(growing)
        lower = machine("floor", rest / columns)
        column = where(rest < 0, place - start(row), rest - lower * columns)
        found = where(is_column, column, top + where(rest < 0, row, growing + lower))
        return cast(where(is_column, columns, rows) - 1 - found if upper else found, dtype)

    return Formula.trace(coordinate, [], [float64] * 6)


def triangle_indices(
    device: Device, dtype: DType, rows: int, columns: int, offset: int, upper: bool
) -> Tensor:
    """The rows and the columns as ``[2, count]``, in row-major order."""
    if max(rows, columns) > 1 << 52:
        raise MemoryError(f"a matrix of shape {[rows, columns]} cannot be addressed")
    offset = min(max(columns - rows - offset if upper else offset, -rows), columns)
    top, first = max(-offset, 0), max(offset, 0) + 1
    growing = min(max(columns - first, 0), rows - top)
    count = growing * first + growing * (growing - 1) // 2 + (rows - top - growing) * columns
    layout, numbers = Layout(device, dtype, (2, count)), (count, top, first, growing, rows, columns)
    return generated(_coordinate(dtype, upper), layout, *map(float, numbers))
