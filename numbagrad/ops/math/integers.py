"""Shifts, greatest common divisors and least common multiples."""

from __future__ import annotations

import functools

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, bitcast, cast, machine, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised
from numbagrad.backend.reducers import MAXIMUM
from numbagrad.core.tensor import Operand, Tensor
from numbagrad.dispatch.definition import Shortcut
from numbagrad.dispatch.keywords import BINARY, INPUT, OTHER, deliver
from numbagrad.dispatch.primitive import Op
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import run
from numbagrad.primitives.formulas import Map
from numbagrad.primitives.index_checks import summary
from numbagrad.primitives.inplace import by_copy, by_map
from numbagrad.primitives.pointwise import Domain, Pointwise, admit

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


@op(
    "tensor.math",
    method=True,
    operator="lshift",
    inplace=by_map,
    keywords=INPUT | OTHER,
    shortcut=Shortcut(_left.plans, 2),
)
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


@op(
    "tensor.math",
    method=True,
    operator="rshift",
    inplace=by_map,
    keywords=INPUT | OTHER,
    shortcut=Shortcut(_right.plans, 2),
)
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


_EUCLID_STEPS = 6  # for each launch; they finish nearly all pairs below a thousand


@functools.cache
def _euclid(dtype: DType) -> Formula:
    """Any quotient keeps the common divisors, so it comes from a vector division of floats."""

    def steps(*pair: Expr) -> list[Expr]:
        a, b = (cast(each, dtypes.int64) for each in pair)
        for _ in range(_EUCLID_STEPS):
            times = machine("rint", cast(a, dtypes.float64) / cast(b, dtypes.float64))
            a, b = where(b == 0, a, b), where(b == 0, 0, a - cast(times, dtypes.int64) * b)
        return [cast(maths.absolute(each), dtype) for each in (a, b)]

    return Formula.trace(steps, [dtype, dtype])


@functools.cache
def _unfinished(dtype: DType) -> Formula:
    return Formula.trace(lambda rest: cast(rest != 0, dtypes.int32), [dtype])


@memoised
def _reducer(a: Layout, b: Layout) -> Op:
    return Map("gcd", _euclid(admit(_INTEGER, a.dtype)), a, b)


_promoted = Pointwise("gcd", lambda x, y: x, _INTEGER)
_multiple = Pointwise("lcm", lambda x, y, common: maths.absolute(maths.floor_divide(x, common) * y))


@op("tensor.math", method=True, inplace=by_copy, keywords=BINARY)
def gcd(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """The greatest common divisor of each pair of integers; 0 for two zeros."""
    if isinstance(x, Tensor) and isinstance(y, Tensor) and x._layout is y._layout:
        a, b = x, y
    else:
        a, b = _promoted(x, y), _promoted(y, x)
    while True:
        pair: tuple[Tensor, Tensor] = run(_reducer(a._layout, b._layout), (a, b))
        a, b = pair
        if not (b._layout.size and summary(_unfinished, MAXIMUM, b._layout)(b)):
            return a


@op("tensor.math", method=True, inplace=by_copy, keywords=BINARY)
def lcm(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """The least common multiple of each pair of integers; 0 if either is."""
    return _multiple(x, y, gcd(x, y))
