"""The observer that turns the work of all threads into spans of time."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import threading
import weakref
from time import perf_counter_ns
from typing import Any, Literal

from numbagrad.autograd.debug.origins import Origin, mark, origin_of, values_in
from numbagrad.backend import fetching
from numbagrad.backend.device import Storage
from numbagrad.core.place import open_devices
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch import interceptors
from numbagrad.dispatch.interceptors import Proceed, Stage
from numbagrad.dispatch.nodes import next_trace_id

Category = Literal["forward", "backward", "optimizer", "compile", "load", "pass", "user", "step"]


@dataclasses.dataclass(slots=True, eq=False)
class Span:
    """Times are in nanoseconds. ``waiting`` and ``allocated`` include those of the spans inside."""

    name: str
    category: Category
    thread: int
    start: int
    end: int = 0
    waiting: int = 0  # for kernels to be compiled or loaded
    allocated: int = 0
    parent: Span | None = None  # the op that this one is a part of
    continues: bool = False  # a later piece of a call that is counted already
    shapes: list[list[int]] | None = None

    @property
    def time(self) -> int:
        return self.end - self.start - self.waiting


@dataclasses.dataclass
class Trace:
    """All that one stretch of recording found."""

    start: int
    end: int = 0
    spans: list[Span] = dataclasses.field(default_factory=list)
    threads: dict[int, str] = dataclasses.field(default_factory=dict)
    memory: list[tuple[int, str, int]] = dataclasses.field(
        default_factory=list
    )  # when, place, change


class _Totals:
    """A thread's running totals. A span takes their change."""

    def __init__(self, number: int) -> None:
        self.number, self.waiting, self.allocated = number, 0, 0
        self.op: Span | None = None
        self.differentiated: set[int] = set()


class Recorder(interceptors.Interceptor):
    """Records from when it is made until ``finish``. There is at most one, the ``active``."""

    active: Recorder | None = None

    def __init__(self, waits: bool, shapes: bool, follows_memory: bool) -> None:
        if Recorder.active is not None:
            raise RuntimeError("Profiler: another profiler is recording; stop it first")
        self._waits, self._shapes, self._follows_memory = waits, shapes, follows_memory
        self._local, self._lock = threading.local(), threading.Lock()
        self._counted: dict[int, weakref.ref[Storage]] = {}
        self.trace = Trace(self._now())
        Recorder.active = self
        interceptors.attach(self)
        fetching.listeners.append(self._fetched)

    def finish(self) -> Trace:
        """Work that other threads are in the middle of is left out."""
        self.detach()
        self._counted.clear()
        trace = self.trace
        return Trace(trace.start, self._now(), [*trace.spans], {**trace.threads}, [*trace.memory])

    def detach(self) -> None:
        if Recorder.active is self:
            Recorder.active = None
            interceptors.detach(self)
            fetching.listeners.remove(self._fetched)

    def _now(self) -> int:
        if self._waits:  # or else a queued kernel's time would go to whichever op next waits
            for device in open_devices():
                device.synchronize()
        return perf_counter_ns()

    def _totals(self) -> _Totals:
        if not hasattr(self._local, "totals"):
            with self._lock:  # the system's thread ids are reused
                self._local.totals = _Totals(len(self.trace.threads) + 1)
                self.trace.threads[self._local.totals.number] = threading.current_thread().name
        totals: _Totals = self._local.totals
        return totals

    def begin(self, name: str, category: Category) -> tuple[Span, _Totals]:
        totals = self._totals()
        span = Span(name, category, totals.number, self._now())
        span.waiting, span.allocated = -totals.waiting, -totals.allocated
        return span, totals

    def end(self, span: Span, totals: _Totals) -> None:
        span.end = span.end or self._now()
        span.waiting += totals.waiting
        span.allocated += totals.allocated
        self.trace.spans.append(span)

    def _fetched(self, fetch: fetching.Fetch) -> None:
        totals, start = self._totals(), max(fetch.start, self.trace.start)
        totals.waiting += fetch.end - start
        category: Category = "compile" if fetch.compiled else "load"
        self.trace.spans.append(Span(fetch.label, category, totals.number, start, fetch.end))

    def _count(self, made: list[Tensor], old: list[Storage], totals: _Totals) -> None:
        """Kernels allocate with no point of attachment, so new memory is found in the results."""
        known = set(map(id, old))
        for x in made:
            key = id(x._storage)
            if key not in known and key not in self._counted:
                low, high = x._layout.span() if x._layout.size else (0, 0)
                totals.allocated += high - low
                self._follow(x._storage, repr(x._layout.device), high - low)

    def _follow(self, storage: Storage, place: str, size: int) -> None:
        key, counted = id(storage), self._counted
        changes = self.trace.memory if self._follows_memory else []
        changes.append((perf_counter_ns(), place, size))

        def freed(reference: object) -> None:
            counted.pop(key, None)
            changes.append((perf_counter_ns(), place, -size))

        counted[key] = weakref.ref(storage, freed)

    def _op(
        self,
        name: str,
        category: Category,
        operands: Any,
        proceed: Proceed,
        args: tuple[Any, ...],
        continues: bool = False,
        outputs: Proceed = lambda result: result,
    ) -> Any:
        """A call that raises leaves no span."""
        given, since = values_in(operands), next_trace_id()
        old = [x._storage for x in given]
        shapes = [list(x._layout.shape) for x in given] if self._shapes else None
        span, totals = self.begin(name, category)
        span.parent, span.continues, span.shapes = totals.op, continues, shapes
        if span.parent is not None:
            span.category = span.parent.category
        try:
            totals.op = span
            result = proceed(*args)
        finally:
            totals.op = span.parent
        span.end = self._now()
        made = values_in(outputs(result))
        self._count(made, old, totals)
        self.end(span, totals)
        if span.parent is None:
            mark([*made, *given], Origin(name), since)
        return result

    def call(self, proceed: Proceed, definition: Any, args: Any, kwargs: Any) -> Any:
        operands = args, kwargs
        return self._op(definition.name, "forward", operands, proceed, (definition, *operands))

    def run(self, proceed: Proceed, op: Any, inputs: Any, scalars: Any) -> Any:
        return self._op(op.name, "forward", inputs, proceed, (op, inputs, scalars))

    def custom(self, proceed: Proceed, name: str, args: Any, kwargs: Any) -> Any:
        return self._op(name, "forward", (args, kwargs), proceed, (name, args, kwargs))

    def walk(self, proceed: Proceed) -> Any:
        span, totals = self.begin("backward pass", "pass")
        outer, totals.differentiated = totals.differentiated, set()
        try:
            return proceed()
        finally:
            totals.differentiated = outer
            self.end(span, totals)

    def backward(self, proceed: Proceed, node: Any, grad: Any, wanted: Any) -> Any:
        # A composite has a node for each of its parts, and counts as one call in each pass.
        origin, seen = origin_of(node), self._totals().differentiated
        continues = node.origin is not None and id(origin) in seen
        if node.origin is not None:
            seen.add(id(origin))
        name = f"{origin.name}_grad"
        return self._op(name, "backward", grad, proceed, (node, grad, wanted), continues)

    def receive(self, proceed: Proceed, stage: Stage, node: Any, args: Any) -> Any:
        def outputs(result: Tensor | None) -> Tensor | None:
            return node.grad if result is None else result  # a leaf keeps its sum

        operands = args, node.grad
        return self._op(
            f"({stage})", "backward", operands, proceed, (stage, node, args), False, outputs
        )

    def update(self, proceed: Proceed, optimizer: Any, groups: Any) -> Any:
        def state(result: object = None) -> list[list[Tensor]]:
            return [optimizer._kept_for(param) for params in groups for param in params]

        name, args = f"{type(optimizer).__name__}.step", (optimizer, groups)
        return self._op(name, "optimizer", state(), proceed, args, False, state)


def _stop_in_child() -> None:
    """Nobody would read what a data loader's worker recorded."""
    if Recorder.active is not None:
        Recorder.active.detach()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_stop_in_child)


class RecordEvent(contextlib.ContextDecorator):
    """A named stretch of your own code: a ``with`` block, a decorator, or ``begin`` and ``end``.

    ``event_type`` is a hint that changes nothing.
    """

    def __init__(self, name: str, event_type: object = None) -> None:
        if not isinstance(name, str):
            raise TypeError(f"RecordEvent: name must be a string, got {type(name).__name__}")
        self.name = name
        self._open: dict[int, list[tuple[Recorder, Span, _Totals] | None]] = {}  # by thread

    def begin(self) -> None:
        """Start the stretch. It is kept only if a profiler records from here to ``end``."""
        recorder = Recorder.active
        entry = None if recorder is None else (recorder, *recorder.begin(self.name, "user"))
        self._open.setdefault(threading.get_ident(), []).append(entry)

    def end(self) -> None:
        """End the stretch that this thread began last, if there is one."""
        entries = self._open.get(threading.get_ident())
        if entries and (entry := entries.pop()) is not None:
            entry[0].end(*entry[1:])

    def __enter__(self) -> RecordEvent:
        self.begin()
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()
