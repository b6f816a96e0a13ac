"""A scatter of single elements in the order given, with no sort. Every row number is checked."""

from __future__ import annotations

from kernels_cpu.jit.native import TASK, Native, object_code, reader, words_at
from kernels_cpu.jit.vectors import function_of, loader, storer
from numbagrad.backend.lowering import Program

_read_job, _read_operands = reader(4), reader(3)


def build(step: Program) -> bytes:
    """``step`` gives an element's new value from its old one and the one that arrives."""
    (dtype,) = step.outputs
    combine, load, store = function_of(step, 1), loader(dtype, 1), storer(dtype, 1)

    def scatter(words: Native, operands: Native, task: int, scratch: int) -> None:
        height, target_step, count, value_step = _read_job(words)
        target, values, rows = _read_operands(operands)
        for i in range(count):
            row = words_at(rows)[i]
            if 0 <= row < height:
                to = target + row * target_step
                store(to, combine(load(to), load(values + i * value_step)))

    return object_code(TASK, scatter)
