"""Softmax cross entropy: one sweep each way for class labels, and a composite otherwise."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.autograd.dispatch import dispatch, on_one_place
from numbagrad.autograd.launching import launcher
from numbagrad.autograd.mode import is_grad_enabled
from numbagrad.autograd.op import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.maths.decay import HEADROOM, raised_exp
from numbagrad.backend.sweep import Sweep, peak, total
from numbagrad.backend.sweep_plans import plan_sweep
from numbagrad.core.errors import named_in_errors
from numbagrad.core.maps import filled
from numbagrad.core.place import place_of
from numbagrad.core.tensor import Tensor, tensor_over
from numbagrad.ops.activation import log_softmax, softmax
from numbagrad.ops.arguments import as_axis, as_int, as_real, one_of
from numbagrad.ops.creation import arange, positions
from numbagrad.ops.losses import REDUCTIONS
from numbagrad.ops.pointwise import Pointwise
from numbagrad.ops.views import reshaped

__all__ = ["cross_entropy"]


def _error(label: Expr, column: Expr, ignored: Expr, divisor: Expr, grad: Expr, p: Expr) -> Expr:
    weight = cast(grad, p.dtype) / cast(divisor, p.dtype)
    target = where(label == ignored, -1, cast(label, column.dtype))
    return where(target < 0, 0, (p - where(column == target, 1, 0)) * weight)


_from_probabilities = Pointwise("cross_entropy_grad", _error, raw=5)
_picked = Pointwise("cross_entropy", lambda label, column, x: where(column == label, x, 0), raw=2)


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


class _ClassLoss(Op):
    """Each row's loss, or their total, of contiguous ``[N, C]`` logits and ``[N]`` labels.

    Its scalars are the ignored label and the total's divisor.
    """

    name = "cross_entropy"

    def __init__(self, totals: bool, logits: Layout, labels: Layout) -> None:
        self.total, self.logits = totals, logits
        self.label_column = labels.dense((labels.size, 1))
        self.column = self.label_column.dense(dtype=dtypes.computed_in(logits.dtype))
        counter = dtypes.int32 if logits.shape[1] < 1 << 31 else dtypes.int64
        self.classes = arange(logits.shape[1], dtype=counter, device=place_of(logits.device))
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
            losses = _unless_ignored.summed(inputs[1], *scalars, losses, axes=[0])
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
            shares = softmax(x, dtype=self.column.dtype)
            return _from_probabilities(labels, self.classes, *scalars, weights, shares), None
        inputs = x, labels, saved[3], saved[4], self.classes, weights.contiguous()
        if self.gradient is None:
            sweep, operands = _backward(x.dtype, self.classes.dtype), (x, *inputs)
            kernel = plan_sweep(sweep, self.logits.shape, (1,), [each._layout for each in operands])
            self.gradient = launcher(kernel, [self.logits], len(inputs), 2)
        return self.gradient(inputs, scalars), None


def _tally_one(label: Expr, ignored: Expr, classes: Expr) -> Expr:
    """1, 0 if ignored, and nan if out of range, so that one pass both checks and counts."""
    valid = (label >= 0) & (label < classes)
    return cast(where(label == ignored, 0, where(valid, 1, math.nan)), dtypes.float64)


_tally = Pointwise("cross_entropy", _tally_one)
_unless_ignored = Pointwise(
    "cross_entropy",
    lambda label, ignored, divisor, x: where(label == ignored, 0, x / cast(divisor, x.dtype)),
    raw=3,
)
_weighted = Pointwise(
    "cross_entropy", lambda label, ignored, x, weight: where(label == ignored, 0, x * weight), raw=2
)
_soft_terms = Pointwise(
    "cross_entropy", lambda p, log_q: where(maths.isinf(log_q) & (p == 0), 0, -p * log_q)
)


def _as_rows(x: Tensor, axis: int) -> Tensor:
    """One row of classes for each sample."""
    x = x if axis == x.ndim - 1 else x.moveaxis(axis, -1)
    *samples, classes = x._layout.shape
    return x if len(samples) == 1 else reshaped(x, (math.prod(samples), classes))


def _count_labels(labels: Tensor, classes: int, ignored: int) -> int:
    count = _tally.summed(labels, ignored, classes, axes=[0]).item()
    if math.isnan(count):
        bad = next(x for x in labels.tolist() if x != ignored and not 0 <= x < classes)
        raise ValueError(f"label {bad} is out of range for {classes} classes")
    return int(count)


@named_in_errors
def cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
    name: str | None = None,
) -> Tensor:
    """``-log(softmax(input)[label])``, with the classes along ``axis``.

    ``label`` holds class numbers, in the shape of ``input`` without ``axis`` or with size 1 there;
    those equal to ``ignore_index`` count for nothing. With ``soft_label`` it holds probabilities,
    in the shape of ``input``. ``label_smoothing`` moves that share of each label evenly to all
    classes. ``weight`` scales each sample by its class, and the mean then divides by the sum of
    those weights. Without ``use_softmax``, ``input`` already holds probabilities.
    """
    one_of("reduction", reduction, REDUCTIONS)
    smoothing, ignored = (
        as_real("label_smoothing", label_smoothing),
        as_int("ignore_index", ignore_index),
    )
    if not 0 <= smoothing <= 1:
        raise ValueError(f"label_smoothing must be from 0 to 1, got {smoothing}")
    shape = input._layout.shape
    if not shape or input._layout.dtype.kind is not Kind.FLOAT:
        found = f"{input.dtype.name} {input.shape}"
        raise TypeError(f"expected floating-point input with an axis of classes, got {found}")
    axis = as_axis(axis, len(shape))
    classes, samples = shape[axis], shape[:axis] + shape[axis + 1 :]
    kept = (*shape[:axis], 1, *shape[axis + 1 :])
    soft = bool(soft_label) or (smoothing > 0 and label.is_floating_point())
    if label._layout.shape not in ([shape] if soft else [samples, kept]):
        raise ValueError(
            f"input of shape {input.shape} does not go with label of shape {label.shape}"
        )
    if not soft and label._layout.dtype.kind is Kind.FLOAT and (label == label.floor()).all():
        label = label.astype(dtypes.int64)
    if label._layout.dtype.kind is not (Kind.FLOAT if soft else Kind.INTEGER):
        raise TypeError(
            f"expected {'floating-point' if soft else 'integer'} labels, got {label.dtype.name}"
        )
    if weight is not None and weight._layout.shape != (classes,):
        raise ValueError(f"weight must have shape [{classes}], got {weight.shape}")
    input, label = on_one_place([input, label])

    rows, scale = _as_rows(input, axis), None
    if soft:
        labels, ignored, count = _as_rows(label, axis), -1, math.prod(samples)
        marks = positions(rows, (count,))
    else:
        marks = label if label.ndim == 1 else reshaped(label, (label.size,))
        labels = marks = marks.astype(dtypes.int64).contiguous()
        count = _count_labels(marks, classes, ignored)
    divisor = 1 if reduction == "sum" else max(count, 1)
    if use_softmax and not soft and not smoothing:
        totals = weight is None and reduction != "none"
        scalars = (ignored, divisor if totals else 1)
        losses: Tensor = dispatch(_ClassLoss, (rows.contiguous(), labels), totals, scalars=scalars)[
            0
        ]
        if totals:
            return losses.astype(input._layout.dtype)
        if weight is not None:
            scale = _picked.summed(labels[:, None], positions(rows, (classes,)), weight, axes=[1])
    else:
        if count < marks.size:  # so that a nan in an ignored row stays out of the gradient
            rows = (marks[:, None] == ignored).where(1, rows)
        losses, scale = _soft_losses(rows, labels, soft, use_softmax, smoothing, weight)
    if scale is not None:
        losses = _weighted(marks, ignored, losses, scale)

    if reduction == "none":
        result = reshaped(
            _unless_ignored(marks, ignored, 1, losses), kept if soft else label._layout.shape
        )
    elif reduction == "sum" or scale is None:
        result = _unless_ignored.summed(marks, ignored, divisor, losses, axes=[0])
    else:
        summed, weights = (
            _unless_ignored.summed(marks, ignored, 1, x, axes=[0], wide=True)
            for x in (losses, scale)
        )
        result = summed / (weights + (weights == 0))
    return result.astype(input._layout.dtype)


def _soft_losses(
    rows: Tensor,
    labels: Tensor,
    soft: bool,
    use_softmax: bool,
    smoothing: float,
    weight: Tensor | None,
) -> tuple[Tensor, Tensor | None]:
    """Each row's loss, and its weight if there are weights."""
    rows, classes = rows.astype(dtypes.computed_in(rows.dtype)), rows.shape[1]
    shares = (labels if soft else labels[:, None] == positions(rows, (classes,))).astype(rows.dtype)
    if smoothing:
        shares = shares * (1 - smoothing) + smoothing / max(classes, 1)
    if not use_softmax:  # the slope of log is infinite at 0, even where the label has no share
        rows = ((shares == 0) & (rows == 0)).where(1, rows)
    logs = log_softmax(rows) if use_softmax else rows.log()
    losses = _soft_terms.summed(shares, logs, axes=[1])
    return losses, None if weight is None else (shares * weight).sum(1)
