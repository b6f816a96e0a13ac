"""Softmax cross entropy against class labels: one sweep each way."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType, float64, int64
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.maths.decay import HEADROOM, raised_exp
from numbagrad.backend.reducers import SUM
from numbagrad.backend.sweep import Sweep, peak, total
from numbagrad.backend.sweep_plans import plan_sweep, with_dense_inputs
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.primitives.counting import counting
from numbagrad.primitives.formulas import Reduce, apply_formula
from numbagrad.primitives.nn.class_labels import per_count
from numbagrad.primitives.nn.softmax import normalise
from numbagrad.primitives.views import reshaped

# The ignored label; and the shares of the probability that the label's class and another have.
_SCALARS = int64, float64, float64


def _shares(smooth: bool, is_label: Expr, shares: Sequence[Expr], dtype: DType) -> Expr:
    return where(is_label, *[cast(x, dtype) for x in (shares if smooth else (1, 0))])


@functools.cache
def _forward(smooth: bool, dtype: DType, counter: DType) -> Sweep:
    """Each sample's loss, its maximum, and the logarithm of its sum of ``exp(logit - maximum)``."""

    def losses(logit: Expr, label: Expr, column: Expr, ignored: Expr, *shares: Expr) -> list[Expr]:
        x = cast(logit, dtypes.computed_in(dtype))
        shifted, is_label = x - peak(x), column == cast(label, counter)
        log = maths.log(total(raised_exp(shifted)) * 2.0**-HEADROOM)
        if smooth:
            terms = shifted * _shares(smooth, is_label, shares, x.dtype)
        else:
            terms = where(is_label, shifted, 0)
        return [where(label == ignored, 0, log - total(terms)), peak(x), log]

    return Sweep(Formula.trace(losses, [dtype, int64, counter], _SCALARS), (False, True, False))


def _share_of_mean(x: Expr, count: Expr, *weights: Expr) -> Expr:
    return per_count(x * cast(weights[0], x.dtype) if weights else x, count)


def _error(smooth: bool, p: Expr, label: Expr, column: Expr, grad: Expr, *rest: Expr) -> Expr:
    *counts, ignored, own, other = rest
    weight = _share_of_mean(grad, *counts) if counts else grad
    target = where(label == ignored, -1, cast(label, column.dtype))
    return where(
        target < 0, 0, (p - _shares(smooth, column == target, (own, other), p.dtype)) * weight
    )


@functools.cache
def _from_probabilities(smooth: bool, *tensors: DType) -> Formula:
    return Formula.trace(lambda *operands: _error(smooth, *operands), tensors, _SCALARS)


@functools.cache
def _backward(smooth: bool, *tensors: DType) -> Sweep:
    def gradient(x: Expr, top: Expr, log: Expr, *rest: Expr) -> Expr:
        p = raised_exp((x - top) - log) * 2.0**-HEADROOM
        return cast(_error(smooth, p, *rest), x.dtype)

    grouped = tuple(at not in (0, 4) for at in range(len(tensors)))
    return Sweep(Formula.trace(gradient, tensors, _SCALARS), grouped)


@functools.cache
def _averaging(*tensors: DType) -> Formula:
    return Formula.trace(_share_of_mean, tensors)


class ClassLoss(Op):
    """Each sample's loss, from logits and checked int64 labels; with a count of those, the mean.

    Constant weights for the samples may follow the count, which is then their sum. The result is
    never of a half type, and an ignored sample's is 0.
    """

    name = "cross_entropy"

    def __init__(
        self, axis: int, smooth: bool, logits: Layout, labels: Layout, *counts: Layout
    ) -> None:
        self.smooth, self.logits, wide = smooth, logits, dtypes.computed_in(logits.dtype)
        before, classes, after = logits.shape[:axis], logits.shape[axis], logits.shape[axis + 1 :]
        self.x = logits.dense((math.prod(before), classes, math.prod(after)))
        self.each = logits.dense((math.prod(before), 1, math.prod(after)), wide)
        counter = dtypes.int32 if classes < 1 << 31 else int64
        self.classes = counting(logits.dense((classes, 1), counter))
        self.labels = self.each.dense(dtype=int64)
        seen = [*[self.each] * 3, self.x, self.labels, self.classes._layout]
        losses = labels.dense(dtype=wide)
        outputs = [losses, self.each, self.each]
        self.losses: Callable[..., Any] = lambda *_: [filled(layout, 0) for layout in outputs]
        if logits.size:
            kernel = plan_sweep(_forward(smooth, logits.dtype, counter), self.x.shape, (1,), seen)
            kernel = with_dense_inputs(kernel, 3, (logits, labels))
            self.losses = launcher(kernel, outputs, 3, len(_SCALARS))
        if counts:
            formula, axes = (
                _averaging(wide, *[x.dtype for x in counts]),
                tuple(range(len(labels.shape))),
            )
            self.mean = Reduce(self.name, formula, SUM, axes, False, wide, losses, *counts).forward

    def forward(self, inputs: Tensors, scalars: Scalars) -> tuple[Tensor, ...]:
        losses, top, log = self.losses((inputs[0], inputs[1], self.classes), scalars)
        return self.mean((losses, *inputs[2:]), ()) if len(inputs) > 2 else losses, top, log

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (*range(len(wanted)), len(wanted) + 1, len(wanted) + 2)

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        x, labels, *counts, top, log = saved.values()
        if not is_recording() and self.x.size:
            inputs = x, top, log, labels, self.classes, grad[0], *counts
            launch = self.gradient_plan(grad[0]._layout, self._plan_backward, inputs)
            return launch(inputs, scalars), None, None, None
        # The saved maxima and sums have no graph.
        labels, kept = reshaped(labels, self.labels.shape), self.each.shape
        x = (labels == scalars[0]).where(0, reshaped(x, self.x.shape))  # it may hold a nan
        weights = grad[0] if counts else reshaped(grad[0], kept)
        counts[1:] = [reshaped(each, kept) for each in counts[1:]]
        inputs = normalise("softmax", x, 1, self.each.dtype), labels, self.classes, weights, *counts
        formula = _from_probabilities(self.smooth, *[each.dtype for each in inputs])
        errors = apply_formula("cross_entropy_grad", formula, inputs, *scalars)
        return reshaped(errors, self.logits.shape), None, None, None

    def _plan_backward(self, tensors: Tensors) -> Callable[..., Tensor]:
        inputs, each = [x._layout for x in tensors], self.each
        rest = (
            inputs[5:7] + [each.dense(dtype=x.dtype) for x in inputs[7:]] if inputs[6:] else [each]
        )
        seen = [self.x, self.x, each, each, self.labels, self.classes._layout, *rest]
        sweep = _backward(self.smooth, *[x.dtype for x in inputs])
        kernel = with_dense_inputs(plan_sweep(sweep, self.x.shape, (1,), seen), 1, inputs)
        return launcher(kernel, [self.logits.dense()], len(inputs), len(_SCALARS))
