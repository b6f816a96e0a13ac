"""The CUDA driver: starting it, its errors, and one context and one stream for each device."""

from __future__ import annotations

import importlib
import os
import threading
from collections.abc import Callable
from typing import Any

INSTALL_HINT = 'To install it, run this in a checkout of numbagrad: pip install ".[cuda]"'

_OLDEST_DRIVER = 13000  # an older driver cannot load what a CUDA 13 toolchain assembles
_OLDEST_CAPABILITY = (7, 5)  # CUDA 13 compiles for nothing older
_DRIVER_HINT = "Install NVIDIA's driver, release 580 or later, and check that nvidia-smi works."
_FORKED = (
    "CUDA cannot be used in a process that was forked after CUDA was initialised. Start the "
    "process with multiprocessing's 'spawn' method, or keep its work on the CPU."
)


class CudaError(RuntimeError):
    """A call to CUDA failed."""


class CudaUnavailableError(CudaError):
    """There is no GPU that this process can use."""


class Context:
    """A device's primary context, and the stream on which all our work for it is queued.

    With a single stream, work runs in the order in which it was queued, from whichever thread.
    """

    def __init__(self, api: Any, index: int) -> None:
        self.api = api  # the module cuda.bindings.driver
        self.index = index
        self.forked = False
        self._device = self.check(api.cuDeviceGet(index))
        self.capability = (
            self._attribute("COMPUTE_CAPABILITY_MAJOR"),
            self._attribute("COMPUTE_CAPABILITY_MINOR"),
        )
        if self.capability < _OLDEST_CAPABILITY:
            raise CudaUnavailableError(
                "gpu:{} has compute capability {}.{}, but numbagrad needs {}.{} or later. Use "
                "another GPU, or the CPU.".format(index, *self.capability, *_OLDEST_CAPABILITY)
            )
        if not self._attribute("MEMORY_POOLS_SUPPORTED"):
            raise CudaUnavailableError(
                f"gpu:{index} has no stream-ordered memory pools, which numbagrad needs. "
                "Use another GPU, or the CPU."
            )
        self.multiprocessors = self._attribute("MULTIPROCESSOR_COUNT")
        self._handle = int(self.check(api.cuDevicePrimaryCtxRetain(self._device)))
        self._get_current = api.cuCtxGetCurrent
        flags = api.CUstream_flags.CU_STREAM_NON_BLOCKING
        self.stream = self.check(self.call(api.cuStreamCreate, flags))

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function with this as the thread's context, as the driver and cuBLAS need.

        Other libraries take the thread's context for their current GPU, so it is put back.
        """
        if self.forked:
            raise CudaUnavailableError(_FORKED)
        previous = int(self._get_current()[1] or 0)
        if previous == self._handle:
            return function(*arguments)
        try:
            self.check(self.api.cuCtxSetCurrent(self._handle))
            return function(*arguments)
        finally:
            # To them, no context means gpu:0 anyway. Leaving that one makes later calls cheaper.
            if previous or self.index:
                self.api.cuCtxSetCurrent(previous)

    def synchronize(self) -> None:
        """Wait for all the work queued so far."""
        self.check(self.call(self.api.cuStreamSynchronize, self.stream))

    def check(self, result: tuple[Any, ...], action: str = "a CUDA call") -> Any:
        """The value in a driver call's result, if it has one. Raises if the call failed."""
        status = result[0]
        if status:
            exhausted = status == self.api.CUresult.CUDA_ERROR_OUT_OF_MEMORY
            error = MemoryError if exhausted else CudaError
            raise error(f"{action} failed on gpu:{self.index}: {_describe(self.api, status)}")
        return result[1] if len(result) > 1 else None

    def _attribute(self, name: str) -> int:
        attribute = getattr(self.api.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(self.check(self.api.cuDeviceGetAttribute(attribute, self._device)))


_contexts: dict[int, Context] = {}
_lock = threading.Lock()
_initialised_by: int | None = None  # a process id


def device_count() -> int:
    """How many GPUs this process can use: 0 without the extra, the driver or a device."""
    try:
        return _start()[1]
    except CudaUnavailableError:
        return 0


def get_context(index: int) -> Context:
    """The one context for a device. Raises CudaUnavailableError, saying what is missing."""
    api, count = _start()
    if not 0 <= index < count:
        present = "only gpu:0" if count == 1 else f"gpu:0 to gpu:{count - 1}"
        raise CudaUnavailableError(
            f"there is no gpu:{index}: the driver finds {present if count else 'no GPU'}. "
            "Check nvidia-smi, and that CUDA_VISIBLE_DEVICES does not hide the device."
        )
    with _lock:
        if index not in _contexts:
            _contexts[index] = Context(api, index)
        return _contexts[index]


def _start() -> tuple[Any, int]:
    """The initialised driver, and the number of its devices."""
    global _initialised_by
    if _initialised_by not in (None, os.getpid()):
        raise CudaUnavailableError(_FORKED)
    try:
        api = importlib.import_module("cuda.bindings.driver")
    except ImportError as error:
        raise CudaUnavailableError(
            f"using a GPU needs numbagrad's 'cuda' extra, which is not installed. {INSTALL_HINT}"
        ) from error
    try:
        (status,) = api.cuInit(0)
    except RuntimeError as error:  # the bindings look for the library at their first call
        raise CudaUnavailableError(f"no NVIDIA driver was found. {_DRIVER_HINT}") from error
    if status == api.CUresult.CUDA_ERROR_NO_DEVICE:
        return api, 0
    if status:
        raise CudaUnavailableError(
            f"the NVIDIA driver did not start: {_describe(api, status)}. {_DRIVER_HINT}"
        )
    _initialised_by = os.getpid()
    _, version = api.cuDriverGetVersion()
    if version < _OLDEST_DRIVER:
        raise CudaUnavailableError(
            f"the NVIDIA driver supports CUDA {version // 1000}.{version % 1000 // 10}, but "
            f"numbagrad needs CUDA {_OLDEST_DRIVER // 1000}. {_DRIVER_HINT}"
        )
    status, count = api.cuDeviceGetCount()
    return api, 0 if status else count


def _describe(api: Any, status: Any) -> str:
    failed, text = api.cuGetErrorString(status)
    return str(status.name) if failed else f"{text.decode()} ({status.name})"


def _disown_contexts() -> None:
    for context in _contexts.values():
        context.forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_contexts)
