"""Losses that compare elements one by one. The formula and its reduction are a single kernel.

``reduction`` is ``"mean"``, which is nan if there are no elements, ``"sum"`` or ``"none"``. Labels
and weights get gradients too.
"""

from __future__ import annotations

import math

from numbagrad.backend import maths
from numbagrad.backend.expr import Expr, where, with_gradient
from numbagrad.core.dtype import result_type
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_real, one_of
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.keywords import TARGET
from numbagrad.dispatch.registry import op
from numbagrad.ops.math.arithmetic import at_least
from numbagrad.primitives.pointwise import FLOATING, INEXACT, Pointwise, admit

REDUCTIONS = ("mean", "sum", "none")
KL_REDUCTIONS = (*REDUCTIONS, "batchmean")


def reduced(loss: Pointwise, reduction: str, *operands: Tensor | float) -> Tensor:
    if one_of("reduction", reduction, REDUCTIONS) == "none":
        return loss(*operands)
    ndim = max(len(x._layout.shape) for x in operands if not isinstance(x, float))
    return loss.summed(*operands, axes=range(ndim), average=reduction == "mean")


def reduce_samples(losses: Tensor, reduction: str) -> Tensor:
    if one_of("reduction", reduction, REDUCTIONS) == "none":
        return losses
    return losses.mean() if reduction == "mean" else losses.sum()


def hinge(x: Expr) -> Expr:
    """``max(x, 0)``, with slope 0 at the corner. It passes nan on."""
    return where(x <= 0, 0, x)


def check_same_shape(input: Tensor, label: Tensor) -> None:
    if input._layout.shape != label._layout.shape:
        raise ValueError(f"label must have the input's shape {input.shape}, got {label.shape}")


_squared_error = Pointwise("mse_loss", lambda x, y: (x - y) * (x - y), FLOATING)


@op("nn.functional.loss", keywords=TARGET, autocast=FLOAT32, replays=True)
def mse_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """``(input - label) ** 2``, reduced by ``"mean"``, ``"sum"`` or ``"none"``."""
    return reduced(_squared_error, reduction, input, label)


@op("nn.functional.loss", autocast=FLOAT32, replays=True)
def square_error_cost(input: Tensor, label: Tensor) -> Tensor:
    """``(input - label) ** 2``"""
    return _squared_error(input, label)


_absolute_error = Pointwise("l1_loss", lambda x, y: maths.absolute(x - y), INEXACT)


@op("nn.functional.loss", keywords=TARGET, autocast=FLOAT32, replays=True)
def l1_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """``abs(input - label)``, reduced by ``"mean"``, ``"sum"`` or ``"none"``.

    The two broadcast, and may be complex. Where they are equal the slope is 0.
    """
    return reduced(_absolute_error, reduction, input, label)


def _huber(x: Expr, y: Expr, delta: Expr) -> Expr:
    gap = x - y
    size = maths.absolute(gap)
    return where(size <= delta, 0.5 * gap * gap, delta * (size - 0.5 * delta))


def _huber_over_delta(x: Expr, y: Expr, delta: Expr) -> Expr:
    gap = x - y
    size = maths.absolute(gap)
    return where(size < delta, 0.5 * gap * (gap / delta), size - 0.5 * delta)  # L1 at delta 0


_huber_error = Pointwise("smooth_l1_loss", _huber, FLOATING)
_smooth_error = Pointwise("smooth_l1_loss", _huber_over_delta, FLOATING)


@op("nn.functional.loss", keywords=TARGET, autocast=FLOAT32, replays=True)
def smooth_l1_loss(
    input: Tensor,
    label: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    is_huber: bool = True,
    name: str | None = None,
) -> Tensor:
    """The Huber loss of ``d = input - label``, reduced by ``"mean"``, ``"sum"`` or ``"none"``.

    It is ``d**2 / 2`` up to ``abs(d) = delta``, and ``delta * (abs(d) - delta / 2)`` beyond.
    ``is_huber=False`` divides that by ``delta``, so that the outer slope is 1.
    """
    check_same_shape(input, label)
    delta = as_real("delta", delta)
    if not delta >= 0:
        raise ValueError(f"delta must be at least 0, got {delta}")
    return reduced(_huber_error if is_huber else _smooth_error, reduction, input, label, delta)


def _floored_logs(x: Expr) -> tuple[Expr, Expr]:
    return at_least(maths.log(x), -100), at_least(maths.log1p(-x), -100)


def _binary_entropy_gradient(grad: Expr, out: Expr, x: Expr, y: Expr) -> tuple[Expr, Expr]:
    # The floored loss is flat at a confident mistake, but training needs a slope there.
    log_yes, log_no = _floored_logs(x)
    return grad * (x - y) / at_least(x * (1 - x), 1e-12), grad * (log_no - log_yes)


@with_gradient(_binary_entropy_gradient)
def _binary_entropy(x: Expr, y: Expr) -> Expr:
    log_yes, log_no = _floored_logs(x)
    return (y - 1) * log_no - y * log_yes


_BCE = "binary_cross_entropy"
_plain_entropy = Pointwise(_BCE, _binary_entropy, FLOATING)
_weighted_entropy = Pointwise(_BCE, lambda x, y, w: w * _binary_entropy(x, y), FLOATING)
_improbable = Pointwise(_BCE, lambda x: where((x >= 0) & (x <= 1), 0, 1), FLOATING)


def _check_probabilities(x: Tensor) -> None:
    count = _improbable.summed(x.detach(), axes=range(x.ndim), wide=True).item()
    if count:
        raise ValueError(
            f"input must hold probabilities, but {count:.0f} of its {x.size} values are nan or "
            "outside [0, 1]; pass logits through sigmoid first"
        )


@op("nn.functional.loss", keywords=TARGET, autocast=FLOAT32)
def binary_cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """``-weight * (label * log(input) + (1 - label) * log(1 - input))``, for ``input`` in [0, 1].

    Each logarithm is at least -100, and the slope is ``(input - label) / (input * (1 - input))``
    with a divisor of at least 1e-12, so both are finite at 0 and 1. ``weight`` broadcasts.
    ``reduction`` is ``"sum"``, ``"none"`` or ``"mean"``, which divides by the number of elements.
    """
    check_same_shape(input, label)
    if weight is None:
        loss = reduced(_plain_entropy, reduction, input, label)
    else:
        loss = reduced(_weighted_entropy, reduction, input, label, weight)
    # A bad input makes its loss nan, so any other total saves a second pass over the input.
    if loss.ndim or math.isnan(loss.item()):
        _check_probabilities(input)
    return loss


def _logit_entropy_gradient(
    grad: Expr, out: Expr, x: Expr, y: Expr, boost: Expr
) -> tuple[Expr, Expr, Expr]:
    yes, no, miss = maths.sigmoid(x), maths.sigmoid(-x), maths.softplus(-x)
    slope = (1 - y) * yes - boost * y * no
    return grad * slope, grad * ((boost - 1) * miss - x), grad * y * miss


@with_gradient(_logit_entropy_gradient)
def logit_entropy(x: Expr, y: Expr, boost: Expr) -> Expr:
    """Cross entropy of a logit. No term cancels another, and an infinite one may have no share."""
    tail = maths.log1p(maths.exp(-maths.absolute(x)))
    wrong = where(x < 0, boost * y, 1 - y)
    return (1 - y + boost * y) * tail + where(wrong == 0, 0, wrong * maths.absolute(x))


_logit_entropy = Pointwise(
    "binary_cross_entropy_with_logits",
    lambda x, y, boost, weight: weight * logit_entropy(x, y, boost),
    FLOATING,
)


@op("nn.functional.loss", keywords=TARGET, autocast=FLOAT32, replays=True)
def binary_cross_entropy_with_logits(
    logit: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """``binary_cross_entropy`` of ``sigmoid(logit)``, accurate for logits of any size.

    ``pos_weight`` scales the term of the positive class; it and ``weight`` broadcast.
    """
    check_same_shape(logit, label)
    boost, scale = (1.0 if each is None else each for each in (pos_weight, weight))
    return reduced(_logit_entropy, reduction, logit, label, boost, scale)


@with_gradient(lambda grad, out, x, y: (-(grad * y), grad * (maths.log(y) - x + 1)))
def _relative_entropy(x: Expr, y: Expr) -> Expr:
    return y * (maths.log(y) - x)


_divergence = Pointwise("kl_div", lambda x, y: where(y <= 0, 0, _relative_entropy(x, y)), FLOATING)
_divergence_of_logs = Pointwise(
    "kl_div", lambda x, y: where(y == -math.inf, 0, maths.exp(y) * (y - x)), FLOATING
)


@op("nn.functional.loss", keywords=TARGET, autocast=FLOAT32, replays=True)
def kl_div(
    input: Tensor,
    label: Tensor,
    reduction: str = "mean",
    log_target: bool = False,
    name: str | None = None,
) -> Tensor:
    """``label * (log(label) - input)``, where ``input`` holds log-probabilities.

    With ``log_target``, so does ``label``. Where the label's probability is not positive, the loss
    and its gradients are 0. ``reduction`` is ``"mean"``, ``"sum"``, ``"none"`` or ``"batchmean"``:
    the sum over the size of the first axis, which is the mean divergence of a sample.
    """
    check_same_shape(input, label)
    loss = _divergence_of_logs if log_target else _divergence
    if one_of("reduction", reduction, KL_REDUCTIONS) != "batchmean":
        return reduced(loss, reduction, input, label)
    # The total may not fit in a half type, although its share for one sample does.
    total = loss.summed(input, label, axes=range(input.ndim), wide=True)
    dtype = admit(FLOATING, result_type([input._layout, label._layout]))
    return (total / len(input) if input.ndim else total).astype(dtype)
