"""Elementary functions of a real argument: reduce it to a small range, then use a polynomial.

These have no gradients. ``elementary`` adds those, and complex arguments.
"""

from __future__ import annotations

import math

from numbagrad.backend.dtypes import float32, int32
from numbagrad.backend.expr import Expr, bitcast, cast, fma, machine, rarely, where
from numbagrad.backend.maths import coefficients
from numbagrad.backend.maths.floats import (
    bits_of,
    exact_product,
    exact_sum,
    fabs,
    format_of,
    nearest_integer,
    pieces,
    polynomial,
    power_of_two,
    with_sign_of,
)

LN2 = "0.69314718055994530941723212145817656807550013436026"
LOG2_E = "1.44269504088896340735992468100189213742664595415299"
LOG10_E = "0.43429448190325182765112891891660508229439700580367"
HALF_PI = "1.57079632679489661923132169163975144209858469968755291"


def _at_most(x: Expr, limit: float) -> Expr:
    return where(x > limit, limit, x)  # nan passes


def _split_exp(x: Expr, correction: Expr | None = None) -> tuple[Expr, Expr]:
    """``(q, k)`` with ``exp(x + correction) = (1 + q) * 2**k``."""
    n, k = nearest_integer(x, 1 / math.log(2))
    high, low = pieces(LN2, x)
    r = fma(n, -low, fma(n, -high, x))
    if correction is not None:
        r += correction
    return fma(r * r, polynomial(r, coefficients.EXP), r), k


def exp(x: Expr, correction: Expr | None = None, halvings: int = 0) -> Expr:
    """``exp(x + correction) / 2**halvings``, for a correction far smaller than 1."""
    _, mantissa, bias = format_of(x)
    # Computing an underflow is slow on some CPUs, and masks are full of -inf.
    vanishes = x < -(bias + mantissa + 1) * math.log(2)
    q, k = _split_exp(where(vanishes, 0, _at_most(x, (bias + 4) * math.log(2))), correction)
    if halvings:
        k -= halvings
    half = k >> 1  # two steps reach the subnormals and infinity
    first = power_of_two(half, x)
    return where(vanishes, 0, fma(q, first, first) * power_of_two(k - half, x))


def _moderate_expm1(x: Expr) -> Expr:
    q, k = _split_exp(x)
    scale = power_of_two(k, x)
    return fma(q, scale, scale - 1)


def expm1(x: Expr) -> Expr:
    clamped = where(x < -40, -40, _at_most(x, 40))
    return where(x == 0, x, where(x > 40, exp(x), _moderate_expm1(clamped)))


def tanh(x: Expr) -> Expr:
    t = _moderate_expm1(2 * _at_most(fabs(x), 20))
    return with_sign_of(fabs(t / (t + 2)), x)


def sinh(x: Expr) -> Expr:
    size = fabs(x)
    t = _moderate_expm1(_at_most(size, 20))
    return with_sign_of(fabs(where(size > 20, exp(size, halvings=1), 0.5 * (t + t / (t + 1)))), x)


def cosh(x: Expr) -> Expr:
    half = exp(fabs(x), halvings=1)
    return half + 0.25 / half


def _split_log(x: Expr) -> tuple[Expr, Expr]:
    """``(f, e)`` with ``x = (1 + f) * 2**e`` and ``1 + f`` within a factor sqrt(2) of 1."""
    _, mantissa, bias = format_of(x)
    subnormal = x < 2.0 ** (1 - bias)
    bits = bits_of(x * where(subnormal, 2.0**mantissa, 1.0))
    e = (bits - bits_of(cast(math.sqrt(0.5), x.dtype))) >> mantissa
    f = bitcast(bits - (e << mantissa), x.dtype) - 1
    return f, cast(cast(e, int32), x.dtype) - where(subnormal, mantissa, 0)


def _log_domain(x: Expr, value: Expr) -> Expr:
    edge = where(x == 0, -math.inf, where(x < 0, math.nan, x))
    return where((x > 0) & (x < math.inf), value, edge)


def log(x: Expr) -> Expr:
    f, e = _split_log(x)
    s = f / (2 + f)
    z = s * s
    series = z * fma(z, polynomial(z, coefficients.LOG), 2 / 3)
    high, low = pieces(LN2, x)
    return _log_domain(x, fma(e, high, f - fma(s, f - series, e * -low)))


def log1p(x: Expr) -> Expr:
    u = 1 + x
    lost = (x - (u - 1)) / u
    return where(u == 1, x, log(u) + where((u > 0) & (u < math.inf), lost, 0))


def _precise_log(x: Expr) -> tuple[Expr, Expr]:
    """The logarithm of a positive finite number, as a sum of two floats."""
    f, e = _split_log(x)
    divisor, divisor_error = exact_sum(cast(2, x.dtype), f)
    s = f / divisor
    s_error = (fma(-s, divisor, f) - s * divisor_error) / divisor
    z, z_error = exact_product(s, s)
    cube, cube_error = exact_product(z, s)
    cube_error = fma(z_error, s, fma(3 * z, s_error, cube_error))
    cubic, error = _scaled(cube, cube_error, "2/3")
    error = fma(cube * z, polynomial(z, coefficients.LOG), fma(s_error, 2, error))
    near, near_error = exact_sum(2 * s, cubic)
    whole, whole_error = _scaled(e, cast(0, x.dtype), LN2)
    total, total_error = exact_sum(whole, near)
    return exact_sum(total, error + near_error + whole_error + total_error)


def _scaled(value: Expr, error: Expr, factor: str) -> tuple[Expr, Expr]:
    high, low = pieces(factor, value)
    product, lost = exact_product(value, high)
    return product, fma(error, high, fma(value, low, lost))


def log_times(x: Expr, factor: str) -> Expr:
    """``log(x) * factor``, precisely enough that whole results come out whole."""
    product, error = _scaled(*_precise_log(x), factor)
    return _log_domain(x, product + error)


def power(x: Expr, y: Expr) -> Expr:
    size = fabs(x)
    logarithm, log_error = _precise_log(size)
    exponent, error = exact_product(y, _log_domain(size, logarithm))
    result = exp(exponent, where(fabs(exponent) < 1000, fma(y, log_error, error), 0))
    result = where((size == 1) & (y == y), 1, result)
    whole = machine("floor", y) == y
    odd = whole & (machine("floor", 0.5 * y) != 0.5 * y)
    result = where(odd, with_sign_of(fabs(result), x), result)
    result = where((x < 0) & (size < math.inf) & ~whole, math.nan, result)
    return where((y == 0) | (x == 1), 1, result)


def _quadrant(x: Expr) -> tuple[Expr, Expr, Expr, Expr]:
    """``sin r``, ``cos r`` and ``k`` with ``x = r + k pi/2``; and whether x is too large for it."""
    n, k = nearest_integer(x, 2 / math.pi)
    r = x
    for piece in pieces(HALF_PI, x, 3):
        r = fma(n, -piece, r)
    z = r * r
    sine = where(x == 0, x, fma(r * z, polynomial(z, coefficients.SIN), r))
    cosine = fma(z, fma(z, polynomial(z, coefficients.COS), -0.5), 1)
    return sine, cosine, k, fabs(x) > (2.0**17 if x.dtype is float32 else 2.0**40)


def _turned(sine: Expr, cosine: Expr, quarters: Expr) -> Expr:
    value = where(quarters & 1, cosine, sine)
    return where(quarters & 2, -value, value)


def sin(x: Expr) -> Expr:
    sine, cosine, k, huge = _quadrant(x)
    return rarely(huge, "sin", [x], _turned(sine, cosine, k))


def cos(x: Expr) -> Expr:
    sine, cosine, k, huge = _quadrant(x)
    return rarely(huge, "cos", [x], _turned(sine, cosine, k + 1))


def atan2(y: Expr, x: Expr) -> Expr:
    a, b = fabs(x), fabs(y)
    steep = b > a
    t = where(a == b, where(a == 0, 0, 1), where(steep, a, b) / where(steep, b, a))
    angle = fma(t * (t * t), polynomial(t * t, coefficients.ATAN), t)
    high, low = pieces(HALF_PI, x)
    angle = where(steep, high - (angle - low), angle)
    angle = where(bits_of(x) < 0, 2 * high - (angle - 2 * low), angle)
    return with_sign_of(fabs(angle), y)


def _moderate_exp(x: Expr) -> Expr:
    """In fewer steps than ``exp``, for a result that is a normal number."""
    q, k = _split_exp(x)
    scale = power_of_two(k, x)
    return fma(q, scale, scale)


def erf(x: Expr) -> Expr:
    size = _at_most(fabs(x), 4 if x.dtype is float32 else 6)
    near = fma(size, polynomial(size * size, coefficients.ERF), size)
    far = 1 - _moderate_exp(polynomial(size - 1, coefficients.ERF_TAIL))
    return with_sign_of(fabs(where(size < 1, near, far)), x)


def bell(x: Expr) -> Expr:
    """``exp(-x^2 / 2)``, or 0 where that is nearly subnormal."""
    exponent = -0.5 * x * x
    return where(exponent < (2 - format_of(x).bias) * math.log(2), 0, _moderate_exp(exponent))


def normal_cdf(x: Expr) -> Expr:
    """Right to the last place of 1, so the far tail is 0."""
    tail = _moderate_exp(polynomial(fabs(x), coefficients.NORMAL_TAIL))
    tail = where(fabs(x) > (5.7 if x.dtype is float32 else 8.5), 0, tail)
    return where(x > 0, 1 - tail, tail)
