"""Negative log-likelihoods of observed values, as losses."""

from __future__ import annotations

import math

from numbagrad.backend import maths
from numbagrad.backend.expr import Expr, where, with_gradient
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_real
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.keywords import TARGET
from numbagrad.dispatch.registry import op
from numbagrad.ops.nn.losses.elementwise import check_same_shape, reduced
from numbagrad.primitives.pointwise import FLOATING, Pointwise

_LOG_ROOT_TAU = math.log(math.tau) / 2


def _positive(what: str, value: float) -> float:
    if not (number := as_real(what, value)) > 0:
        raise ValueError(f"{what} must be positive, got {number}")
    return number


def _poisson(log_input: bool, full: bool) -> Pointwise:
    def loss(x: Expr, y: Expr, epsilon: Expr) -> Expr:
        value = maths.exp(x) - y * x if log_input else x - y * maths.log(x + epsilon)
        stirling = (y + 0.5) * maths.log(y) - y + _LOG_ROOT_TAU
        return value + where(y > 1, stirling, 0) if full else value

    return Pointwise("poisson_nll_loss", loss, FLOATING)


_POISSON = {(a, b): _poisson(a, b) for a in (False, True) for b in (False, True)}


@op("nn.functional.loss", keywords=TARGET | {"eps": "epsilon"}, autocast=FLOAT32, replays=True)
def poisson_nll_loss(
    input: Tensor,
    label: Tensor,
    log_input: bool = True,
    full: bool = False,
    epsilon: float = 1e-8,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """``exp(input) - label * input``; for a plain rate, ``input - label * log(input + epsilon)``.

    ``full`` adds Stirling's approximation of ``log(label!)``, where the label exceeds 1.
    """
    check_same_shape(input, label)
    loss = _POISSON[bool(log_input), bool(full)]
    return reduced(loss, reduction, input, label, _positive("epsilon", epsilon))


@with_gradient(lambda grad, out, x, floor: (grad, None))
def _raised_to(x: Expr, floor: Expr) -> Expr:
    """The gradient passes, so that a variance below the floor can still grow."""
    return where(x < floor, floor, x)


def _gaussian(x: Expr, y: Expr, variance: Expr, floor: Expr, constant: Expr) -> Expr:
    variance = _raised_to(variance, floor)
    return 0.5 * (maths.log(variance) + (x - y) * (x - y) / variance) + constant


_gaussian_losses = Pointwise("gaussian_nll_loss", _gaussian, FLOATING)


@op("nn.functional.loss", keywords=TARGET | {"eps": "epsilon"}, autocast=FLOAT32)
def gaussian_nll_loss(
    input: Tensor,
    label: Tensor,
    variance: Tensor,
    full: bool = False,
    epsilon: float = 1e-6,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """``(log(v) + (input - label) ** 2 / v) / 2``, where ``v = max(variance, epsilon)``.

    ``variance`` has the shape of ``input``, perhaps without its last axis or with size 1 there.
    ``full`` adds ``log(2 * pi) / 2``.
    """
    shape = input._layout.shape
    if variance._layout.shape not in (shape, shape[:-1], (*shape[:-1], 1)):
        raise ValueError(f"variance of shape {variance.shape} does not go with {input.shape}")
    if variance.ndim < len(shape):
        variance = variance.unsqueeze(-1)
    if (variance < 0).any():
        raise ValueError("variance cannot be negative")
    settings = as_real("epsilon", epsilon), _LOG_ROOT_TAU * bool(full)
    return reduced(_gaussian_losses, reduction, input, label, variance, *settings)
