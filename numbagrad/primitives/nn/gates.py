"""A formula of the two halves of an axis. Its gradient is written straight into one tensor."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from numbagrad.backend.dtypes import DType, computed_in
from numbagrad.backend.expr import Expr, cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, byte_strides
from numbagrad.core.maps import plan_map
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.primitive import Wanted
from numbagrad.primitives.joining import divided
from numbagrad.primitives.nn.fused import Fused, PullBack
from numbagrad.primitives.pointwise import Pointwise


@functools.cache
def _formulas(gate: Callable[..., Expr], dtype: DType) -> tuple[Formula, Formula]:
    """The value and its gradient."""
    wide = computed_in(dtype)
    value = Formula.trace(lambda a, b: cast(gate(cast(a, wide), cast(b, wide)), dtype), [dtype] * 2)
    return value, value.gradient([0], [0, 1], keeps_output=False)[0]


class Gated(Fused):
    """Of floats, whose ``axis`` has an even size. The gate's slopes must read both halves."""

    def __init__(self, gate: Pointwise, axis: int, x: Layout) -> None:
        self.name, self.axis, self.x, size = gate.name, axis, x, x.shape[axis] // 2
        self.composite = lambda whole: gate(*divided(whole, [size] * 2, axis))
        self.output = x.dense((*x.shape[:axis], size, *x.shape[axis + 1 :]))
        value, self.gradient = _formulas(gate.function, x.dtype)
        half, shift = self._half_of(x)
        apply = plan_map(value, [self.output], [half] * 2)
        self.launches(lambda y, to, x, at: apply(y, to, x, at, x, at + shift), [self.output], 1)

    def _half_of(self, x: Layout) -> tuple[Layout, int]:
        """The layout of either half, and the bytes between them."""
        shape = self.output.shape
        return x.strided(shape, x.strides), shape[self.axis] * byte_strides(x)[self.axis]

    def plan_backward(self, grad: Layout, wanted: Wanted) -> PullBack:
        (half, shift), (written, gap) = self._half_of(self.x), self._half_of(self.x.dense())
        apply = plan_map(self.gradient, [written] * 2, [grad, half, half])

        def kernel(y: Any, to: int, g: Any, start: int, x: Any, at: int) -> None:
            apply(y, to, y, to + gap, g, start, x, at, x, at + shift)

        return launcher(kernel, [self.x.dense()], 2)
