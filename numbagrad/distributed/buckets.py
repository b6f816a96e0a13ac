"""Averaging the gradients of a few parameters over the ranks, in few messages."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from numbagrad.autograd.selected_rows import SelectedRows, SparseGrad, selected_rows_of, with_value
from numbagrad.backend import dtypes
from numbagrad.backend.device import Device
from numbagrad.backend.dtypes import DType
from numbagrad.backend.layout import Layout
from numbagrad.communication.exchanges import ReduceOp, gather, host_empty, part_of, reduce
from numbagrad.core.maps import copy_into, fill
from numbagrad.core.place import place_of
from numbagrad.core.tensor import Tensor
from numbagrad.ops.shape.joining import concat

if TYPE_CHECKING:
    from numbagrad.communication.channel import Channel

# What a rank says of a gradient; of a sparse one, it gives the number of rows.
_ABSENT, _DENSE = -2, -1


def into_buckets(sizes: Sequence[int], limit: float, last_limit: float) -> list[list[int]]:
    """Positions in ``sizes``, the last ones first, since backward tends to reach those first."""
    buckets: list[list[int]] = []
    room = 0.0
    for position, size in enumerate(sizes):
        if size > room or not buckets:
            room = limit if buckets else last_limit
            buckets.append([])
        buckets[-1].append(position)
        room -= size
    return buckets[::-1]


def on_device(grad: Tensor, device: Device) -> Tensor:
    """As sparse as it was, and not copied if it is there already."""
    if grad._layout.device is device:
        return grad
    selected, place = selected_rows_of(grad), place_of(device)
    return grad.to(place) if selected is None else with_value(selected, selected.value.to(place))


def average(
    channel: Channel, action: str, layouts: Sequence[Layout], grads: Sequence[Tensor | None]
) -> list[Tensor | None]:
    """The mean of each host gradient, in new memory. A missing one counts as zeros.

    It is None if all ranks lack it, and sparse unless some rank's is dense.
    """
    sparse = [None if grad is None else selected_rows_of(grad) for grad in grads]
    sparse = [selected and selected.merged() for selected in sparse]
    kinds = [
        len(selected.value) if selected else _ABSENT if grad is None else _DENSE
        for grad, selected in zip(grads, sparse, strict=True)
    ]
    said = list(zip(*channel.meet(action, kinds), strict=True))
    means: list[Tensor | None] = [None] * len(grads)

    def exchange() -> None:
        dense: dict[DType, list[int]] = defaultdict(list)
        for at, theirs in enumerate(said):
            if _DENSE in theirs:
                dense[layouts[at].dtype].append(at)
            elif max(theirs) != _ABSENT:
                heights = [max(height, 0) for height in theirs]
                means[at] = _sparse_mean(channel, layouts[at], sparse[at], heights)
        for dtype, members in dense.items():
            ends = [0, *itertools.accumulate(layouts[at].size for at in members)]
            flat = host_empty(dtype, ends[-1:])
            for at, start in zip(members, ends, strict=False):
                means[at] = slot = part_of(flat, start, *layouts[at].shape)
                if (grad := grads[at]) is None:
                    fill(slot, 0)
                else:
                    copy_into(slot, grad)
            reduce(channel, flat, ReduceOp.AVG)

    channel.after_meeting(exchange)
    return means


def _sparse_mean(
    channel: Channel, layout: Layout, own: SelectedRows | None, heights: Sequence[int]
) -> SparseGrad:
    height, *width = layout.shape
    rows = host_empty(dtypes.int64, [heights[channel.rank]])
    value = host_empty(layout.dtype, [len(rows), *width])
    if own is not None:
        copy_into(rows, own._rows)
        copy_into(value, own.value)
    rows, value = (concat(gather(channel, part, heights)) for part in (rows, value))
    total = SelectedRows(rows, value.astype(dtypes.computed_in(layout.dtype)), height).merged()
    return with_value(total, (total.value / channel.size).astype(layout.dtype))
