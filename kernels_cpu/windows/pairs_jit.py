"""The transform of a box of bfloat16 values, which lie widened in scratch, into words of two."""

from __future__ import annotations

from typing import Any

from kernels_cpu.codegen.addresses import moved
from kernels_cpu.codegen.native import WORD, pointer_to
from kernels_cpu.codegen.pairs import SAFE_EXPONENTS, LeastExponent
from kernels_cpu.codegen.parts import holds, part_code
from kernels_cpu.codegen.ragged import RaggedEmitter, each
from kernels_cpu.windows.abi import VECTOR_BYTES
from numbagrad.backend.dtypes import uint16, uint32
from numbagrad.backend.llvm import Value

_LANES = VECTOR_BYTES // uint32.itemsize


def build(of_lanes: bool) -> bytes:
    """Neighbouring lanes make half a vector of words; or else neighbouring runs make one run.

    The grid is the number of runs that are made, and their length. A tiny value sets the flag.
    """

    def pair(
        builder: Any, grid: Value, box: Value, vectors: Value, flag: Value, channels: Value
    ) -> None:
        emitter, least = RaggedEmitter(builder, _LANES), LeastExponent(builder, 2 * _LANES)
        runs, length = (
            builder.load(pointer_to(builder, moved(builder, grid, (i, 8)), WORD)) for i in (0, 1)
        )
        run_bytes, exists = builder.mul(length, WORD(VECTOR_BYTES)), emitter.first_lanes(channels)
        with (
            each(builder, WORD(0), runs) as run,
            each(builder, WORD(0), run_bytes, VECTOR_BYTES) as at,
        ):
            target = moved(builder, vectors, (run, run_bytes), (1, at))
            source = moved(builder, box, (builder.mul(run, WORD(2)), run_bytes), (1, at))
            words = emitter.read(source, uint32)
            if of_lanes:
                words = builder.select(exists, words, words.type(None))
                least.note(words)
                halves = builder.bitcast(words, RaggedEmitter(builder, 2 * _LANES).type_of(uint16))
                picks = [2 * (lane ^ 1) + 1 for lane in range(_LANES)]
                emitter.write(target, uint16, emitter.shuffle(halves, halves, picks))
            else:
                low = emitter.read(builder.add(source, run_bytes), uint32)
                words = builder.or_(words, builder.lshr(low, emitter.constant(16, uint32)))
                least.note(words)
                emitter.write(target, uint32, words)
        with builder.if_then(holds(builder, least.value(), "<", SAFE_EXPONENTS // 2), likely=False):
            builder.store(WORD(1), pointer_to(builder, flag, WORD))

    return part_code(pair)
