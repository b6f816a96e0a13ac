"""Softmax cross entropy: one sweep each way for class labels, and a composite otherwise."""

from __future__ import annotations

import math

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import Kind
from numbagrad.backend.expr import where
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_axis, as_int, as_real, one_of
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.keywords import TARGET
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import dispatch, on_one_place
from numbagrad.ops.nn.losses.elementwise import REDUCTIONS
from numbagrad.ops.nn.softmax import log_softmax
from numbagrad.primitives.counting import positions
from numbagrad.primitives.nn.class_labels import (
    class_weights,
    count_labels,
    reduce_labelled,
    total_weight,
)
from numbagrad.primitives.nn.cross_entropy import ClassLoss
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.views import reshaped

_weighted = Pointwise("cross_entropy", lambda x, weight: x * weight)
_smoothed = Pointwise("cross_entropy", lambda x, even, share: x * (1 - share) + even * share)
_soft_terms = Pointwise(
    "cross_entropy", lambda p, log_q: where(maths.isinf(log_q) & (p == 0), 0, -p * log_q)
)


@op("nn.functional.loss", keywords=TARGET, autocast=FLOAT32, replays=True)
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

    dtype, scale = input._layout.dtype, None
    if soft:
        losses, scale = _soft_losses(input, label, axis, use_softmax, smoothing, weight)
        count: Tensor | int = math.prod(samples)
    else:
        label = label.astype(dtypes.int64)
        count = counted = count_labels(label, ignored, classes)
        if weight is not None:
            wide = weight.astype(dtypes.computed_in(weight.dtype)) if smoothing else weight
            scale = class_weights(
                _smoothed(wide, wide.mean(), smoothing) if smoothing else wide, label, ignored
            )
        if use_softmax:
            averages = reduction == "mean" and (scale is None or scale.stop_gradient)
            inputs = [input, label]
            if averages:
                inputs += [counted] if scale is None else [total_weight(scale), scale]
            other = smoothing / max(classes, 1)
            scalars = ignored, 1 - smoothing + other, other
            results: tuple[Tensor, ...] = dispatch(
                ClassLoss, inputs, axis, smoothing > 0, scalars=scalars
            )
            losses = results[0]
            if averages:
                return losses.astype(dtype)
        else:
            marks = reshaped(label, kept)
            shares = marks == positions(input, (classes, *[1] * (len(shape) - axis - 1)))
            # An ignored sample is certain of every class, and so has no loss.
            x = (marks == ignored).where(1, input)
            losses = reshaped(
                _soft_losses(x, shares, axis, False, smoothing, None)[0], label._layout.shape
            )
    return reduce_labelled(losses, scale, count, reduction).astype(dtype)


def _soft_losses(
    x: Tensor,
    shares: Tensor,
    axis: int,
    use_softmax: bool,
    smoothing: float,
    weight: Tensor | None,
) -> tuple[Tensor, Tensor | None]:
    """Each sample's loss, and its weight if there are weights. Both keep the axis."""
    x, classes = x.astype(dtypes.computed_in(x.dtype)), x.shape[axis]
    shares = shares.astype(x.dtype)
    if smoothing:
        shares = _smoothed(shares, 1 / max(classes, 1), smoothing)
    if not use_softmax:  # the slope of log is infinite at 0, even where the label has no share
        x = ((shares == 0) & (x == 0)).where(1, x)
    logs = log_softmax(x, axis) if use_softmax else x.log()
    losses = _soft_terms.summed(shares, logs, axes=[axis], keepdim=True)
    if weight is None:
        return losses, None
    weight = reshaped(weight, (classes, *[1] * (x.ndim - axis - 1)))
    return losses, _weighted.summed(shares, weight, axes=[axis], keepdim=True)
