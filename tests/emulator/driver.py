"""A model of the driver calls that the host layer makes, as strict as their documentation."""

from __future__ import annotations

import collections
import ctypes
import dataclasses
import itertools
import math
import os
import threading
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_uint, c_uint64
from typing import Any, TypeVar

from tests.emulator.hardware import DeviceFaultError, Gpu, Program

T = TypeVar("T", "Stream", "_Event", "_Module", "_Pool")

# From cuda.h.
_INVALID_VALUE, _OUT_OF_MEMORY, _NOT_INITIALIZED, _INVALID_DEVICE = 1, 2, 3, 101
_INVALID_CONTEXT, _NO_BINARY_FOR_GPU, _INVALID_HANDLE, _NOT_FOUND = 201, 209, 400, 500
_ILLEGAL_ADDRESS, _NOT_SUPPORTED, _UNKNOWN = 700, 801, 999
_MULTIPROCESSORS, _MAJOR, _MINOR, _POOLS_SUPPORTED = 16, 75, 76, 115
_RELEASE_THRESHOLD, _RESERVED_CURRENT, _RESERVED_HIGH = 4, 5, 6
_MEMORY_TYPE, _DEVICE_ORDINAL, _HOST_MEMORY = 2, 9, 1
_DEFAULT_STREAMS = (0, 1, 2)

_PARAMETER_TYPES = {"p": c_uint64, "i": c_int, "u": c_uint, "s": c_char_p}
_NEEDS_NO_INIT = ("cuInit", "cuDriverGetVersion", "cuGetErrorString")
_MODELS: dict[str, tuple[str, Callable[..., None]]] = {}


class RefusedError(Exception):
    """A call that the library answers with an error status."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclasses.dataclass
class Stream:
    gpu: Gpu


@dataclasses.dataclass
class _Event:
    gpu: Gpu
    stream: int | None = None


@dataclasses.dataclass
class _Module:
    """Serves as the handle of its one function, too."""

    gpu: Gpu
    program: Program


@dataclasses.dataclass
class _Pool:
    gpu: Gpu
    threshold: int = 0
    used: int = 0
    used_or_pending: int = 0  # a free takes effect at the next synchronisation
    reserved: int = 0
    peak: int = 0


def _models(name: str, parameters: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Registers a model. A parameter is a pointer or size, an int, an unsigned, or a string."""

    def register(method: Callable[..., None]) -> Callable[..., None]:
        _MODELS[name] = (parameters, method)
        return method

    return register


def put(address: int, value: int, type_: Any = c_uint64) -> None:
    type_.from_address(address).value = value


class Driver:
    """The driver's state, and a count of the calls that it has had."""

    def __init__(self, gpus: list[Gpu], get_context: Callable[..., int]) -> None:
        self.gpus = gpus
        self._get_context = get_context
        self.version = 13000
        self.calls: collections.Counter[str] = collections.Counter()
        # The latest ("launch", stream) and ("wait", stream, the stream that it waits for).
        self.order: collections.deque[tuple[Any, ...]] = collections.deque(maxlen=100)
        self._initialised_by: int | None = None
        self._thread = threading.local()
        self._serial = itertools.count(1 << 20)
        self._objects: dict[int, object] = {}
        self._contexts = [self._handle_for(gpu) for gpu in gpus]
        self._pools: list[_Pool] = []
        self._pool_of: dict[int, _Pool] = {}
        self._pinned: dict[int, int] = {}  # sizes, by address

    @property
    def synchronisations(self) -> int:
        """How often the host has waited for a device."""
        return self.calls["cuStreamSynchronize"]

    @property
    def host_copies(self) -> int:
        """How many copies have gone to or from the host."""
        return self.calls["cuMemcpyHtoDAsync"] + self.calls["cuMemcpyDtoHAsync"]

    def callback(self, name: str) -> Any:
        """A C function for a driver call. One that has no model fails, and says so."""
        parameters, model = _MODELS.get(name, ("", None))

        def call(*arguments: Any) -> int:
            self.calls[name] += 1
            try:
                if model is None:
                    raise RefusedError(_NOT_SUPPORTED, f"the emulator has no {name}")
                if name not in _NEEDS_NO_INIT and self._initialised_by != os.getpid():
                    raise RefusedError(_NOT_INITIALIZED, "this process has not initialised CUDA")
                model(self, *arguments)
            except RefusedError as error:
                return self._fail(error.status, str(error))
            except DeviceFaultError as error:
                return self._fail(_ILLEGAL_ADDRESS, str(error))
            except MemoryError:
                return self._fail(_OUT_OF_MEMORY, "out of memory")
            except BaseException as error:  # ctypes would print it, and return any status at all
                return self._fail(_UNKNOWN, f"{type(error).__name__}: {error}")
            return 0

        return ctypes.CFUNCTYPE(c_int, *(_PARAMETER_TYPES[code] for code in parameters))(call)

    def current_gpu(self) -> Gpu:
        """The device of the calling thread's context."""
        context = c_uint64()
        self._get_context(ctypes.byref(context))
        gpu = self._objects.get(context.value)
        if not isinstance(gpu, Gpu):
            raise RefusedError(_INVALID_CONTEXT, "this thread has no current context")
        return gpu

    def lookup(self, handle: int, kind: type[T]) -> T:
        """The object behind a handle, which must belong to the current context."""
        found = self._objects.get(handle)
        if kind is Stream and handle in _DEFAULT_STREAMS:
            found = Stream(self.current_gpu())
        name = kind.__name__.lstrip("_").lower()
        if not isinstance(found, kind):
            raise RefusedError(_INVALID_HANDLE, f"{handle:#x} is not a {name}")
        if found.gpu is not self.current_gpu():
            raise RefusedError(_INVALID_CONTEXT, f"this {name}'s context is not current")
        return found

    def _fail(self, status: int, reason: str) -> int:
        self._thread.reason = ctypes.create_string_buffer(reason.encode())
        return status

    def _handle_for(self, thing: object) -> int:
        handle = next(self._serial)
        self._objects[handle] = thing
        return handle

    def _gpu(self, index: int) -> Gpu:
        if not 0 <= index < len(self.gpus):
            raise RefusedError(_INVALID_DEVICE, f"there is no device {index}")
        return self.gpus[index]

    @_models("cuInit", "u")
    def _init(self, flags: int) -> None:
        if self._initialised_by not in (None, os.getpid()):
            raise RefusedError(_NOT_INITIALIZED, "the parent process initialised CUDA")
        self._initialised_by = os.getpid()

    @_models("cuGetErrorString", "ip")
    def _get_error_string(self, status: int, out: int) -> None:
        """Says what went wrong last, where a real driver has only a fixed text."""
        put(out, ctypes.addressof(self._thread.reason))

    @_models("cuDriverGetVersion", "p")
    def _get_version(self, out: int) -> None:
        put(out, self.version, c_int)

    @_models("cuDeviceGetCount", "p")
    def _get_count(self, out: int) -> None:
        put(out, len(self.gpus), c_int)

    @_models("cuDeviceGet", "pi")
    def _get_device(self, out: int, index: int) -> None:
        put(out, self._gpu(index).index, c_int)

    @_models("cuDeviceGetAttribute", "pii")
    def _get_attribute(self, out: int, attribute: int, index: int) -> None:
        gpu = self._gpu(index)
        values = {_MULTIPROCESSORS: gpu.multiprocessors, _POOLS_SUPPORTED: 1}
        values[_MAJOR], values[_MINOR] = gpu.capability
        put(out, values[attribute], c_int)

    @_models("cuDevicePrimaryCtxRetain", "pi")
    def _retain_context(self, out: int, index: int) -> None:
        put(out, self._contexts[self._gpu(index).index])

    @_models("cuStreamCreate", "pu")
    def _create_stream(self, out: int, flags: int) -> None:
        put(out, self._handle_for(Stream(self.current_gpu())))

    @_models("cuStreamSynchronize", "p")
    def _synchronise(self, stream: int) -> None:
        gpu = self.lookup(stream, Stream).gpu
        for pool in self._pools:
            if pool.gpu is gpu:
                pool.used_or_pending = pool.used
                pool.reserved = max(pool.used, min(pool.reserved, pool.threshold))

    @_models("cuEventCreate", "pu")
    def _create_event(self, out: int, flags: int) -> None:
        put(out, self._handle_for(_Event(self.current_gpu())))

    @_models("cuEventRecord", "pp")
    def _record_event(self, event: int, stream: int) -> None:
        self.lookup(stream, Stream)
        self.lookup(event, _Event).stream = stream

    @_models("cuStreamWaitEvent", "ppu")
    def _wait_for_event(self, stream: int, event: int, flags: int) -> None:
        self.lookup(stream, Stream)
        self.order.append(("wait", stream, self.lookup(event, _Event).stream))

    @_models("cuEventDestroy", "p")
    def _destroy_event(self, event: int) -> None:
        self.lookup(event, _Event)
        del self._objects[event]

    @_models("cuMemHostRegister", "ppu")
    def _pin(self, address: int, nbytes: int, flags: int) -> None:
        self._pinned[address] = nbytes

    @_models("cuMemHostUnregister", "p")
    def _unpin(self, address: int) -> None:
        del self._pinned[address]

    @_models("cuPointerGetAttribute", "pip")
    def _get_pointer_attribute(self, out: int, attribute: int, address: int) -> None:
        pinned = any(0 <= address - start < nbytes for start, nbytes in self._pinned.items())
        if pinned and attribute == _MEMORY_TYPE:
            put(out, _HOST_MEMORY, c_int)
            return
        holders = [gpu for gpu in self.gpus if gpu.holds(address)]
        if attribute != _DEVICE_ORDINAL or not holders:
            raise RefusedError(_INVALID_VALUE, f"{address:#x} has no attribute {attribute}")
        put(out, holders[0].index, c_int)

    @_models("cuMemGetInfo", "pp")
    def _get_memory(self, free: int, total: int) -> None:
        gpu = self.current_gpu()
        put(free, max(gpu.memory_limit - gpu.used, 0))
        put(total, gpu.memory_limit)

    @_models("cuMemPoolCreate", "pp")
    def _create_pool(self, out: int, properties: int) -> None:
        kind, _, location, index = (c_int * 4).from_address(properties)
        if (kind, location) != (1, 1):
            raise RefusedError(_INVALID_VALUE, "a pool must be of pinned memory on a device")
        pool = _Pool(self._gpu(index))
        self._pools.append(pool)
        put(out, self._handle_for(pool))

    @_models("cuMemPoolSetAttribute", "pip")
    def _set_pool_attribute(self, handle: int, attribute: int, address: int) -> None:
        pool, value = self.lookup(handle, _Pool), c_uint64.from_address(address).value
        if attribute == _RELEASE_THRESHOLD:
            pool.threshold = value
        elif (attribute, value) == (_RESERVED_HIGH, 0):
            pool.peak = 0
        else:
            raise RefusedError(_INVALID_VALUE, f"pool attribute {attribute} cannot be {value}")

    @_models("cuMemPoolGetAttribute", "pip")
    def _get_pool_attribute(self, handle: int, attribute: int, out: int) -> None:
        pool = self.lookup(handle, _Pool)
        put(out, {_RESERVED_CURRENT: pool.reserved, _RESERVED_HIGH: pool.peak}[attribute])

    @_models("cuMemPoolTrimTo", "pp")
    def _trim_pool(self, handle: int, keep: int) -> None:
        pool = self.lookup(handle, _Pool)
        pool.reserved = max(pool.used_or_pending, min(pool.reserved, keep))

    @_models("cuMemAllocFromPoolAsync", "pppp")
    def _allocate(self, out: int, nbytes: int, handle: int, stream: int) -> None:
        pool = self.lookup(handle, _Pool)
        address = self.lookup(stream, Stream).gpu.allocate(nbytes)
        self._pool_of[address] = pool
        pool.used += nbytes
        pool.used_or_pending = max(pool.used_or_pending, pool.used)
        pool.reserved = max(pool.reserved, pool.used)
        pool.peak = max(pool.peak, pool.reserved)
        put(out, address)

    @_models("cuMemFreeAsync", "pp")
    def _free(self, address: int, stream: int) -> None:
        nbytes = self.lookup(stream, Stream).gpu.free(address)
        self._pool_of.pop(address).used -= nbytes

    @_models("cuMemcpyHtoDAsync", "pppp")
    def _upload(self, target: int, source: int, nbytes: int, stream: int) -> None:
        gpu = self.lookup(stream, Stream).gpu
        ctypes.memmove(gpu.resolve(target, nbytes, "upload"), source, nbytes)

    @_models("cuMemcpyDtoHAsync", "pppp")
    def _download(self, target: int, source: int, nbytes: int, stream: int) -> None:
        gpu = self.lookup(stream, Stream).gpu
        ctypes.memmove(target, gpu.resolve(source, nbytes, "download"), nbytes)

    @_models("cuModuleLoadData", "pp")
    def _load_module(self, out: int, image: int) -> None:
        gpu, program = self.current_gpu(), Program.from_image(image)
        if program.capability != gpu.capability:
            raise RefusedError(_NO_BINARY_FOR_GPU, f"the cubin is for {program.capability}")
        put(out, self._handle_for(_Module(gpu, program)))

    @_models("cuModuleGetFunction", "pps")
    def _get_function(self, out: int, module: int, name: bytes) -> None:
        if self.lookup(module, _Module).program.name != name.decode():
            raise RefusedError(_NOT_FOUND, f"the module has no kernel {name.decode()}")
        put(out, module)

    @_models("cuLaunchKernel", "puuuuuuuppp")
    def _launch(self, function: int, *arguments: Any) -> None:
        grid, block = arguments[:3], arguments[3:6]
        shared_bytes, stream, parameters, extra = arguments[6:]
        gpu, program = self.lookup(stream, Stream).gpu, self.lookup(function, _Module).program
        if shared_bytes or extra:
            raise RefusedError(_NOT_SUPPORTED, "dynamic shared memory and 'extra' are not emulated")
        if not (
            0 < math.prod(block) <= program.most_threads
            and block[2] <= 64
            and 0 < min(grid) <= grid[0] < 1 << 31
            and max(grid[1:]) < 1 << 16
        ):
            raise RefusedError(
                _INVALID_VALUE, f"invalid launch of {grid} blocks of {block} threads"
            )
        self.order.append(("launch", stream))
        program.run(gpu, grid, block, parameters)
