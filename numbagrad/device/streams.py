"""Streams and events. A device has one queue, so all its streams run in the order of the calls."""

from __future__ import annotations

import time

from numbagrad.core.place import PlaceLike, as_place, default_place, device_at


class Event:
    """A moment in a device's work. Recording one waits for that work, so it is then complete.

    ``blocking`` changes no result. An event cannot be shared between processes.
    """

    def __init__(
        self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess:
            raise ValueError("Event: interprocess=True is not supported")
        self.enable_timing = enable_timing
        self._time: float | None = None

    def record(self, stream: Stream | None = None) -> None:
        """Mark the end of the work given so far to a stream, by default the current device's."""
        (stream or Stream()).synchronize()
        self._time = time.perf_counter()

    def query(self) -> bool:
        """Whether the marked work is done, which it always is."""
        return True

    def synchronize(self) -> None:
        """Return once the marked work is done, which it was when ``record`` returned."""

    def elapsed_time(self, end_event: Event) -> float:
        """The milliseconds from this event to another."""
        if not (self.enable_timing and end_event.enable_timing):
            raise ValueError("elapsed_time: both events need enable_timing=True")
        if self._time is None or end_event._time is None:
            raise ValueError("elapsed_time: both events must have been recorded")
        return 1000 * (end_event._time - self._time)


class Stream:
    """A device's queue of work. ``priority`` changes no result."""

    def __init__(self, device: PlaceLike | None = None, priority: int = 2) -> None:
        self.device = default_place() if device is None else as_place(device)

    def synchronize(self) -> None:
        """Wait until the work given so far is done."""
        device_at(self.device).synchronize()

    def query(self) -> bool:
        """Wait for the work given so far, and then say that it is done."""
        self.synchronize()
        return True

    def record_event(self, event: Event | None = None) -> Event:
        """Record an event, by default a new one, and return it."""
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Make later work follow ``event``."""
        event.synchronize()

    def wait_stream(self, stream: Stream) -> None:
        """Make later work follow what ``stream`` has been given."""
        if stream.device != self.device:
            stream.synchronize()


def current_stream(device: PlaceLike | None = None) -> Stream:
    """The queue of a device, by default the current one."""
    return Stream(device)
