"""Measurements as a table, printed as they arrive, and as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from bench.libraries import OURS
from bench.suite import Group
from bench.summary import FASTER_PEER, Measurement, summarise

VERDICTS = {True: "met", False: "MISSED", None: "not measured"}


def duration(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= scale:
            return f"{seconds / scale:.2f} {unit}"
    return f"{seconds * 1e6:.2f} us"


def header(group: Group, peers: Sequence[str]) -> str:
    cells = [OURS, *peers, *(f"vs {peer}" for peer in peers), "spread"]
    return _line(
        group.name, [*cells, *["of copy"] * bool(group.copy), *["of limit"] * group.limited]
    )


def row(measured: Measurement, peers: Sequence[str]) -> str:
    ran = measured.rounds
    cells = [duration(measured.seconds(x)) if x in ran else "-" for x in (OURS, *peers)]
    cells += [f"{measured.speedup(x):.2f}x" if x in ran else "-" for x in peers]
    cells.append(f"{max(map(measured.spread, ran)):.0%}")
    if measured.share is not None:
        cells.append(f"{measured.share:.0%}")
    if measured.cost.tokens:
        cells.append(f"  {measured.cost.tokens / measured.seconds(OURS):.0f} tokens/s")
    return _line(f"  {measured.name}", cells)


def footer(group: Group, rows: Sequence[Measurement], peers: Sequence[str], total: int) -> str:
    """``total`` is the number of cases in the whole group, which its targets are about."""
    lines = [
        f"  vs {peer}: geometric mean {summary.geometric_mean:.2f}x, "
        f"slowest {summary.slowest:.2f}x ({summary.slowest_case})"
        for peer in [*peers, FASTER_PEER]
        if (summary := summarise(rows, peer))
    ]
    partial = f" (ran {len(rows)} of {total} cases)" if len(rows) < total else ""
    lines += [f"  target, {x}: {VERDICTS[x.met(rows)]}{partial}" for x in group.targets]
    return "".join(f"{line}\n" for line in lines)


def as_json(
    group: Group, rows: Sequence[Measurement], peers: Sequence[str], total: int
) -> dict[str, Any]:
    peers = [*peers, FASTER_PEER]
    return {
        "complete": len(rows) == total,
        "targets": {str(target): target.met(rows) for target in group.targets},
        "summary": {peer: asdict(each) for peer in peers if (each := summarise(rows, peer))},
        "cases": [
            asdict(each)
            | {
                "seconds": {name: each.seconds(name) for name in each.rounds},
                "spread": {name: each.spread(name) for name in each.rounds},
                "speedup": {peer: each.speedup(peer) for peer in peers if each.ran(peer)},
            }
            for each in rows
        ],
    }


def _line(title: str, cells: Sequence[str]) -> str:
    return f"{title:<48}" + "".join(f"{cell:>11}" for cell in cells)
