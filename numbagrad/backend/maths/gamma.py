"""The gamma function's logarithm and its derivatives, in float64."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from fractions import Fraction

from numbagrad.backend.expr import Expr, Function, machine, where, with_slope
from numbagrad.backend.maths.elementary import log, sin
from numbagrad.backend.maths.floats import fabs, polynomial

STIRLING_FROM = 10  # from here up, the asymptotic series are right to the last place
_ONE_MINUS_EULER = 0.42278433509846713939


def series(x: Expr, terms: Sequence[float]) -> Expr:
    """A polynomial, lowest power first."""
    return polynomial(x, {x.dtype: terms})


@functools.cache
def _bernoulli(n: int) -> Fraction:
    if n == 0:
        return Fraction(1)
    return -sum((math.comb(n + 1, k) * _bernoulli(k) for k in range(n)), Fraction()) / (n + 1)


def _asymptotic_terms(order: int) -> list[float]:
    """Of ``1 / x ** (2k + order)`` in the size of polygamma, for k from 1; order -1 is lgamma."""
    return [
        float(_bernoulli(k) * math.factorial(k + order - 1) / math.factorial(k))
        for k in range(2, 22, 2)
    ]


def _zeta_less_one(s: int) -> float:
    start, order = 20, s - 1
    corrections = [term / start ** (2 * k + 2) for k, term in enumerate(_asymptotic_terms(order))]
    rest = 1 / order + 0.5 / start + math.fsum(corrections) / math.factorial(order)
    return math.fsum([*(1 / k**s for k in range(2, start)), rest / start**order])


def stirling_error(x: Expr) -> Expr:
    """What ``lgamma(x)`` has beyond ``(x - 1/2) log x - x + log(2 pi) / 2``."""
    return series(1 / (x * x), _asymptotic_terms(-1)) / x


def _lgamma_from_minus_half(x: Expr) -> Expr:
    # A series about 2 keeps the zeros at 1 and 2 exact; the recurrence reaches the rest.
    n = machine("rint", x)
    z = x - n
    terms = [_ONE_MINUS_EULER, *((-1) ** k * _zeta_less_one(k) / k for k in range(2, 29))]
    factors = where(n == 0, fabs(x) * (1 + x), where(n == 1, x, 1))
    for k in range(2, STIRLING_FROM):
        factors *= where(n > k, z + k, 1)
    logarithm = log(where(x < STIRLING_FROM, factors, x))
    near = z * series(z, terms) + where(n < 2, -logarithm, logarithm)
    far = (x - 0.5) * (logarithm - 1) + (0.5 * math.log(2 * math.pi) - 0.5 + stirling_error(x))
    return where(x < STIRLING_FROM, near, far)


@with_slope(lambda x, out: polygamma(0)(x))  # type: ignore[has-type]
def lgamma(x: Expr) -> Expr:
    """``log |gamma(x)|``"""
    reflects = x < -0.5
    direct = _lgamma_from_minus_half(where(reflects, -x, x))
    mirrored = -log(fabs(x * sin(math.pi * (x - machine("rint", x)))) / math.pi) - direct
    return where(fabs(x) == math.inf, math.inf, where(reflects, mirrored, direct))


def _times_power(factor: Expr | float, x: Expr, exponent: int) -> Expr:
    """In two halves, since the whole power may be out of range where the product is not."""
    if exponent < 2:
        return factor * x if exponent else factor + 0 * x
    half = _times_power(1.0, x, exponent // 2)
    return factor * half * (half * x if exponent % 2 else half)


def _polygamma_of_positive(order: int, x: Expr) -> Expr:
    shift = STIRLING_FROM + 2
    inverse = 1 / (x + shift)
    size = float(math.factorial(order))
    total = inverse * (0.5 * size + inverse * series(inverse * inverse, _asymptotic_terms(order)))
    total = _times_power(total + size / order, inverse, order) if order else total - log(x + shift)
    for k in reversed(range(shift)):
        total += _times_power(size, 1 / (x + k), order + 1)
    return total if order % 2 else -total


def _cotangent_derivative(order: int, x: Expr) -> Expr:
    """Of ``pi cot(pi x)``; it is a polynomial in the cotangent."""
    terms = [0, 1]
    for _ in range(order):
        slopes = [power * term for power, term in enumerate(terms)][1:]
        terms = [-a - b for a, b in zip([*slopes, 0, 0], [0, 0, *slopes], strict=True)]
    r = x - machine("rint", x)
    cotangent = sin(math.pi * (0.5 - fabs(r))) / sin(math.pi * r)
    return series(cotangent, [term * math.pi ** (order + 1) for term in terms])


@functools.cache
def polygamma(order: int) -> Function:
    """Derivative number ``order + 1`` of ``lgamma``."""

    @with_slope(lambda x, out: polygamma(order + 1)(x))
    def derivative(x: Expr) -> Expr:
        direct = _polygamma_of_positive(order, where(x < 0, 1 - x, x))
        mirrored = (-direct if order % 2 else direct) - _cotangent_derivative(order, x)
        if order == 0:
            mirrored = where(x == machine("rint", x), math.nan, mirrored)
            direct = where(x == 0, -1 / x, direct)
        return where(x < 0, mirrored, direct)

    return derivative
