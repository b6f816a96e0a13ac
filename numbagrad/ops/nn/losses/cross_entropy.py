"""Softmax cross entropy: one sweep each way for class labels, and a composite otherwise."""

from __future__ import annotations

import math

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import Kind
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_axis, as_int, as_real, one_of
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.keywords import TARGET
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import dispatch, on_one_place
from numbagrad.ops.nn.losses.elementwise import REDUCTIONS
from numbagrad.ops.nn.softmax import log_softmax
from numbagrad.primitives.counting import positions
from numbagrad.primitives.nn.cross_entropy import ClassLoss, unless_ignored
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.views import reshaped

_picked = Pointwise("cross_entropy", lambda label, column, x: where(column == label, x, 0), raw=2)


def _tally_one(label: Expr, ignored: Expr, classes: Expr) -> Expr:
    """1, 0 if ignored, and nan if out of range, so that one pass both checks and counts."""
    valid = (label >= 0) & (label < classes)
    return cast(where(label == ignored, 0, where(valid, 1, math.nan)), dtypes.float64)


_tally = Pointwise("cross_entropy", _tally_one)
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


@op("nn.functional.loss", keywords=TARGET, autocast=FLOAT32)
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
        losses: Tensor = dispatch(ClassLoss, (rows.contiguous(), labels), totals, scalars=scalars)[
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
            unless_ignored(marks, ignored, 1, losses), kept if soft else label._layout.shape
        )
    elif reduction == "sum" or scale is None:
        result = unless_ignored.summed(marks, ignored, divisor, losses, axes=[0])
    else:
        summed, weights = (
            unless_ignored.summed(marks, ignored, 1, x, axes=[0], wide=True)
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
