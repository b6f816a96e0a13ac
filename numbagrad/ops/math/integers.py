"""Shifts, greatest common divisors and least common multiples."""

from __future__ import annotations

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import Kind
from numbagrad.backend.expr import Expr, bitcast, where
from numbagrad.core.tensor import Operand, Tensor
from numbagrad.dispatch.keywords import BINARY, INPUT, OTHER, deliver
from numbagrad.dispatch.registry import op
from numbagrad.primitives.inplace import by_copy, by_map
from numbagrad.primitives.pointwise import Domain, Pointwise

_INTEGER = Domain(Kind.INTEGER, Kind.INTEGER, "integer")


def _shifted(x: Expr, count: Expr, left: bool, keeps_sign: bool) -> Expr:
    valid = (count >= 0) & (count < 8 * x.dtype.itemsize)
    count = where(valid, count, 0)  # the machine's result is undefined otherwise
    if left:
        return where(valid, x << count, 0)
    if keeps_sign or not x.dtype.signed:
        return where(valid, x >> count, where(x < 0, x | ~x, 0))
    unsigned = dtypes.BY_NAME[f"u{x.dtype.name}"]
    return where(valid, bitcast(bitcast(x, unsigned) >> bitcast(count, unsigned), x.dtype), 0)


_left = Pointwise("bitwise_left_shift", lambda x, y: _shifted(x, y, True, False), _INTEGER)
_right = Pointwise("bitwise_right_shift", lambda x, y: _shifted(x, y, False, True), _INTEGER)
_logical = Pointwise("bitwise_right_shift", lambda x, y: _shifted(x, y, False, False), _INTEGER)


@op("tensor.math", method=True, operator="lshift", inplace=by_map, keywords=INPUT | OTHER)
def bitwise_left_shift(
    x: Operand,
    y: Operand,
    is_arithmetic: bool = True,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """``x << y``, which is the same either way. A count outside the width gives 0."""
    result: Tensor = deliver(_left(x, y), out)
    return result


@op("tensor.math", method=True, operator="rshift", inplace=by_map, keywords=INPUT | OTHER)
def bitwise_right_shift(
    x: Operand,
    y: Operand,
    is_arithmetic: bool = True,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """``x >> y``, filling with the sign or with zeros. A count outside the width shifts all out."""
    result: Tensor = deliver((_right if is_arithmetic else _logical)(x, y), out)
    return result


_divisor = Pointwise("gcd", lambda a, b: where(b == 0, a, b), _INTEGER)
_rest = Pointwise("gcd", maths.remainder, _INTEGER)
_multiple = Pointwise("lcm", lambda x, y, common: maths.absolute(maths.floor_divide(x, common) * y))


@op("tensor.math", method=True, inplace=by_copy, keywords=BINARY)
def gcd(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """The greatest common divisor of each pair of integers; 0 for two zeros."""
    a, b = _divisor(x, y), _rest(x, y)
    while b.any():
        a, b = _divisor(a, b), _rest(a, b)
    return a.abs()


@op("tensor.math", method=True, inplace=by_copy, keywords=BINARY)
def lcm(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """The least common multiple of each pair of integers; 0 if either is."""
    return _multiple(x, y, gcd(x, y))
