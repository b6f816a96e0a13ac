"""A trace as text."""

from __future__ import annotations

import enum
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from numbagrad.profiler.recorder import Span, Trace
from numbagrad.utils.tables import table

NANOSECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1.0}
_PHASES = ("forward", "backward", "optimizer")
_FETCHES = {"compile": "compilation", "load": "cache loading"}


class SortedKeys(enum.Enum):
    """The column that orders the ops. An op has one time, so each GPU key is like the CPU's."""

    CPUTotal = 0
    CPUAvg = 1
    CPUMax = 2
    CPUMin = 3
    GPUTotal = 4
    GPUAvg = 5
    GPUMax = 6
    GPUMin = 7


class SummaryView(enum.Enum):
    """A table: the phases, the ops, the kernels fetched, memory, or the user's ``RecordEvent``s."""

    OverView = 1
    ModelView = 2
    KernelView = 4
    OperatorView = 5
    MemoryView = 6
    UDFView = 8


class _Row(NamedTuple):
    name: str
    calls: int
    times: tuple[float, float, float, float]  # in the order of SortedKeys
    spans: list[Span]


def _size(count: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if count >> shift:
            return f"{count / (1 << shift):.1f} {unit}"
    return f"{count} B"


def _by_name(spans: Iterable[Span]) -> Iterator[_Row]:
    named = defaultdict(list)
    for span in spans:
        named[span.name].append(span)
    for name, group in named.items():
        calls: list[int] = []
        latest: dict[int, int] = {}  # each thread's last call
        for span in group:
            if not span.continues or span.thread not in latest:
                latest[span.thread] = len(calls)
                calls.append(0)
            calls[latest[span.thread]] += span.time
        times = sum(calls), sum(calls) / len(calls), max(calls), min(calls)
        yield _Row(name, len(calls), times, group)


class Tables:
    def __init__(self, trace: Trace, key: SortedKeys, unit: str, details: bool) -> None:
        self.trace, self.key, self.unit = trace, key, unit
        self.ops = [x for x in trace.spans if x.category in _PHASES and x.parent is None]
        self.parts: defaultdict[Span | None, list[Span]] = defaultdict(list)
        for span in trace.spans if details else ():
            self.parts[span.parent].append(span)

    def show(self, views: Sequence[SummaryView], by_thread: bool) -> Iterator[str]:
        if SummaryView.OverView in views or SummaryView.ModelView in views:
            yield self._overview()
        if SummaryView.OperatorView in views:
            threads = {0: ""} if not by_thread else self.trace.threads
            for number, thread in threads.items():
                for phase in _PHASES:
                    ops = [x for x in self.ops if x.category == phase and number in (0, x.thread)]
                    yield from self._ranking(phase + f" in {thread}" * by_thread, ops)
        if SummaryView.UDFView in views:
            yield from self._ranking("your events", self._of("user"))
        if SummaryView.KernelView in views:
            for category, title in _FETCHES.items():
                yield from self._ranking(title, self._of(category))
        if SummaryView.MemoryView in views and self.trace.memory:
            yield self._memory()

    def _of(self, category: str) -> list[Span]:
        return [span for span in self.trace.spans if span.category == category]

    def _time(self, nanoseconds: float) -> str:
        return f"{nanoseconds / NANOSECONDS[self.unit]:.3f}"

    def _overview(self) -> str:
        groups = {phase: [x for x in self.ops if x.category == phase] for phase in _PHASES}
        groups |= {title: self._of(category) for category, title in _FETCHES.items()}
        whole = max(self.trace.end - self.trace.start, 1)
        rows = [["overview", "calls", f"total {self.unit}", "share", "allocated"]]
        for title, spans in groups.items():
            time, calls = sum(x.time for x in spans), sum(not x.continues for x in spans)
            allocated = _size(sum(x.allocated for x in spans))
            rows.append([title, str(calls), self._time(time), f"{time / whole:.1%}", allocated])
        return table([*rows, ["elapsed", "", self._time(whole), "", ""]])

    def _ranking(self, title: str, spans: list[Span]) -> Iterator[str]:
        if not spans:
            return
        whole = max(sum(span.time for span in spans), 1)
        rows = [[title, "calls", f"total {self.unit}", "mean", "max", "min", "share", "allocated"]]
        for row in self._ranked(spans):
            parts = self._ranked(part for span in row.spans for part in self.parts.get(span, ()))
            shown = [("", row), *(("  ", part) for part in parts if len(parts) > 1)]
            for indent, (name, calls, times, group) in shown:
                share, allocated = f"{times[0] / whole:.1%}", sum(x.allocated for x in group)
                label = indent + (name if name.isprintable() else repr(name))
                rows.append([label, str(calls), *map(self._time, times), share, _size(allocated)])
        yield table(rows)

    def _ranked(self, spans: Iterable[Span]) -> list[_Row]:
        column = self.key.value % 4
        least_first = self.key in (SortedKeys.CPUMin, SortedKeys.GPUMin)
        return sorted(_by_name(spans), key=lambda row: row.times[column], reverse=not least_first)

    def _memory(self) -> str:
        held: Counter[str] = Counter()
        peak: Counter[str] = Counter()
        for _, place, change in sorted(self.trace.memory):
            held[place] += change
            peak[place] = max(peak[place], held[place])
        rows = [[place, _size(peak[place]), _size(held[place])] for place in held]
        return table([["new memory", "peak", "still held"], *rows])
