"""Words that hold two bfloat16, and a multiply-add of them that every CPU reproduces.

It is two fused multiply-adds in float32: of the high halves, and then of the low. So Intel's manual
defines ``vdpbf16ps``, except that it takes subnormal numbers for zero. Packing therefore notes the
smallest magnitudes, and a block in which a sum could be subnormal does without the instruction.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir

from kernels_cpu.codegen.native import WORD
from kernels_cpu.codegen.vectors import VectorEmitter
from numbagrad.backend.dtypes import float32, int16, uint32
from numbagrad.backend.llvm import Value, call

# A bfloat16 with the biased exponent e is a multiple of 2**(e - 134). Where two exponents add up to
# this, each product is a multiple of 2**-126, and so is each sum: none is subnormal.
SAFE_EXPONENTS = 2 * 134 - 126


class _BFloat(ir.Type):
    """llvmlite has no class for LLVM's."""

    def _to_string(self) -> str:
        return "bfloat"


_PAIRS = ir.VectorType(_BFloat(), 32)


def multiply_pairs(
    emitter: VectorEmitter, at_once: bool, totals: list[Value], a: Value, factors: list[Value]
) -> list[Value]:
    """A rule for a register tile of 16 lanes. ``at_once`` takes the instruction."""
    builder, (left,) = emitter.builder, emitter.load(a, float32, repeat=True)

    def halves(pair: Value) -> list[Value]:
        bits = builder.bitcast(pair, emitter.type_of(uint32))
        high = builder.and_(bits, emitter.constant(-1 << 16, uint32))
        low = builder.shl(bits, emitter.constant(16, uint32))
        return [builder.bitcast(x, pair.type) for x in (high, low)]

    def add(total: Value, right: Value) -> Value:
        if at_once:
            pairs = (builder.bitcast(x, _PAIRS) for x in (left, right))
            return call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", total.type, total, *pairs)
        for x, y in zip(halves(left), halves(right), strict=True):
            total = emitter.intrinsic("fma", float32, [x, y, total])
        return total

    return list(map(add, totals, factors))


class LeastExponent:
    """Of the halves that are noted, zeros aside. It may be one too low."""

    def __init__(self, builder: Any, halves: int) -> None:
        self._builder, self._halves = builder, VectorEmitter(builder, halves)
        with builder.goto_entry_block():
            self._least = builder.alloca(self._halves.type_of(int16))
        builder.store(self._halves.constant(-1, int16), self._least)

    def note(self, words: Value) -> None:
        builder, least = self._builder, self._builder.load(self._least)
        mask, one = (self._halves.constant(x, int16) for x in (0x7FFF, 1))
        below = builder.sub(builder.and_(builder.bitcast(words, least.type), mask), one)  # 0 wraps
        lower = builder.icmp_unsigned("<", below, least)
        builder.store(builder.select(lower, below, least), self._least)

    def value(self) -> Value:
        builder, name = self._builder, f"llvm.vector.reduce.umin.v{self._halves.lanes}i16"
        least = call(builder, name, ir.IntType(16), builder.load(self._least))
        return builder.lshr(builder.zext(least, WORD), WORD(7))
