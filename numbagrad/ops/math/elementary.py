"""Exponentials, logarithms, roots and trigonometry. Integer inputs give float32."""

from __future__ import annotations

import math

from numbagrad.backend import maths
from numbagrad.backend.expr import Expr, where, with_gradient, with_slope
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_real
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.keywords import BINARY, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.primitives.inplace import by_map
from numbagrad.primitives.pointwise import FLOATING, INEXACT, Pointwise, pointwise


@with_slope(lambda x, out: -0.5 * out * out * out)
def _rsqrt(x: Expr) -> Expr:
    return 1 / maths.sqrt(x)


@pointwise(INEXACT, "tensor.ops", method=True, inplace=by_map, keywords=UNARY, autocast=FLOAT32)
def exp(x: Expr) -> Expr:
    """``e ** x``"""
    return maths.exp(x)


@pointwise(INEXACT, "tensor.ops", method=True, inplace=by_map, keywords=UNARY, autocast=FLOAT32)
def expm1(x: Expr) -> Expr:
    """``exp(x) - 1``, accurate near 0."""
    return maths.expm1(x)


@pointwise(INEXACT, "tensor.math", method=True, inplace=by_map, keywords=UNARY, autocast=FLOAT32)
def log(x: Expr) -> Expr:
    """The natural logarithm."""
    return maths.log(x)


@pointwise(INEXACT, "tensor.math", method=True, inplace=by_map, keywords=UNARY)
def log1p(x: Expr) -> Expr:
    """``log(1 + x)``, accurate near 0."""
    return maths.log1p(x)


@pointwise(INEXACT, "tensor.math", method=True, inplace=by_map, keywords=UNARY, autocast=FLOAT32)
def log2(x: Expr) -> Expr:
    """The logarithm to base 2."""
    return maths.log2(x)


@pointwise(INEXACT, "tensor.math", method=True, inplace=by_map, keywords=UNARY, autocast=FLOAT32)
def log10(x: Expr) -> Expr:
    """The logarithm to base 10."""
    return maths.log10(x)


@pointwise(INEXACT, "tensor.ops", method=True, inplace=by_map, keywords=UNARY)
def sqrt(x: Expr) -> Expr:
    """The square root."""
    return maths.sqrt(x)


@pointwise(INEXACT, "tensor.ops", method=True, inplace=by_map, keywords=UNARY, autocast=FLOAT32)
def rsqrt(x: Expr) -> Expr:
    """``1 / sqrt(x)``"""
    return _rsqrt(x)


@pointwise(INEXACT, "tensor.ops", method=True, inplace=by_map, keywords=UNARY)
def sin(x: Expr) -> Expr:
    """The sine of an angle in radians."""
    return maths.sin(x)


@pointwise(INEXACT, "tensor.ops", method=True, inplace=by_map, keywords=UNARY)
def cos(x: Expr) -> Expr:
    """The cosine of an angle in radians."""
    return maths.cos(x)


@pointwise(INEXACT, "tensor.ops", method=True, inplace=by_map, keywords=UNARY, autocast=FLOAT32)
def tan(x: Expr) -> Expr:
    """The tangent of an angle in radians."""
    return maths.tan(x)


@pointwise(FLOATING, "tensor.ops", method=True, inplace=by_map, keywords=UNARY, autocast=FLOAT32)
def asin(x: Expr) -> Expr:
    """The inverse sine, from -pi/2 to pi/2."""
    return maths.asin(x)


@pointwise(FLOATING, "tensor.ops", method=True, inplace=by_map, keywords=UNARY, autocast=FLOAT32)
def acos(x: Expr) -> Expr:
    """The inverse cosine, from 0 to pi."""
    return maths.acos(x)


@pointwise(FLOATING, "tensor.ops", method=True, inplace=by_map, keywords=UNARY)
def atan(x: Expr) -> Expr:
    """The inverse tangent, from -pi/2 to pi/2."""
    return maths.atan2(x, 1)


@pointwise(INEXACT, "tensor.ops", method=True, inplace=by_map, keywords=UNARY, autocast=FLOAT32)
def sinh(x: Expr) -> Expr:
    """The hyperbolic sine."""
    return maths.sinh(x)


@pointwise(INEXACT, "tensor.ops", method=True, inplace=by_map, keywords=UNARY, autocast=FLOAT32)
def cosh(x: Expr) -> Expr:
    """The hyperbolic cosine."""
    return maths.cosh(x)


@pointwise(INEXACT, "tensor.math", method=True, inplace=by_map, keywords=UNARY)
def tanh(x: Expr) -> Expr:
    """The hyperbolic tangent."""
    return maths.tanh(x)


@pointwise(FLOATING, "tensor.ops", method=True, inplace=by_map, keywords=UNARY)
def asinh(x: Expr) -> Expr:
    """The inverse hyperbolic sine."""
    return maths.asinh(x)


@pointwise(FLOATING, "tensor.ops", method=True, inplace=by_map, keywords=UNARY)
def acosh(x: Expr) -> Expr:
    """The inverse hyperbolic cosine."""
    return maths.acosh(x)


@pointwise(FLOATING, "tensor.ops", method=True, inplace=by_map, keywords=UNARY, autocast=FLOAT32)
def atanh(x: Expr) -> Expr:
    """The inverse hyperbolic tangent."""
    return maths.atanh(x)


@pointwise(FLOATING, "tensor.ops", method=True, inplace=by_map, keywords=UNARY)
def erf(x: Expr) -> Expr:
    """The error function."""
    return maths.erf(x)


@pointwise(INEXACT, "tensor.ops", method=True, inplace=by_map, keywords=UNARY)
def sigmoid(x: Expr) -> Expr:
    """``1 / (1 + exp(-x))``"""
    return maths.sigmoid(x)


@pointwise(FLOATING, "tensor.math", method=True, keywords=BINARY)
def atan2(x: Expr, y: Expr) -> Expr:
    """The angle whose tangent is ``x / y``, from -pi to pi."""
    return maths.atan2(x, y)


@pointwise(FLOATING, "tensor.math", method=True, inplace=by_map, keywords=BINARY)
def hypot(x: Expr, y: Expr) -> Expr:
    """``sqrt(x * x + y * y)``, without overflow on the way."""
    return maths.hypot(x, y)


def _gap(x: Expr, y: Expr) -> Expr:
    return where(maths.isinf(x) & (x == y), 0, x - y)


@with_gradient(lambda grad, out, x, y: [grad * maths.sigmoid(d) for d in (_gap(x, y), _gap(y, x))])
def _logaddexp(x: Expr, y: Expr) -> Expr:
    return maths.maximum(x, y) + maths.softplus(-maths.absolute(_gap(x, y)))


@pointwise(FLOATING, "tensor.math", method=True, keywords=BINARY)
def logaddexp(x: Expr, y: Expr) -> Expr:
    """``log(exp(x) + exp(y))``, without overflow on the way."""
    return _logaddexp(x, y)


@pointwise(FLOATING, "tensor.math", method=True, keywords=UNARY)
def deg2rad(x: Expr) -> Expr:
    """Degrees as radians."""
    return x * (math.pi / 180)


@pointwise(FLOATING, "tensor.math", method=True, keywords=UNARY)
def rad2deg(x: Expr) -> Expr:
    """Radians as degrees."""
    return x * (180 / math.pi)


_stanh = Pointwise("stanh", lambda x, a, b: b * maths.tanh(a * x), FLOATING)


@op("tensor.math", method=True, replays=True)
def stanh(
    x: Tensor, scale_a: float = 0.67, scale_b: float = 1.7159, name: str | None = None
) -> Tensor:
    """``scale_b * tanh(scale_a * x)``"""
    return _stanh(x, as_real("scale_a", scale_a), as_real("scale_b", scale_b))
