"""Losses of scores for several classes, against class numbers."""

from __future__ import annotations

import math
from typing import Any

from numbagrad.backend import dtypes, maths
from numbagrad.backend.expr import Expr, where
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_real, check_floating, one_of
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.keywords import TARGET
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import on_one_place
from numbagrad.ops.index.gathering import take_along_axis
from numbagrad.ops.nn.losses.cross_entropy import cross_entropy
from numbagrad.ops.nn.losses.elementwise import REDUCTIONS, hinge, reduce_samples
from numbagrad.ops.nn.softmax import softmax
from numbagrad.primitives.counting import positions
from numbagrad.primitives.index_checks import check_integers, checked_labels
from numbagrad.primitives.nn.class_labels import (
    checked_classes,
    class_weights,
    count_labels,
    reduce_labelled,
)
from numbagrad.primitives.nn.labelled_elements import labelled_rows, negated_mean
from numbagrad.primitives.pointwise import FLOATING, Pointwise, admit
from numbagrad.primitives.rows import Axes, take_rows
from numbagrad.primitives.views import reshaped


def _check_class_weights(weight: Tensor | None, classes: int) -> None:
    if weight is not None and weight._layout.shape != (classes,):
        raise ValueError(f"weight must have shape [{classes}], got {weight.shape}")


_negated = Pointwise("nll_loss", lambda x: 0 - x, FLOATING)


@op("nn.functional.loss", keywords=TARGET, autocast=FLOAT32, replays=True)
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
    label = label if label._layout.shape == samples else reshaped(label, samples)
    input, label = on_one_place([input, label])
    ignored = as_int("ignore_index", ignore_index)
    count = count_labels(label, ignored, shape[1])
    if weight is None and reduction == "mean" and label.size:
        return negated_mean(input.astype(dtype), label, ignored, count).astype(dtype)
    rows = labelled_rows(shape, label, ignored)
    losses = _negated(take_rows(input, rows, Axes(tuple(range(len(shape))), 0)))
    weights = None if weight is None else class_weights(weight, label, ignored)
    return reduce_labelled(losses, weights, count, reduction).astype(dtype)


def scores_and_labels(input: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
    """``[N, C]`` scores, widened if half, and checked labels as a column."""
    if input.ndim != 2 or label.shape not in ([len(input)], [len(input), 1]):
        raise ValueError(f"expected shapes [N, C] and [N], got {input.shape} and {label.shape}")
    check_floating(input)
    column = reshaped(checked_classes(label, input.shape[1]), (len(input), 1))
    return input.astype(dtypes.computed_in(input.dtype)), column


def _violation(
    label: Expr, column: Expr, x: Expr, right: Expr, weight: Expr, margin: Expr, p: Expr
) -> Expr:
    gap = margin - right + x
    return where(
        (label == column) | (gap <= 0), 0, weight * where(p == 1, gap, maths.power(gap, p))
    )


_violations = Pointwise("multi_margin_loss", _violation, raw=2)


@op("nn.functional.loss", keywords=TARGET, autocast=FLOAT32, replays=True)
def multi_margin_loss(
    input: Tensor,
    label: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """The sum of ``max(margin - input[label] + input[j], 0) ** p / C`` over the other classes.

    ``input`` is ``[N, C]``, and ``weight`` scales each sample by its class.
    """
    x, column = scores_and_labels(input, label)
    _check_class_weights(weight, x.shape[1])
    operands = (column, positions(x, x._layout.shape[1:]), x, take_along_axis(x, column, 1))
    scale = 1.0 if weight is None else take_rows(weight, column)
    settings = as_real("margin", margin), as_real("p", p)
    axes = [0, 1] if reduction == "mean" else [1]
    losses = _violations.summed(*operands, scale, *settings, axes=axes, average=True)
    return (losses if reduction == "mean" else reduce_samples(losses, reduction)).astype(
        input.dtype
    )


_pair_hinges = Pointwise(
    "multi_label_margin_loss",
    lambda listed, target, right, x: where(listed & ~target, hinge(1 - right + x), 0),
    raw=2,
)


@op("nn.functional.loss", keywords=TARGET, autocast=FLOAT32)
def multi_label_margin_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """The sum of ``max(1 - input[t] + input[j], 0) / C`` over targets ``t`` and the rest ``j``.

    Both are ``[N, C]``. A row of ``label`` lists the sample's targets, up to its first -1.
    """
    if input.ndim != 2 or label.shape != input.shape:
        raise ValueError(f"expected two shapes [N, C], got {input.shape} and {label.shape}")
    check_floating(input)
    check_integers("label", label)
    x, classes = input.astype(dtypes.computed_in(input.dtype)), input.shape[1]
    ended = label == -1
    label, listed = checked_labels(ended.where(0, label), classes), ended.cumsum(1) == 0
    longest = int(listed.sum(1).max()) if x.size else 0
    label, listed = label[:, :longest], listed[:, :longest, None]
    target = ((label[..., None] == positions(x, (classes,))) & listed).any(1, keepdim=True)
    right = take_along_axis(x, label, 1)[..., None]
    losses = _pair_hinges.summed(listed, target, right, x[:, None], axes=[1, 2]) / classes
    return reduce_samples(losses, reduction).astype(input.dtype)


@op("nn.functional.loss", autocast=FLOAT32)
def dice_loss(
    input: Tensor, label: Tensor, epsilon: float = 1e-5, name: str | None = None
) -> Tensor:
    """The mean over samples of ``1 - 2 * overlap / (sum of input + labels + epsilon)``.

    ``input`` is ``[N, ..., C]`` probabilities, and ``label`` is ``[N, ..., 1]`` class numbers.
    """
    if input.ndim < 2 or label.shape != [*input.shape[:-1], 1]:
        shapes = f"{input.shape} and {label.shape}"
        raise ValueError(f"expected shapes [N, ..., C] and [N, ..., 1], got {shapes}")
    check_floating(input)
    x, axes = input.astype(dtypes.computed_in(input.dtype)), list(range(1, input.ndim))
    overlap = take_along_axis(x, checked_labels(label, x.shape[-1]), -1).sum(axes)
    both = x.sum(axes) + (math.prod(x.shape[1:-1]) + as_real("epsilon", epsilon))
    return (1 - 2 * overlap / both).mean().astype(input.dtype)


@op("nn.functional.loss", autocast=FLOAT32)
def softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Any:
    """Unreduced ``cross_entropy``, with size 1 on ``axis``; with ``return_softmax``, that too.

    It is stable whatever ``numeric_stable_mode`` says.
    """
    losses = cross_entropy(logits, label, None, ignore_index, "none", soft_label, axis)
    losses = losses if losses.ndim == logits.ndim else losses.unsqueeze(axis)
    return (losses, softmax(logits, axis)) if return_softmax else losses
