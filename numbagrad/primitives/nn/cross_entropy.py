"""Softmax cross entropy against class labels: one sweep each way."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.maths.decay import HEADROOM, raised_exp
from numbagrad.backend.sweep import Sweep, peak, total
from numbagrad.backend.sweep_plans import plan_sweep
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor, tensor_over
from numbagrad.dispatch.grad_mode import is_grad_enabled
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.primitives.counting import counting
from numbagrad.primitives.nn.softmax import normalise
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.views import reshaped


def _error(label: Expr, column: Expr, ignored: Expr, divisor: Expr, grad: Expr, p: Expr) -> Expr:
    weight = cast(grad, p.dtype) / cast(divisor, p.dtype)
    target = where(label == ignored, -1, cast(label, column.dtype))
    return where(target < 0, 0, (p - where(column == target, 1, 0)) * weight)


_from_probabilities = Pointwise("cross_entropy_grad", _error, raw=5)


@functools.cache
def _forward(dtype: DType, counter: DType) -> Sweep:
    """Each row's loss, its maximum, and the logarithm of its sum of ``exp(logit - maximum)``."""

    def losses(logit: Expr, label: Expr, column: Expr) -> list[Expr]:
        x = cast(logit, dtypes.computed_in(dtype))
        shifted = x - peak(x)
        log = maths.log(total(raised_exp(shifted)) * 2.0**-HEADROOM)
        return [log - total(where(column == cast(label, counter), shifted, 0)), peak(x), log]

    return Sweep(Formula.trace(losses, [dtype, dtypes.int64, counter]), (False, True, False))


@functools.cache
def _backward(dtype: DType, counter: DType) -> Sweep:
    wide = dtypes.computed_in(dtype)

    def gradient(x: Expr, label: Expr, top: Expr, log: Expr, column: Expr, *rest: Expr) -> Expr:
        grad, ignored, divisor = rest
        p = raised_exp((x - top) - log) * 2.0**-HEADROOM
        return cast(_error(label, column, ignored, divisor, grad, p), dtype)

    tensors = [dtype, dtypes.int64, wide, wide, counter, wide]
    formula = Formula.trace(gradient, tensors, [dtypes.int64] * 2)
    return Sweep(formula, (False, True, True, True, False, True))


class ClassLoss(Op):
    """Each row's loss, or their total, of contiguous ``[N, C]`` logits and ``[N]`` labels.

    Its scalars are the ignored label and the total's divisor.
    """

    name = "cross_entropy"

    def __init__(self, totals: bool, logits: Layout, labels: Layout) -> None:
        self.total, self.logits = totals, logits
        self.label_column = labels.dense((labels.size, 1))
        self.column = self.label_column.dense(dtype=dtypes.computed_in(logits.dtype))
        counter = dtypes.int32 if logits.shape[1] < 1 << 31 else dtypes.int64
        self.classes = counting(logits.dense((logits.shape[1],), counter))
        self.outputs = [self.column.dense(labels.shape), self.column, self.column]
        self.gradient: Callable[..., Tensor] | None = None
        if logits.size:
            operands = [*[self.column] * 3, logits, self.label_column, self.classes._layout]
            kernel = plan_sweep(_forward(logits.dtype, counter), logits.shape, (1,), operands)
            self.losses = launcher(kernel, self.outputs, 3)

    def forward(self, inputs: Tensors, scalars: Scalars) -> tuple[Tensor, ...]:
        if self.logits.size:
            losses, top, log = self.losses((*inputs, self.classes), ())
        else:
            losses, top, log = (filled(layout, 0) for layout in self.outputs)
        if self.total:
            losses = unless_ignored.summed(inputs[1], *scalars, losses, axes=[0])
        return losses, top, log

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, 1, 3, 4)

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        x, weights = saved[0], grad[0] if self.total else reshaped(grad[0], self.column.shape)
        labels = tensor_over(saved[1]._storage, saved[1]._offset, self.label_column)
        if is_grad_enabled() or not x.size:  # the saved maxima and sums have no graph
            x = (labels == scalars[0]).where(0, x)  # a nan there would reach higher derivatives
            shares = normalise("softmax", x, dtype=self.column.dtype)
            return _from_probabilities(labels, self.classes, *scalars, weights, shares), None
        inputs = x, labels, saved[3], saved[4], self.classes, weights.contiguous()
        if self.gradient is None:
            sweep, operands = _backward(x.dtype, self.classes.dtype), (x, *inputs)
            kernel = plan_sweep(sweep, self.logits.shape, (1,), [each._layout for each in operands])
            self.gradient = launcher(kernel, [self.logits], len(inputs), 2)
        return self.gradient(inputs, scalars), None


unless_ignored = Pointwise(
    "cross_entropy",
    lambda label, ignored, divisor, x: where(label == ignored, 0, x / cast(divisor, x.dtype)),
    raw=3,
)
