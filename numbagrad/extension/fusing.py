"""``elementwise``: a user's scalar function as one fused op."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from numbagrad.autograd.op import Op
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, cast
from numbagrad.backend.formula import Formula
from numbagrad.core.dtype import SCALAR_KINDS
from numbagrad.extension.tracing import trace
from numbagrad.ops.pointwise import INEXACT, Pointwise, Signature


class _Fused(Pointwise):
    gives_tuple = False

    def _plan(self, signature: Signature) -> Op:
        op = super()._plan(signature)
        op.replanned = None  # autocast goes by names, and the user's may be one on its lists
        return op

    def _trace(self, types: tuple[DType | type, ...], common: DType, rounded: bool) -> Formula:
        working = dtypes.computed_in(common)
        real = dtypes.real_part(working)
        seen_as = {Kind.BOOL: dtypes.bool_, Kind.COMPLEX: working}
        tensors = {at: kind for at, kind in enumerate(types) if isinstance(kind, DType)}
        kinds = {at: SCALAR_KINDS[kind] for at, kind in enumerate(types) if isinstance(kind, type)}
        scalars = {at: dtypes.WIDEST[max(kind, Kind.FLOAT)] for at, kind in kinds.items()}
        kinds |= {at: dtype.kind for at, dtype in tensors.items()}

        def finished(y: Expr) -> Expr:
            if y.literal and y.dtype.kind is not Kind.BOOL:
                y = cast(y, dtypes.complex_of(working) if y.is_complex else real)
            return cast(y, common) if y.dtype is working else y

        def typed(*symbols: Expr) -> list[Expr]:
            ordered = sorted(zip([*tensors, *scalars], symbols, strict=True))
            operands = [cast(x, seen_as.get(kinds[at], real)) for at, x in ordered]
            result = trace(self.function, operands)
            self.gives_tuple = isinstance(result, tuple)
            return [finished(y) for y in (result if isinstance(result, tuple) else [result])]

        return Formula.trace(typed, list(tensors.values()), list(scalars.values()))


def name_of(function: Callable[..., Any], otherwise: str) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else otherwise


def elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """Turn a function of scalars into one fused op, with derivatives of any order.

    The op takes tensors, which broadcast, and Python numbers, which may change without a new
    compilation. It returns a tensor, or a tuple if ``function`` does.

    ``function`` may use operators and numbagrad's pointwise ops, and chooses with ``where``. It
    runs only when the op meets new dtypes, so whatever else it reads is frozen then.
    """
    if not callable(function):
        raise TypeError(f"elementwise: expected a function, got {type(function).__name__}")
    signature = inspect.signature(getattr(function, "forward", function))  # it may be a layer
    positional = [p for p in signature.parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    count = len(positional)
    fused = _Fused(name_of(function, "elementwise"), function, INEXACT)

    def operands(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{fused.name}: {error}") from None
        bound.apply_defaults()
        if extra := [name for name in kwargs if name in bound.kwargs]:
            raise TypeError(f"{fused.name}: an argument cannot be keyword-only, as {extra[0]} is")
        given = bound.args
        while 0 < len(given) <= count and given[-1] is positional[len(given) - 1].default is None:
            given = given[:-1]  # an optional operand, which the body sees as None
        return given

    @functools.wraps(function, updated=())
    def op(*args: Any, **kwargs: Any) -> Any:
        is_plain = not kwargs and 0 < len(args) == count and args[-1] is not None
        result = fused(*(args if is_plain else operands(args, kwargs)))
        return (result,) if fused.gives_tuple and not isinstance(result, tuple) else result

    return op
