"""Softmax and its logarithm: one sweep each way."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.backend import maths
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType, computed_in
from numbagrad.backend.expr import Expr, cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.maths.decay import HEADROOM, raised_exp
from numbagrad.backend.sweep import Sweep, peak, total
from numbagrad.backend.sweep_plans import plan_sweep, with_dense_inputs
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.maps import do_nothing
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_axes, as_int
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Wanted
from numbagrad.dispatch.running import Plans, keep, run
from numbagrad.primitives.pointwise import FLOATING, Pointwise, admit


@functools.cache
def _forward(logarithm: bool, dtype: DType) -> Sweep:
    x = cast(Expr("tensor", dtype, (), 0), computed_in(dtype))
    shifted = x - peak(x)
    term = raised_exp(shifted)
    if logarithm:
        result = shifted - maths.log(total(term) * 2.0**-HEADROOM)
    else:
        result = term * (1 / total(term))
    formula = Formula((dtype,), (), (cast(result, dtype),))
    return Sweep(formula, (False,), costly=None if logarithm else term)


@functools.cache
def _backward(logarithm: bool, dtype: DType) -> Sweep:
    def gradient(*operands: Expr) -> Expr:
        grad, out = (cast(x, computed_in(dtype)) for x in operands)
        if logarithm:
            return cast(grad - maths.exp(out) * total(grad), dtype)
        return cast((grad - total(grad * out)) * out, dtype)

    return Sweep(Formula.trace(gradient, [dtype, dtype]), (False, False))


_weighted = Pointwise("softmax_grad", lambda grad, out: grad * out)
_centred = Pointwise("softmax_grad", lambda mean, grad, out: (grad - mean) * out, raw=1)
_as_is = Pointwise("log_softmax_grad", lambda grad: grad)
_less_share = Pointwise("log_softmax_grad", lambda total, g, out: g - maths.exp(out) * total, raw=1)


class Softmax(Op):
    def __init__(self, name: str, x: Layout, axis: int) -> None:
        self.name, self.logarithm = name, name == "log_softmax"
        self.axes, self.output = as_axes([axis], len(x.shape)), x.dense()
        self.launches(self._plan(_forward(self.logarithm, x.dtype), x), [self.output], 1)

    def _plan(self, sweep: Sweep, *inputs: Layout) -> Kernel:
        if not self.output.size:
            return do_nothing
        kernel = plan_sweep(sweep, self.output.shape, self.axes, [self.output] * (1 + len(inputs)))
        return with_dense_inputs(kernel, 1, inputs)

    def _plan_backward(self, grad: Layout) -> Callable[..., Any]:
        kernel = self._plan(_backward(self.logarithm, self.output.dtype), grad, self.output)
        return launcher(kernel, [self.output], 2)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1,)

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        out = saved[1]
        if not is_recording():
            launch = self.gradient_plan(grad._layout, self._plan_backward, grad._layout)
            return (launch((grad, out), ()),)
        if self.logarithm:
            grads = _as_is.summed(grad, axes=self.axes, keepdim=True, wide=True)
            return (_less_share(grads, grad, out),)
        mean = _weighted.summed(grad, out, axes=self.axes, keepdim=True, wide=True)
        return (_centred(mean, grad, out),)


_plans: Plans = {}


def normalise(name: str, x: Tensor, axis: int = -1, dtype: DTypeLike | None = None) -> Tensor:
    x = x if dtype is None else x.astype(dtype)
    op = _plans.get((name, x._layout, axis)) if type(axis) is int else None
    if op is None:
        x = x.astype(admit(FLOATING, x._layout.dtype))
        key = name, x._layout, as_int("axis", axis)
        op = _plans.get(key) or keep(_plans, key, Softmax(*key))
    result: Tensor = run(op, (x,))
    return result
