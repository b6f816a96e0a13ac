"""Comparisons, logic, and choosing between tensors."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, Protocol, overload

from numbagrad.backend import expr, maths
from numbagrad.backend.dtypes import bool_
from numbagrad.backend.expr import Expr, cast
from numbagrad.core.host import from_host
from numbagrad.core.tensor import Operand, Tensor
from numbagrad.dispatch.arguments import as_real, untracked
from numbagrad.dispatch.classes import AS_GIVEN, MOVES
from numbagrad.dispatch.definition import Shortcut
from numbagrad.dispatch.keywords import BINARY, INPUT, OTHER, UNARY, deliver
from numbagrad.dispatch.registry import op
from numbagrad.ops.index.gathering import nonzero
from numbagrad.primitives.inplace import by_map, by_predicate, overwrite
from numbagrad.primitives.pointwise import ANY, INEXACT, INTEGRAL, ORDERED, Pointwise, pointwise


@pointwise(
    ANY,
    "tensor.logic",
    method=True,
    operator="eq",
    inplace=by_predicate,
    aliases=["eq"],
    keywords=BINARY,
    autocast=AS_GIVEN,
    compares=True,
)
def equal(x: Expr, y: Expr) -> Expr:
    """``x == y`` for each element."""
    return x == y


@pointwise(
    ANY,
    "tensor.logic",
    method=True,
    operator="ne",
    inplace=by_predicate,
    aliases=["ne"],
    keywords=BINARY,
    autocast=AS_GIVEN,
    compares=True,
)
def not_equal(x: Expr, y: Expr) -> Expr:
    """``x != y`` for each element."""
    return x != y


@pointwise(
    ORDERED,
    "tensor.logic",
    method=True,
    operator="lt",
    inplace=by_predicate,
    aliases=["less", "less_", "lt"],
    keywords=BINARY,
    autocast=AS_GIVEN,
    compares=True,
)
def less_than(x: Expr, y: Expr) -> Expr:
    """``x < y`` for each element."""
    return x < y


@pointwise(
    ORDERED,
    "tensor.logic",
    method=True,
    operator="le",
    inplace=by_predicate,
    aliases=["le"],
    keywords=BINARY,
    autocast=AS_GIVEN,
    compares=True,
)
def less_equal(x: Expr, y: Expr) -> Expr:
    """``x <= y`` for each element."""
    return x <= y


@pointwise(
    ORDERED,
    "tensor.logic",
    method=True,
    operator="gt",
    inplace=by_predicate,
    aliases=["greater", "gt"],
    keywords=BINARY,
    autocast=AS_GIVEN,
    compares=True,
)
def greater_than(x: Expr, y: Expr) -> Expr:
    """``x > y`` for each element."""
    return x > y


@pointwise(
    ORDERED,
    "tensor.logic",
    method=True,
    operator="ge",
    inplace=by_predicate,
    aliases=["ge"],
    keywords=BINARY,
    autocast=AS_GIVEN,
    compares=True,
)
def greater_equal(x: Expr, y: Expr) -> Expr:
    """``x >= y`` for each element."""
    return x >= y


@op("tensor.logic", method=True, replays=True)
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


@op("tensor.logic", method=True, keywords=INPUT | OTHER, replays=True)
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
    return _isclose(
        bool(equal_nan), x, y, as_real("rtol", untracked(rtol)), as_real("atol", untracked(atol))
    )


@op("tensor.logic", method=True, keywords=INPUT | OTHER, replays=True)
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


@pointwise(ANY, "tensor.math", method=True, keywords=UNARY, autocast=AS_GIVEN)
def isnan(x: Expr) -> Expr:
    """Whether each element is nan."""
    return maths.isnan(x)


@pointwise(ANY, "tensor.math", method=True, keywords=UNARY, autocast=AS_GIVEN)
def isinf(x: Expr) -> Expr:
    """Whether each element is infinite."""
    return maths.isinf(x)


@pointwise(ANY, "tensor.math", method=True, keywords=INPUT, autocast=AS_GIVEN)
def isfinite(x: Expr) -> Expr:
    """Whether each element is neither infinite nor nan."""
    return maths.isfinite(x)


@pointwise(
    ANY,
    "tensor.logic",
    method=True,
    inplace=by_predicate,
    keywords=BINARY,
    autocast=AS_GIVEN,
    compares=True,
)
def logical_and(x: Expr, y: Expr) -> Expr:
    """Whether both are non-zero."""
    return cast(x, bool_) & cast(y, bool_)


@pointwise(
    ANY,
    "tensor.logic",
    method=True,
    inplace=by_predicate,
    keywords=BINARY,
    autocast=AS_GIVEN,
    compares=True,
)
def logical_or(x: Expr, y: Expr) -> Expr:
    """Whether either is non-zero."""
    return cast(x, bool_) | cast(y, bool_)


@pointwise(
    ANY,
    "tensor.logic",
    method=True,
    inplace=by_predicate,
    keywords=BINARY,
    autocast=AS_GIVEN,
    compares=True,
)
def logical_xor(x: Expr, y: Expr) -> Expr:
    """Whether just one is non-zero."""
    return cast(x, bool_) ^ cast(y, bool_)


@pointwise(
    ANY, "tensor.logic", method=True, inplace=by_predicate, keywords=UNARY, autocast=AS_GIVEN
)
def logical_not(x: Expr) -> Expr:
    """Whether each element is zero."""
    return ~cast(x, bool_)


class _Bitwise(Protocol):
    def __call__(
        self, x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None
    ) -> Tensor: ...


def _bitwise(kind: str, function: Callable[[Expr, Expr], Expr]) -> _Bitwise:
    general = Pointwise(f"bitwise_{kind}", function, INTEGRAL)

    def body(x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None) -> Tensor:
        result: Tensor = deliver(general(x, y), out)
        return result

    body.__name__ = body.__qualname__ = general.name
    body.__doc__ = f"The bitwise {kind} of each pair of integers or bools."
    shortcut = Shortcut(general.plans, 2)
    return op(
        "tensor.logic",
        method=True,
        operator=kind,
        inplace=by_map,
        keywords=INPUT | OTHER,
        shortcut=shortcut,
    )(body)


bitwise_and = _bitwise("and", operator.and_)
bitwise_or = _bitwise("or", operator.or_)
bitwise_xor = _bitwise("xor", operator.xor)
_bitwise_not = Pointwise("bitwise_not", operator.invert, INTEGRAL)


@op(
    "tensor.logic",
    method=True,
    operator="invert",
    inplace=by_map,
    aliases=["bitwise_invert", "bitwise_invert_"],
    keywords=INPUT,
    shortcut=Shortcut(_bitwise_not.plans, 1),
)
def bitwise_not(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """``~x``"""
    result: Tensor = deliver(_bitwise_not(x), out)
    return result


_where = Pointwise("where", expr.where, raw=1)


@overload
def where(condition: Tensor, *, name: str | None = None) -> tuple[Tensor, ...]: ...
@overload
def where(condition: Tensor, x: Operand, y: Operand, name: str | None = None) -> Tensor: ...
@op("tensor.search", method=True, keywords=BINARY, anomaly=MOVES, replays=True)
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


@op("tensor.search", method=True, writes=True, anomaly=MOVES)
def where_(
    condition: Tensor, x: Tensor | None = None, y: Operand | None = None, name: str | None = None
) -> Tensor:
    """``where`` in place; returns ``x``, which it changed."""
    if x is None or y is None:
        raise ValueError("x and y must both be given")
    return overwrite(x, lambda: where(condition, x, y))
