"""Hinge and logistic losses, for labels that say yes or no."""

from __future__ import annotations

from numbagrad.backend import maths
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_real, one_of
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.keywords import TARGET
from numbagrad.dispatch.registry import op
from numbagrad.ops.nn.losses.elementwise import (
    REDUCTIONS,
    check_same_shape,
    hinge,
    logit_entropy,
    reduced,
)
from numbagrad.primitives.pointwise import FLOATING, Pointwise

_misranked = Pointwise(
    "margin_ranking_loss", lambda x, y, sign, margin: hinge((y - x) * sign + margin), FLOATING
)


@op("nn.functional.loss", keywords=TARGET, autocast=FLOAT32, replays=True)
def margin_ranking_loss(
    input: Tensor,
    other: Tensor,
    label: Tensor,
    margin: float = 0.0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """``max(label * (other - input) + margin, 0)``; a label of 1 wants ``input`` the larger."""
    return reduced(_misranked, reduction, input, other, label, as_real("margin", margin))


def _embedding_hinge(label: Expr, x: Expr, margin: Expr) -> Expr:
    sign = cast(label, x.dtype)
    return where(sign == 1, x, where(sign == -1, hinge(margin - x), 0))


_embedding_hinges = Pointwise("hinge_embedding_loss", _embedding_hinge, FLOATING, raw=1)


@op("nn.functional.loss", keywords=TARGET, autocast=FLOAT32, replays=True)
def hinge_embedding_loss(
    input: Tensor,
    label: Tensor,
    margin: float = 1.0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """``input`` where the label is 1, and ``max(margin - input, 0)`` where it is -1."""
    return reduced(_embedding_hinges, reduction, label.detach(), input, as_real("margin", margin))


_logistic = Pointwise(
    "soft_margin_loss", lambda y, x: maths.softplus(-cast(y, x.dtype) * x), FLOATING, raw=1
)


@op("nn.functional.loss", keywords=TARGET, autocast=FLOAT32, replays=True)
def soft_margin_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """``log(1 + exp(-label * input))``, for labels of 1 and -1. It does not overflow."""
    check_same_shape(input, label)
    return reduced(_logistic, reduction, label, input)


_entropies = Pointwise(
    "multi_label_soft_margin_loss",
    lambda x, y, weight: weight * logit_entropy(x, y, cast(1, x.dtype)),
    FLOATING,
)


@op("nn.functional.loss", keywords=TARGET, autocast=FLOAT32, replays=True)
def multi_label_soft_margin_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Each sample's loss is the mean of ``binary_cross_entropy_with_logits`` over the last axis."""
    check_same_shape(input, label)
    operands = (input, label, 1.0 if weight is None else weight)
    if one_of("reduction", reduction, REDUCTIONS) == "mean" or not input.ndim:
        return reduced(_entropies, reduction, *operands)
    last = max(input.ndim, 0 if weight is None else weight.ndim) - 1
    losses = _entropies.summed(*operands, axes=[last], average=True)
    return losses.sum() if reduction == "sum" else losses


def _focal(x: Expr, y: Expr, alpha: Expr, gamma: Expr, divisor: Expr) -> Expr:
    missed = y * maths.sigmoid(-x) + (1 - y) * maths.sigmoid(x)
    focus = where(missed == 0, where(gamma == 0, 1, 0), maths.power(missed, gamma))
    share = alpha * y + (1 - alpha) * (1 - y)
    return share * focus * logit_entropy(x, y, cast(1, x.dtype)) / divisor


_focal_losses = Pointwise("sigmoid_focal_loss", _focal, FLOATING)


@op("nn.functional.loss", autocast=FLOAT32, replays=True)
def sigmoid_focal_loss(
    logit: Tensor,
    label: Tensor,
    normalizer: Tensor | None = None,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "sum",
    name: str | None = None,
) -> Tensor:
    """Binary cross entropy of logits, scaled by the chance of the wrong class to the ``gamma``.

    Positives weigh ``alpha`` and negatives ``1 - alpha``. All is divided by ``normalizer``.
    """
    check_same_shape(logit, label)
    if normalizer is not None and normalizer.ndim > 1:
        raise ValueError(f"normalizer must have at most one axis, got shape {normalizer.shape}")
    settings = as_real("alpha", alpha), as_real("gamma", gamma)
    divisor = 1.0 if normalizer is None else normalizer
    return reduced(_focal_losses, reduction, logit, label, *settings, divisor)


_log_losses = Pointwise(
    "log_loss", lambda x, y, e: (y - 1) * maths.log(1 - x + e) - y * maths.log(x + e), FLOATING
)


@op("nn.functional.loss", autocast=FLOAT32, replays=True)
def log_loss(
    input: Tensor, label: Tensor, epsilon: float = 1e-4, name: str | None = None
) -> Tensor:
    """``-label * log(input + epsilon) - (1 - label) * log(1 - input + epsilon)``, unreduced."""
    check_same_shape(input, label)
    return _log_losses(input, label, as_real("epsilon", epsilon))
