"""Host memory. Large buffers are reused, because fresh pages cost more than most kernels do."""

from __future__ import annotations

import bisect
import contextlib
import functools
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from numbagrad.backend import shortage
from numbagrad.backend.device import Storage
from numbagrad.backend.quotas import usable_bytes
from numbagrad.backend.weak import Lease

ALIGNMENT = 64
POOLED_BYTES = 1 << 13  # below this, Python's allocator is quicker than the pool
_NEAR = 1.5  # the ratio of sizes up to which one block may stand in for another
_MOST_REQUESTS = 4096


class _Block:
    """Memory that is lent out as a view. When that dies, its lease goes back on the shelf."""

    __slots__ = ("lease", "memory", "shelf", "shelve")

    def __init__(self, memory: NDArray[np.uint8], shelf: list[Lease]) -> None:
        self.memory, self.shelf, self.shelve = memory, shelf, shelf.append
        self.lease: Lease | None = None


def _rounded(nbytes: int) -> int:
    """Sixteen sizes to each doubling: nearby shapes share blocks, and little is wasted."""
    spare_bits = nbytes.bit_length() - 5
    return -(-nbytes >> spare_bits) << spare_bits


@functools.cache
def _doubling(size: int) -> tuple[int, ...]:
    """The rounded sizes from this one to twice that."""
    sizes = [size]
    while sizes[-1] < 2 * size:
        sizes.append(_rounded(sizes[-1] + 1))
    return tuple(sizes)


def _sizes(low: int, high: float) -> Sequence[int]:
    """The rounded sizes in a range that is less than a doubling."""
    sizes = _doubling(_rounded(low))
    return sizes[: bisect.bisect(sizes, high)]


def _aligned(size: int) -> NDArray[np.uint8]:
    memory = np.empty(size + ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    return memory[start : start + size]


class _Shelves(dict[int, list[list[Lease]]]):
    """For a number of bytes, the shelves that can serve it, from the smallest size up."""

    def __init__(self) -> None:
        self.by_size: dict[int, list[Lease]] = {}

    def __missing__(self, nbytes: int) -> list[list[Lease]]:
        if len(self) >= _MOST_REQUESTS:
            self.clear()
        near = _sizes(nbytes, nbytes * _NEAR)
        self[nbytes] = shelves = [self.by_size.setdefault(size, []) for size in near]
        return shelves


class BufferPool:
    """Blocks of memory, with a shelf for the idle ones of each size.

    Shapes that keep changing leave no trail of sizes: a somewhat larger block serves if one is
    idle, and a new block replaces a somewhat smaller one. No code of ours runs when a block comes
    back, so ``limit`` bounds those that could: beyond it the oldest are disowned, lent or not.

    It takes no lock, since a finalizer can allocate inside any other call. A block is taken by one
    atomic operation on a list.
    """

    def __init__(self, installed: int) -> None:
        self.installed = installed
        self.limit = min(installed // 8, 4 << 30)
        self.owned_bytes = 0
        self._blocks: OrderedDict[_Block, int] = OrderedDict()  # with their sizes
        self._shelves = _Shelves()

    def take(self, nbytes: int) -> memoryview:
        """Memory that is the caller's as long as the result, or any view of it, lives."""
        try:
            for shelf in self._shelves[nbytes]:
                if shelf:
                    break
            block = shelf.pop().lent
        except IndexError:
            size = _rounded(nbytes)
            if size > self.limit:
                return self._fresh(size).data
            block = self._new_block(size)
        view = block.memory[...]
        block.lease = lease = Lease(view, block.shelve)
        lease.lent = block
        return view.data  # type: ignore[no-any-return]

    def clear(self) -> None:
        """Free the idle blocks now, and the others when they are given back."""
        self._shrink_to(0)

    def _new_block(self, size: int) -> _Block:
        self._replace_smaller(size)
        self._shrink_to(self.limit - size)
        block = _Block(self._fresh(size), self._shelves[size][0])
        self._blocks[block] = size
        self.owned_bytes += size
        return block

    def _replace_smaller(self, size: int) -> None:
        smaller = _sizes(int(size / _NEAR), size - 1)
        for shelf in filter(None, map(self._shelves.by_size.get, smaller)):
            with contextlib.suppress(IndexError):
                self._disown(shelf.pop().lent)
                return

    def _shrink_to(self, nbytes: int) -> None:
        with contextlib.suppress(StopIteration, RuntimeError):  # another thread is at it too
            while self.owned_bytes > nbytes:
                block = next(iter(self._blocks))
                if block.lease is not None and block.lease() is None:
                    with contextlib.suppress(ValueError):
                        block.shelf.remove(block.lease)
                self._disown(block)

    def _disown(self, block: _Block) -> None:
        block.lease = None
        if block in self._blocks:
            self.owned_bytes -= self._blocks[block]
            del self._blocks[block]

    def _fresh(self, size: int) -> NDArray[np.uint8]:
        # The system may grant more than it has, and kill the process when the pages are touched.
        if size <= self.installed:
            with contextlib.suppress(MemoryError):
                return shortage.retried(_aligned, size)
        raise MemoryError(f"cannot allocate {size / 2**30:,.2f} GiB on the CPU")


pool = BufferPool(usable_bytes())
shortage.releases.append(pool.clear)


def allocate(nbytes: int) -> Storage:
    """Uninitialised memory."""
    storage = Storage()
    try:
        storage.buffer = bytearray(nbytes) if nbytes < POOLED_BYTES else pool.take(nbytes)
    except MemoryError:
        if nbytes >= POOLED_BYTES:
            raise
        storage.buffer = shortage.retried(bytearray, nbytes)
    storage.version = 0
    return storage
