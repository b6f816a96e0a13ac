"""An exactly rounded float32 multiply-add for CPUs without the instruction.

LLVM would call the C library for each lane, which is many times as slow.
"""

from __future__ import annotations

import functools
from typing import Any

from llvmlite import binding, ir

from kernels_cpu.runtime.processor import cpu_features
from numbagrad.backend.llvm import Parts, Value


@functools.cache
def lacks_fma() -> bool:
    return binding.get_process_triple().startswith("x86") and "fma" not in cpu_features()


def soft_fma(builder: Any, args: Parts) -> Value:
    """Of three vectors. It is a function of its own, which keeps kernels quick to compile."""
    kind = args[0].type
    name = f"soft_fma_{kind.count}"
    if name not in builder.module.globals:
        function = ir.Function(builder.module, ir.FunctionType(kind, [kind] * 3), name)
        function.linkage = "internal"
        for attribute in ("noinline", "nounwind", "readnone"):
            function.attributes.add(attribute)
        _define(ir.IRBuilder(function.append_basic_block()), *function.args)
    return builder.call(builder.module.globals[name], args)


def _define(builder: Any, *args: Value) -> None:
    """In float64 the product is exact, and a sum that is rounded to odd can be rounded again."""
    lanes = args[0].type.count
    wide, words = ir.VectorType(ir.DoubleType(), lanes), ir.VectorType(ir.IntType(64), lanes)
    a, b, addend = (builder.fpext(x, wide) for x in args)
    product = builder.fmul(a, b)
    total = builder.fadd(product, addend)
    share = builder.fsub(total, product)  # Knuth's two-sum
    lost = builder.fsub(product, builder.fsub(total, share)), builder.fsub(addend, share)
    error = builder.fadd(*lost)
    bits = builder.bitcast(total, words)
    overshot = builder.lshr(builder.xor(bits, builder.bitcast(error, words)), words([63] * lanes))
    odd = builder.bitcast(builder.or_(builder.sub(bits, overshot), words([1] * lanes)), wide)
    inexact = builder.fcmp_ordered("!=", error, wide([0.0] * lanes))
    builder.ret(builder.fptrunc(builder.select(inexact, odd, total), args[0].type))
