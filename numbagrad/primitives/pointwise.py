"""From a scalar Python function to a broadcasting, promoting, differentiable op."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, Unpack, overload

import numpy as np

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, as_expr, cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.reducers import MEAN, SUM
from numbagrad.core.dtype import SCALAR_KINDS, float_for_integers, result_type
from numbagrad.core.errors import blame
from numbagrad.core.host import from_host
from numbagrad.core.place import device_at
from numbagrad.core.tensor import Operand, Tensor
from numbagrad.dispatch.arguments import as_number
from numbagrad.dispatch.definition import Shortcut
from numbagrad.dispatch.primitive import Op
from numbagrad.dispatch.registry import Options, op
from numbagrad.dispatch.running import Plans, dispatch, keep, on_one_place, run
from numbagrad.primitives.formulas import Map, Reduce

Signature = Sequence[Layout | type]  # a layout for each tensor, and a type for each Python scalar
ScalarFunction = Callable[..., Any]


class Domain(NamedTuple):
    """The kinds of dtype that an op takes."""

    lowest: Kind
    highest: Kind
    description: str
    makes_floats: bool = False  # integers become floats


ANY = Domain(Kind.BOOL, Kind.COMPLEX, "any")
NUMBER = Domain(Kind.INTEGER, Kind.COMPLEX, "numeric")
ORDERED = Domain(Kind.BOOL, Kind.FLOAT, "real")
REAL = Domain(Kind.INTEGER, Kind.FLOAT, "integer or floating-point")
INTEGRAL = Domain(Kind.BOOL, Kind.INTEGER, "bool or integer")
INEXACT = Domain(Kind.BOOL, Kind.COMPLEX, "any", makes_floats=True)
FLOATING = Domain(Kind.BOOL, Kind.FLOAT, "real", makes_floats=True)


def admit(domain: Domain, dtype: DType) -> DType:
    """The dtype in which an op with this domain works on operands of ``dtype``."""
    if not domain.lowest <= dtype.kind <= domain.highest:
        raise TypeError(f"expected {domain.description} operands, got {dtype.name}")
    return float_for_integers() if domain.makes_floats and dtype.kind < Kind.FLOAT else dtype


class _Expendable(Tensor):
    __slots__ = ()


def expendable(x: Tensor) -> Tensor:
    """A constant over the memory of ``x``. A ``Pointwise`` that gets it first may write there."""
    target = object.__new__(_Expendable)
    target._storage, target._offset, target._layout = x._storage, x._offset, x._layout
    target._edge = None
    return target


def _can_overwrite(op: Any, inputs: Sequence[Tensor]) -> bool:
    target = inputs[0]
    for x in inputs[1:]:
        shared = x._storage is target._storage
        if shared and (x._offset != target._offset or x._layout is not target._layout):
            return False
    return type(op) is Map and op.outputs[0] is target._layout and type(target) is _Expendable


class Pointwise:
    """An op made from ``function``, which is called once for each set of dtypes, on symbols.

    It gets its operands in their common dtype, float32 for half types, except the first ``raw``
    ones, which keep their own. A result in the computing dtype is rounded to the common one.
    """

    def __init__(
        self,
        name: str,
        function: ScalarFunction,
        domain: Domain = ANY,
        raw: int = 0,
        compares: bool = False,
    ) -> None:
        self.name, self.function, self.domain = name, function, domain
        self.raw, self.compares = raw, compares
        self.plans: Plans = {}
        self._formula = functools.cache(self._trace)

    def __call__(self, *operands: Any) -> Tensor:
        try:
            signature, inputs, scalars = sort_operands(operands)
            planned = self.plans.get(signature)
            if planned is None:
                signature, inputs, scalars = sort_operands(placed(operands))
                planned = self.plans.get(signature) or keep(
                    self.plans, signature, self._plan(signature)
                )
            if type(operands[0]) is _Expendable and _can_overwrite(planned, inputs):
                planned = planned.in_place  # type: ignore[attr-defined]
            result: Tensor = run(planned, inputs, scalars)
        except Exception as error:
            blame(error, self.name)
            raise
        return result

    def summed(
        self,
        *operands: Any,
        axes: Sequence[int],
        keepdim: bool = False,
        average: bool = False,
        wide: bool = False,
    ) -> Tensor:
        """The sum or mean of this op's result, which is never written out, nor rounded to half.

        With ``wide`` the total is not rounded to half either.
        """
        signature, inputs, scalars = sort_operands(operands)
        if scalars and not SCALAR_KINDS.keys() >= {*map(type, scalars)}:
            signature, inputs, scalars = sort_operands(placed(operands))
        settings = (signature, tuple(axes), bool(keepdim), average, wide)
        result: Tensor = dispatch(self._plan_sum, inputs, *settings, scalars=scalars)
        return result

    def _plan(self, signature: Signature) -> Op:
        layouts = [operand for operand in signature if isinstance(operand, Layout)]
        return Map(self.name, self._typed(signature, rounded=True)[0], *layouts)

    def _plan_sum(
        self,
        signature: Signature,
        axes: tuple[int, ...],
        keepdim: bool,
        average: bool,
        wide: bool,
        *layouts: Layout,
    ) -> Op:
        formula, common = self._typed(signature, rounded=False)
        dtype = formula.outputs[0].dtype
        if not wide and dtype is dtypes.computed_in(common):
            dtype = common
        return Reduce(self.name, formula, MEAN if average else SUM, axes, keepdim, dtype, *layouts)

    def _typed(self, signature: Signature, rounded: bool) -> tuple[Formula, DType]:
        common = admit(self.domain, result_type(signature[self.raw :]))
        if self.compares and common.kind is Kind.INTEGER:
            shaped = {x.dtype if isinstance(x, Layout) else dtypes.int64 for x in signature}
            common = functools.reduce(dtypes.promote, shaped)  # so that uint8 < 300 is true
        types = tuple(x.dtype if isinstance(x, Layout) else x for x in signature)
        return self._formula(types, common, rounded), common

    def _trace(self, types: tuple[DType | type, ...], common: DType, rounded: bool) -> Formula:
        working = dtypes.computed_in(common)
        tensors = [at for at, kind in enumerate(types) if isinstance(kind, DType)]
        scalars = {
            at: max(
                SCALAR_KINDS[kind], Kind.BOOL if at < self.raw else min(common.kind, Kind.FLOAT)
            )
            for at, kind in enumerate(types)
            if isinstance(kind, type)
        }

        def typed(*symbols: Expr) -> Expr:
            by_position = dict(zip([*tensors, *scalars], symbols, strict=True))
            operands = [by_position[at] for at in range(len(types))]
            for at in range(self.raw, len(types)):
                # A half equals the number that it was made from.
                operand = cast(operands[at], common) if self.compares else operands[at]
                operands[at] = cast(operand, working)
            result = as_expr(self.function(*operands))
            if result.literal:
                result = cast(result, working)
            return cast(result, common) if rounded and result.dtype is working else result

        dtypes_of_tensors = [kind for kind in types if isinstance(kind, DType)]
        return Formula.trace(typed, dtypes_of_tensors, [dtypes.WIDEST[k] for k in scalars.values()])


def sort_operands(operands: Sequence[Any]) -> tuple[tuple[Any, ...], list[Tensor], list[Any]]:
    """The signature, the tensors and the scalars."""
    signature: list[Any] = []
    inputs, scalars = [], []
    for operand in operands:
        if isinstance(operand, Tensor):
            signature.append(operand._layout)
            inputs.append(operand)
        else:
            signature.append(type(operand))
            scalars.append(operand)
    return tuple(signature), inputs, scalars


def placed(operands: Sequence[Any]) -> list[Any]:
    """Only Python numbers and tensors on one place, with at least one tensor."""
    tensors = on_one_place([x for x in operands if isinstance(x, Tensor)])
    device, moved = tensors[0]._layout.device if tensors else device_at(), iter(tensors)
    ready = []
    for x in operands:
        if isinstance(x, Tensor):
            ready.append(next(moved))
        elif isinstance(x, np.ndarray):
            ready.append(from_host(x, None, device))
        elif isinstance(x, int | float | complex | np.generic):
            ready.append(as_number("an operand", x))
        else:
            raise TypeError(f"expected a Tensor or a number, got {type(x).__name__}")
    if not any(isinstance(x, Tensor) for x in ready):
        raise TypeError("expected a Tensor, got only numbers")
    return ready


class Unary(Protocol):
    __name__: str

    def __call__(self, x: Tensor, name: str | None = None) -> Tensor: ...


class Binary(Protocol):
    __name__: str

    def __call__(self, x: Operand, y: Operand, name: str | None = None) -> Tensor: ...


class _Declarer(Protocol):
    @overload
    def __call__(self, formula: Callable[[Expr], Expr], /) -> Unary: ...
    @overload
    def __call__(self, formula: Callable[[Expr, Expr], Expr], /) -> Binary: ...


def pointwise(
    domain: Domain, namespace: str, *, compares: bool = False, **options: Unpack[Options]
) -> _Declarer:
    """Declare an op of one or two operands by its scalar formula. The options are ``op``'s."""

    def declare(formula: ScalarFunction) -> Any:
        general = Pointwise(formula.__name__, formula, domain, compares=compares)
        operands = formula.__code__.co_argcount

        def unary(x: Tensor, name: str | None = None) -> Tensor:
            return general(x)

        def binary(x: Operand, y: Operand, name: str | None = None) -> Tensor:
            return general(x, y)

        if operands not in (1, 2):
            raise TypeError(f"pointwise: {general.name} must take one or two operands")
        body: ScalarFunction = unary if operands == 1 else binary
        body.__name__ = body.__qualname__ = general.name
        body.__doc__, options["shortcut"] = formula.__doc__, Shortcut(general.plans, operands)
        return op(namespace, **options)(body)

    return declare
