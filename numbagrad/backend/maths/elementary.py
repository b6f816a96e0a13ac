"""Exponential, logarithmic and trigonometric functions, with gradients and complex arguments."""

from __future__ import annotations

import math

from numbagrad.backend.expr import (
    Expr,
    cast,
    conj,
    imag,
    make_complex,
    real,
    where,
    with_gradient,
    with_slope,
)
from numbagrad.backend.maths import approximations
from numbagrad.backend.maths.arithmetic import absolute, copysign, hypot, sqrt
from numbagrad.backend.maths.floats import fabs

# Beyond this, 1 is lost beside a square in float32 and in float64.
_HUGE = 2.0**28


def _times_i(z: Expr) -> Expr:
    return make_complex(-imag(z), real(z))


@with_slope(lambda x, out: out)
def exp(x: Expr) -> Expr:
    if not x.is_complex:
        return approximations.exp(x)
    size, angle = exp(real(x)), imag(x)
    return make_complex(size * cos(angle), where(angle == 0, angle, size * sin(angle)))


@with_slope(lambda x, out: exp(x))
def expm1(x: Expr) -> Expr:
    if not x.is_complex:
        return approximations.expm1(x)
    half = sin(0.5 * imag(x))
    return make_complex(expm1(real(x)) * cos(imag(x)) - 2 * half * half, imag(exp(x)))


@with_gradient(lambda grad, out, x: grad / conj(x))
def log(x: Expr) -> Expr:
    if not x.is_complex:
        return approximations.log(x)
    return make_complex(log(absolute(x)), atan2(imag(x), real(x)))


@with_gradient(lambda grad, out, x: grad / conj(1 + x))
def log1p(x: Expr) -> Expr:
    if not x.is_complex:
        return approximations.log1p(x)
    a, b = real(x), imag(x)
    size = where(absolute(x) < 0.5, 0.5 * log1p(a * (2 + a) + b * b), log(hypot(1 + a, b)))
    return make_complex(size, atan2(b, 1 + a))


def _log_times(x: Expr, factor: str) -> Expr:
    if not x.is_complex:
        return approximations.log_times(x, factor)
    return make_complex(_log_times(absolute(x), factor), imag(log(x)) * float(factor))


@with_gradient(lambda grad, out, x: grad / conj(x * math.log(2)))
def log2(x: Expr) -> Expr:
    return _log_times(x, approximations.LOG2_E)


@with_gradient(lambda grad, out, x: grad / conj(x * math.log(10)))
def log10(x: Expr) -> Expr:
    return _log_times(x, approximations.LOG10_E)


def _power_gradient(grad: Expr, out: Expr, x: Expr, y: Expr) -> tuple[Expr, Expr]:
    # x**0 is flat even at x = 0, and so is 0**y for y >= 0. Testing x too keeps the first slope
    # differentiable in y at y = 0.
    for_base = where((y == 0) & (x == 0), 0, grad * conj(y * power(x, y - 1)))
    return for_base, where((x == 0) & (real(y) >= 0), 0, grad * conj(out * log(x)))


@with_gradient(_power_gradient)
def power(x: Expr, y: Expr) -> Expr:
    if x.is_complex:
        return where(y == 0, 1, where((x == 0) & (real(y) > 0), 0, exp(y * log(x))))
    if x.is_inexact:
        return approximations.power(x, y)
    result, square = cast(1, x.dtype), x
    for bit in range(8 * x.dtype.itemsize - x.dtype.signed):
        result, square = result * where((y >> bit) & 1, square, 1), square * square
    # The reciprocal of an integer truncates to 0, unless it is 1 or -1.
    return where((y < 0) & (absolute(x) != 1), 0, result)


@with_slope(lambda x, out: cos(x))  # type: ignore[has-type]
def sin(x: Expr) -> Expr:
    return -_times_i(sinh(_times_i(x))) if x.is_complex else approximations.sin(x)


@with_slope(lambda x, out: -sin(x))
def cos(x: Expr) -> Expr:
    return cosh(_times_i(x)) if x.is_complex else approximations.cos(x)


@with_slope(lambda x, out: 1 + out * out)
def tan(x: Expr) -> Expr:
    return -_times_i(tanh(_times_i(x))) if x.is_complex else sin(x) / cos(x)


@with_slope(lambda x, out: cosh(x))  # type: ignore[has-type]
def sinh(x: Expr) -> Expr:
    if not x.is_complex:
        return approximations.sinh(x)
    return make_complex(sinh(real(x)) * cos(imag(x)), cosh(real(x)) * sin(imag(x)))


@with_slope(lambda x, out: sinh(x))
def cosh(x: Expr) -> Expr:
    if not x.is_complex:
        return approximations.cosh(x)
    return make_complex(cosh(real(x)) * cos(imag(x)), sinh(real(x)) * sin(imag(x)))


@with_slope(lambda x, out: 1 - out * out)
def tanh(x: Expr) -> Expr:
    if not x.is_complex:
        return approximations.tanh(x)
    # Kahan's form, which does not cancel near the poles.
    a = real(x)
    s, t = sinh(where(fabs(a) > 20, copysign(20, a), a)), tan(imag(x))
    secant_squared = 1 + t * t
    divisor = 1 + secant_squared * s * s
    re = copysign(1, a), secant_squared * sqrt(1 + s * s) * s / divisor
    return make_complex(where(fabs(a) > 20, *re), t / divisor)


def _atan2_gradient(grad: Expr, out: Expr, y: Expr, x: Expr) -> list[Expr]:
    radius = hypot(x, y)
    return [where(radius == 0, 0, grad * (side / radius) / radius) for side in (x, -y)]


@with_gradient(_atan2_gradient)
def atan2(y: Expr, x: Expr) -> Expr:
    return approximations.atan2(y, x)


def _other_side(x: Expr) -> Expr:
    return sqrt((1 - x) * (1 + x))


@with_slope(lambda x, out: 1 / _other_side(x))
def asin(x: Expr) -> Expr:
    return atan2(x, _other_side(x))


@with_slope(lambda x, out: -1 / _other_side(x))
def acos(x: Expr) -> Expr:
    return atan2(_other_side(x), x)


@with_slope(lambda x, out: 1 / hypot(x, 1))
def asinh(x: Expr) -> Expr:
    a = fabs(x)
    moderate = log1p(a + a * a / (1 + sqrt(1 + a * a)))
    return copysign(where(a > _HUGE, log(a) + math.log(2), moderate), x)


@with_slope(lambda x, out: 1 / (sqrt(x - 1) * sqrt(x + 1)))
def acosh(x: Expr) -> Expr:
    t = where(x < 1, math.nan, x - 1)
    return where(x > _HUGE, log(x) + math.log(2), log1p(t + sqrt(t * (t + 2))))


@with_slope(lambda x, out: 1 / ((1 - x) * (1 + x)))
def atanh(x: Expr) -> Expr:
    return copysign(0.5 * log1p(2 * fabs(x) / (1 - fabs(x))), x)


@with_slope(lambda x, out: out * (1 - out))
def sigmoid(x: Expr) -> Expr:
    negative = real(x) < 0
    small = exp(where(negative, x, -x))  # never overflows
    return where(negative, small, 1) / (1 + small)


@with_slope(lambda x, out: sigmoid(x))
def softplus(x: Expr) -> Expr:
    return where(x > 0, x, 0) + log1p(exp(-fabs(x)))


@with_slope(lambda x, out: 2 / math.sqrt(math.pi) * exp(-x * x))
def erf(x: Expr) -> Expr:
    return approximations.erf(x)


@with_slope(lambda x, out: -x * out)
def _bell(x: Expr) -> Expr:
    return approximations.bell(x)


@with_slope(lambda x, out: _bell(x) * (1 / math.sqrt(2 * math.pi)))
def normal_cdf(x: Expr) -> Expr:
    """The chance that a standard normal variable is below ``x``."""
    return approximations.normal_cdf(x)
