"""A thread's floating-point modes, which any library in the process may have changed.

Kernels always round to the nearest, keep subnormals and never trap, whichever thread runs them.
"""

from __future__ import annotations

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.native import WORD, Native, emitted, inlined
from numbagrad.backend.llvm import call

_IS_X86 = binding.get_process_triple().startswith("x86_64")
_IS_ARM = binding.get_process_triple().startswith(("aarch64", "arm64"))
_STANDARD = 0x1F80 if _IS_X86 else 0
_FLAGS = 0x3F if _IS_X86 else 0  # what has happened so far, which x86 keeps in the same register
_MXCSR = ir.IntType(32)


@emitted(types.int64)
def _read(builder: Any) -> Any:
    if _IS_X86:
        slot = cgutils.alloca_once(builder, _MXCSR)
        call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), slot)
        return builder.zext(builder.load(slot), WORD)
    return call(builder, "llvm.aarch64.get.fpcr", WORD) if _IS_ARM else WORD(_STANDARD)


@emitted(types.void)
def _write(builder: Any, modes: Any) -> None:
    if _IS_X86:
        slot = cgutils.alloca_once_value(builder, builder.trunc(modes, _MXCSR))
        call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), slot)
    elif _IS_ARM:
        call(builder, "llvm.aarch64.set.fpcr", ir.VoidType(), modes)


@inlined
def use_standard_modes() -> Native:
    """Gives those that the thread had, for ``restore_modes``."""
    modes = _read()
    if modes & ~_FLAGS != _STANDARD:
        _write(_STANDARD)
    return modes


@inlined
def restore_modes(modes: int) -> None:
    if modes & ~_FLAGS != _STANDARD:
        _write(modes)
