"""Random numbers as formulas: a pure function of a key and a counter, the same on every device.

The generator is Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from numbagrad.backend import maths
from numbagrad.backend.dtypes import DType, float32, int32, int64, uint32, uint64
from numbagrad.backend.expr import Expr, cast

_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_ROUNDS = 10
_WORD = 0xFFFFFFFF


def _halves(x: Expr) -> tuple[Expr, Expr]:
    """The low and the high 32 bits, each in the low half of a uint64; above the low is rubbish."""
    wide = cast(x, uint64)
    return wide, wide >> 32


def random_words(key: Expr, counter: Expr, stream: Expr) -> list[Expr]:
    """Four uint32 for an int64 key and a 128-bit counter, whose high half is ``stream``."""
    # The words stay in the 64-bit lanes that their products need: narrowing them takes shuffles.
    keys = _halves(key)
    a, b, c, d = *_halves(counter), *_halves(stream)
    for _ in range(_ROUNDS):
        low0, high0 = _halves((a & _WORD) * _MULTIPLIERS[0])
        low1, high1 = _halves((c & _WORD) * _MULTIPLIERS[1])
        a, b, c, d = high1 ^ b ^ keys[0], low1, high0 ^ d ^ keys[1], low0
        keys = keys[0] + _KEY_STEPS[0], keys[1] + _KEY_STEPS[1]
    return [cast(word, uint32) for word in (a, b, c, d)]


def wide_words(words: Sequence[Expr]) -> list[Expr]:
    """Two uint64 from four uint32."""
    return [cast(words[at], uint64) | cast(words[at + 1], uint64) << 32 for at in (0, 2)]


def uniforms(words: Sequence[Expr], dtype: DType) -> list[Expr]:
    """Four float32 or two float64, evenly spread over [0, 1)."""
    if dtype is float32:
        return [cast(cast(word >> 8, int32), dtype) * 2.0**-24 for word in words]
    return [cast(cast(word >> 11, int64), dtype) * 2.0**-53 for word in wide_words(words)]


def normals(words: Sequence[Expr], dtype: DType) -> list[Expr]:
    """Four float32 or two float64 from the standard normal distribution, by Box and Muller."""
    draws, results = uniforms(words, dtype), []
    for u, v in zip(draws[::2], draws[1::2], strict=True):
        radius, angle = maths.sqrt(-2 * maths.log(1 - u)), 2 * math.pi * v
        results += [radius * maths.cos(angle), radius * maths.sin(angle)]
    return results
