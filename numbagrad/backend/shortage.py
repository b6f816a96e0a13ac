"""When memory runs out, all that is held only for speed is given up first."""

from __future__ import annotations

import gc
import mmap
import sys
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

releases: list[Callable[[], object]] = []  # each empties a pool of idle memory


def release_memory() -> None:
    gc.collect()
    for release in releases:
        release()


def retried(allocate: Callable[..., T], *args: Any) -> T:
    """``allocate(*args)``, which gets a second chance if it raises MemoryError."""
    try:
        return allocate(*args)
    except MemoryError:
        release_memory()
    return allocate(*args)


def require_room(nbytes: int, purpose: str) -> None:
    """For native code that would abort the process if it ran out of memory."""

    def probe() -> None:
        try:
            if sys.platform == "win32":
                mmap.mmap(-1, nbytes).close()
            else:
                mmap.mmap(-1, nbytes, mmap.MAP_PRIVATE).close()
        except OSError:
            raise MemoryError(f"{purpose} needs {nbytes >> 20} MiB of free memory") from None

    retried(probe)
