"""The primitives that one call of an op ran, written down so that they can be run again."""

from __future__ import annotations

import types
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from numbagrad.backend import seam
from numbagrad.core.nests import leaves, map_leaves
from numbagrad.core.tensor import Tensor, base_of, tensor_over
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.interceptors import Interceptor, Proceed, intercepting
from numbagrad.dispatch.primitive import Op, Scalars, Tensors
from numbagrad.dispatch.running import run

Forward = Callable[[Any, Scalars], Any]  # as ``Op.forward``
Replay = tuple[Forward, Scalars]


class _Step(NamedTuple):
    """Values are numbered in order: the call's tensors, and then each step's results."""

    forward: Forward
    operands: list[int]
    scalars: Scalars
    spent: list[int]  # the values that nothing reads afterwards


def _detached(inputs: Tensors, scalars: Scalars) -> Tensor:
    return tensor_over(inputs[0]._storage, inputs[0]._offset, inputs[0]._layout)


def _player(steps: list[_Step], results: list[int], gather: Callable[..., Any] | None) -> Forward:
    """``gather`` makes a sequence of the results; without it there is one."""
    needed = set(results)
    for step in reversed(steps):
        step.spent.extend(set(step.operands) - needed)
        needed.update(step.operands)

    def play(values: list[Any], _: Scalars) -> Any:
        value = values.__getitem__
        for forward, operands, scalars, spent in steps:
            made = forward([*map(value, operands)], scalars)
            values += made if type(made) is tuple else (made,)
            for number in spent:
                values[number] = None
        return value(results[0]) if gather is None else gather(map(value, results))

    return play


class _Tape(Interceptor):
    """It is spoilt by any work outside a primitive, by a read of values, and by a write."""

    def __init__(self, tensors: Tensors) -> None:
        self.steps: list[_Step] = []
        self.is_spoilt = self.is_inside = False
        self.records = is_recording()
        self.share_memory = len({x._storage for x in tensors}) < len(tensors)
        # References are weak, so that the call needs no more memory than it does otherwise.
        self.count = 0
        self.values: dict[int, tuple[int, weakref.ref[Tensor], bool]] = {}  # by id
        self.by_memory: dict[tuple[Any, ...], int] = {}
        for x in tensors:
            self._add(x)

    def run(self, proceed: Proceed, op: Op, inputs: Tensors, scalars: Scalars) -> Any:
        if self.is_inside:
            return proceed(op, inputs, scalars)
        operands = [self._number(x) for x in inputs]
        self.is_spoilt |= is_recording() != self.records
        self.is_inside = True
        result = proceed(op, inputs, scalars)
        self.is_inside = False
        is_tracked = self.records and any(x._edge is not None for x in inputs)
        forward = types.MethodType(run, op) if is_tracked else op.forward
        self.steps.append(_Step(forward, operands, tuple(scalars), []))
        for y in result if type(result) is tuple else (result,):
            self.is_spoilt |= any(y is x for x in inputs)
            self._add(y)
        return result

    def watch(self, step: seam.Step) -> None:
        self.is_spoilt |= not (self.is_inside and step.kind == "launch")

    def replay(self, result: Any) -> Replay | None:
        kind = type(result)
        gather = kind if kind in (list, tuple) else getattr(kind, "_make", None)
        results = [self._number(y) for y in (result if gather else [result])]
        if self.is_spoilt:
            return None
        if len(self.steps) == 1 and gather is None:
            forward, operands, scalars, _ = self.steps[0]
            if operands + results == [*range(self.count)]:  # the call is that very primitive
                return forward, scalars
        return _player(self.steps, results, gather), ()

    def _add(self, x: Tensor) -> int:
        number, self.count = self.count, self.count + 1
        self.values[id(x)] = number, weakref.ref(x), x._edge is None
        self.by_memory[_memory_of(x)] = number
        return number

    def _number(self, x: Any) -> int:
        number, known, was_constant = self.values.get(id(x), (0, None, False))
        if known is not None and known() is x:
            self.is_spoilt |= was_constant != (x._edge is None)
            return number
        is_detached = type(x) is Tensor and x._edge is x._base is None and not self.share_memory
        source = self.by_memory.get(_memory_of(x)) if is_detached else None
        if source is None:
            self.is_spoilt = True
            return 0
        self.steps.append(_Step(_detached, [source], (), []))
        return self._add(x)


def _memory_of(x: Tensor) -> tuple[Any, ...]:
    return weakref.ref(x._storage), x._offset, x._layout


def taped(function: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Any, Replay | None]:
    """The result of a call; and if it was all primitives, what repeats them on other tensors."""
    given: dict[int, Tensor] = {}  # by the id of what the function gets

    def distinct(x: Any) -> Any:
        """A tensor that comes twice gets a stand-in, since the next call may have two."""
        if not isinstance(x, Tensor):
            return x
        passed = x
        if id(x) in given:
            passed = tensor_over(x._storage, x._offset, x._layout)
            passed._edge, passed._base = x._edge, base_of(x)
        given[id(passed)] = x
        return passed

    args, kwargs = map_leaves(distinct, (args, kwargs))
    tape = _Tape([x for x in leaves((args, kwargs)) if isinstance(x, Tensor)])
    with intercepting(tape), seam.watching(tape.watch):
        result = function(*args, **kwargs)
    return map_leaves(lambda y: given.get(id(y), y), result), tape.replay(result)
