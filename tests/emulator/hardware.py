"""An emulated device: its memory, and the kernels that run on it."""

from __future__ import annotations

import ctypes
import functools
import math
import re
import struct
from ctypes import c_char_p, c_int, c_uint32, c_uint64, c_void_p
from typing import Any

import numpy as np

from tests.emulator import build
from tests.emulator.translate import translate

Axes = tuple[int, int, int]

_POISON = 0xFF  # a NaN in every floating-point type
_LARGEST_ALLOCATION = 1 << 36  # it must fit in half of its window of addresses


class DeviceFaultError(Exception):
    """A kernel, a copy or a matrix product did what it must not."""


@functools.cache
def _runtime() -> ctypes.PyDLL:
    # The runtime has one state, and a PyDLL keeps the GIL during each call.
    runtime = ctypes.PyDLL(str(build.runtime_library()), ctypes.RTLD_GLOBAL)
    runtime.emu_map.argtypes = (c_void_p, c_uint64, c_int)
    runtime.emu_map.restype = c_uint64
    runtime.emu_unmap.argtypes = (c_uint64,)
    runtime.emu_resolve.argtypes = (c_uint64, c_uint64, c_int, ctypes.POINTER(c_void_p))
    runtime.emu_resolve.restype = c_char_p
    runtime.emu_launch.argtypes = (c_void_p, c_void_p, c_int, c_void_p, c_void_p, c_void_p)
    runtime.emu_launch.restype = c_char_p
    return runtime


class Gpu:
    """One device. A test may change ``memory_limit`` at any time."""

    def __init__(
        self, index: int, capability: tuple[int, int], multiprocessors: int, memory_limit: int
    ) -> None:
        self.index = index
        self.capability = capability
        self.multiprocessors = multiprocessors
        self.memory_limit = memory_limit
        self.used = 0
        self._blocks: dict[int, np.ndarray[Any, Any]] = {}

    def allocate(self, nbytes: int) -> int:
        if self.used + nbytes > self.memory_limit or nbytes > _LARGEST_ALLOCATION:
            raise MemoryError
        block = np.full(nbytes, _POISON, np.uint8)
        address: int = _runtime().emu_map(block.ctypes.data, nbytes, self.index)
        self._blocks[address] = block
        self.used += nbytes
        return address

    def free(self, address: int) -> int:
        """Returns how many bytes were freed."""
        if address not in self._blocks:
            raise DeviceFaultError(f"free of {address:#x}, which is not allocated on this device")
        _runtime().emu_unmap(address)
        nbytes = self._blocks.pop(address).nbytes
        self.used -= nbytes
        return nbytes

    def holds(self, address: int) -> bool:
        return any(0 <= address - start < block.nbytes for start, block in self._blocks.items())

    def resolve(self, address: int, nbytes: int, what: str) -> int:
        """Where the host keeps these bytes of device memory."""
        data = c_void_p()
        if problem := _runtime().emu_resolve(address, nbytes, self.index, data):
            raise DeviceFaultError(f"{problem.decode()}: {what} of {nbytes} bytes at {address:#x}")
        return data.value or 0


class Program:
    """The kernel in a PTX module. It is built when it is first run."""

    def __init__(self, ptx: str) -> None:
        self._ptx = ptx
        [self.name] = re.findall(r"\.entry\s+([\w$]+)", ptx)
        [target] = re.findall(r"\.target\s+sm_(\d+)", ptx)
        self.capability = divmod(int(target), 10)
        bounds = re.search(r"\.maxntid([\d, ]+)", ptx)
        self.most_threads = math.prod(map(int, bounds[1].split(","))) if bounds else 1024

    @classmethod
    def from_image(cls, address: int) -> Program:
        """From the PTX that the host layer puts after a cubin."""
        header = ctypes.string_at(address, 64)
        if not header.startswith(b"\x7fELF"):
            raise DeviceFaultError("a module must be a cubin: a driver may be too old for our PTX")
        segments_at, sections_at = struct.unpack_from("<2Q", header, 32)
        segment_size, segments, section_size, sections = struct.unpack_from("<4H", header, 54)
        end = max(segments_at + segment_size * segments, sections_at + section_size * sections)
        ptx = ctypes.string_at(address + end).decode()
        if not ptx:
            raise DeviceFaultError("this cubin is not followed by its PTX")
        return cls(ptx)

    @functools.cached_property
    def _symbols(self) -> tuple[Any, Any]:
        _runtime()
        library = ctypes.CDLL(str(build.kernel_library(self._ptx, translate)))
        return library.entry, library.variables

    def run(self, gpu: Gpu, grid: Axes, block: Axes, parameters: int) -> None:
        """``parameters`` is the address of an array of pointers to the arguments."""
        extents = [(c_uint32 * 3)(*axes) for axes in (grid, block)]
        if fault := _runtime().emu_launch(*self._symbols, gpu.index, *extents, parameters):
            raise DeviceFaultError(fault.decode())
