"""Sweeps: formulas that also reduce, over groups of elements. Softmax is one:

    terms = exp(x - peak(x))
    return terms / total(terms)

A sweep is scheduled into steps. A back end may run them all on one group while that is in cache;
otherwise each step is a map or a reduction over the whole tensor (``sweep_plans``).
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from numbagrad.backend.dtypes import DType, Kind, bool_
from numbagrad.backend.expr import Expr, substitute, walk, where
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.lowering import Program
from numbagrad.backend.reducers import MAXIMUM, SUM, Reducer, Reduction

_REDUCERS = {
    "total": SUM,
    "peak": Reducer("peak", lambda a, b: where(b > a, b, a), MAXIMUM.neutral),
}


def total(x: Expr) -> Expr:
    """The sum over the group."""
    return Expr("total", x.dtype, (x,))


def peak(x: Expr) -> Expr:
    """The largest value in the group. Unlike ``maximum`` it may miss a nan, and is quicker."""
    return Expr("peak", x.dtype, (x,))


def across(x: Expr) -> Expr:
    """As an output only: the sum over all groups, for each position in a group."""
    return Expr("across", x.dtype, (x,))


class Step(NamedTuple):
    """A formula from the values at some places to those at others.

    One that writes only grouped places, and has no ``reducer``, runs once for each group and gets
    the scalars. Any other runs for each element. What it gives for a grouped place is reduced.
    """

    formula: Formula
    reads: tuple[int, ...]
    writes: tuple[int, ...]
    reducer: Reducer | None


class LoweredStep(NamedTuple):
    program: Program
    reads: tuple[int, ...]
    writes: tuple[int, ...]
    reduction: Reduction | None


class Places(NamedTuple):
    """Where a sweep's values are: its outputs, then its inputs, then temporaries."""

    dtypes: tuple[DType, ...]
    grouped: tuple[bool, ...]  # one value for each group; every temporary is
    summed: tuple[int, ...]  # the outputs of ``across``
    outputs: int
    operands: int

    def once(self, step: Step | LoweredStep) -> bool:
        """Whether the step runs once for each group."""
        return step[3] is None and all(self.grouped[place] for place in step.writes)


@dataclasses.dataclass(frozen=True, eq=False)
class Sweep:
    """A real formula with ``total``, ``peak`` and ``across`` in it."""

    formula: Formula
    grouped: tuple[bool, ...]  # for each input, whether it has one value for each group
    costly: Expr | None = None  # worth parking in the first output until it is needed again

    @property
    def dtype(self) -> DType:
        """That of the first float with a value for each element, which sets a vector's lanes."""
        inputs = zip(self.formula.tensors, self.grouped, strict=True)
        return next(dtype for dtype, shared in inputs if dtype.kind is Kind.FLOAT and not shared)

    @functools.cache  # noqa: B019
    def schedule(self, parks: bool = False) -> tuple[Places, list[Step]]:
        return _Scheduler(self, parks).run()

    @functools.cache  # noqa: B019
    def lower(
        self, lower: Callable[[Formula], Program], parks: bool = False
    ) -> tuple[Places, tuple[LoweredStep, ...]]:
        places, steps = self.schedule(parks)
        lowered = []
        for formula, reads, writes, reducer in steps:
            dtype = formula.outputs[0].dtype
            reduction = reducer.lower(conversion(dtype, dtype), dtype, lower) if reducer else None
            lowered.append(LoweredStep(lower(formula), reads, writes, reduction))
        return places, tuple(lowered)


def _frontier(roots: Sequence[Expr], stops: Callable[[Expr], bool]) -> list[Expr]:
    """The expressions at which a walk down from ``roots`` stops."""
    reached = [*roots, *(arg for node in walk(roots, stops) for arg in node.args)]
    return list(filter(stops, dict.fromkeys(reached)))


class _Scheduler:
    """A total is found as soon as it can be. What a group shares is computed once for it."""

    def __init__(self, sweep: Sweep, parks: bool) -> None:
        self.formula = formula = sweep.formula
        inputs = [Expr("tensor", dtype, (), at) for at, dtype in enumerate(formula.tensors)]
        self.depth: dict[Expr, int] = {}
        self.varying = {x for x, shared in zip(inputs, sweep.grouped, strict=True) if not shared}
        self.constant: set[Expr] = set()
        for node in walk(formula.outputs):
            self.depth[node] = max(map(self.depth.__getitem__, node.args), default=0)
            if node.op in _REDUCERS:
                self.depth[node] += 1
            elif not self.varying.isdisjoint(node.args):
                self.varying.add(node)
            elif node.op not in ("tensor", "scalar") and self.constant.issuperset(node.args):
                self.constant.add(node)
        operands = [*formula.outputs, *inputs]
        self.dtypes = [x.dtype for x in operands]
        self.grouped = [x not in self.varying for x in operands]
        self.held = {x: at for at, x in enumerate(inputs, start=len(formula.outputs))}
        fits = parks and sweep.costly is not None and sweep.costly.dtype is self.dtypes[0]
        self.costly = sweep.costly if fits else None
        self.steps: list[Step] = []

    def run(self) -> tuple[Places, list[Step]]:
        outputs = self.formula.outputs
        rounds: dict[tuple[int, str, str], list[Expr]] = {}
        for node, depth in self.depth.items():
            if node.op in _REDUCERS:
                rounds.setdefault((depth, str(node.op), node.dtype.name), []).append(node)
        for (_, kind, _), totals in sorted(rounds.items()):
            self._reduce(totals, _REDUCERS[kind])

        summed = tuple(at for at, x in enumerate(outputs) if x.op == "across")
        last = {at: x.args[0] if at in summed else x for at, x in enumerate(outputs)}
        each = {at: x for at, x in last.items() if not self.grouped[at]}
        self._share(list(each.values()), {at: x for at, x in last.items() if self.grouped[at]})
        self._add(each, None)
        counts = len(outputs), len(outputs) + len(self.formula.tensors)
        return Places(tuple(self.dtypes), tuple(self.grouped), summed, *counts), self.steps

    def _reduce(self, totals: list[Expr], reducer: Reducer) -> None:
        values = [x.args[0] for x in totals]
        self._share(values, {})
        results = {self._new_place(x): x for x in totals}
        writes = dict(zip(results, values, strict=True))
        if self.costly is not None and self.costly in set(walk(values, self.held.__contains__)):
            writes[0] = results[0] = self.costly
        self._add(writes, reducer)
        self.held.update({x: place for place, x in results.items()})

    def _share(self, values: Sequence[Expr], outputs: dict[int, Expr]) -> None:
        """Compute these outputs, and the parts of ``values`` that a whole group shares."""
        # A comparison is repeated for each element, so that no place need hold bools.
        local = self.varying | self.constant | {x for x in self.depth if x.dtype is bool_}
        parts = _frontier(values, lambda x: x in self.held or x not in local)
        shared = {self._new_place(x): x for x in parts if x not in self.held}
        self._add({**shared, **outputs}, None, self.formula.scalars)
        self.held.update({x: place for place, x in shared.items()})

    def _new_place(self, x: Expr) -> int:
        self.dtypes.append(x.dtype)
        self.grouped.append(True)
        return len(self.dtypes) - 1

    def _add(
        self, writes: dict[int, Expr], reducer: Reducer | None, scalars: tuple[DType, ...] = ()
    ) -> None:
        if writes:
            values = list(writes.values())
            read = _frontier(values, self.held.__contains__)
            symbols = {x: Expr("tensor", x.dtype, (), at) for at, x in enumerate(read)}
            results = tuple(substitute(values, symbols))
            formula = Formula(tuple(x.dtype for x in read), scalars, results)
            self.steps.append(Step(formula, tuple(self.held[x] for x in read), (*writes,), reducer))
