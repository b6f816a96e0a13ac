"""From a ``@cuda.jit`` function to PTX to a cubin, without a driver.

Arithmetic is IEEE as written: a multiply and an add fuse only where the source says ``fma``,
division and square roots are correctly rounded, and subnormals are kept. This module uses private
parts of numba-cuda, whose version is pinned for that reason.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from cuda.bindings import nvjitlink
from numba.cuda import compiler, dispatcher, types

from kernels_cuda.driver.binary import Binary
from kernels_cuda.driver.context import CudaError
from numbagrad.backend.cache import compiler_lock

_NVVM_OPTIONS = {"fma": False, "ftz": False, "prec_div": True, "prec_sqrt": True}
# The linker's own cache would skip ptxas, and lose its log.
_LINKER_OPTIONS = ["-Xptxas=--fmad=false", "-Xptxas=-v", "-verbose", "-no-cache"]

_ENTRY = re.compile(r"\.entry\s+([\w$]+)\s*\(([^)]*)\)")
_PTX_TYPES = {"q": ("u64", "s64", "b64"), "d": ("f64", "b64")}


def compile_kernel(
    kernel: Any, signature: Sequence[Any], capability: tuple[int, int], name: str
) -> Binary:
    """Compile a kernel whose parameters are int64, float64 and tuples of them."""
    parameters = "".join(map(_struct_codes, signature))
    ptx = to_ptx(kernel, signature, capability)
    [(mangled, declarations)] = _ENTRY.findall(ptx)
    check_parameters(declarations, parameters)
    entry = f"numbagrad_{name}"  # what a profiler shows
    ptx = ptx.replace(mangled, entry)
    cubin, log = assemble(ptx, capability)
    return Binary(entry, parameters, ptx, log, cubin)


def to_ptx(kernel: Any, signature: Sequence[Any], capability: tuple[int, int]) -> str:
    """The PTX of a kernel and of all that it calls."""
    with compiler_lock, compiler.global_compiler_lock, _target(capability), row_stack():
        # The public compile() has no way to pass options to NVVM.
        library, _ = compiler._compile_pyfunc_with_fixup(
            kernel.py_func,
            types.void(*signature),
            debug=False,
            opt=True,
            device=False,
            abi="numba",
            cc=capability,
            launch_bounds=kernel.targetoptions.get("launch_bounds"),
        )
        library._nvvm_options = library._nvvm_options | _NVVM_OPTIONS
        units: list[str] = library.get_asm_strs(cc=capability)
    if len(units) != 1:
        raise CudaError(f"{kernel.py_func.__name__} calls code that is not written in Python")
    return units[0].rstrip("\0")


def assemble(ptx: str, capability: tuple[int, int]) -> tuple[bytes, str]:
    """A cubin, and the log of ptxas. A driver's own JIT may be too old to read our PTX."""
    options = ["-arch=sm_{}{}".format(*capability), *_LINKER_OPTIONS]
    linker = nvjitlink.create(len(options), options)

    def fetch(what: str) -> bytes:
        buffer = bytearray(getattr(nvjitlink, f"get_{what}_size")(linker))
        getattr(nvjitlink, f"get_{what}")(linker, buffer)
        return bytes(buffer)

    try:
        source = ptx.encode()
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, source, len(source), "kernel.ptx")
        nvjitlink.complete(linker)
        return fetch("linked_cubin"), fetch("info_log").decode().rstrip("\0")
    except nvjitlink.nvJitLinkError as error:
        log = fetch("error_log").decode().rstrip("\0")
        raise CudaError(f"ptxas rejected a kernel:\n{log}") from error
    finally:
        nvjitlink.destroy(linker)


def check_parameters(declarations: str, codes: str) -> None:
    """Raise unless a PTX parameter list is what ``codes`` pack: Numba promises no layout."""
    declared = re.findall(r"\.param\s+\.(\w+)", declarations)
    if len(declared) != len(codes) or any(
        found not in _PTX_TYPES[code] for found, code in zip(declared, codes, strict=True)
    ):
        raise CudaError(f"a kernel takes {declared}, but its arguments are packed as {codes!r}")


def _struct_codes(parameter: Any) -> str:
    if parameter == types.int64:
        return "q"
    if parameter == types.float64:
        return "d"
    if isinstance(parameter, types.BaseTuple):
        return "".join(map(_struct_codes, parameter))
    raise TypeError(f"a kernel takes int64, float64 and tuples of them, not {parameter}")


@contextlib.contextmanager
def _target(capability: tuple[int, int]) -> Iterator[None]:
    """Device functions ask the current device for its capability, and there may be none."""
    original = dispatcher.get_current_device
    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=capability)
    try:
        yield
    finally:
        dispatcher.get_current_device = original


@contextlib.contextmanager
def row_stack() -> Iterator[None]:
    """numba-cuda overloads ``np.row_stack`` at its first compilation; NumPy 2.5 removed it."""
    if hasattr(np, "row_stack"):
        yield
        return
    vars(np)["row_stack"] = lambda tup: np.vstack(tup)
    try:
        yield
    finally:
        del vars(np)["row_stack"]
