"""Turn a run's JSON into the tables and the chart of docs/performance.md."""

from __future__ import annotations

import argparse
import collections
import json
import re
import statistics
from pathlib import Path
from typing import Any

from bench import survey
from bench.libraries import OURS, PEERS
from bench.report import duration
from bench.summary import FASTER_PEER

DOCS = Path(__file__).parents[1] / "docs"
CHARTED = ("zoo", "survey", "bfloat16", "dispatch", "kernels", "training", "inference")
_SLOW = 0.9


def _ratio(case: dict[str, Any], peer: str) -> str:
    if (ratio := case["speedup"].get(peer)) is None:
        return ""
    return f"**{ratio:.2f}**" if round(ratio, 2) < 1 else f"{ratio:.2f}"


def _share(case: dict[str, Any]) -> str:
    return "" if case["share"] is None else f"{case['share']:.0%}"


def _time(case: dict[str, Any]) -> str:
    seconds, (_, _, tokens) = case["seconds"][OURS], case["cost"]
    return f"{tokens / seconds:.0f} tokens/s" if tokens else duration(seconds)


def _markdown(rows: list[list[str]]) -> str:
    filled = [at for at in range(len(rows[0])) if any(row[at] for row in rows[1:])]
    head, *body = (" | ".join(row[at] for at in filled) for row in rows)
    return "\n".join([f"| {head} |", "|---" * len(filled) + "|", *(f"| {row} |" for row in body)])


def table(cases: list[dict[str, Any]]) -> str:
    """A row for each case. Losses are bold."""
    rows = [[x["name"], _time(x), *(_ratio(x, peer) for peer in PEERS), _share(x)] for x in cases]
    return _markdown([["Case", OURS, "vs PyTorch", "vs Paddle", "Of the limit"], *rows])


def grid(cases: list[dict[str, Any]]) -> str:
    """Ops down and shapes across, against the faster peer."""
    cells = {
        tuple(x["name"].rsplit(" ", 1)): f"{_ratio(x, FASTER_PEER)} ({_share(x)})" for x in cases
    }
    ops, shapes = (list(dict.fromkeys(each)) for each in zip(*cells, strict=True))
    rows = [[op, *(cells.get((op, shape), "") for shape in shapes)] for op in ops]
    return _markdown([["Op", *shapes], *rows])


def by_family(cases: list[dict[str, Any]]) -> str:
    """The survey's means, and every case that is slow."""
    families, found = survey.families(), collections.defaultdict(list)
    for case in sorted(cases, key=lambda case: case["speedup"][FASTER_PEER]):
        op, size = case["name"].split()
        found[families.get(op, "convert"), size].append((op, case["speedup"][FASTER_PEER]))

    def cells(ratios: list[tuple[str, float]]) -> list[str]:
        slow = ", ".join(f"`{op}` {ratio:.2f}" for op, ratio in ratios if ratio < _SLOW)
        return [f"{statistics.geometric_mean(ratio for _, ratio in ratios):.2f}", slow]

    rows = [
        [
            name,
            str(len(found[name, "tiny"])),
            *cells(found[name, "tiny"]),
            *cells(found[name, "large"]),
        ]
        for name in sorted({name for name, _ in found})
    ]
    return _markdown(
        [["Family", "Ops", "Tiny", f"Under {_SLOW}", "Large", f"Under {_SLOW}"], *rows]
    )


def tables(groups: dict[str, Any]) -> dict[str, str]:
    found = {name: table(group["cases"]) for name, group in groups.items()}
    if kernels := groups.get("kernels", {}).get("cases"):
        found["matmul"] = table([x for x in kernels if x["name"].startswith("matmul")])
        found["kernels"] = grid([x for x in kernels if not x["name"].startswith("matmul")])
    if "survey" in groups:
        found["survey"] = by_family(groups["survey"]["cases"])
    if "forward" in groups:
        found["forward"] = grid(groups["forward"]["cases"])
    return found


def draw(groups: dict[str, Any], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.8), layout="constrained")
    axes = figure.subplots()
    for row, name in enumerate(CHARTED):
        ratios = [case["speedup"][FASTER_PEER] for case in groups[name]["cases"]]
        heights = [row + 0.4 * (at / max(len(ratios) - 1, 1) - 0.5) for at in range(len(ratios))]
        axes.scatter(
            ratios,
            heights,
            18 if len(ratios) < 200 else 4,
            ["tab:blue" if x >= 1 else "tab:red" for x in ratios],
        )
        mean = groups[name]["summary"][FASTER_PEER]["geometric_mean"]
        axes.vlines(mean, row - 0.35, row + 0.35, "black")
    axes.axvline(1, color="grey", linestyle="--", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(CHARTED)), CHARTED)
    axes.invert_yaxis()
    axes.set_xlabel("Speed over the faster peer. A dot is a case; a bar is the geometric mean.")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": OURS}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.publish", description=__doc__)
    parser.add_argument(
        "json", nargs="?", type=Path, default=DOCS.parent / "bench/results-cpu.json"
    )
    groups = json.loads(parser.parse_args().json.read_text(encoding="utf-8"))["groups"]
    page = DOCS / "performance.md"
    text = page.read_text(encoding="utf-8")
    for name, rows in tables(groups).items():
        text = re.sub(rf"(<!-- {name} -->\n)(\|.*\n)*", rf"\g<1>{rows}\n", text)
    page.write_text(text, encoding="utf-8")
    if all(name in groups for name in CHARTED):
        draw(groups, DOCS / "performance.svg")


if __name__ == "__main__":
    main()
