"""Turning a function of tensors into one formula.

The function runs on a device whose memory holds expressions, and whose map kernel substitutes them
into the op's formula. So every op that is made of maps can be traced, and none knows of it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from numbagrad.backend import seam
from numbagrad.backend.device import Device, Kernel, Storage
from numbagrad.backend.dtypes import DType, Kind, float64, int64
from numbagrad.backend.expr import (
    Expr,
    as_expr,
    cast,
    constant,
    index,
    substitute,
    walk,
    with_gradient,
)
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, Shape
from numbagrad.core.maps import check_fits
from numbagrad.core.place import Place, register
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.dispatch.arguments import as_number
from numbagrad.dispatch.grad_mode import GradMode, is_recording
from numbagrad.dispatch.interceptors import Proceed, Rewriter, intercepting, rewriters
from numbagrad.dispatch.nodes import Node
from numbagrad.primitives.formulas import Map

_NEEDS_A_VALUE = (
    "an elementwise function cannot turn a value into a Python one. In place of `if`, `and`, `or`, "
    "`min` or `max`, use numbagrad.where(condition, a, b); in place of math.exp, use "
    "numbagrad.exp; and give a literal where an op needs a Python number"
)
_CAPTURED = (
    "an elementwise function cannot use a Tensor or an array that is not one of its arguments; "
    "pass it as one, or use a Python number"
)


class Number(NamedTuple):
    value: Any
    dtype: DType


# The run-time scalars that stand for some of the numbers, by the number's turn and its dtype.
Variables = Mapping[tuple[int, DType], Expr]


def _not_pointwise(what: str) -> TypeError:
    return TypeError(f"an elementwise function can use only pointwise ops, and {what} is not one")


class _Cell(Storage):
    """Its buffer is the expression for every element, or None until it is written."""

    __slots__ = ("tracer",)
    tracer: _Tracer | None


def _current() -> _Tracer | None:
    return next(reversed(rewriters(_Tracer)), None)


def _read(storage: Storage) -> Expr:
    if not isinstance(storage, _Cell) or storage.tracer is not _current():
        raise TypeError(_CAPTURED)
    if storage.buffer is None:
        raise _not_pointwise("empty")
    value: Expr = storage.buffer
    return value


class _SymbolicDevice(Device):
    def allocate(self, nbytes: int) -> Storage:
        cell = _Cell()
        cell.buffer, cell.version, cell.tracer = None, 0, _current()
        return cell

    def upload(self, array: Any) -> NoReturn:
        raise TypeError(_CAPTURED)

    def download(self, storage: Storage, offset: int, array: Any) -> NoReturn:
        raise TypeError(_NEEDS_A_VALUE)

    def plan_map(
        self, formula: Formula, outputs: Sequence[Layout], inputs: Sequence[Layout]
    ) -> Kernel:
        if index in set(walk(formula.outputs)):
            raise _not_pointwise("one that is random, or depends on the position,")
        roles = {"tensor": formula.tensors, "scalar": formula.scalars}
        symbols = [Expr(role, t, (), at) for role in roles for at, t in enumerate(roles[role])]
        count, buffers = len(outputs), len(outputs) + len(inputs)

        def kernel(*operands: Any) -> None:
            cells = operands[: 2 * buffers : 2]
            values = [_read(cell) for cell in cells[count:]]
            tracer = _current()
            if tracer is None:
                raise TypeError(_CAPTURED)
            for number, dtype in zip(operands[2 * buffers :], formula.scalars, strict=True):
                if dtype.kind is Kind.INTEGER:
                    check_fits(number, dtype)
                values.append(tracer.number(number, dtype))
            results = substitute(formula.outputs, dict(zip(symbols, values, strict=True)))
            for cell, result in zip(cells, results, strict=False):
                if cell.buffer is not None:
                    raise TypeError("an elementwise function cannot change a value in place")
                cell.buffer = result

        return kernel

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise _not_pointwise("one that reduces, multiplies matrices, sorts or indexes")

    plan_reduce = plan_matmul = plan_gather = plan_scatter = plan_sort = plan_scan = _refuse


_DEVICE = _SymbolicDevice("elementwise")
_PLACE = register(_DEVICE, Place(_DEVICE.kind))
stopped = with_gradient(lambda grad, out, x: None)(lambda x: x)


class _Tracer(Rewriter):
    """Runs ops itself, so that neither autocast nor an observer meets a symbol.

    A symbol is tracked as a tensor would be, which gives ``detach`` and ``no_grad`` their meaning.
    """

    def __init__(self, shape: Shape, variables: Variables) -> None:
        self.shape, self.mark, self.variables = shape, Node(), variables
        self.numbers: list[Number] = []

    def number(self, value: Any, dtype: DType) -> Expr:
        """The expression for a Python number that an op was given."""
        is_whole = isinstance(value, int) and abs(value) < 1 << 63
        own = int64 if is_whole and dtype is float64 else dtype  # a large one stays exact
        variable = self.variables.get((len(self.numbers), own))
        self.numbers.append(Number(value, own))
        return cast(constant(value, own) if variable is None else variable, dtype)

    def symbol(self, value: Expr, tracked: bool = True) -> Tensor:
        x = allocate(Layout(_DEVICE, value.dtype, self.shape))
        x._storage.buffer = value
        x._edge = self.mark if tracked and value.is_inexact else None
        return x

    def value(self, x: Tensor) -> Expr:
        value = _read(x._storage)
        if x._layout.shape not in (self.shape, ()) or x._base is not None:
            raise _not_pointwise("a view, or a change of shape,")
        if x._edge is None:
            return stopped(value) if value.is_inexact else value
        if x._edge is not self.mark or self.mark.hooks:
            raise TypeError("an elementwise function cannot use a PyLayer, a hook or a new leaf")
        return value

    def call(self, proceed: Proceed, definition: Any, args: Any, kwargs: Any) -> Any:
        for x in (*args, *kwargs.values()):
            if isinstance(x, Tensor) and x._layout.device is not _DEVICE:
                raise TypeError(_CAPTURED)
        return definition.body(*args, **kwargs)

    def run(self, proceed: Proceed, op: Any, inputs: Any, scalars: Any) -> Any:
        values = [self.value(x) for x in inputs]
        if not isinstance(op, Map) and op.name not in ("broadcast", "reshape"):
            raise _not_pointwise(op.name)
        result = op.forward([self.symbol(value) for value in values], scalars)
        if not isinstance(op, Map):  # ops use these two on operands that have the shape already
            if result._layout.shape != self.shape:
                raise _not_pointwise(op.name)
            result = self.symbol(values[0], tracked=False)
        if is_recording() and any(x._edge is not None for x in inputs):
            for y in result if isinstance(result, tuple) else [result]:
                y._edge = self.mark if y.dtype.kind >= Kind.FLOAT else None
        return result

    def result(self, y: Any) -> Expr:
        if isinstance(y, Tensor):
            return self.value(y)
        if isinstance(y, int | float | complex | np.generic):
            return as_expr(as_number("a result", y))
        raise TypeError(f"a result must be a value or a tuple of them, got {type(y).__name__}")


class Traced(NamedTuple):
    outputs: tuple[Expr, ...]
    is_tuple: bool
    numbers: list[Number]  # those that the function gave to ops, in turn


def _refuse_reads(step: seam.Step) -> None:
    if step.reads:  # symbols have no memory, so it is a real tensor's
        raise TypeError(_CAPTURED)


def _trace_with(tracer: _Tracer, function: Callable[..., Any], operands: Sequence[Expr]) -> Traced:
    with intercepting(tracer), seam.watching(_refuse_reads), GradMode(True):
        try:
            result = function(*map(tracer.symbol, operands))
        except ValueError as error:
            if repr(_PLACE) in str(error):  # the operands were on different places
                raise TypeError(_CAPTURED) from error
            raise
        is_tuple = isinstance(result, tuple | list) and bool(result)
        outputs = tuple(map(tracer.result, result if is_tuple else [result]))
    return Traced(outputs, is_tuple, tracer.numbers)


def trace(function: Callable[..., Any], operands: Sequence[Expr], variables: Variables) -> Traced:
    """What ``function`` makes of tensors whose elements are ``operands``."""
    # Only a 0-d tensor gets as far as being asked for its value, and only others show an op that
    # is not pointwise, or a function that reads the shape.
    tracers = [_Tracer(shape, variables) for shape in [(), (2, 3), (5,)]]
    _, first, second = (_trace_with(tracer, function, operands) for tracer in tracers)
    both = [([*map(id, x.outputs)], x.is_tuple, repr(x.numbers)) for x in (first, second)]
    if both[0] != both[1]:
        raise TypeError(
            "an elementwise function must do the same at each call, whatever the shape; "
            "pass what varies as an argument"
        )
    return first
