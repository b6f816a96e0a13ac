"""A trace in Chrome's JSON format, which Perfetto opens."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

from numbagrad.profiler.recorder import Trace


def chrome_trace(trace: Trace) -> dict[str, Any]:
    events = [event | {"pid": os.getpid()} for event in _events(trace)]
    return {"traceEvents": events, "displayTimeUnit": "ms"}


def _events(trace: Trace) -> Iterator[dict[str, Any]]:
    def microseconds(moment: int) -> float:
        # Eighths are exact in a float, so rounding never takes a span outside its parent.
        return (moment - trace.start) // 125 / 8

    yield {"ph": "M", "name": "process_name", "tid": 0, "args": {"name": "numbagrad"}}
    # Steps have a track of their own, because a user's event may begin in one and end in another.
    for number, name in {0: "steps", **trace.threads}.items():
        yield {"ph": "M", "name": "thread_name", "tid": number, "args": {"name": name}}
    for span in sorted(trace.spans, key=lambda span: (span.start, -span.end)):
        details: dict[str, Any] = {"bytes allocated": span.allocated} if span.allocated else {}
        if span.shapes is not None:
            details["shapes"] = str(span.shapes)
        start = microseconds(span.start)
        yield {
            "ph": "X",
            "name": span.name,
            "cat": span.category,
            "tid": 0 if span.category == "step" else span.thread,
            "ts": start,
            "dur": microseconds(span.end) - start,
            "args": details,
        }
    held: Counter[str] = Counter()
    for moment, place, change in sorted(trace.memory):
        held[place] += change
        sample = {"ts": microseconds(moment), "args": {"bytes": held[place]}}
        yield {"ph": "C", "name": f"memory on {place}", "tid": 0, **sample}
