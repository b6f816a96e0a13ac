"""Which steps are recorded."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any

from numbagrad.dispatch.arguments import as_int


class ProfilerState(enum.Enum):
    """What to do in a step. ``RECORD_AND_RETURN`` ends a trace; ``READY`` records nothing."""

    CLOSED = 0
    READY = 1
    RECORD = 2
    RECORD_AND_RETURN = 3


Scheduler = Callable[[int], ProfilerState]


def make_scheduler(
    *, closed: int, ready: int, record: int, repeat: int = 0, skip_first: int = 0
) -> Scheduler:
    """After ``skip_first`` steps, ``repeat`` cycles of these many steps; 0 repeats for ever."""
    counts = {"closed": closed, "ready": ready, "record": record}
    for what, count in (counts | {"repeat": repeat, "skip_first": skip_first}).items():
        least = int(what == "record")
        if as_int(f"make_scheduler: {what}", count) < least:
            raise ValueError(f"make_scheduler: {what} must be at least {least}, got {count}")
    period = closed + ready + record

    def state_in(step: int) -> ProfilerState:
        cycle, position = divmod(step - skip_first, period)
        if cycle < 0 or 0 < repeat <= cycle or position < closed:
            return ProfilerState.CLOSED
        if position < closed + ready:
            return ProfilerState.READY
        return ProfilerState.RECORD if position < period - 1 else ProfilerState.RECORD_AND_RETURN

    return state_in


def as_scheduler(given: Any) -> Scheduler:
    if given is None:
        return lambda step: ProfilerState.RECORD
    if callable(given):
        return given  # type: ignore[no-any-return]
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise TypeError(
            f"Profiler: scheduler must be a function or (start, end), got {given!r:.60}"
        )
    start, end = (as_int("Profiler: a scheduler's step", step) for step in given)
    start = max(start, 0)
    if end <= start:
        raise ValueError(f"Profiler: the scheduler {given} holds no step")
    return make_scheduler(closed=start, ready=0, record=end - start, repeat=1)
