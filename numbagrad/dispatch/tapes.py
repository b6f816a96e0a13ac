"""The primitives that one call of an op ran, written down so that they can be run again."""

from __future__ import annotations

import functools
import types
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from numbagrad.backend import seam
from numbagrad.backend.device import Storage
from numbagrad.core.nests import leaves, map_leaves, tensors_in
from numbagrad.core.random_state import Draws, default_generator
from numbagrad.core.tensor import Tensor, base_of, tensor_over
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.interceptors import Interceptor, Proceed, intercepting
from numbagrad.dispatch.launchers import function_code
from numbagrad.dispatch.primitive import Op, Scalars, Tensors
from numbagrad.dispatch.running import run

Forward = Callable[[Any, Scalars], Any]  # as ``Op.forward``
Replay = tuple[Forward, Scalars]


class _Step(NamedTuple):
    """Values are numbered in order: the call's tensors, and then each step's results."""

    forward: Forward
    operands: list[int]
    scalars: Scalars
    results: range
    is_tuple: bool


def _detached(inputs: Tensors, scalars: Scalars) -> Tensor:
    return tensor_over(inputs[0]._storage, inputs[0]._offset, inputs[0]._layout)


def _player(count: int, steps: list[_Step], results: list[int], gather: Any) -> Forward:
    """The steps written out as a function, since a loop would cost as much as they do.

    It takes ``count`` tensors. ``gather`` makes a sequence of the results; without it there is one.
    """
    lines = [f"return gather([{_names(results)}])" if gather else f"return v{results[0]}"]
    needed, parameters, constants = set(results), "", [gather]
    for at, step in reversed([*enumerate(steps)]):
        targets = f"[{_names(step.results)}]" if step.is_tuple else f"v{step.results[0]}"
        lines.append(f"del [{_names(sorted(set(step.operands) - needed))}]")
        lines.append(f"{targets} = forward{at}(({_names(step.operands)}), scalars{at})")
        needed.update(step.operands)
        parameters += f", forward{at}, scalars{at}"
        constants += step.forward, step.scalars
    lines += f"[{_names(range(count))}] = tensors", f"def play(tensors, _, gather{parameters}):"
    return types.FunctionType(_compiled("\n ".join(reversed(lines))), {}, None, tuple(constants))


def _names(numbers: Iterable[int]) -> str:
    return "".join([f"v{number}, " for number in numbers])


@functools.lru_cache(256)
def _compiled(source: str) -> types.CodeType:
    return function_code(source, "<tape>")


class _Tape(Interceptor):
    """It is spoilt by work or a read of values outside a primitive, a write or a random draw.

    So it is by a primitive that fails, or that holds or keeps something of this very call.
    """

    def __init__(self, tensors: Tensors) -> None:
        self.steps: list[_Step] = []
        self.is_spoilt = self.is_inside = False
        self.records, self.arguments = is_recording(), len(tensors)
        self.count = 0
        # References are weak, so that the call needs no more memory than it does otherwise.
        self.values: dict[int, tuple[int, weakref.ref[Tensor], bool]] = {}  # by id
        self.by_memory: dict[tuple[Any, ...], int | None] = {}  # None if several values lie there
        self.storages = weakref.WeakSet[Storage]()
        for x in tensors:
            self._add(x)

    def run(self, proceed: Proceed, op: Op, inputs: Tensors, scalars: Scalars) -> Any:
        if self.is_inside:
            return proceed(op, inputs, scalars)
        operands = [self._number(x) for x in inputs]
        is_tracked = any(x._edge is not None for x in inputs)
        self.is_spoilt |= is_recording() != self.records and is_tracked
        held = dict(vars(op))
        self.is_inside = True
        try:
            result = proceed(op, inputs, scalars)
        except BaseException:
            self.is_spoilt = True  # the body may catch it, and so branch on the values
            raise
        finally:
            self.is_inside = False
        self.is_spoilt |= any(held.get(name) is not value for name, value in vars(op).items())
        self.is_spoilt |= any(x._storage in self.storages for x in tensors_in(held, 2))
        is_tracked &= any(y._edge is not None for y in leaves(result))
        forward = types.MethodType(run, op) if is_tracked else op.forward
        self.is_spoilt |= not {*map(id, inputs)}.isdisjoint(map(id, leaves(result)))
        self._append(forward, operands, scalars, result)
        return result

    def watch(self, step: seam.Step) -> None:
        self.is_spoilt |= not (self.is_inside and step.kind in ("launch", "download"))

    def replay(self, result: Any) -> Replay | None:
        kind = type(result)
        gather = kind if kind in (list, tuple) else getattr(kind, "_make", None)
        results = [self._number(y) for y in (result if gather else [result])]
        if self.is_spoilt:
            return None
        if len(self.steps) == 1 and gather is None and results == [self.arguments]:
            forward, operands, scalars, _, is_tuple = self.steps[0]
            if operands == [*range(self.arguments)] and not is_tuple:
                return forward, scalars  # the call is that very primitive
        return _player(self.arguments, self.steps, results, gather), ()

    def _append(self, forward: Forward, operands: list[int], scalars: Scalars, result: Any) -> None:
        first, is_tuple = self.count, type(result) is tuple
        for y in result if is_tuple else (result,):
            self._add(y)
        made = range(first, self.count)
        self.steps.append(_Step(forward, operands, tuple(scalars), made, is_tuple))

    def _add(self, x: Tensor) -> None:
        self.values[id(x)] = self.count, weakref.ref(x), x._edge is None
        # Values that lie together now need not in a replay, as a checked index and its source.
        memory = _memory_of(x)
        self.by_memory[memory] = None if memory in self.by_memory else self.count
        self.storages.add(x._storage)
        self.count += 1

    def _number(self, x: Any) -> int:
        number, known, was_constant = self.values.get(id(x), (0, None, False))
        if isinstance(x, Tensor) and known is not None and known() is x:
            self.is_spoilt |= was_constant != (x._edge is None)
            return number
        is_detached = type(x) is Tensor and x._edge is x._base is None
        source = self.by_memory.get(_memory_of(x)) if is_detached else None
        if source is None:
            self.is_spoilt = True
            return 0
        self._append(_detached, [source], (), x)
        return self.count - 1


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
    tape = _Tape(tensors_in((args, kwargs)))
    draws = Draws()
    with intercepting(tape), seam.watching(tape.watch), default_generator._noting(draws):
        result = function(*args, **kwargs)
    tape.is_spoilt |= bool(draws.made)
    return map_leaves(lambda y: given.get(id(y), y), result), tape.replay(result)
