"""Host memory. Large buffers are reused, because fresh pages cost more than most kernels do."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path

import numpy as np

from numbagrad.backend.device import Storage

ALIGNMENT = 64
POOLED_BYTES = 1 << 13  # below this, Python's allocator is quicker than the pool


def _installed_bytes() -> int:
    limits = [sys.maxsize]
    with contextlib.suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with contextlib.suppress(ValueError, OSError):  # a container's limit
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


class BufferPool:
    """Idle buffers by size, up to a limit.

    It takes no lock, since a finalizer can run inside any other call. Each step is one atomic
    operation on a list or a dict.
    """

    def __init__(self, installed: int) -> None:
        self.installed = installed
        self.limit = min(installed // 8, 4 << 30)
        self.idle_bytes = 0
        self._idle: dict[int, list[memoryview]] = {}

    def take(self, nbytes: int) -> memoryview:
        # Sixteen sizes to each doubling: nearby shapes share buffers, and little is wasted.
        spare_bits = nbytes.bit_length() - 5
        size = -(-nbytes >> spare_bits) << spare_bits
        try:
            buffer = self._idle[size].pop()
        except LookupError:
            return self._fresh(size)
        self.idle_bytes -= size
        return buffer

    def give(self, buffer: memoryview) -> None:
        size = len(buffer)
        if size <= self.limit:
            if self.idle_bytes + size > self.limit:
                self.clear()
            self.idle_bytes += size
            self._idle.setdefault(size, []).append(buffer)

    def clear(self) -> None:
        self._idle, self.idle_bytes = {}, 0

    def _fresh(self, size: int) -> memoryview:
        # The system may grant more than it has, and kill the process when the pages are touched.
        if size <= self.installed:
            for _ in range(2):
                try:
                    block = np.empty(size + ALIGNMENT, np.uint8)
                except MemoryError:
                    self.clear()
                else:
                    start = -block.ctypes.data % ALIGNMENT
                    return block.data[start : start + size]
        raise MemoryError(f"cannot allocate {size / 2**30:,.2f} GiB on the CPU")


pool = BufferPool(_installed_bytes())


class _PooledStorage(Storage):
    __slots__ = ()
    _give = pool.give  # module globals may be gone when the last storage dies

    def __del__(self) -> None:
        try:
            self._give(self.buffer)
        except AttributeError:  # Ctrl-C came before it had a buffer
            return
        del self.buffer  # another finalizer in the same garbage can still reach this storage


def allocate(nbytes: int) -> Storage:
    """Uninitialised memory."""
    buffer: bytearray | memoryview
    if nbytes < POOLED_BYTES:
        buffer, storage = bytearray(nbytes), Storage()
    else:
        buffer, storage = pool.take(nbytes), _PooledStorage()
    storage.buffer = buffer
    storage.version = 0
    return storage
