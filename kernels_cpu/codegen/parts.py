"""Parts of kernels: functions of words that are written as LLVM, and called by address.

A task function that calls its parts so is compiled once, for every dtype.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.formula_code import loop_code
from kernels_cpu.codegen.native import WORD, emitted, pointer_to
from numbagrad.backend.llvm import Value


def part_code(emit: Callable[..., None]) -> bytes:
    """The object code of ``emit(builder, *words)``, for ``call_part``."""
    return loop_code(emit, 0, len(inspect.signature(emit).parameters) - 1, tuned=False)


def holds(builder: Any, a: Value, relation: str, b: Value | int) -> Value:
    return builder.icmp_signed(relation, a, WORD(b) if isinstance(b, int) else b)


def emit_call_part(builder: Any, address: Value, *args: Value) -> None:
    """A tuple of words passes as its items."""
    words = [cgutils.alloca_once(builder, WORD) for _ in range(2)]  # for the result and an error
    for arg in args:
        words += [arg] if arg.type == WORD else cgutils.unpack_tuple(builder, arg, len(arg.type))
    signature = ir.FunctionType(ir.IntType(32), [word.type for word in words])
    builder.call(pointer_to(builder, address, signature), words)


call_part = emitted(types.void)(emit_call_part)
