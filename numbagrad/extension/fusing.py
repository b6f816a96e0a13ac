"""``elementwise``: a user's scalar function as one fused op."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.core.dtype import SCALAR_KINDS, result_type
from numbagrad.core.errors import blame
from numbagrad.dispatch.running import keep, run
from numbagrad.extension.guards import Guard
from numbagrad.extension.integers import with_exact_integers
from numbagrad.extension.tracing import Number, trace
from numbagrad.primitives.formulas import Map
from numbagrad.primitives.pointwise import INEXACT, Signature, admit, placed, sort_operands

_Types = tuple[DType | type, ...]  # a dtype for each tensor, and a type for each Python scalar


class _Traced(NamedTuple):
    formula: Formula
    numbers: list[Any]  # the formula's scalars after the caller's
    gives_tuple: bool


class _Body:
    """The function on operands of some types.

    A number that it reads is a constant of the kernel until it is seen to change. From then on it
    is a run-time scalar, so that an annealed temperature compiles twice, and not at every step.
    """

    def __init__(self, function: Callable[..., Any], types: _Types, common: DType) -> None:
        self.function, self.common, self.working = function, common, dtypes.computed_in(common)
        self.tensors: list[DType] = []
        self.scalars: list[DType] = []
        self.operands = [self._operand(kind) for kind in types]
        self.last: list[Number] = []
        self.variables: dict[tuple[int, DType], Expr] = {}
        self.formulas: dict[tuple[int, ...], Formula] = {}

    def _operand(self, given: DType | type) -> Expr:
        if isinstance(given, DType):
            kind, x = given.kind, Expr("tensor", given, (), len(self.tensors))
            self.tensors.append(x.dtype)
        else:
            kind = SCALAR_KINDS[given]
            x = Expr("scalar", dtypes.WIDEST[max(kind, Kind.INTEGER)], (), len(self.scalars))
            self.scalars.append(x.dtype)
        seen_as = {Kind.BOOL: dtypes.bool_, Kind.COMPLEX: self.working}
        return cast(x, seen_as.get(kind, dtypes.real_part(self.working)))

    def _finished(self, y: Expr) -> Expr:
        if y.literal and y.dtype.kind is not Kind.BOOL:
            complex_or_real = dtypes.complex_of if y.is_complex else dtypes.real_part
            y = cast(y, complex_or_real(self.working))
        return cast(y, self.common if y.dtype is self.working else y.dtype)

    def _with_changed(self, numbers: list[Number]) -> dict[tuple[int, DType], Expr]:
        """``variables``, and one more for each number that differs from the last trace's."""
        if [x.dtype for x in numbers] != [x.dtype for x in self.last]:
            return self.variables
        variables = dict(self.variables)
        for turn, (now, before) in enumerate(zip(numbers, self.last, strict=True)):
            if repr(now.value) != repr(before.value):
                scalar = Expr("scalar", now.dtype, (), len(self.scalars) + len(variables))
                variables.setdefault((turn, now.dtype), scalar)
        return variables

    def traced(self) -> _Traced:
        known = self.variables
        found = trace(self.function, self.operands, known)
        variables = self._with_changed(found.numbers)
        if variables.keys() != known.keys():
            found = trace(self.function, self.operands, variables)
        self.last, self.variables = found.numbers, variables
        values = {(turn, x.dtype): x.value for turn, x in enumerate(found.numbers)}
        outputs = tuple(map(self._finished, with_exact_integers(found.outputs)))
        scalars = (*self.scalars, *[dtype for _, dtype in variables])
        key = (*map(id, outputs), *map(id, scalars))  # expressions are interned
        formula = self.formulas.get(key)
        if formula is None:
            formula = keep(self.formulas, key, Formula(tuple(self.tensors), scalars, outputs))
        return _Traced(formula, [values.get(each, 0) for each in variables], found.is_tuple)


class _Valid(NamedTuple):
    """What holds until something that the function reads has changed."""

    guard: Guard
    traces: dict[_Body, _Traced]
    plans: dict[Any, tuple[Map, list[Any], bool]]


class _Fused:
    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.name, self.function = name, function
        self.bodies: dict[tuple[_Types, DType], _Body] = {}
        self.maps: dict[Any, Map] = {}
        self.valid: _Valid | None = None

    def __call__(self, *operands: Any) -> Any:
        try:
            valid = self.valid
            if valid is None or not valid.guard.holds():
                valid = self.valid = _Valid(self._guard(), {}, {})
            signature, inputs, scalars = sort_operands(operands)
            plan = valid.plans.get(signature)
            if plan is None:
                signature, inputs, scalars = sort_operands(placed(operands))
                plan = valid.plans.get(signature) or self._plan(valid, signature)
            op, numbers, gives_tuple = plan
            result = run(op, inputs, scalars + numbers)
        except Exception as error:
            blame(error, self.name)
            raise
        return (result,) if gives_tuple and not isinstance(result, tuple) else result

    def _guard(self) -> Guard:
        if self.valid is not None and not self.valid.guard.is_complete:
            return self.valid.guard  # another search would only cost time at every call
        return Guard(self.function)

    def _plan(self, valid: _Valid, signature: Signature) -> tuple[Map, list[Any], bool]:
        types = tuple(x.dtype if isinstance(x, Layout) else x for x in signature)
        kind = types, admit(INEXACT, result_type(signature))
        body = self.bodies.get(kind) or self.bodies.setdefault(kind, _Body(self.function, *kind))
        formula, numbers, gives_tuple = valid.traces[body] = valid.traces.get(body) or body.traced()
        layouts = [x for x in signature if isinstance(x, Layout)]
        key = (formula, *layouts)
        op = self.maps.get(key) or keep(self.maps, key, Map(self.name, formula, *layouts))
        plan = op, numbers, gives_tuple
        return keep(valid.plans, signature, plan) if valid.guard.is_complete else plan


def name_of(function: Callable[..., Any], otherwise: str) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else otherwise


def elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """Turn a function of scalars into one fused op, with derivatives of any order.

    The op takes tensors, which broadcast, and Python numbers, which may change without a new
    compilation. It returns a tensor, or a tuple if ``function`` does.

    ``function`` may use operators and numbagrad's pointwise ops, and chooses with ``where``. It
    is traced again when the op meets new dtypes, or a variable or attribute that it reads changes.
    """
    if not callable(function):
        raise TypeError(f"elementwise: expected a function, got {type(function).__name__}")
    signature = inspect.signature(getattr(function, "forward", function))  # it may be a layer
    positional = [p for p in signature.parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    count = len(positional)
    fused = _Fused(name_of(function, "elementwise"), function)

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
        return fused(*(args if is_plain else operands(args, kwargs)))

    return op
