"""Planning a sweep: as one kernel if the device offers that, and otherwise a pass for each step."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import imag, make_complex, real
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, Shape, byte_strides, merge_axes
from numbagrad.backend.reducers import SUM
from numbagrad.backend.staging import with_copied_operand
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
    return Frame(outer, groups, segments, length, rows, strides, operands)


def plan_fused(
    sweep: Sweep, shape: Shape, axes: Sequence[int], operands: Sequence[Layout]
) -> Kernel | None:
    """One kernel for groups along ``axes``, if the device has one that suits this shape.

    The operands are the outputs and then the inputs, contiguous, which broadcast to ``shape``.
    """
    frame = _frame(shape, axes, operands)
    return None if frame is None else operands[0].device.plan_sweep(sweep, frame)


def plan_sweep(
    sweep: Sweep, shape: Shape, axes: Sequence[int], operands: Sequence[Layout]
) -> Kernel:
    """``plan_fused``, or the same in passes. The sweep must have no sums across groups."""
    return plan_fused(sweep, shape, axes, operands) or _plan_passes(sweep, shape, axes, operands)


def with_dense_inputs(kernel: Kernel, outputs: int, inputs: Sequence[Layout]) -> Kernel:
    """``kernel``, which expects contiguous inputs, for these."""
    for position, x in enumerate(inputs, start=outputs):
        if not x.contiguous:
            kernel = with_copied_operand(kernel, position, x, x.dense())
    return kernel


class _Pass(NamedTuple):
    kernel: Kernel
    places: Sequence[int]
    takes_scalars: bool = False


def _plan_passes(
    sweep: Sweep, shape: Shape, axes: Sequence[int], operands: Sequence[Layout]
) -> Kernel:
    (places, steps), device = sweep.schedule(), operands[0].device
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    layouts = [*operands, *(operands[0].dense(kept, x) for x in places.dtypes[places.operands :])]
    passes = []
    for step in steps:
        (formula, reads, writes, reducer), once = step, places.once(step)
        inputs = [layouts[place].broadcast_to(kept if once else shape) for place in reads]
        outputs = [layouts[place].broadcast_to(kept if once else shape) for place in writes]
        if reducer is None:
            passes.append(_Pass(device.plan_map(formula, outputs, inputs), writes + reads, once))
        elif reducer is SUM and len(writes) == 2:  # one pass, as the parts of a complex sum
            both = Formula(formula.tensors, (), (make_complex(*formula.outputs),))
            layouts.append(pairs := operands[0].dense(kept, both.outputs[0].dtype))
            add = device.plan_reduce(both, SUM, pairs, inputs, axes)
            split = device.plan_map(_parts(pairs.dtype), [layouts[at] for at in writes], [pairs])
            place = len(layouts) - 1
            passes += _Pass(add, (place, *reads)), _Pass(split, (*writes, place))
        else:
            for place, value in zip(writes, formula.outputs, strict=True):
                one = Formula(formula.tensors, (), (value,))
                kernel = device.plan_reduce(one, reducer, layouts[place], inputs, axes)
                passes.append(_Pass(kernel, (place, *reads)))
    count, temporaries = 2 * len(operands), layouts[len(operands) :]

    def run_passes(*args: Any) -> None:
        memory, scalars = list(args[:count]), args[count:]
        for layout in temporaries:
            memory += device.allocate(layout.nbytes), 0
        for kernel, used, takes_scalars in passes:
            buffers = [word for place in used for word in memory[2 * place : 2 * place + 2]]
            kernel(*buffers, *(scalars if takes_scalars else ()))

    return run_passes


@functools.cache
def _parts(dtype: DType) -> Formula:
    return Formula.trace(lambda z: (real(z), imag(z)), [dtype])
