"""The task function of matmul: one block of the output, through the whole depth.

A slab of B is packed into panels that stay in the second-level cache, and strips of A sweep across
them. A task packs for itself, so tasks never wait for one another.
"""

from __future__ import annotations

from typing import Any

from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.addresses import moved
from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    Native,
    ceil_div,
    divide,
    emitted,
    keep_small,
    least,
    locate,
    object_code,
    reader,
    skip,
    stack_words,
    words_at,
)
from kernels_cpu.codegen.pairs import SAFE_EXPONENTS
from kernels_cpu.codegen.parts import call_part, holds
from kernels_cpu.codegen.ragged import each, lesser
from kernels_cpu.codegen.vectors import VectorEmitter
from kernels_cpu.matmul import abi
from kernels_cpu.matmul.abi import DEPTH_BLOCK, GROUP_ROWS, LINE
from numbagrad.backend.dtypes import int64
from numbagrad.backend.llvm import Value

_read_job, _JOB_WORDS = reader(abi.TileJob), len(abi.TileJob._fields)
_two_words = stack_words(2)


@emitted(types.int64)
def _queued(
    builder: Any, size: Value, end: Value, limit: Value, block: Value, part: Value
) -> Value:
    """The end of the queue, after the cache lines of a block, or of one ``part`` in so many."""
    start, down, across, rows, columns = cgutils.unpack_tuple(builder, block)
    (number, parts), by_rows = (
        cgutils.unpack_tuple(builder, part),
        holds(builder, across, "==", size),
    )
    stride, runs, length = (
        builder.select(by_rows, *x) for x in [(down, across), (rows, columns), (columns, rows)]
    )
    first, stop = (
        builder.udiv(builder.mul(runs, builder.add(number, WORD(i))), parts) for i in (0, 1)
    )
    lines = builder.udiv(moved(builder, WORD(LINE - 1), (length, size)), WORD(LINE))
    room = builder.udiv(builder.sub(limit, end), moved(builder, WORD(8), (lines, 8)))
    count, vectors = lesser(builder, builder.sub(stop, first), room), VectorEmitter(builder, 8)
    with each(builder, WORD(0), count) as run, each(builder, WORD(0), lines, vectors.lanes) as line:
        corner = vectors.repeat(
            moved(builder, start, (builder.add(first, run), stride), (line, LINE))
        )
        addresses = builder.add(corner, corner.type([i * LINE for i in range(vectors.lanes)]))
        vectors.store(
            moved(builder, end, (builder.mul(run, lines), 8), (line, 8)), int64, [addresses]
        )
    return moved(builder, end, (builder.mul(count, lines), 8))


def build() -> bytes:
    def multiply_block(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, matrices, exponents = _read_job(words), _two_words(), words_at(scratch)
        task, row_block = divide(task, ceil_div(job.rows, job.task_rows))
        batch_block, column_block = divide(task, ceil_div(job.columns, job.task_columns))
        top, left = row_block * job.task_rows, column_block * job.task_columns
        height, columns = (
            least(job.task_rows, job.rows - top),
            least(job.task_columns, job.columns - left),
        )
        first, c_row, word = batch_block * job.task_batches, job.columns * job.c_column, job.word
        queue, limit = scratch + abi.QUEUE, scratch + abi.QUEUE + 8 * abi.QUEUE_LINES
        bias = row_of_bias = operands[3] + left * job.bias_column if job.has_bias else 0
        if job.has_bias and job.widen:
            row_of_bias = scratch + abi.BIAS
            call_part(job.widen, row_of_bias, 0, word, bias, 0, job.bias_column, 1, columns)
        for batch in range(first, least(first + job.task_batches, job.batches)):
            locate(skip(words, _JOB_WORDS), job.axes, 2, batch, skip(operands, 1), matrices)
            output = operands[0] + (batch * job.rows + top) * c_row + left * job.c_column
            for k in range(0, job.depth, DEPTH_BLOCK):
                depth = least(DEPTH_BLOCK, job.depth - k)
                panels = b = matrices[1] + k * job.b_depth + left * job.b_column
                later = least(DEPTH_BLOCK, job.depth - k - depth)  # the depth of the next slab
                if job.pack_b:
                    panels, source = scratch + abi.PACKED_B, (b, job.b_depth, job.b_column)
                    call_part(
                        job.pack_b,
                        panels,
                        job.panel_row,
                        job.panel,
                        source,
                        depth,
                        columns,
                        scratch,
                    )
                for i in range(0, height, GROUP_ROWS):
                    rows, multiply = least(GROUP_ROWS, height - i), job.multiply
                    a = matrices[0] + (top + i) * job.a_row + k * job.a_depth
                    if job.pack_a:
                        source, a = (a, job.a_row, job.a_depth), scratch + abi.PACKED_A
                        stride = job.packed_row if job.packed_step == word else job.packed_strip
                        call_part(job.pack_a, a, stride, source, depth, rows, scratch + 8)
                    of_b, of_a = exponents[0], exponents[1]
                    if job.pairs and (of_a + of_b < SAFE_EXPONENTS or of_a * of_b == 0):
                        multiply = job.multiply_tiny
                    c = totals = (output + i * c_row, c_row)
                    if job.totals_row:
                        kept = i * job.totals_row * (job.depth > DEPTH_BLOCK)
                        totals = (scratch + abi.TOTALS + kept, job.totals_row)
                    addend = totals if k or job.bias_row else (row_of_bias, 0)
                    if job.bias_row and not k:
                        source = (bias + (top + i) * job.bias_row, job.bias_row, job.bias_column)
                        call_part(job.widen, totals, word, source, rows, columns)
                    strips = (a, job.packed_row, job.packed_step, job.packed_strip)
                    slab = (panels, job.panel_row, job.panel, (depth + job.pairs) >> job.pairs)
                    end = queue
                    if job.fetches:  # the next rows of A, and a share of the next slab
                        row, step, length = i + rows, k, depth
                        if row == height:
                            row, step, length = 0, k + depth, later
                        coming = matrices[0] + (top + row) * job.a_row + step * job.a_depth
                        block = (
                            coming,
                            job.a_row,
                            job.a_depth,
                            least(GROUP_ROWS, height - row),
                            length,
                        )
                        end = _queued(job.size, end, limit, block, (0, 1))
                        block = b + depth * job.b_depth, job.b_depth, job.b_column, later, columns
                        share = divide(i, GROUP_ROWS)[0], ceil_div(height, GROUP_ROWS)
                        end = _queued(job.size, end, limit, block, share)
                    words_at(end)[0] = end
                    call_part(multiply, strips, slab, totals, addend, rows, columns, queue, end)
                    if job.totals_row and k + depth == job.depth:
                        call_part(job.narrow, c, job.c_column, totals, word, rows, columns)

    return object_code(TASK, multiply_block, tuned=False)
