"""A sweep's operands in the one arrangement of axes that fused kernels take."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout, Shape, byte_strides, merge_axes
from numbagrad.backend.sweep import Sweep


class Frame(NamedTuple):
    """``outer`` by ``groups`` groups, of ``segments`` by ``length`` elements each.

    If the groups are ``rows``, an operand's neighbours along the length lie side by side or are
    one element. Otherwise that holds of neighbouring groups, and the length is 1.
    """

    outer: int
    groups: int
    segments: int
    length: int
    rows: bool
    strides: Sequence[Sequence[int]]  # each operand's four, in bytes
    layouts: Sequence[Layout]
    samples: int  # the size of the first axis, or 0 if the groups run along it


def _frame(shape: Shape, axes: Sequence[int], operands: Sequence[Layout]) -> Frame | None:
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    rows = max((axis for axis, size in enumerate(shape) if size > 1), default=None) in axes
    full = [byte_strides(x.broadcast_to(shape)) for x in operands]
    sizes: list[int] = []
    strides: list[list[int]] = [[] for _ in operands]
    for part, most in ((kept, 2), (axes, 1 + rows)):
        merged, steps = merge_axes([shape[a] for a in part], [[x[a] for a in part] for x in full])
        if len(merged) > most:
            return None
        sizes += [1] * (most - len(merged)) + merged + [1] * (2 - most)
        for each, found in zip(strides, steps, strict=True):
            each += [0] * (most - len(merged)) + found + [0] * (2 - most)
    outer, groups, segments, length = sizes
    samples = shape[0] if 0 in kept else 0
    return Frame(outer, groups, segments, length, rows, strides, operands, samples)


def plan_fused(
    sweep: Sweep, shape: Shape, axes: Sequence[int], operands: Sequence[Layout]
) -> Kernel | None:
    """One kernel for groups along ``axes``, if the device has one that suits this shape.

    The operands are the outputs and then the inputs, contiguous, which broadcast to ``shape``.
    """
    frame = _frame(shape, axes, operands)
    return None if frame is None else operands[0].device.plan_sweep(sweep, frame)
