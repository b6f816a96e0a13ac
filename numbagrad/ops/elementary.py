"""Exponentials, logarithms, roots and trigonometry. Integer inputs give float32."""

from __future__ import annotations

import math

from numbagrad.backend import maths
from numbagrad.backend.expr import Expr, where, with_gradient, with_slope
from numbagrad.core.tensor import Tensor
from numbagrad.ops.arguments import as_real, tensor_op
from numbagrad.ops.pointwise import FLOATING, INEXACT, Pointwise, binary, unary

__all__ = [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cos",
    "cosh",
    "deg2rad",
    "erf",
    "exp",
    "expm1",
    "hypot",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "rad2deg",
    "rsqrt",
    "sigmoid",
    "sin",
    "sinh",
    "sqrt",
    "stanh",
    "tan",
    "tanh",
]


@with_slope(lambda x, out: -0.5 * out * out * out)
def _rsqrt(x: Expr) -> Expr:
    return 1 / maths.sqrt(x)


@unary(INEXACT)
def exp(x: Expr) -> Expr:
    """``e ** x``"""
    return maths.exp(x)


@unary(INEXACT)
def expm1(x: Expr) -> Expr:
    """``exp(x) - 1``, accurate near 0."""
    return maths.expm1(x)


@unary(INEXACT)
def log(x: Expr) -> Expr:
    """The natural logarithm."""
    return maths.log(x)


@unary(INEXACT)
def log1p(x: Expr) -> Expr:
    """``log(1 + x)``, accurate near 0."""
    return maths.log1p(x)


@unary(INEXACT)
def log2(x: Expr) -> Expr:
    """The logarithm to base 2."""
    return maths.log2(x)


@unary(INEXACT)
def log10(x: Expr) -> Expr:
    """The logarithm to base 10."""
    return maths.log10(x)


@unary(INEXACT)
def sqrt(x: Expr) -> Expr:
    """The square root."""
    return maths.sqrt(x)


@unary(INEXACT)
def rsqrt(x: Expr) -> Expr:
    """``1 / sqrt(x)``"""
    return _rsqrt(x)


@unary(INEXACT)
def sin(x: Expr) -> Expr:
    """The sine of an angle in radians."""
    return maths.sin(x)


@unary(INEXACT)
def cos(x: Expr) -> Expr:
    """The cosine of an angle in radians."""
    return maths.cos(x)


@unary(INEXACT)
def tan(x: Expr) -> Expr:
    """The tangent of an angle in radians."""
    return maths.tan(x)


@unary(FLOATING)
def asin(x: Expr) -> Expr:
    """The inverse sine, from -pi/2 to pi/2."""
    return maths.asin(x)


@unary(FLOATING)
def acos(x: Expr) -> Expr:
    """The inverse cosine, from 0 to pi."""
    return maths.acos(x)


@unary(FLOATING)
def atan(x: Expr) -> Expr:
    """The inverse tangent, from -pi/2 to pi/2."""
    return maths.atan2(x, 1)


@unary(INEXACT)
def sinh(x: Expr) -> Expr:
    """The hyperbolic sine."""
    return maths.sinh(x)


@unary(INEXACT)
def cosh(x: Expr) -> Expr:
    """The hyperbolic cosine."""
    return maths.cosh(x)


@unary(INEXACT)
def tanh(x: Expr) -> Expr:
    """The hyperbolic tangent."""
    return maths.tanh(x)


@unary(FLOATING)
def asinh(x: Expr) -> Expr:
    """The inverse hyperbolic sine."""
    return maths.asinh(x)


@unary(FLOATING)
def acosh(x: Expr) -> Expr:
    """The inverse hyperbolic cosine."""
    return maths.acosh(x)


@unary(FLOATING)
def atanh(x: Expr) -> Expr:
    """The inverse hyperbolic tangent."""
    return maths.atanh(x)


@unary(FLOATING)
def erf(x: Expr) -> Expr:
    """The error function."""
    return maths.erf(x)


@unary(INEXACT)
def sigmoid(x: Expr) -> Expr:
    """``1 / (1 + exp(-x))``"""
    return maths.sigmoid(x)


@binary(FLOATING)
def atan2(x: Expr, y: Expr) -> Expr:
    """The angle whose tangent is ``x / y``, from -pi to pi."""
    return maths.atan2(x, y)


@binary(FLOATING)
def hypot(x: Expr, y: Expr) -> Expr:
    """``sqrt(x * x + y * y)``, without overflow on the way."""
    return maths.hypot(x, y)


def _gap(x: Expr, y: Expr) -> Expr:
    return where(maths.isinf(x) & (x == y), 0, x - y)


@with_gradient(lambda grad, out, x, y: [grad * maths.sigmoid(d) for d in (_gap(x, y), _gap(y, x))])
def _logaddexp(x: Expr, y: Expr) -> Expr:
    return maths.maximum(x, y) + maths.softplus(-maths.absolute(_gap(x, y)))


@binary(FLOATING)
def logaddexp(x: Expr, y: Expr) -> Expr:
    """``log(exp(x) + exp(y))``, without overflow on the way."""
    return _logaddexp(x, y)


@unary(FLOATING)
def deg2rad(x: Expr) -> Expr:
    """Degrees as radians."""
    return x * (math.pi / 180)


@unary(FLOATING)
def rad2deg(x: Expr) -> Expr:
    """Radians as degrees."""
    return x * (180 / math.pi)


_stanh = Pointwise("stanh", lambda x, a, b: b * maths.tanh(a * x), FLOATING)


@tensor_op
def stanh(
    x: Tensor, scale_a: float = 0.67, scale_b: float = 1.7159, name: str | None = None
) -> Tensor:
    """``scale_b * tanh(scale_a * x)``"""
    return _stanh(x, as_real("scale_a", scale_a), as_real("scale_b", scale_b))
