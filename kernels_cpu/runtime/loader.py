"""From a kernel's name to its machine code, through the disk cache.

With a warm cache, the object code is linked by llvmlite alone. Numba is never imported, which
saves most of a second and much memory.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import itertools
import sys
from collections.abc import Hashable

import llvmlite
from llvmlite import binding

from kernels_cpu.runtime.processor import cpu_features as cpu_features
from numbagrad.backend import cache
from numbagrad.backend.fetching import Fetch
from numbagrad.backend.shortage import require_room

_SETTINGS = "kernels_cpu.codegen.settings"
_LINKER_BYTES = 4 << 20
_library_numbers = itertools.count()


def immortalise(thing: object) -> None:
    """Keep ``thing`` alive even through interpreter exit, when workers may still be running."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))


@functools.cache
def _toolchain() -> str:
    numba = cache.package_stamp("numba", "_version.py")
    machine = binding.get_process_triple(), binding.get_host_cpu_name(), sorted(cpu_features())
    return repr((numba, llvmlite.__version__, machine, cache.source_digest(_SETTINGS)))


@functools.cache
def _linker() -> binding.LLJIT:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    # The older linker may put a kernel's sections further apart than Arm's instructions reach.
    # llvmlite has no other on Windows.
    newer = sys.platform != "win32"
    linker = binding.create_lljit_compiler(use_jit_link=newer, suppress_errors=True)
    immortalise(linker)
    return linker


@functools.cache
def kernel_address(module: str, builder: str, *arguments: Hashable) -> int:
    """The address of the function that ``kernels_cpu.<module>.<builder>(*arguments)`` makes.

    The arguments' ``repr`` must say all that matters about them.
    """
    name = f"kernels_cpu.{module}"

    def build() -> bytes:
        with importlib.import_module(_SETTINGS).our_settings():
            code: bytes = getattr(importlib.import_module(name), builder)(*arguments)
        return code

    label = "cpu-" + module.removesuffix("jit").rstrip("._")
    with Fetch(label) as fetch, cache.compiler_lock:
        ingredients = [_toolchain(), cache.source_digest(name), builder, repr(arguments)]
        entry = fetch.load_or_build(ingredients, build)
        symbol, code = entry.split(b"\0", 1)
        require_room(_LINKER_BYTES, "loading a kernel")
        # A library of its own, because Numba's symbols are unique only within one process.
        parts = binding.JITLibraryBuilder().add_object_img(code).add_current_process()
        parts.export_symbol(symbol.decode())
        library = parts.link(_linker(), f"kernel{next(_library_numbers)}")
        immortalise(library)
        return int(library[symbol.decode()])
