"""Tables of roots of unity, with the same bits on every machine.

NumPy's sine, cosine and complex product vary with the CPU. Its real sums and products do not.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

_BLOCK = 1 << 13  # values at a time, so that the many temporaries stay in cache
_TERMS = 9  # of Taylor's series: up to an eighth of a turn, the next is below 2^-60


def roots(n: int, powers: ArrayLike, dtype: DTypeLike = np.complex128) -> NDArray[Any]:
    """``exp(-2 pi i powers / n)`` for any integers, to about a unit in the last place."""
    given = np.asarray(powers, np.int64)
    flat, result = given.reshape(-1), np.empty(given.size, dtype)
    for start in range(0, given.size, _BLOCK):
        block = result[start : start + _BLOCK]
        block.real, block.imag = _cos_sin(n, -flat[start : start + _BLOCK])
    return result.reshape(given.shape)


def _cos_sin(n: int, powers: NDArray[np.int64]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The angle is reduced in integers, which is exact, to the nearest quarter turn."""
    quarters = (8 * powers + n) // (2 * n)
    rest = 4 * powers - quarters * n
    x = rest / n * (math.pi / 2)
    square = x * x
    cos = 1 + square * _series(square, 2)
    # A third of a turn must have its exact cosine, or a constant signal would leak.
    sin = np.where(3 * abs(rest) == n, np.copysign(0.5, x), x + x * square * _series(square, 3))
    odd, sign = quarters & 1 == 1, 1.0 - (quarters & 2)
    return sign * np.where(odd, -sin, cos) + 0.0, sign * np.where(odd, cos, sin) + 0.0


def _series(square: NDArray[Any], first: int) -> NDArray[Any]:
    """``-1 / first! + square / (first + 2)! - ...``"""
    total = np.zeros_like(square)
    for term in reversed(range(_TERMS)):
        total *= square
        total -= (-1) ** term / math.factorial(first + 2 * term)
    return total
