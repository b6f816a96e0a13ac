"""Planning a sweep: as one kernel if the device offers that, and otherwise a pass for each step."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import imag, make_complex, real
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout, Shape, ceil_div
from numbagrad.backend.reducers import MAXIMUM, SUM
from numbagrad.backend.staging import with_copied_operand
from numbagrad.backend.sweep import Step, Sweep, peak, total
from numbagrad.backend.sweep_frame import plan_fused

_BAND = 256  # fixes the order of a sum over a long first axis


def plan_sweep(
    sweep: Sweep, shape: Shape, axes: Sequence[int], operands: Sequence[Layout]
) -> Kernel:
    """``plan_fused``, or the same in passes. The sweep must have no sums across groups."""
    return plan_fused(sweep, shape, axes, operands) or _Passes(sweep, shape, axes, operands)


def with_dense_inputs(kernel: Kernel, outputs: int, inputs: Sequence[Layout]) -> Kernel:
    """``kernel``, which expects contiguous inputs, for these."""
    for position, x in enumerate(inputs, start=outputs):
        if not x.contiguous:
            kernel = with_copied_operand(kernel, position, x, x.dense())
    return kernel


@functools.cache
def _alone(step: Step, grouped: tuple[bool, ...]) -> Sweep:
    """A step as a sweep of its own."""
    values = step.formula.outputs
    if step.reducer is not None:
        values = tuple(map(total if step.reducer is SUM else peak, values))
    return Sweep(Formula(step.formula.tensors, (), values), grouped)


@functools.cache
def _parts(dtype: DType) -> Formula:
    return Formula.trace(lambda z: (real(z), imag(z)), [dtype])


class _Passes:
    """A kernel that runs a sweep's steps one after another, through temporaries."""

    def __init__(
        self, sweep: Sweep, shape: Shape, axes: Sequence[int], operands: Sequence[Layout]
    ) -> None:
        self.places, steps = sweep.schedule()
        self.shape, self.axes, self.device = shape, axes, operands[0].device
        self.kept = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
        self.layouts = list(operands)
        for dtype in self.places.dtypes[len(operands) :]:
            self._temporary(self.kept, dtype)
        # Each kernel, the place and the further offset of each buffer, and its count of scalars.
        self.launches: list[tuple[Kernel, list[tuple[int, int]], int]] = []
        for step in steps:
            if self.places.once(step):
                self._map(step, self.kept)
            elif not self._in_bands(step):
                if step.reducer:
                    self._reduce(step)
                else:
                    self._map(step, shape)

    def __call__(self, *args: Any) -> None:
        count = 2 * self.places.operands
        storages, offsets, scalars = list(args[:count:2]), list(args[1:count:2]), args[count:]
        for layout in self.layouts[self.places.operands :]:
            storages.append(self.device.allocate(layout.nbytes))
            offsets.append(0)
        for kernel, buffers, scalar_count in self.launches:
            memory = [word for at, more in buffers for word in (storages[at], offsets[at] + more)]
            kernel(*memory, *scalars[:scalar_count])

    def _temporary(self, shape: Shape, dtype: DType) -> int:
        self.layouts.append(self.layouts[0].dense(shape, dtype))
        return len(self.layouts) - 1

    def _seen(self, places: Sequence[int], shape: Shape) -> list[Layout]:
        return [self.layouts[place].broadcast_to(shape) for place in places]

    def _launch(self, kernel: Kernel, *places: int, scalars: int = 0) -> None:
        self.launches.append((kernel, [(place, 0) for place in places], scalars))

    def _map(self, step: Step, shape: Shape) -> None:
        formula, reads, writes, _ = step
        kernel = self.device.plan_map(formula, self._seen(writes, shape), self._seen(reads, shape))
        self._launch(kernel, *writes, *reads, scalars=len(formula.scalars))

    def _reduce(self, step: Step) -> None:
        formula, reads, writes, reducer = step
        known = SUM if reducer is SUM else MAXIMUM  # a back end need not know of peaks
        totals = dict(zip(writes, formula.outputs, strict=True))
        if paired := reducer is SUM and len(writes) == 2:  # one pass, as a complex sum
            both = make_complex(*formula.outputs)
            pairs = self._temporary(self.kept, both.dtype)
            totals = {pairs: both}
        for place, value in totals.items():
            one, inputs = Formula(formula.tensors, (), (value,)), self._seen(reads, self.shape)
            kernel = self.device.plan_reduce(one, known, self.layouts[place], inputs, self.axes)
            self._launch(kernel, place, *reads)
        if paired:
            self._map(Step(_parts(both.dtype), (pairs,), writes, None), self.kept)

    def _in_bands(self, step: Step) -> bool:
        """If the groups run down a long first axis: the step, fused on each band of that axis."""
        (height, *rest), reducer = self.shape or (0,), step.reducer
        if 0 not in self.axes or height <= _BAND:
            return False
        sweep = _alone(step, tuple(self.places.grouped[place] for place in step.reads))
        axes, whole = [axis + 1 for axis in self.axes], height // _BAND
        plans = []
        for first, bands, rows in [(0, whole, _BAND), (whole, 1, height % _BAND)]:
            operands, offsets = [], []
            for position, x in enumerate(map(self.layouts.__getitem__, step.writes + step.reads)):
                if reducer and position < len(step.writes):
                    operands.append(x.dense((bands, *self.kept)))
                    offsets.append(first * x.nbytes)
                elif len(x.shape) == len(self.shape) and x.shape[0] == height:
                    operands.append(x.dense((bands, rows, *x.shape[1:])))
                    offsets.append(first * _BAND * (x.nbytes // height))
                else:
                    operands.append(x)
                    offsets.append(0)
            if rows:
                kernel = plan_fused(sweep, (bands, rows, *rest), axes, operands)
                if kernel is None:
                    return False
                plans.append((kernel, offsets))

        stacked, writes = (ceil_div(height, _BAND), *self.kept), step.writes
        if reducer:
            writes = tuple(self._temporary(stacked, self.layouts[place].dtype) for place in writes)
        for kernel, offsets in plans:
            self.launches.append((kernel, [*zip(writes + step.reads, offsets, strict=True)], 0))
        for place, parts in zip(step.writes, writes, strict=True):
            if reducer:
                output, as_is = self.layouts[place], conversion(*[self.layouts[place].dtype] * 2)
                join = self.device.plan_reduce(as_is, reducer, output, [self.layouts[parts]], [0])
                self._launch(join, place, parts)
        return True
