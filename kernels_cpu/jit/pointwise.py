"""The innermost loop of a map: the only part that is compiled for each formula.

It sees whole vectors of neighbouring elements. Strides, broadcasting and ragged ends are the
business of ``map``, so one compilation serves every layout.
"""

from __future__ import annotations

from typing import Any

from numba import types
from numba.core import cgutils

from kernels_cpu.jit.native import WORDS, Native, advance, emitted, object_code, reader
from kernels_cpu.jit.vectors import VectorEmitter
from numbagrad.backend.lowering import Program


def build(program: Program, lanes: int) -> bytes:
    outputs = len(program.outputs)
    read_operands = reader(outputs + len(program.tensors))
    read_scalars = reader(2 * len(program.scalars))

    @emitted(types.void)
    def evaluate(builder: Any, operands: Any, scalars: Any, index: Any) -> None:
        emitter, addresses = VectorEmitter(builder, lanes), cgutils.unpack_tuple(builder, operands)
        repeats, positions = [False] * len(program.tensors), emitter.count_from(index)
        results = emitter.run(program, addresses[outputs:], repeats, scalars, positions)
        for address, dtype, parts in zip(addresses, program.outputs, results, strict=False):
            emitter.store(address, dtype, parts)

    def loop(addresses: Native, steps: Native, scalars: Native, index: int, vectors: int) -> None:
        starts, strides, values = (
            read_operands(addresses),
            read_operands(steps),
            read_scalars(scalars),
        )
        done = 0
        while done < vectors:
            evaluate(advance(starts, strides, done), values, index + done * lanes)
            done += 1

    return object_code(types.void(WORDS, WORDS, WORDS, types.int64, types.int64), loop)
