"""The innermost loop of a map: the only part that is compiled for each formula.

It sees rows of neighbouring elements, each at least a vector long: ``layout`` holds the operands'
addresses, then their strides along a row (the item size, or 0), then those between rows. All else
is the business of ``map``, so one compilation serves every layout.
"""

from __future__ import annotations

from typing import Any

from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.native import (
    WORDS,
    Native,
    advance,
    emitted,
    keep_small,
    object_code,
    reader,
    skip,
)
from kernels_cpu.codegen.vectors import VectorEmitter
from numbagrad.backend.lowering import Program

_TINY_FORMULA = 8


def build(program: Program, lanes: int) -> bytes:
    outputs = len(program.outputs)
    count = outputs + len(program.tensors)
    read_operands, read_scalars = reader(count), reader(2 * len(program.scalars))

    @emitted(types.void)
    def evaluate(builder: Any, operands: Any, scalars: Any, index: Any) -> None:
        emitter, addresses = VectorEmitter(builder, lanes), cgutils.unpack_tuple(builder, operands)
        repeats, positions = [False] * len(program.tensors), emitter.count_from(index)
        results = emitter.run(program, addresses[outputs:], repeats, scalars, positions)
        for address, dtype, parts in zip(addresses, program.outputs, results, strict=False):
            emitter.store(address, dtype, parts)

    # A row's last vector may overlap the one before. A second copy of the formula for that vector
    # keeps a test out of the loop, which pays only where the formula is as cheap as the test.
    peeled = len(program.instructions) <= _TINY_FORMULA

    def loop(layout: Native, scalars: Native, index: int, rows: int, columns: int) -> None:
        keep_small()
        starts, values = read_operands(layout), read_scalars(scalars)
        across, down = read_operands(skip(layout, count)), read_operands(skip(layout, 2 * count))
        while rows > 0:
            column, last = 0, columns - lanes
            while column < (last if peeled else columns):
                at = column if peeled or column < last else last
                evaluate(advance(starts, across, at), values, index + at)
                column += lanes
            if peeled:
                evaluate(advance(starts, across, last), values, index + last)
            starts, rows = advance(starts, down, 1), rows - 1

    return object_code(types.void(WORDS, WORDS, types.int64, types.int64, types.int64), loop)
