"""Tools for working on the bits and the rounding errors of float32 and float64."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from numbagrad.backend.dtypes import DType, float32, float64, int32, int64
from numbagrad.backend.expr import Expr, Operand, bitcast, cast, fma, machine


class Format(NamedTuple):
    integer: DType  # of the same size
    mantissa: int  # stored bits
    bias: int


def format_of(x: Expr) -> Format:
    return {float32: Format(int32, 23, 127), float64: Format(int64, 52, 1023)}[x.dtype]


def bits_of(x: Expr) -> Expr:
    return bitcast(x, format_of(x).integer)


def fabs(x: Expr) -> Expr:
    return machine("fabs", x)


def with_sign_of(magnitude: Expr, x: Expr) -> Expr:
    """``magnitude``, whose own sign bit is clear, with that of ``x``."""
    return bitcast(bits_of(magnitude) | (bits_of(x) ^ bits_of(fabs(x))), x.dtype)


def power_of_two(exponent: Expr, like: Expr) -> Expr:
    """``2 ** exponent`` for an integer in the normal range."""
    _, mantissa, bias = format_of(like)
    return bitcast((exponent + bias) << mantissa, like.dtype)


def nearest_integer(x: Expr, factor: float) -> tuple[Expr, Expr]:
    """``x * factor`` rounded, as a float and as an integer, when it is far below 2**mantissa."""
    # Beside this number the last place is worth 1. AVX2 has no float64-to-int64 instruction.
    shifter = cast(1.5 * 2.0 ** format_of(x).mantissa, x.dtype)
    shifted = fma(x, factor, shifter)
    return shifted - shifter, bits_of(shifted) - bits_of(shifter)


def polynomial(x: Expr, table: Mapping[DType, Sequence[float]]) -> Expr:
    *lower, highest = table[x.dtype]
    total = cast(highest, x.dtype)
    for coefficient in reversed(lower):
        total = fma(total, x, coefficient)
    return total


def pieces(value: str, like: Expr, count: int = 2) -> list[float]:
    """Floats of ``like``'s type that add up to a constant more precise than any one of them."""
    code = "f" if like.dtype is float32 else "d"
    rest = Fraction(value)
    found: list[float] = []
    for _ in range(count):
        found += struct.unpack(code, struct.pack(code, float(rest)))
        rest -= Fraction(found[-1])
    return found


def exact_sum(large: Expr, small: Expr) -> tuple[Expr, Expr]:
    """The rounded sum and its error, given that ``large`` is zero or the larger in size."""
    total = large + small
    return total, (large - total) + small


def exact_product(a: Expr, b: Operand) -> tuple[Expr, Expr]:
    """The rounded product and its error."""
    product = a * b
    return product, fma(a, b, -product)
