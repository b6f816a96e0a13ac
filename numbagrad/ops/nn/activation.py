"""Activation functions."""

from __future__ import annotations

import math

from numbagrad.backend import maths
from numbagrad.backend.expr import Expr, where, with_gradient
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_real
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.keywords import INPUT, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.primitives.inplace import by_map, overwrite
from numbagrad.primitives.pointwise import FLOATING, REAL, Pointwise, pointwise


# Stated in terms of the output, which the next layer keeps anyway, so that the input can be freed.
@with_gradient(lambda grad, out, x: where(out > 0, grad, 0))
def _rectify(x: Expr) -> Expr:
    return where(x < 0, 0, x)


@pointwise(REAL, "nn.functional.activation", inplace=by_map, keywords=INPUT)
def relu(x: Expr) -> Expr:
    """``max(x, 0)``"""
    return _rectify(x)


def _between(x: Expr, low: Expr | float, high: Expr | float) -> Expr:
    """Clipped, with slope 0 at both corners."""
    return where(x <= low, low, where(x >= high, high, x))


@pointwise(FLOATING, "nn.functional.activation", keywords=INPUT)
def relu6(x: Expr) -> Expr:
    """``min(max(x, 0), 6)``"""
    return _between(x, 0, 6)


_hardtanh = Pointwise("hardtanh", _between, FLOATING)


@op("nn.functional.activation", inplace=by_map, keywords=INPUT, replays=True)
def hardtanh(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    """``x`` held between ``min`` and ``max``."""
    if as_real("min", min) > as_real("max", max):
        raise ValueError(f"min must not exceed max, got {min} and {max}")
    return _hardtanh(x, min, max)


_hardsigmoid = Pointwise("hardsigmoid", lambda x, a, b: _between(a * x + b, 0, 1), FLOATING)


@op("nn.functional.activation", keywords=INPUT, pointwise=True, replays=True)
def hardsigmoid(
    x: Tensor, slope: float = 0.1666667, offset: float = 0.5, name: str | None = None
) -> Tensor:
    """``slope * x + offset``, held between 0 and 1."""
    return _hardsigmoid(x, slope, offset)


@pointwise(FLOATING, "nn.functional.activation", keywords=INPUT)
def hardswish(x: Expr) -> Expr:
    """``x * relu6(x + 3) / 6``"""
    return where(x <= -3, 0, where(x >= 3, x, x * (x + 3) / 6))


_leaky_relu = Pointwise("leaky_relu", lambda x, slope: where(x < 0, slope * x, x), FLOATING)


@op("nn.functional.activation", inplace=by_map, keywords=INPUT, pointwise=True, replays=True)
def leaky_relu(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    """``x``, or ``negative_slope * x`` below 0."""
    return _leaky_relu(x, negative_slope)


def _exponential_unit(x: Expr, alpha: Expr) -> Expr:
    return where(x > 0, x, alpha * maths.expm1(x))


_elu = Pointwise("elu", _exponential_unit, FLOATING)
_selu = Pointwise("selu", lambda x, scale, alpha: scale * _exponential_unit(x, alpha), FLOATING)
_celu = Pointwise("celu", lambda x, a: where(x > 0, x, a * maths.expm1(x / a)), FLOATING)


@op("nn.functional.activation", inplace=by_map, keywords=INPUT, pointwise=True, replays=True)
def elu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """``x`` above 0, and ``alpha * (exp(x) - 1)`` elsewhere."""
    return _elu(x, alpha)


@op("nn.functional.activation", keywords=INPUT, pointwise=True, replays=True)
def selu(
    x: Tensor,
    scale: float = 1.0507009873554805,
    alpha: float = 1.6732632423543772,
    name: str | None = None,
) -> Tensor:
    """``scale * elu(x, alpha)``"""
    return _selu(x, scale, alpha)


@op("nn.functional.activation", keywords=INPUT, replays=True)
def celu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """``x`` above 0, and ``alpha * (exp(x / alpha) - 1)`` elsewhere."""
    if as_real("alpha", alpha) == 0:
        raise ValueError("alpha cannot be 0")
    return _celu(x, alpha)


def _gelu_by_tanh(x: Expr) -> Expr:
    # (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel in the negative tail.
    held = _between(x, -30, 30)  # beyond, it is 0 or 1, and a cube could put inf in the gradient
    return x * maths.sigmoid(2 * math.sqrt(2 / math.pi) * held * (1 + 0.044715 * held * held))


_gelu = Pointwise("gelu", lambda x: x * maths.normal_cdf(x), FLOATING)
_approximate_gelu = Pointwise("gelu", _gelu_by_tanh, FLOATING)


@op("nn.functional.activation", keywords=UNARY, replays=True)
def gelu(x: Tensor, approximate: bool | str = False, name: str | None = None) -> Tensor:
    """``x`` times the normal distribution function; True or ``"tanh"`` approximates that."""
    if approximate not in (False, True, "none", "tanh"):
        raise ValueError(f"gelu: approximate must be a bool, 'none' or 'tanh', got {approximate!r}")
    return _approximate_gelu(x) if approximate in (True, "tanh") else _gelu(x)


_silu = Pointwise("silu", lambda x: x * maths.sigmoid(x), FLOATING)


@op("nn.functional.activation", keywords=INPUT, replays=True)
def silu(x: Tensor, inplace: bool = False, name: str | None = None) -> Tensor:
    """``x * sigmoid(x)``; with ``inplace``, written into ``x``."""
    return overwrite(x, lambda: _silu(x)) if inplace else _silu(x)


@op("nn.functional.activation", replays=True)
def swish(x: Tensor, name: str | None = None) -> Tensor:
    """``x * sigmoid(x)``"""
    return _silu(x)


def _shrunk(x: Expr, threshold: Expr) -> Expr:
    return where(maths.absolute(x) <= threshold, 0, where(x > 0, x - threshold, x + threshold))


_softshrink = Pointwise("softshrink", _shrunk, FLOATING)
_hardshrink = Pointwise("hardshrink", lambda x, t: where(maths.absolute(x) < t, 0, x), FLOATING)
_thresholded = Pointwise("thresholded_relu", lambda x, t, value: where(x <= t, value, x), FLOATING)


@op("nn.functional.activation", keywords=UNARY | {"lambd": "threshold"}, replays=True)
def softshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    """``x`` moved towards 0 by ``threshold``, but not past it."""
    if not as_real("threshold", threshold) >= 0:
        raise ValueError(f"threshold must be at least 0, got {threshold}")
    return _softshrink(x, threshold)


@op("nn.functional.activation", keywords=UNARY | {"lambd": "threshold"}, replays=True)
def hardshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    """``x`` where ``|x|`` reaches ``threshold``, and 0 elsewhere."""
    return _hardshrink(x, threshold)


@pointwise(FLOATING, "nn.functional.activation", keywords=INPUT, autocast=FLOAT32)
def tanhshrink(x: Expr) -> Expr:
    """``x - tanh(x)``"""
    return x - maths.tanh(x)


@op("nn.functional.activation", inplace=by_map, replays=True)
def thresholded_relu(
    x: Tensor, threshold: float = 1.0, value: float = 0.0, name: str | None = None
) -> Tensor:
    """``x`` above ``threshold``, and ``value`` elsewhere."""
    return _thresholded(x, threshold, value)


@pointwise(FLOATING, "nn.functional.activation", keywords=INPUT)
def mish(x: Expr) -> Expr:
    """``x * tanh(softplus(x))``"""
    return x * maths.tanh(maths.softplus(x))


def _soft_ramp(x: Expr, beta: Expr, threshold: Expr) -> Expr:
    return where(beta * x > threshold, x, maths.softplus(beta * x) / beta)


_softplus = Pointwise("softplus", _soft_ramp, FLOATING)


@op("nn.functional.activation", keywords=INPUT, autocast=FLOAT32, pointwise=True, replays=True)
def softplus(x: Tensor, beta: float = 1, threshold: float = 20, name: str | None = None) -> Tensor:
    """``log(1 + exp(beta * x)) / beta``, or just ``x`` where ``beta * x`` exceeds ``threshold``."""
    return _softplus(x, beta, threshold)


@pointwise(FLOATING, "nn.functional.activation", keywords=INPUT)
def softsign(x: Expr) -> Expr:
    """``x / (1 + |x|)``"""
    return x / (1 + maths.absolute(x))


@pointwise(FLOATING, "nn.functional.activation", aliases=["logsigmoid"], keywords=UNARY)
def log_sigmoid(x: Expr) -> Expr:
    """``log(sigmoid(x))``, accurate for large ``|x|``."""
    return -maths.softplus(-x)
