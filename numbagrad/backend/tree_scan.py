"""A scan made of maps, for a back end that has no kernel for it.

It is Brent and Kung's: totals combine in place up a binary tree and then down it, which takes
linear work and two launches for each doubling of the length.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout
from numbagrad.backend.ordering import Scan


def _rounds(line: range) -> Iterator[tuple[int, range]]:
    """The positions whose totals grow in each round, and where the first finds its earlier one."""
    gaps = [1 << level for level in range(len(line).bit_length())]
    for gap, first in [*((g, 2 * g - 1) for g in gaps), *((g, 3 * g - 1) for g in gaps[::-1])]:
        if later := line[first :: 2 * gap]:
            yield line[first - gap], later


def plan_scan_by_maps(scan: Scan, output: Layout, reverse: bool) -> Kernel:
    """What ``Device.plan_running`` would give."""
    device, (outer, length, inner) = output.device, output.shape
    totals = [output.dense(dtype=value.dtype) for value in scan.start.outputs]
    inputs = [output.dense(dtype=dtype) for dtype in scan.start.tensors]
    start = device.plan_map(scan.start, totals, inputs)
    outputs = [output.dense(dtype=value.dtype) for value in scan.finish.outputs]
    finish = device.plan_map(scan.finish, outputs, totals)
    rounds = []
    for earlier, later in _rounds(range(length)[:: -1 if reverse else 1]):
        shape, strides = (outer, len(later), inner), (length * inner, later.step * inner, 1)
        parts = [total.strided(shape, strides) for total in totals]
        offsets = [
            (which, position * inner * total.dtype.itemsize)
            for position in (later[0], earlier, later[0])
            for which, total in enumerate(totals)
        ]
        rounds.append((device.plan_map(scan.combine, parts, parts * 2), offsets))

    def run(*operands: Any) -> None:
        results, sources = operands[: 2 * len(outputs)], operands[2 * len(outputs) :]
        memory = [device.allocate(total.nbytes) for total in totals]
        whole = [word for storage in memory for word in (storage, 0)]
        start(*whole, *sources)
        for combine, offsets in rounds:
            combine(*[word for which, at in offsets for word in (memory[which], at)])
        finish(*results, *whole)

    return run
