"""Resampling axes by tables of taps. The transposed tables give the gradient.

Resizing, pooling by means, padding, rolling and flipping are all of this kind. The kernel is
optional, so each has a composite too.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from numbagrad.backend.dtypes import DType, Kind, computed_in, real_part
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised
from numbagrad.backend.resampling import NARROW, Resampling, Taps
from numbagrad.core.maps import copy_of, map_into
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import run
from numbagrad.primitives.slicing import sliced

# An axis, its new size, and ``make`` and ``how``, for which ``make(old, new, how)`` is its taps.
Rule = tuple[int, int, Callable[[int, int, Any], Taps], Hashable]
Rules = tuple[Rule, ...]  # by ascending axis

MAX_TAPS = 64  # pixels that a mean adds one by one; a reduction is more accurate beyond

# A table with an entry for each element of a line takes time to plan, and memory.
_SHORT_LINE, _LONG_LINE, _MANY_LINES, _MOST_ENTRIES = 1 << 12, 1 << 19, 64, 1 << 23
_MOST_SWELLING = 4  # of what lies between two axes' passes, beside the larger of the two ends


def _in_order(steps: list[tuple[int, Taps]]) -> list[tuple[int, Taps]]:
    """As they are, unless an axis would grow much before another shrinks."""
    ratios = (taps.new / taps.old for _, taps in steps)
    sizes = [*itertools.accumulate(ratios, operator.mul)]
    if max(sizes) <= _MOST_SWELLING * max(sizes[-1], 1):
        return steps
    return sorted(steps, key=lambda each: each[1].new / each[1].old)


def _passes(x: Layout, steps: list[tuple[int, Taps]]) -> list[Callable[..., Tensor]] | None:
    """The last two axes share a launch if they are neighbours."""
    launches = []
    while steps:
        (axis, taps), shape = steps[0], x.shape
        outer, inner = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
        if x.dtype.kind is Kind.COMPLEX:
            inner *= 2
        choices: list[tuple[Any, ...]] = [((outer, taps.old, 1, inner), taps, None)]
        if inner < NARROW:
            choices = [((outer, 1, taps.old, inner), None, taps)]
        if len(steps) == 2 and steps[1][0] == axis + 1:
            across = steps[1][1]
            choices.insert(0, ((outer, taps.old, across.old, inner // across.old), taps, across))
        for image, *both in choices:
            kernel = x.device.plan_resampling(Resampling(x.dense(image, real_part(x.dtype)), *both))
            if kernel:
                break
        else:
            return None
        sizes = [each.new for each in both if each]
        x, steps = (
            x.dense((*shape[:axis], *sizes, *shape[axis + len(sizes) :])),
            steps[len(sizes) :],
        )
        launches.append(launcher(kernel, [x], 1))
    return launches


class _Resample(Op):
    def __init__(self, name: str, rules: Rules, shape: tuple[int, ...], transposed: bool) -> None:
        """``shape`` is that which the rules apply to."""
        self.name, self.rules, self.shape, self.transposed = name, rules, shape, transposed

    def plan(self, x: Layout, steps: list[tuple[int, Taps]]) -> _Resample | None:
        self.moves = all(taps.moves for _, taps in steps)
        self.dtype: DType = x.dtype if self.moves else computed_in(x.dtype)
        self.staged = x.dense(dtype=self.dtype)
        self.passes = _passes(self.staged, _in_order(steps)) or []
        if len(self.passes) == 1 and self.staged is x:
            self.forward = self.passes[0]  # type: ignore[method-assign]
        return self if self.passes else None

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        x, dtype = inputs[0], inputs[0]._layout.dtype
        x = x if x._layout is self.staged else copy_of(x, self.staged)
        for launch in self.passes:
            x = launch((x,), ())
        return x if dtype is self.dtype else copy_of(x, x._layout.dense(dtype=dtype))

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        op = _opposite(self.name, self.rules, self.shape, not self.transposed, grad._layout)
        return (run(op, (grad,)),)


def _taps(rules: Rules, shape: tuple[int, ...]) -> list[tuple[int, Taps]]:
    return [(axis, make(shape[axis], new, how)) for axis, new, make, how in rules]


@memoised
def _opposite(name: str, rules: Rules, shape: tuple[int, ...], transposed: bool, x: Layout) -> Op:
    steps = [(at, taps.transposed() if transposed else taps) for at, taps in _taps(rules, shape)]
    op = _Resample(name, rules, shape, transposed).plan(x, steps)
    assert op is not None
    return op


def _narrow_inner(shape: tuple[int, ...], rules: Rules, axis: int) -> int:
    """The most elements behind an axis in a pass that finds them narrow; 0 if none can.

    Each later axis may have its old size by then, or its new one, in the op or in its gradient.
    """
    news = {at: new for at, new, _, _ in rules}
    sizes = [{old, news.get(at, old)} for at, old in enumerate(shape) if at > axis]
    inners = map(math.prod, itertools.product(*sizes))
    return max((inner for inner in inners if inner < NARROW), default=0)


@memoised
def resampler(name: str, x: Layout, rules: Rules, moves: bool = False) -> Op | None:
    """The op, if the device has the kernel and the tables are worth making.

    Only one that ``moves`` values has the same bits as its composite, so only then may the choice
    depend on the number of lines.
    """
    if not (x.size and rules and all(new for _, new, _, _ in rules)):
        return None
    most = min(max(x.size // _MANY_LINES, _SHORT_LINE), _LONG_LINE) if moves else _LONG_LINE
    inners = [_narrow_inner(x.shape, rules, axis) for axis, *_ in rules]
    for (axis, new, _, _), inner in zip(rules, inners, strict=True):
        if max(x.shape[axis], new) * max(inner, 1) > most:
            return None
    steps = _taps(rules, x.shape)
    for (_, taps), inner in zip(steps, inners, strict=True):
        idle = min(max(taps.old // taps.new, taps.new // taps.old), NARROW)  # lanes for each used
        if len(taps.inputs) * inner * idle > _MOST_ENTRIES:
            return None
    return _Resample(name, rules, x.shape, False).plan(x, steps)


class Means(Op):
    """Sums, divided by their numbers of terms. Weights would not keep a constant exactly."""

    def __init__(self, sums: Op, counts: Tensor) -> None:
        self.name, self.sums, self.counts = sums.name, sums, counts

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        result: Tensor = self.sums.forward(inputs, ())
        map_into(_quotient(result._layout.dtype), (result, result, self.counts))
        return result

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return self.sums.backward(grad / self.counts, wanted, saved, ())


@functools.cache
def _quotient(dtype: DType) -> Formula:
    return Formula.trace(operator.truediv, [dtype, dtype])


def _reversed(old: int, new: int, how: None) -> Taps:
    return Taps.of(old, np.arange(old)[None, ::-1])


@memoised
def _flipper(x: Layout, axes: tuple[int, ...]) -> Op | None:
    """``resampler`` for reversing these axes, if that takes one pass."""
    axes = tuple(sorted(axis for axis in axes if x.shape[axis] > 1))
    if not x.contiguous or (len(axes) > 1 and axes != (axes[0], axes[0] + 1)):
        return None
    return resampler(
        "flip", x, tuple((axis, x.shape[axis], _reversed, None) for axis in axes), True
    )


def flipped(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    """A copy in reverse order along these checked axes."""
    if fused := _flipper(x._layout, axes):
        result: Tensor = run(fused, (x,))
        return result
    picks = [range(size)[:: -1 if at in axes else 1] for at, size in enumerate(x._layout.shape)]
    return sliced(x, picks).clone()
