"""Formulas that turn uniform and normal draws into those of other distributions, in float64.

Each makes one attempt, and gives ``REJECTED`` if another must be made with new draws.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from numbagrad.backend import maths
from numbagrad.backend.expr import Expr, machine, where

REJECTED = -1

# Below this mean a count is found by adding up probabilities, of which so many leave under 1e-17.
_SMALL_MEAN, _TERMS = 10, 48


def _search(u: Expr, first: Expr, ratio: Callable[[int], Expr]) -> Expr:
    """The count whose share of [0, 1) holds ``u``. ``ratio(k)`` is ``P(k) / P(k - 1)``."""
    term, total, count = first, first, u * 0
    for k in range(1, _TERMS + 1):
        count = where(u >= total, k, count)
        term = term * ratio(k)
        total = total + term
    return where(count == _TERMS, REJECTED, count)  # rounding left the total short of u


def _stirling_error(k: Expr) -> Expr:
    """What ``log(k!)`` exceeds ``(k + 1/2) log(k + 1) - (k + 1) + log(2 pi) / 2`` by."""
    step = 1 / (k + 1)
    square = step * step
    error = (1 / 12 - (1 / 360 - (1 / 1260 - square / 1680) * square) * square) * step
    for n in range(8):
        estimate = (n + 0.5) * math.log(n + 1) - (n + 1) + math.log(2 * math.pi) / 2
        error = where(k == n, round(math.log(math.factorial(n)) - estimate, 12), error)
    return error


def poisson(rate: Expr, u: Expr, v: Expr) -> Expr:
    """For a large rate, Hörmann's transformed rejection (1993)."""
    b = 0.931 + 2.53 * maths.sqrt(rate)
    a, rest = -0.059 + 0.02483 * b, 0.5 - maths.absolute(u - 0.5)
    k = machine("floor", (2 * a / rest + b) * (u - 0.5) + rate + 0.43)
    height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (rest * rest) + b)
    # log P(k), arranged so that the large terms cancel before they are rounded.
    gap = k + 1 - rate
    chance = gap - k * maths.log1p(gap / rate) - maths.log(2 * math.pi * (k + 1)) / 2
    accepted = (k >= 0) & (maths.log(height) <= chance - _stirling_error(k))
    small = _search(u, maths.exp(-rate), lambda k: rate * (1 / k))
    return where(rate < _SMALL_MEAN, small, where(accepted, k, REJECTED))


def binomial(n: Expr, chance: Expr, u: Expr, v: Expr) -> Expr:
    """For a large mean, Hörmann's transformed rejection (1993). It counts the rarer outcome."""
    p = maths.minimum(chance, 1 - chance)
    odds, spread = p / (1 - p), maths.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    a, rest = -0.0873 + 0.0248 * b + 0.01 * p, 0.5 - maths.absolute(u - 0.5)
    k = machine("floor", (2 * a / rest + b) * (u - 0.5) + n * p + 0.5)
    height = v * (2.83 + 5.1 / b) * spread / (a / (rest * rest) + b)
    mode = machine("floor", (n + 1) * p)
    relative = (  # log(P(k) / P(mode))
        (k - mode) * maths.log(odds * (n - k + 1) / (k + 1))
        - (mode + 0.5) * maths.log1p((k - mode) / (mode + 1))
        + (n - mode + 0.5) * maths.log1p((k - mode) / (n - k + 1))
        + (_stirling_error(mode) + _stirling_error(n - mode))
        - (_stirling_error(k) + _stirling_error(n - k))
    )
    large = where(maths.log(height) <= relative, k, REJECTED)
    small = _search(u, maths.exp(n * maths.log1p(-p)), lambda k: (n - (k - 1)) * odds * (1 / k))
    count = where(n * p < _SMALL_MEAN, small, large)
    return where((count >= 0) & (count <= n), where(chance > p, n - count, count), REJECTED)


def gamma(shape: Expr, z: Expr, u: Expr, v: Expr) -> Expr:
    """Marsaglia and Tsang's method (2000), from a normal ``z``."""
    d = where(shape < 1, shape + 1, shape) - 1 / 3
    w = z / maths.sqrt(9 * d)
    growth = w * (3 + w * (3 + w))  # (1 + w) ** 3 - 1
    accepted = (w > -1) & (maths.log(1 - u) <= z * z / 2 + d * (3 * maths.log1p(w) - growth))
    shrink = where(shape < 1, maths.exp(maths.log(1 - v) / shape), 1)
    return where(accepted, where(shape == 0, 0, d * (1 + w) * (1 + w) * (1 + w) * shrink), REJECTED)
