"""The interceptor behind anomaly mode. docs/debugging.md states its rule.

Only the outermost work is checked: an op may use infinities inside, or leave scratch unset.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from numbagrad.autograd.debug.finiteness import Grade, describe, grade_of, worst_of
from numbagrad.autograd.debug.origins import (
    Origin,
    called_here,
    mark,
    origin_of,
    values_in,
)
from numbagrad.core.nests import leaves
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.classes import COMPUTES, CREATES, MOVES, Anomaly
from numbagrad.dispatch.interceptors import Interceptor, Proceed, Stage
from numbagrad.dispatch.nodes import LeafNode, Node, next_trace_id

_STAGES = {
    "conform": "summing or casting the gradient of",
    "accumulate": "adding up the gradients of",
    "hook": "a hook on",
}


class _ThreadState(threading.local):
    inside = False  # some work that will be checked as a whole
    scaled = False  # in a backward pass that has met a scaled loss
    overflowed = False  # such a pass overflowed, and its GradScaler has yet to skip the step


def _anomaly(culprit: str, x: Tensor, grade: Grade, *details: str) -> RuntimeError:
    headline = f"{culprit} {grade.name.lower()} ({describe(x, grade)})"
    return RuntimeError("\n".join([f"anomaly: {headline}", *filter(None, details)]))


def _place(verb: str, origin: Origin) -> str:
    if not origin.stack:
        return f"{origin.name} was recorded outside anomaly mode, so its line is not known."
    by = f" by the layer {origin.layer}" if origin.layer else ""
    return f"{origin.name} was {verb}{by} at:\n{origin.listing()}"


class Detector(Interceptor):
    def __init__(self, enabled: Callable[[], bool]) -> None:
        self._enabled, self._state = enabled, _ThreadState()

    def forget_overflow(self) -> None:
        self._state.overflowed = False

    def _is_idle(self) -> bool:
        return self._state.inside or not self._enabled()

    def _as_a_whole(self, proceed: Proceed, *args: Any) -> Any:
        try:
            self._state.inside = True
            return proceed(*args)
        finally:
            self._state.inside = False

    def call(self, proceed: Proceed, definition: Any, args: Any, kwargs: Any) -> Any:
        if self._is_idle():
            return proceed(definition, args, kwargs)
        declared = definition.name, definition.anomaly, definition.writes
        return self._forward(*declared, proceed, definition, args, kwargs)

    def run(self, proceed: Proceed, op: Any, inputs: Any, scalars: Any) -> Any:
        if self._is_idle():
            return proceed(op, inputs, scalars)
        kind = MOVES if op.moves else COMPUTES
        return self._forward(op.name, kind, False, proceed, op, inputs, scalars)

    def custom(self, proceed: Proceed, name: str, args: Any, kwargs: Any) -> Any:
        if self._is_idle():
            return proceed(name, args, kwargs)
        return self._forward(name, COMPUTES, False, proceed, name, args, kwargs)

    def _forward(
        self, name: str, kind: Anomaly, writes: bool, proceed: Proceed, what: Any, *operands: Any
    ) -> Any:
        tensors = values_in(operands)
        versions = [x._storage.version for x in tensors]
        before = worst_of([*tensors, *_numbers_in(operands)]) if writes else None
        since = next_trace_id()
        result = self._as_a_whole(proceed, what, *operands)
        changed = [x for x, old in zip(tensors, versions, strict=True) if x._storage.version != old]
        made = [*values_in(result), *changed]
        origin = called_here(name)
        mark(made, origin, since)
        if kind is CREATES or not (grade := worst_of(made)):
            return result
        if before is None:
            intact = [x for x in tensors if not any(x is other for other in changed)]
            before = worst_of([*intact, *_numbers_in(operands)])
        if before and (self._state.overflowed or grade <= (before if kind is MOVES else Grade.INF)):
            return result
        x = next(x for x in made if grade_of(x) is grade)
        note = f"An operand already held {before.name.lower()}." if before else ""
        raise _anomaly(f"{name} gave", x, grade, note, _place("called", origin))

    def walk(self, proceed: Proceed) -> Any:
        outer = self._state.scaled
        try:
            return proceed()
        finally:
            self._state.scaled = outer

    def backward(self, proceed: Proceed, node: Any, grad: Any, wanted: Any) -> Any:
        if self._is_idle():
            return proceed(node, grad, wanted)
        self._state.scaled |= node.may_overflow
        origin, since = origin_of(node), next_trace_id()
        grads = self._as_a_whole(proceed, node, grad, wanted)
        mark(values_in(grads), origin._replace(name=f"{origin.name}_grad"), since)
        for edge, needed, part in zip(node.edges, wanted, grads, strict=False):
            if needed and not edge.is_internal and (fault := self._fault_in(part)):
                target = f"It is the gradient of {_tensor_at(edge)}."
                culprit = f"the gradient of {origin.name} gave"
                raise _anomaly(culprit, *fault, target, _place("recorded", origin))
        return grads

    def receive(self, proceed: Proceed, stage: Stage, node: Any, args: Any) -> Any:
        if self._is_idle():
            return proceed(stage, node, args)
        since = next_trace_id()
        result = self._as_a_whole(proceed, stage, node, args)
        grad = node.grad if result is None else result  # a leaf keeps its sum
        made = self._as_a_whole(values_in, grad)  # to look at a sparse sum works it out
        mark(made, called_here(stage), since)
        if not node.is_internal and (fault := self._fault_in(grad)):
            place = "" if type(node) is LeafNode else _place("recorded", origin_of(node))
            raise _anomaly(f"{_STAGES[stage]} {_tensor_at(node)} gave", *fault, place)
        return result

    def _fault_in(self, grad: Tensor | None) -> tuple[Tensor, Grade] | None:
        for x in values_in(grad):
            if grade := grade_of(x):
                if not self._state.scaled:
                    return x, grade
                self._state.overflowed = True
        return None

    def update(self, proceed: Proceed, optimizer: Any, groups: Any) -> Any:
        if self._is_idle():
            return proceed(optimizer, groups)
        origin = called_here(f"{type(optimizer).__name__}.step")
        stepped = [
            x for params in groups for x in params if x._edge is not None and x.grad is not None
        ]
        for param in stepped:
            if fault := self._fault_in(param.grad):
                note = f"It is in the gradient of {param.name!r}, which was not applied."
                raise _anomaly(f"{origin.name} was given", *fault, note, _place("called", origin))
        before = [min(grade_of(param), Grade.INF) for param in stepped]
        result = self._as_a_whole(proceed, optimizer, groups)
        for param, allowed in zip(stepped, before, strict=True):
            for x in (param, *optimizer._kept_for(param)):
                if (grade := grade_of(x)) > allowed:
                    note = f"It is in {'' if x is param else 'the state of '}{param.name!r}."
                    raise _anomaly(f"{origin.name} gave", x, grade, note, _place("called", origin))
        return result


def _numbers_in(operands: Any) -> list[Any]:
    return [x for x in leaves(operands, depth=4) if not isinstance(x, Tensor)]


def _tensor_at(node: Node) -> str:
    if node.name is not None:
        return repr(node.name)
    return "a leaf" if type(node) is LeafNode else f"the result of {origin_of(node).name}"
