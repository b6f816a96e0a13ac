"""The innermost loop of a map: the only part that is compiled for each formula.

It sees rows of neighbouring elements, each at least a vector long: ``layout`` holds the operands'
addresses, then their strides along a row (the item size, or 0), then those between rows. All else
is the business of ``map``, so one compilation serves every layout.
"""

from __future__ import annotations

from typing import Any

from kernels_cpu.codegen.addresses import moved
from kernels_cpu.codegen.formula_code import load_words, loop_code
from kernels_cpu.codegen.native import WORD
from kernels_cpu.codegen.ragged import each, lesser
from kernels_cpu.codegen.vectors import VectorEmitter
from numbagrad.backend.llvm import Value
from numbagrad.backend.lowering import Program

_TINY_FORMULA = 8


def build(program: Program, lanes: int) -> bytes:
    outputs = len(program.outputs)
    count, repeats = outputs + len(program.tensors), [False] * len(program.tensors)
    # A row's last vector may overlap the one before. A second copy of the formula for that vector
    # keeps a test out of the loop, which pays only where the formula is as cheap as the test.
    peeled = len(program.instructions) <= _TINY_FORMULA

    def loop(
        builder: Any, layout: Value, scalars: Value, index: Value, rows: Value, columns: Value
    ) -> None:
        emitter, last = VectorEmitter(builder, lanes), builder.sub(columns, WORD(lanes))
        corners, across, down = (load_words(builder, layout, i * count, count) for i in range(3))
        values = load_words(builder, scalars, 0, 2 * len(program.scalars))

        def evaluate(at: Value) -> None:
            addresses = [moved(builder, x, (at, by)) for x, by in zip(starts, across, strict=True)]
            positions = emitter.count_from(builder.add(index, at)) if program.uses_index else None
            results = emitter.run(program, addresses[outputs:], repeats, values, positions)
            for address, dtype, parts in zip(addresses, program.outputs, results, strict=False):
                emitter.store(address, dtype, parts)

        with each(builder, WORD(0), rows) as row:
            starts = [moved(builder, x, (row, by)) for x, by in zip(corners, down, strict=True)]
            with each(builder, WORD(0), last if peeled else columns, lanes) as column:
                evaluate(column if peeled else lesser(builder, column, last))
            if peeled:
                evaluate(last)

    return loop_code(loop, pointers=2, numbers=3)
