"""The ways in which a reduction combines values."""

from __future__ import annotations

import dataclasses
import functools
import math
import operator
from collections.abc import Callable
from typing import NamedTuple

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.lowering import Program


@dataclasses.dataclass(frozen=True, eq=False)
class Reducer:
    """An associative operation and its neutral element."""

    name: str
    combine: Callable[[Expr, Expr], Expr]
    neutral: Callable[[DType], complex]
    rounds: bool = False  # long runs lose accuracy, and are better carried in a wider type
    averages: bool = False

    def carried_in(self, dtype: DType) -> DType:
        """The type for totals of many values of ``dtype``."""
        return dtypes.WIDEST[dtype.kind] if self.rounds and dtype.kind >= Kind.FLOAT else dtype

    def lower(
        self, formula: Formula, output: DType | None, lower: Callable[[Formula], Program]
    ) -> Reduction:
        """The programs that reduce ``formula`` to ``output``, or (None) to totals so far."""
        steps = _steps(self, formula.outputs[0].dtype, output)
        return Reduction(lower(formula), *map(lower, steps))


class Reduction(NamedTuple):
    """What a reduce kernel is made of. Short runs of values are combined, then carried."""

    value: Program
    start_run: Program  # () -> the neutral value
    combine: Program  # (value, value) -> value
    start_total: Program  # () -> the neutral total
    carry: Program  # (total, value) -> total
    merge: Program  # (total, total) -> total
    finish: Program  # (total; the number of values) -> output


@functools.cache
def _steps(reducer: Reducer, value: DType, output: DType | None) -> list[Formula]:
    total = reducer.carried_in(value)

    def start(dtype: DType) -> Formula:
        return Formula.trace(lambda: cast(reducer.neutral(dtype), dtype), [])

    def step(into: DType, dtype: DType) -> Formula:
        return Formula.trace(lambda a, b: reducer.combine(a, cast(b, into)), [into, dtype])

    def finish(x: Expr, count: Expr) -> Expr:
        if output is None:
            return x
        return cast(x / cast(count, total) if reducer.averages else x, output)

    return [
        *(start(value), step(value, value)),
        *(start(total), step(total, value), step(total, total)),
        Formula.trace(finish, [total], [dtypes.int64]),
    ]


def _lowest(dtype: DType) -> float:
    if dtype.kind is Kind.FLOAT:
        return -math.inf
    return -(1 << (8 * dtype.itemsize - 1)) if dtype.signed else 0


def _highest(dtype: DType) -> float:
    return math.inf if dtype.kind is Kind.FLOAT else (1 << (8 * dtype.itemsize - dtype.signed)) - 1


SUM = Reducer("sum", operator.add, lambda dtype: 0, rounds=True)
MEAN = Reducer("mean", operator.add, lambda dtype: 0, rounds=True, averages=True)
PRODUCT = Reducer("product", operator.mul, lambda dtype: 1, rounds=True)
MAXIMUM = Reducer("maximum", maths.maximum, _lowest)
MINIMUM = Reducer("minimum", maths.minimum, _highest)
