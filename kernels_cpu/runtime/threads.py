"""The state of the thread pool, as Python sees it. The pool itself is ``jit.threads``."""

from __future__ import annotations

import ctypes
import functools
import os
import sys

from kernels_cpu.runtime import abi
from kernels_cpu.runtime.loader import immortalise, kernel_address
from numbagrad.backend.quotas import usable_threads


def _default_count() -> int:
    if setting := os.environ.get("NUMBA_NUM_THREADS"):
        if not setting.strip().isdecimal() or int(setting) < 1:
            raise ValueError(f"NUMBA_NUM_THREADS must be a positive integer, not {setting!r}")
        return int(setting)
    return usable_threads()


# Plans are cut for this many threads. It never changes a result.
DEFAULT_COUNT = min(_default_count(), abi.MAX_THREADS)
_is_chosen = bool(os.environ.get("NUMBA_NUM_THREADS"))

_state = (ctypes.c_int64 * (abi.WORKERS + abi.MAX_THREADS * abi.WORKER_WORDS))()
_state[abi.THREAD_LIMIT] = DEFAULT_COUNT
immortalise(_state)


def get_count() -> int:
    """How many threads a kernel may use, the caller included."""
    return int(_state[abi.THREAD_LIMIT])


def set_count(count: int) -> None:
    """Takes effect at the next launch."""
    global _is_chosen
    _state[abi.THREAD_LIMIT], _is_chosen = count, True


def suggest_count(count: int) -> None:
    """A new default, for launches and for plans, unless the user has chosen a count."""
    global DEFAULT_COUNT
    if not _is_chosen:
        _state[abi.THREAD_LIMIT] = DEFAULT_COUNT = min(count, abi.MAX_THREADS)


@functools.cache
def pool_address() -> int:
    """The pool, ready for use. Its workers start at the first launch that has work for them."""
    if sys.platform == "win32":
        give_way = ctypes.windll.kernel32.SwitchToThread
    else:
        give_way = ctypes.CDLL(None).sched_yield
    _state[abi.YIELD] = ctypes.cast(give_way, ctypes.c_void_p).value or 0
    _state[abi.WORKER_MAIN] = kernel_address("runtime.threads_jit", "build_worker")
    return ctypes.addressof(_state)


def _forget_workers() -> None:
    for word in (abi.STARTED, abi.BUSY, abi.UNCLAIMED):
        _state[word] = 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)  # the child starts its own
