"""The emulated machine of this process. The stand-in for libcuda imports this at its first call."""

from __future__ import annotations

import ctypes
import functools
import os
from typing import Any

from tests.emulator import MEMORY_VARIABLE, NULL_VARIABLE, numba_calls  # noqa: F401
from tests.emulator.blas import Blas
from tests.emulator.driver import Driver
from tests.emulator.hardware import Gpu

_DEFAULT_MEMORY = 4 << 30
_NULL_FUNCTIONS = {
    "cuMemAllocFromPoolAsync": "null_allocate",
    "cuMemFreeAsync": "null_call",
    "cuMemcpyDtoHAsync": "null_call",
    "cuMemcpyHtoDAsync": "null_call",
    "cuLaunchKernel": "null_call",
    "cuPointerGetAttribute": "null_call",
    "cuStreamSynchronize": "null_call",
}
_CONTEXT_FUNCTIONS = {
    "cuCtxGetCurrent": "get_context",
    "cuCtxSetCurrent": "set_context",
    "cuDevicePrimaryCtxRelease": "null_call",  # cuda.core calls it after Python has shut down
}


@functools.cache
def get_driver() -> Driver:
    """The driver, through which a test reads counters and reaches the devices."""
    memory = int(os.environ.get(MEMORY_VARIABLE, _DEFAULT_MEMORY))
    # The two differ, to expose whatever is wrongly shared between devices. They have few
    # multiprocessors, so that grid-stride loops go round more than once on small tensors.
    gpus = [Gpu(0, (9, 0), 2, memory), Gpu(1, (8, 0), 3, memory)]
    return Driver(gpus, _native("get_context"))


def driver_function(name: str) -> int | None:
    """The address of a driver call."""
    _blas()  # it must be loaded before a search can find a real cuBLAS
    return ctypes.cast(_function(name), ctypes.c_void_p).value


@functools.cache
def _function(name: str) -> Any:
    if name in _CONTEXT_FUNCTIONS:
        return _native(_CONTEXT_FUNCTIONS[name])
    if _is_null() and name in _NULL_FUNCTIONS:
        return _native(_NULL_FUNCTIONS[name])
    return get_driver().callback(name)


@functools.cache
def _blas() -> Blas:
    return Blas(get_driver(), _native("null_call") if _is_null() else None)


def _native(name: str) -> Any:
    return getattr(ctypes.CDLL("libcuda.so.1"), name)


def _is_null() -> bool:
    return bool(os.environ.get(NULL_VARIABLE))
