"""From a kernel's name to its machine code, through the disk cache.

With a warm cache, the object code is linked by llvmlite alone. Numba is never imported, which
saves most of a second and much memory.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import itertools
import os
from collections.abc import Hashable

import llvmlite
from llvmlite import binding

from numbagrad.backend import cache
from numbagrad.backend.fetching import Fetch

_library_numbers = itertools.count()


def immortalise(thing: object) -> None:
    """Keep ``thing`` alive even through interpreter exit, when workers may still be running."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))


@functools.cache
def cpu_features() -> frozenset[str]:
    """The instruction sets that Numba compiles for."""
    listed = os.environ.get("NUMBA_CPU_FEATURES")
    if listed is None and os.environ.get("NUMBA_CPU_NAME") != "generic":
        try:
            listed = binding.get_host_cpu_features().flatten()
        except RuntimeError:  # LLVM cannot tell on some systems
            listed = ""
    features = {name[1:] for name in (listed or "").split(",") if name.startswith("+")}
    if os.environ.get("NUMBA_ENABLE_AVX") == "0":
        features = {name for name in features if not name.startswith(("avx", "f16c", "fma"))}
    return frozenset(features)


def cpu_name() -> str:
    """The processor that Numba compiles for."""
    return os.environ.get("NUMBA_CPU_NAME") or str(binding.get_host_cpu_name())


def converts_float16() -> bool:
    """Whether the CPU has instructions for that."""
    return "f16c" in cpu_features() or binding.get_process_triple().startswith(("aarch64", "arm64"))


@functools.cache
def _toolchain() -> str:
    numba = cache.package_stamp("numba", "_version.py")
    machine = binding.get_process_triple(), binding.get_host_cpu_name(), sorted(cpu_features())
    return repr((numba, llvmlite.__version__, machine))


@functools.cache
def _linker() -> binding.LLJIT:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    linker = binding.create_lljit_compiler(suppress_errors=True)
    immortalise(linker)
    return linker


@functools.cache
def kernel_address(module: str, builder: str, *arguments: Hashable) -> int:
    """The address of the function that ``kernels_cpu.jit.<module>.<builder>(*arguments)`` makes.

    The arguments' ``repr`` must say all that matters about them.
    """
    name = f"kernels_cpu.jit.{module}"

    def build() -> bytes:
        code: bytes = getattr(importlib.import_module(name), builder)(*arguments)
        return code

    with Fetch(f"cpu-{module}") as fetch, cache.compiler_lock:
        ingredients = [_toolchain(), cache.source_digest(name), builder, repr(arguments)]
        entry = fetch.load_or_build(ingredients, build)
        symbol, code = entry.split(b"\0", 1)
        # A library of its own, because Numba's symbols are unique only within one process.
        parts = binding.JITLibraryBuilder().add_object_img(code).add_current_process()
        parts.export_symbol(symbol.decode())
        library = parts.link(_linker(), f"kernel{next(_library_numbers)}")
        immortalise(library)
        return int(library[symbol.decode()])
