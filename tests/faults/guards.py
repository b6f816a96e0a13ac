"""A CPU allocator under which a kernel that strays from its buffers kills the process.

The launcher checks the operands that a plan declares. It cannot see what a kernel then does.
"""

import ctypes
import mmap

from kernels_cpu.device import CpuDevice
from kernels_cpu.runtime import abi, memory, threads
from numbagrad.backend.device import Storage

_FENCE = 16 * mmap.PAGESIZE
_NO_ACCESS = 0

_protect = ctypes.CDLL(None).mprotect
_protect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


def _address(buffer):
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))


class GuardedAllocator:
    """Each buffer touches a fence at one end, and starts out full of junk. Both can be changed."""

    def __init__(self, largest=1 << 24):
        self._largest = largest  # more bytes are refused, as on a small machine
        self.at_end, self.junk = True, 0xFF
        self._scratch = self._fenced(abi.SCRATCH_BYTES)  # whole pages, so both ends are fenced

    def install(self):
        """For the rest of the process. Only the calling thread's scratch is fenced, so use one."""
        memory.allocate = self.allocate
        CpuDevice.allocate = staticmethod(self.allocate)
        threads.set_count(1)
        self.spoil_scratch()
        threads._state[abi.SPARE_SCRATCH] = _address(self._scratch)
        return self

    def spoil_scratch(self):
        ctypes.memset(_address(self._scratch), self.junk, abi.SCRATCH_BYTES)
        self._scratch[:8] = bytes(8)  # the link to the next spare one

    def allocate(self, nbytes):
        if nbytes > self._largest:
            raise MemoryError(f"cannot allocate {nbytes} bytes")
        storage = Storage()
        storage.buffer, storage.version = self._fenced(nbytes), 0
        return storage

    def _fenced(self, nbytes):
        inner = -(-nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
        region = mmap.mmap(-1, inner + 2 * _FENCE, mmap.MAP_PRIVATE)
        base = _address(region)
        ctypes.memset(base + _FENCE, self.junk, inner)
        if any(_protect(base + start, _FENCE, _NO_ACCESS) for start in (0, _FENCE + inner)):
            raise MemoryError("too many fenced buffers")
        start = _FENCE + (inner - nbytes) * self.at_end
        return memoryview(region)[start : start + nbytes]
