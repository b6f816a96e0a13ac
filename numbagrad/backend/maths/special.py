"""The inverse error function, Bessel functions and sinc, in float64."""

from __future__ import annotations

import functools
import math

from numbagrad.backend.dtypes import float64
from numbagrad.backend.expr import Expr, Function, cast, fma, machine, where, with_slope
from numbagrad.backend.maths import coefficients
from numbagrad.backend.maths.arithmetic import copysign, sign, sqrt
from numbagrad.backend.maths.elementary import erf, exp, log, sin
from numbagrad.backend.maths.floats import fabs
from numbagrad.backend.maths.gamma import series

_HALF_ROOT_PI = math.sqrt(math.pi) / 2


def _erfc_from_one_to_six(x: Expr, bell: Expr) -> Expr:
    """Chiarella and Reichel's trapezoid rule, with a step of 1/2; ``bell`` is ``exp(-x * x)``."""
    numerator, denominator = cast(0.5, x.dtype), x * x  # one division serves the whole sum
    for k in range(1, 13):
        below = k * k / 4 + x * x
        numerator = fma(numerator, below, math.exp(-k * k / 4) * denominator)
        denominator *= below
    return x * bell * numerator / (math.pi * denominator) + 2 / (1 - exp(4 * math.pi * x))


def _erfinv_slope(y: Expr, out: Expr) -> Expr:
    return _HALF_ROOT_PI * exp(out * out)


@with_slope(_erfinv_slope)
def erfinv(y: Expr) -> Expr:
    """Winitzki's estimate, which is within 0.2%, and then three steps of Halley's method."""
    size = fabs(y)
    logarithm = log((1 - size) * (1 + size))
    middle = 2 / (math.pi * 0.147) + 0.5 * logarithm
    estimate = sqrt(sqrt(middle * middle - logarithm / 0.147) - middle)
    x = where(size < 0.01, _HALF_ROOT_PI * size, estimate)
    for _ in range(3):
        bell = exp(-x * x)
        excess = where(x < 1, erf(x) - size, (1 - size) - _erfc_from_one_to_six(x, bell))
        x -= excess / (bell / _HALF_ROOT_PI + x * excess)
    return copysign(where(size == 1, math.inf, x), y)


@with_slope(_erfinv_slope)
def erfinv_of_single(y: Expr) -> Expr:
    """Within a relative 4e-12, where ``y`` is no nearer to 1 than a float32 can be."""
    ratio = series(24 / (8 - log(fma(-y, y, 1))) - 2, coefficients.ERFINV[float64])
    return y * where(fabs(y) == 1, math.inf, ratio)


def _bessel(order: int, x: Expr, scaled: bool) -> Expr:
    size = fabs(x)
    rising = [1 / (math.factorial(k) * math.factorial(k + order)) for k in range(42)]
    near = series(0.25 * x * x, rising)
    for _ in range(order):
        near *= 0.5 * x
    falling = [1 / math.sqrt(2 * math.pi)]
    for k in range(1, 24):
        falling.append(falling[-1] * ((2 * k - 1) ** 2 - 4 * order**2) / (8 * k))
    far = series(1 / size, falling) / sqrt(size)
    if scaled:
        near *= exp(-size)
    else:
        half = exp(0.5 * size)  # exp(size) overflows before the result does
        far = where(size == math.inf, size, far * half * half)
    return where(size < 25, near, copysign(far, x) if order % 2 else far)


@functools.cache
def bessel_i(order: int, scaled: bool) -> Function:
    """The modified Bessel function of the first kind; if ``scaled``, times ``exp(-|x|)``."""

    def slope(x: Expr, out: Expr) -> Expr:
        mean = 0.5 * bessel_i(abs(order - 1), scaled)(x) + 0.5 * bessel_i(order + 1, scaled)(x)
        return mean - sign(x) * out if scaled else mean

    return with_slope(slope)(lambda x: _bessel(order, x, scaled))


@functools.cache
def sinc(order: int) -> Function:
    """Derivative number ``order`` of ``sin(pi x) / (pi x)``."""

    @with_slope(lambda x, out: sinc(order + 1)(x))
    def derivative(x: Expr) -> Expr:
        # The closed form cancels near 0, so the Taylor series serves there.
        powers = range(order + order % 2, order + 26, 2)
        terms = [(-1) ** (p // 2) / ((p + 1) * math.factorial(p - order)) for p in powers]
        t = math.pi * x
        near = series(t * t, terms) * (t if order % 2 else 1)
        r = x - 2 * machine("rint", 0.5 * x)
        sine = sin(math.pi * where(fabs(r) > 0.5, sign(r) - r, r))
        cosine = sin(math.pi * (0.5 - fabs(r)))
        far = sine / t
        for k in range(1, order + 1):
            far = ((sine, cosine, -sine, -cosine)[k % 4] - k * far) / t
        return math.pi**order * where(fabs(x) < 0.5, near, far)

    return derivative
