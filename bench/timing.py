"""Times one statement for one turn, and leaves the process idle for the next library's turn."""

from __future__ import annotations

import gc
import math
import time
import timeit
from collections.abc import Callable
from typing import Any

_BATCHES_PER_TURN = 8
_WAKING = 0.015  # seconds in which a woken thread may still share a core with its caller
# The system charges other threads' time at its ticks, which can be 10 ms apart.
_IDLE_WINDOW = 0.012
_IDLE_PATIENCE = 5.0


def take_turn(
    statement: str,
    names: dict[str, Any],
    seconds: float,
    synchronize: Callable[[], object] = lambda: None,
) -> list[float]:
    """Seconds per execution, in each of several batches that last about ``seconds`` together.

    The statement is compiled into the loop, so no call of ours is timed with it. Each batch ends
    when the device has finished it.
    """
    # timeit turns the garbage collector off, but programs pay for it.
    timer = timeit.Timer(statement, setup=gc.enable, globals=names)

    def batch(count: int) -> float:
        start = time.perf_counter()
        timer.timeit(count)
        synchronize()
        return time.perf_counter() - start

    # Finding the batch size also wakes the threads and warms the caches.
    synchronize()
    count, span, awake = 1, seconds / _BATCHES_PER_TURN, time.perf_counter() + _WAKING
    while (elapsed := batch(count)) < span:
        count = math.ceil(count * min(1.2 * span / elapsed, 10))
    while time.perf_counter() < awake:
        batch(count)

    samples: list[float] = []
    end = time.perf_counter() + seconds
    while not samples or time.perf_counter() < end:
        samples.append(batch(count) / count)
    return samples


def wait_until_idle() -> None:
    """Return once this process's worker threads have stopped spinning."""
    deadline = time.monotonic() + _IDLE_PATIENCE
    while time.monotonic() < deadline:
        before = time.process_time()
        time.sleep(_IDLE_WINDOW)
        if time.process_time() - before < _IDLE_WINDOW / 10:
            return
    raise RuntimeError("threads keep spinning between turns; is OMP_WAIT_POLICY set to ACTIVE?")
