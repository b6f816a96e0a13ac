"""Moving addresses and prefetching them, for kernels that are written as LLVM."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types

from kernels_cpu.codegen.native import WORD, emitted, pointer_to
from numbagrad.backend.llvm import Value, call

FIRST_CACHE, SECOND_CACHE = 3, 2  # as LLVM numbers them


def moved(builder: Any, address: Value, *steps: tuple[Value | int, Value | int]) -> Value:
    """``address`` plus each count times its stride."""
    for count, stride in steps:
        if count != 0 and stride != 0:  # LLVM would drop it, but it takes time to write
            address = builder.add(address, _product(builder, count, stride))
    return address


def _product(builder: Any, a: Value | int, b: Value | int) -> Value:
    if isinstance(a, int) and isinstance(b, int):
        return WORD(a * b)
    if a == 1 or b == 1:
        return b if a == 1 else a
    return builder.mul(*(WORD(x) if isinstance(x, int) else x for x in (a, b)))


def emit_prefetch(builder: Any, address: Value, cache: int = FIRST_CACHE) -> None:
    """A hint only: any address will do."""
    read, keep, data = (ir.IntType(32)(flag) for flag in (0, cache, 1))
    pointer = pointer_to(builder, address, ir.IntType(8))
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, read, keep, data)


@emitted(types.void)
def prefetch(builder: Any, address: Value) -> None:
    emit_prefetch(builder, address)
