"""A scatter of single elements in the order given, with no sort. Every row number is checked."""

from __future__ import annotations

from kernels_cpu.codegen.native import TASK, Native, least, object_code, reader, words_at
from kernels_cpu.codegen.vectors import function_of, loader, storer
from kernels_cpu.rows.abi import DirectJob
from numbagrad.backend.lowering import Program

_read_job = reader(DirectJob)


def build(step: Program) -> bytes:
    """``step`` gives an element's new value from its old one and the one that arrives."""
    (dtype,) = step.outputs
    combine, load, store = function_of(step, 1), loader(dtype, 1), storer(dtype, 1)

    def scatter(words: Native, operands: Native, task: int, scratch: int) -> None:
        job, rows = _read_job(words), words_at(operands[2])
        first = task * job.task_columns
        for column in range(first, least(first + job.task_columns, job.columns)):
            table = operands[0] + column * job.table_across
            listed = operands[1] + column * job.list_across
            for i in range(job.rows):
                row = rows[i]
                if 0 <= row < job.height:
                    to = table + row * job.table_down
                    store(to, combine(load(to), load(listed + i * job.list_down)))

    return object_code(TASK, scatter)
