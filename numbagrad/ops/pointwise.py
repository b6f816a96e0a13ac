"""From a scalar Python function to a broadcasting, promoting, differentiable op."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from numbagrad.autograd.dispatch import Plans, dispatch, keep, on_one_place, run
from numbagrad.autograd.op import Op
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, as_expr, cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.reducers import MEAN, SUM
from numbagrad.core.dtype import SCALAR_KINDS, float_for_integers, result_type
from numbagrad.core.errors import blame, named_in_errors
from numbagrad.core.host import from_host
from numbagrad.core.place import device_at
from numbagrad.core.tensor import Operand, Tensor, method
from numbagrad.ops.arguments import as_number
from numbagrad.ops.formula_ops import Map, Reduce

Signature = Sequence[Layout | type]  # a layout for each tensor, and a type for each Python scalar
ScalarFunction = Callable[..., Any]
F = TypeVar("F", bound=Callable[..., Any])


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
            op = self.plans.get(signature)
            if op is None:
                signature, inputs, scalars = sort_operands(placed(operands))
                op = self.plans.get(signature) or keep(self.plans, signature, self._plan(signature))
            if type(operands[0]) is _Expendable and _can_overwrite(op, inputs):
                op = op.in_place  # type: ignore[attr-defined]
            result: Tensor = run(op, inputs, scalars)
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
        op = Map(self.name, self._typed(signature, rounded=True)[0], *layouts)
        if op.outputs[0].dtype.kind is Kind.FLOAT:  # a cast would change the answer of a test
            are_tensors = [isinstance(x, Layout) for x in signature]
            op.replanned = functools.partial(self._on, are_tensors)
        return op

    def _on(
        self, is_tensor: list[bool], inputs: Sequence[Tensor], scalars: Sequence[Any]
    ) -> Tensor:
        sources = iter(scalars), iter(inputs)
        return self(*[next(sources[which]) for which in is_tensor])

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
            if type(x) is not np.ndarray and np.ma.is_masked(x):
                raise TypeError("a Tensor has no masked elements; use the array's filled()")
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


def _named_after(function: ScalarFunction, public: F) -> F:
    for attribute in ("__name__", "__qualname__", "__module__", "__doc__"):
        setattr(public, attribute, getattr(function, attribute))
    return public


_ABSENT = object()


def _given(*args: Any) -> list[Any]:
    """The positional arguments that were passed. A last None is the default ``name``."""
    given = args[:-1] if args[-1] is None else args
    return [each for each in given if each is not _ABSENT]


def unary(
    domain: Domain, *aliases: str, is_method: bool = True
) -> Callable[[ScalarFunction], Unary]:
    """Define a public op of one tensor, and its method under its own name and ``aliases``."""

    def define(function: ScalarFunction) -> Unary:
        general = Pointwise(function.__name__, function, domain)
        plans = general.plans

        def whole(x: Tensor, name: str | None = None) -> Tensor:
            return general(x)

        checked = named_in_errors(_named_after(function, whole))

        @functools.wraps(whole)
        def public(x: Any = _ABSENT, name: Any = None, /, **keywords: Any) -> Any:
            if not keywords:
                try:
                    return run(plans[(x._layout,)], (x,))
                except (KeyError, AttributeError, MemoryError):
                    pass
                if x is not _ABSENT:
                    return general(x)  # plans it, or says what is wrong
            return checked(*_given(x, name), **keywords)

        vars(public)["pointwise"] = general, 1
        return method(general.name, *aliases)(public) if is_method else public

    return define


def binary(
    domain: Domain, operator: str | None = None, compares: bool = False
) -> Callable[[ScalarFunction], Binary]:
    """Define a public op of two operands, its method, and Python's ``operator`` for it."""

    def define(function: ScalarFunction) -> Binary:
        general = Pointwise(function.__name__, function, domain, compares=compares)

        def whole(x: Operand, y: Operand, name: str | None = None) -> Tensor:
            return general(x, y)

        return binary_with_options(general, operator)(_named_after(function, whole))

    return define


def binary_with_options(general: Pointwise, operator: str | None = None) -> Callable[[F], F]:
    """Like ``binary``, for a function that is ``general`` unless it is given keywords."""
    plans = general.plans

    def define(whole: F) -> F:
        checked = named_in_errors(whole)

        @functools.wraps(whole)
        def public(x: Any = _ABSENT, y: Any = _ABSENT, name: Any = None, /, **keywords: Any) -> Any:
            if name is None and not keywords:
                try:
                    if isinstance(y, Tensor):
                        return run(plans[x._layout, y._layout], (x, y))
                    return run(plans[x._layout, type(y)], (x,), (y,))
                except (KeyError, AttributeError, MemoryError, OverflowError):
                    pass
                if y is not _ABSENT:
                    return general(x, y)
            return checked(*_given(x, y, name), **keywords)

        if operator:
            method(f"__{operator}__")(_quick_operator(general))
            if not general.compares:
                method(f"__r{operator}__")(reflected(general))
        vars(public)["pointwise"] = general, 2
        return method()(public)  # type: ignore[return-value]

    return define


_OPERANDS = (Tensor, int, float, complex, np.generic, np.ndarray)


def _with_foreign(function: Callable[[Any, Any], Tensor], x: Tensor, y: Any) -> Tensor:
    """An operator on another library's object. Left to that library, it would lose the gradient."""
    if hasattr(y, "tocsr"):
        raise TypeError(
            f"a Tensor cannot be combined with a sparse {type(y).__name__}; "
            "use to_tensor(matrix.toarray()), or give SciPy x.numpy()"
        )
    if hasattr(type(y), "__array__"):
        return function(x, np.asarray(y))
    return NotImplemented  # type: ignore[no-any-return]


def _quick_operator(general: Pointwise) -> Callable[[Tensor, Operand], Tensor]:
    plans = general.plans

    def operator(x: Tensor, y: Operand) -> Tensor:
        try:
            if isinstance(y, Tensor):
                return run(plans[x._layout, y._layout], (x, y))  # type: ignore[no-any-return]
            return run(plans[x._layout, type(y)], (x,), (y,))  # type: ignore[no-any-return]
        except (KeyError, MemoryError, OverflowError):
            pass
        return general(x, y) if isinstance(y, _OPERANDS) else _with_foreign(general, x, y)

    return operator


def operator_for(function: Callable[[Any, Any], Tensor]) -> Callable[[Tensor, Operand], Tensor]:
    """``x <operator> y`` as a call of ``function``."""

    def operator(x: Tensor, y: Operand) -> Tensor:
        return function(x, y) if isinstance(y, _OPERANDS) else _with_foreign(function, x, y)

    return operator


def reflected(function: Callable[[Any, Any], Tensor]) -> Callable[[Tensor, Operand], Tensor]:
    """``y <operator> x``, where only ``x`` is a tensor, as a call of ``function``."""
    return operator_for(lambda x, y: function(y, x))


def with_operator(operator: str, function: Callable[[Any, Any], Tensor]) -> None:
    method(f"__{operator}__")(operator_for(function))
    method(f"__r{operator}__")(reflected(function))
