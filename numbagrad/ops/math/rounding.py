"""Rounding to whole numbers, or to decimal places."""

from __future__ import annotations

from numbagrad.backend import maths
from numbagrad.backend.expr import Expr, machine, where, with_gradient
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int
from numbagrad.dispatch.keywords import UNARY
from numbagrad.dispatch.registry import op
from numbagrad.primitives.inplace import by_map
from numbagrad.primitives.pointwise import FLOATING, REAL, Pointwise, pointwise


def _rounded(op: str, x: Expr) -> Expr:
    return machine(op, x) if x.is_inexact else x


@pointwise(REAL, "tensor.ops", method=True, inplace=by_map, keywords=UNARY)
def floor(x: Expr) -> Expr:
    """The greatest whole number not above ``x``."""
    return _rounded("floor", x)


@pointwise(REAL, "tensor.ops", method=True, inplace=by_map, keywords=UNARY)
def ceil(x: Expr) -> Expr:
    """The least whole number not below ``x``."""
    return _rounded("ceil", x)


@pointwise(REAL, "tensor.math", method=True, inplace=by_map, keywords=UNARY)
def trunc(x: Expr) -> Expr:
    """``x`` without its fraction."""
    return _rounded("trunc", x)


@pointwise(REAL, "tensor.math", method=True, inplace=by_map, keywords=UNARY)
def frac(x: Expr) -> Expr:
    """``x - trunc(x)``"""
    return x - _rounded("trunc", x)


@with_gradient(lambda grad, out, x, up, down: (None, None, None))
def _to_places(x: Expr, up: Expr, down: Expr) -> Expr:
    scaled = x * up / down
    return where(maths.isfinite(scaled), machine("rint", scaled) * down / up, x)


_round = Pointwise("round", lambda x: _rounded("rint", x), REAL)
_round_to_places = Pointwise("round", _to_places, FLOATING)


@op("tensor.ops", method=True, inplace=by_map, keywords=UNARY, replays=True)
def round(x: Tensor, decimals: int = 0, name: str | None = None) -> Tensor:
    """The nearest number with so many decimal places; a tie goes to the even one."""
    places = as_int("decimals", decimals)
    if not -30 <= places <= 30:
        raise ValueError(f"decimals must be from -30 to 30, got {places}")
    if places == 0 or (places > 0 and x.is_integer()):
        return _round(x)
    factors = (float(10**places), 1.0) if places > 0 else (1.0, float(10**-places))
    return _round_to_places(x.astype("float64") if x.is_integer() else x, *factors).astype(x.dtype)
