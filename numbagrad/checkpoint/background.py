"""Saves that go on in the background, one at a time and in the order they were asked for.

The order lies in a queue, which any thread may work through. Nothing rests on ``Thread.join``:
after Ctrl-C has struck that, Python takes the thread for finished.
"""

from __future__ import annotations

import atexit
import collections
import os
import threading
from collections.abc import Callable

_queue = collections.deque[Callable[[], None]]()  # a save leaves it once it has ended
_failures: list[Exception] = []
_turn = threading.Lock()


def _work_through_queue() -> None:
    with _turn:
        while _queue:
            try:
                _queue[0]()
            except Exception as error:
                _failures.append(error)
            finally:
                _queue.popleft()


def _start_worker() -> threading.Lock:
    """The lock is released when the worker finds the queue empty."""
    busy = threading.Lock()
    busy.acquire()

    def work() -> None:
        try:
            _work_through_queue()
        finally:
            busy.release()

    threading.Thread(target=work, name="numbagrad-save", daemon=False).start()
    return busy


def _is_exiting() -> bool:
    """Python does not wait for a thread that an exit handler starts.

    The public test, ``main_thread().is_alive()``, has the same flaw as ``join``.
    """
    return threading._SHUTTING_DOWN  # type: ignore[attr-defined, no-any-return]


def submit(write: Callable[[], None]) -> None:
    """Have ``write`` called in its turn, and raise the error of an earlier save that failed."""
    failed_earlier = bool(_failures)  # this save's own failure must not race with its return
    _queue.append(write)
    if _is_exiting():
        finish()
        return
    _start_worker()
    if failed_earlier:
        _raise_failure()


def wait() -> None:
    """Until every save has ended. Ctrl-C ends only the waiting."""
    if _is_exiting():
        _work_through_queue()
    elif _queue:
        _start_worker().acquire()


def finish() -> None:
    """``wait``, and raise the error of a save that failed."""
    wait()
    _raise_failure()


def _raise_failure() -> None:
    if _failures:
        error = _failures.pop(0)
        error.add_note("This happened in an async_save.")
        while _failures:
            error.add_note(f"A later one failed too: {_failures.pop(0)}")
        raise error


def _leave_to_parent() -> None:
    global _turn
    _turn = threading.Lock()
    _queue.clear()
    _failures.clear()


atexit.register(finish)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)
