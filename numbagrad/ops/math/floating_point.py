"""Pointwise ops on the special values, signs and exponents of floating-point numbers."""

from __future__ import annotations

import functools
import math

from numbagrad.backend import dtypes, expr, maths
from numbagrad.backend.dtypes import DType, bool_
from numbagrad.backend.expr import Expr, bitcast, cast, machine, where, with_gradient
from numbagrad.backend.formula import Formula
from numbagrad.backend.maths.floats import bits_of
from numbagrad.core.dtype import result_type
from numbagrad.core.limits import finfo
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_real
from numbagrad.dispatch.classes import AS_GIVEN
from numbagrad.dispatch.keywords import BINARY, INPUT, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.primitives.formulas import apply_formula
from numbagrad.primitives.inplace import by_map
from numbagrad.primitives.pointwise import ANY, FLOATING, ORDERED, Pointwise, admit, pointwise


@pointwise(ORDERED, "tensor.math", method=True, keywords=UNARY, autocast=AS_GIVEN)
def isposinf(x: Expr) -> Expr:
    """Whether each element is plus infinity."""
    return maths.isinf(x) & (x > 0)


@pointwise(ORDERED, "tensor.math", method=True, keywords=UNARY, autocast=AS_GIVEN)
def isneginf(x: Expr) -> Expr:
    """Whether each element is minus infinity."""
    return maths.isinf(x) & (x < 0)


@pointwise(ANY, "tensor.math", method=True, keywords=INPUT, autocast=AS_GIVEN)
def isreal(x: Expr) -> Expr:
    """Whether each element's imaginary part is zero."""
    return expr.imag(x) == 0 if x.is_complex else cast(True, bool_)


@pointwise(ORDERED, "tensor.math", method=True, keywords=UNARY, autocast=AS_GIVEN)
def signbit(x: Expr) -> Expr:
    """Whether each element's sign bit is set, as it is for -0.0."""
    return (bits_of(x) if x.is_inexact else x) < 0


@pointwise(ORDERED, "tensor.math", method=True, keywords=BINARY)
def fmax(x: Expr, y: Expr) -> Expr:
    """The larger of each pair, ignoring a nan. At a tie ``x`` gets the gradient."""
    return where((x >= y) | maths.isnan(y), x, y)


@pointwise(ORDERED, "tensor.math", method=True, keywords=BINARY)
def fmin(x: Expr, y: Expr) -> Expr:
    """The smaller of each pair, ignoring a nan. At a tie ``x`` gets the gradient."""
    return where((x <= y) | maths.isnan(y), x, y)


@pointwise(ORDERED, "tensor.math", method=True, keywords=UNARY)
def heaviside(x: Expr, y: Expr) -> Expr:
    """1 where ``x`` is positive, ``y`` where it is zero, and 0 elsewhere."""
    return where(cast(x, bool_), cast(x > 0, x.dtype), y)


def _replaced(x: Expr, nan: Expr, high: Expr, low: Expr) -> Expr:
    return where(maths.isnan(x), nan, where(maths.isinf(x), where(x > 0, high, low), x))


_nan_to_num = Pointwise("nan_to_num", _replaced, FLOATING)


@op("tensor.math", method=True, inplace=by_map, keywords=UNARY, replays=True)
def nan_to_num(
    x: Tensor,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    name: str | None = None,
) -> Tensor:
    """``x`` with nan and the infinities replaced; the latter by default with the dtype's limits."""
    if admit(ORDERED, x._layout.dtype).kind < dtypes.Kind.FLOAT:
        return x.clone()
    largest = finfo(x.dtype).max
    high = largest if posinf is None else as_real("posinf", posinf)
    low = -largest if neginf is None else as_real("neginf", neginf)
    return _nan_to_num(x, as_real("nan", nan), high, low)


def _scaling_gradient(grad: Expr, out: Expr, x: Expr, y: Expr) -> tuple[Expr, Expr]:
    return _times_power_of_two(grad, y), grad * out * math.log(2)


@with_gradient(_scaling_gradient)
def _times_power_of_two(x: Expr, y: Expr) -> Expr:
    # In thirds, since the power may be out of range where the product is not.
    span = 2200 if x.dtype is dtypes.float64 else 290
    y = where(maths.isinf(y), y, where(y > span, span, where(y < -span, -span, y)))
    third = where(maths.isinf(y), 0, machine("trunc", y / 3))
    factor = maths.power(2, third)
    return x * factor * factor * maths.power(2, y - 2 * third)


@pointwise(FLOATING, "tensor.math", method=True, inplace=by_map, keywords=BINARY)
def ldexp(x: Expr, y: Expr) -> Expr:
    """``x * 2 ** y``, without overflow on the way."""
    return _times_power_of_two(x, y)


def _exponent(x: Expr) -> Expr:
    size = maths.absolute(cast(x, dtypes.float64))
    subnormal = size < 2.0**-1022
    field = bits_of(size * where(subnormal, 2.0**52, 1.0)) >> 52
    found = cast(field - where(subnormal, 1074, 1022), x.dtype)
    return where((x == 0) | ~maths.isfinite(x), 0, found)


_exponent_of = Pointwise("frexp", _exponent, FLOATING)


@op("tensor.math", method=True, keywords=UNARY, replays=True)
def frexp(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """``m``, from 0.5 up to 1 in size, and a whole ``e`` of its dtype, with ``x = m * 2 ** e``."""
    exponent = _exponent_of(x.detach())
    return ldexp(x, -exponent), exponent


@functools.cache
def _stepping(dtype: DType) -> Formula:
    integer, wide = dtypes.BY_NAME[f"int{8 * dtype.itemsize}"], dtypes.computed_in(dtype)

    @with_gradient(lambda grad, out, x, y: (grad, None))
    def step(x: Expr, y: Expr) -> Expr:
        a, b, bits = cast(x, wide), cast(y, wide), bitcast(x, integer)
        least = (bitcast(y, integer) & -(1 << 8 * dtype.itemsize - 1)) | 1
        moved = where(a == 0, least, where((b > a) == (a > 0), bits + 1, bits - 1))
        kept = where((a == b) | maths.isnan(b), bitcast(y, integer), moved)
        return bitcast(where(maths.isnan(a), bits, kept), dtype)

    return Formula.trace(step, [dtype, dtype])


@op("tensor.math", method=True, keywords=BINARY, replays=True)
def nextafter(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The neighbour of ``x`` in its dtype, on the side of ``y``."""
    dtype = admit(FLOATING, result_type([x._layout, y._layout]))
    return apply_formula("nextafter", _stepping(dtype), (x.astype(dtype), y.astype(dtype)))
