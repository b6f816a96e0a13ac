"""Losses of scores for several classes, against class numbers."""

from __future__ import annotations

from numbagrad.autograd.dispatch import on_one_place
from numbagrad.backend import dtypes
from numbagrad.backend.expr import where
from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.ops.arguments import as_int, one_of
from numbagrad.ops.gathering import take_along_axis
from numbagrad.ops.labels import check_integers
from numbagrad.ops.losses import REDUCTIONS
from numbagrad.ops.pointwise import FLOATING, Pointwise, admit
from numbagrad.ops.rows import take_rows
from numbagrad.ops.views import reshaped

__all__ = ["nll_loss"]


def _check_class_weights(weight: Tensor | None, classes: int) -> None:
    if weight is not None and weight._layout.shape != (classes,):
        raise ValueError(f"weight must have shape [{classes}], got {weight.shape}")


def _checked_labels(label: Tensor, classes: int) -> Tensor:
    check_integers("label", label)
    if label.size and not 0 <= (low := int(label.min())) <= (high := int(label.max())) < classes:
        raise ValueError(f"label {low if low < 0 else high} is out of range for {classes} classes")
    return label.astype(dtypes.int64)


_surprise = Pointwise("nll_loss", lambda kept, x, w: where(kept, -(x * w), 0), FLOATING, raw=1)
_kept_weight = Pointwise("nll_loss", lambda kept, w: where(kept, w, 0), FLOATING, raw=1)


@named_in_errors
def nll_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """``-input[label]``, for log-probabilities ``[N, C, ...]`` and class numbers ``[N, ...]``.

    Labels equal to ``ignore_index`` count for nothing. ``weight`` scales each sample by its class,
    and the mean then divides by the sum of those weights.
    """
    one_of("reduction", reduction, REDUCTIONS)
    shape, dtype = input._layout.shape, admit(FLOATING, input._layout.dtype)
    samples, column = (*shape[:1], *shape[2:]), (*shape[:1], 1, *shape[2:])
    if len(shape) < 2 or not shape[1] or label._layout.shape not in (samples, column):
        raise ValueError(
            f"input of shape {input.shape} does not go with label of shape {label.shape}"
        )
    _check_class_weights(weight, shape[1])
    check_integers("label", label)
    input, label = on_one_place([input, reshaped(label, column)])
    kept = label != as_int("ignore_index", ignore_index)
    label = _checked_labels(kept.where(label, 0), shape[1])
    scale = 1.0 if weight is None else take_rows(weight, label)
    operands = (kept, take_along_axis(input, label, 1), scale)
    if reduction == "none":
        return reshaped(_surprise(*operands), samples).astype(dtype)
    axes = range(len(shape))
    total = _surprise.summed(*operands, axes=axes, wide=True)
    if reduction == "mean":
        count = (
            kept.sum() if weight is None else _kept_weight.summed(kept, scale, axes=axes, wide=True)
        )
        total = total / (count + (count == 0))
    return total.astype(dtype)
