"""The task function that adds the parts of a deep product, strictly in order."""

from __future__ import annotations

from typing import Any

from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.addresses import moved
from kernels_cpu.codegen.elements import Elements
from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    Native,
    ceil_div,
    divide,
    emitted,
    keep_small,
    least,
    object_code,
    reader,
)
from kernels_cpu.codegen.parts import holds
from kernels_cpu.codegen.ragged import each
from kernels_cpu.matmul.abi import SUM_BYTES, SumJob
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

_read_job = reader(SumJob)


def build(part: DType, addend: DType, total: DType, result: DType) -> bytes:
    size, result_size, lanes = part.itemsize, result.itemsize, SUM_BYTES // part.itemsize

    @emitted(types.void)
    def add(builder: Any, target: Value, source: Value, extra: Value, count: Value) -> None:
        (first, step, parts), (bias, across) = (
            cgutils.unpack_tuple(builder, x) for x in (source, extra)
        )
        terms, biases, output = (Elements(builder, x, lanes) for x in (part, addend, result))

        def term(address: Value) -> Value:
            return terms.converted(terms.lines([address], count)[0], part, total)

        running = cgutils.alloca_once_value(builder, term(first))
        with builder.if_then(holds(builder, bias, "!=", 0)):
            value = terms.converted(biases.fetch(bias, across, count), addend, total)
            builder.store(builder.fadd(builder.load(running), value), running)
        with each(builder, WORD(1), parts) as at:
            value = term(moved(builder, first, (at, step)))
            builder.store(builder.fadd(builder.load(running), value), running)
        rounded = output.narrowed(terms.converted(builder.load(running), total, part))
        output.put(target, WORD(result_size), count, rounded)

    def add_parts(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job = _read_job(words)
        across, first = ceil_div(job.columns, lanes), task * job.task_vectors
        for vector in range(first, least(first + job.task_vectors, job.rows * across)):
            row, column = divide(vector, across)
            column *= lanes
            at, bias = row * job.columns + column, 0
            if job.has_bias:
                bias = operands[2] + divide(row, job.bias_rows)[1] * job.bias_row
                bias += column * job.bias_column
            source = operands[1] + at * size, job.rows * job.columns * size, job.count
            count = least(job.columns - column, lanes)
            add(operands[0] + at * result_size, source, (bias, job.bias_column), count)

    return object_code(TASK, add_parts)
