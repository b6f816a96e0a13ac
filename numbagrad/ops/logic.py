"""Comparisons, logic, and choosing between tensors."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, Protocol, overload

from numbagrad.backend import expr, maths
from numbagrad.backend.dtypes import bool_
from numbagrad.backend.expr import Expr, cast
from numbagrad.core.host import from_host
from numbagrad.core.keywords import deliver
from numbagrad.core.tensor import Operand, Tensor, method
from numbagrad.ops.arguments import as_real, tensor_op
from numbagrad.ops.gathering import nonzero
from numbagrad.ops.pointwise import (
    ANY,
    INEXACT,
    INTEGRAL,
    ORDERED,
    Pointwise,
    binary,
    binary_with_options,
    unary,
)

__all__ = [
    "allclose",
    "bitwise_and",
    "bitwise_not",
    "bitwise_or",
    "bitwise_xor",
    "equal",
    "equal_all",
    "greater_equal",
    "greater_than",
    "isclose",
    "isfinite",
    "isinf",
    "isnan",
    "less_equal",
    "less_than",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "not_equal",
    "where",
]


@binary(ANY, "eq", compares=True)
def equal(x: Expr, y: Expr) -> Expr:
    """``x == y`` for each element."""
    return x == y


@binary(ANY, "ne", compares=True)
def not_equal(x: Expr, y: Expr) -> Expr:
    """``x != y`` for each element."""
    return x != y


@binary(ORDERED, "lt", compares=True)
def less_than(x: Expr, y: Expr) -> Expr:
    """``x < y`` for each element."""
    return x < y


@binary(ORDERED, "le", compares=True)
def less_equal(x: Expr, y: Expr) -> Expr:
    """``x <= y`` for each element."""
    return x <= y


@binary(ORDERED, "gt", compares=True)
def greater_than(x: Expr, y: Expr) -> Expr:
    """``x > y`` for each element."""
    return x > y


@binary(ORDERED, "ge", compares=True)
def greater_equal(x: Expr, y: Expr) -> Expr:
    """``x >= y`` for each element."""
    return x >= y


@tensor_op
def equal_all(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Whether the shapes and all the elements are equal, as a 0-d tensor."""
    if x._layout.shape != y._layout.shape:
        return from_host(False, None, x._layout.device)
    return equal(x, y).all()


def _close(equal_nan: Expr, x: Expr, y: Expr, rtol: Expr, atol: Expr) -> Expr:
    near = maths.absolute(x - y) <= expr.real(atol) + expr.real(rtol) * maths.absolute(y)
    both_nan = cast(equal_nan, bool_) & maths.isnan(x) & maths.isnan(y)
    return (x == y) | (near & maths.isfinite(x) & maths.isfinite(y)) | both_nan


_isclose = Pointwise("isclose", _close, INEXACT, raw=1)


@tensor_op
def isclose(
    x: Tensor,
    y: Tensor,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    equal_nan: bool = False,
    name: str | None = None,
) -> Tensor:
    """``|x - y| <= atol + rtol * |y|`` for each element."""
    if not x.is_floating_point() and not x.is_complex():
        x = x.astype("float64")
    return _isclose(bool(equal_nan), x, y, as_real("rtol", rtol), as_real("atol", atol))


@tensor_op
def allclose(
    x: Tensor,
    y: Tensor,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    equal_nan: bool = False,
    name: str | None = None,
) -> Tensor:
    """Whether ``isclose`` holds everywhere, as a 0-d tensor."""
    return isclose(x, y, rtol, atol, equal_nan).all()


@unary(ANY)
def isnan(x: Expr) -> Expr:
    """Whether each element is nan."""
    return maths.isnan(x)


@unary(ANY)
def isinf(x: Expr) -> Expr:
    """Whether each element is infinite."""
    return maths.isinf(x)


@unary(ANY)
def isfinite(x: Expr) -> Expr:
    """Whether each element is neither infinite nor nan."""
    return maths.isfinite(x)


@binary(ANY, compares=True)
def logical_and(x: Expr, y: Expr) -> Expr:
    """Whether both are non-zero."""
    return cast(x, bool_) & cast(y, bool_)


@binary(ANY, compares=True)
def logical_or(x: Expr, y: Expr) -> Expr:
    """Whether either is non-zero."""
    return cast(x, bool_) | cast(y, bool_)


@binary(ANY, compares=True)
def logical_xor(x: Expr, y: Expr) -> Expr:
    """Whether just one is non-zero."""
    return cast(x, bool_) ^ cast(y, bool_)


@unary(ANY)
def logical_not(x: Expr) -> Expr:
    """Whether each element is zero."""
    return ~cast(x, bool_)


class _Bitwise(Protocol):
    def __call__(
        self, x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None
    ) -> Tensor: ...


def _bitwise(kind: str, function: Callable[[Expr, Expr], Expr]) -> _Bitwise:
    general = Pointwise(f"bitwise_{kind}", function, INTEGRAL)

    def op(x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None) -> Tensor:
        result: Tensor = deliver(general(x, y), out)
        return result

    op.__name__ = op.__qualname__ = general.name
    op.__doc__ = f"The bitwise {kind} of each pair of integers or bools."
    return binary_with_options(general, kind)(op)


bitwise_and = _bitwise("and", operator.and_)
bitwise_or = _bitwise("or", operator.or_)
bitwise_xor = _bitwise("xor", operator.xor)
_bitwise_not = Pointwise("bitwise_not", operator.invert, INTEGRAL)


@method("__invert__")
@tensor_op
def bitwise_not(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """``~x``"""
    result: Tensor = deliver(_bitwise_not(x), out)
    return result


_where = Pointwise("where", expr.where, raw=1)


@overload
def where(condition: Tensor, *, name: str | None = None) -> tuple[Tensor, ...]: ...
@overload
def where(condition: Tensor, x: Operand, y: Operand, name: str | None = None) -> Tensor: ...
@tensor_op
def where(
    condition: Tensor, x: Operand | None = None, y: Operand | None = None, name: str | None = None
) -> Any:
    """``x`` where the bool tensor ``condition`` is true, and ``y`` elsewhere; all broadcast.

    Without ``x`` and ``y`` it is ``nonzero(condition, as_tuple=True)``.
    """
    if x is None and y is None:
        return tuple(nonzero(condition, as_tuple=True))
    if x is None or y is None:
        raise ValueError("x and y must be given together, or not at all")
    if condition._layout.dtype is not bool_:
        raise TypeError(f"condition must be a bool tensor, got {condition.dtype.name}")
    return _where(condition, x, y)
