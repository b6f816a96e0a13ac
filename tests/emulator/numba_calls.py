"""The further driver calls with which numba-cuda itself launches a user's ``@cuda.jit`` kernel."""

from __future__ import annotations

import ctypes
import inspect
import traceback
from ctypes import c_int, c_uint, c_uint64

from tests.emulator.driver import _NOT_FOUND, Driver, RefusedError, _models, _Module, put
from tests.emulator.hardware import Program


@_models("cuCtxGetDevice", "p")
def _current_device(driver: Driver, out: int) -> None:
    put(out, driver.current_gpu().index, c_int)


@_models("cuDeviceGetName", "pii")
def _name(driver: Driver, out: int, size: int, index: int) -> None:
    ctypes.memmove(out, b"Emulated\0", 9)


@_models("cuDeviceGetUuid", "pi")
def _uuid(driver: Driver, out: int, index: int) -> None:
    ctypes.memset(out, index, 16)


@_models("cuCtxPushCurrent", "p")
def _push_context(driver: Driver, context: int) -> None:
    ctypes.CDLL("libcuda.so.1").set_context(c_uint64(context))  # nothing here pops one


@_models("cuCtxSynchronize", "")
def _synchronise(driver: Driver) -> None:
    driver.current_gpu()


@_models("cuMemAlloc", "pp")
def _allocate(driver: Driver, out: int, nbytes: int) -> None:
    put(out, driver.current_gpu().allocate(nbytes))


@_models("cuMemFree", "p")
def _free(driver: Driver, address: int) -> None:
    driver.current_gpu().free(address)


@_models("cuMemcpyHtoD", "ppp")
def _upload(driver: Driver, target: int, source: int, nbytes: int) -> None:
    driver._upload(target, source, nbytes, 0)


@_models("cuMemcpyDtoH", "ppp")
def _download(driver: Driver, target: int, source: int, nbytes: int) -> None:
    driver._download(target, source, nbytes, 0)


@_models("cuLibraryLoadData", "ppppuppu")
def _load_library(driver: Driver, out: int, *unused: int) -> None:
    put(out, driver._handle_for(None))


@_models("cuLibraryUnload", "p")
def _unload_library(driver: Driver, library: int) -> None:
    del driver._objects[library]


@_models("cuLibraryGetKernel", "pps")
def _get_kernel(driver: Driver, out: int, library: int, name: bytes) -> None:
    """Numba's cubin carries no PTX, so that is asked of the caller that made it."""
    from numba.cuda.codegen import CUDACodeLibrary

    gpu = driver.current_gpu()
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        each = frame.f_locals.get("self")
        if type(each) is CUDACodeLibrary and each._entry_name == name.decode():
            [ptx] = each.get_asm_strs(cc=gpu.capability)
            put(out, driver._handle_for(_Module(gpu, Program(ptx.rstrip("\0")))))
            return
    raise RefusedError(_NOT_FOUND, f"Numba has compiled no kernel {name.decode()}")


@_models("cuKernelGetAttribute", "pipi")
def _get_kernel_attribute(driver: Driver, out: int, attribute: int, *unused: int) -> None:
    put(out, 1024 if attribute == 0 else 0, c_int)  # the first is the most threads in a block


@_models("cuLaunchKernelEx", "pppp")
def _launch(driver: Driver, config: int, kernel: int, parameters: int, extra: int) -> None:
    stream = c_uint64.from_address(config + 32).value
    driver._launch(kernel, *(c_uint * 7).from_address(config), stream, parameters, extra)
