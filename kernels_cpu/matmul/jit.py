"""The task function of matmul: one block of the output, through the whole depth.

A slab of B is packed into panels that stay in the second-level cache, and strips of A sweep across
them. A task packs for itself, so tasks never wait for one another.
"""

from __future__ import annotations

from kernels_cpu.codegen.native import (
    TASK,
    Native,
    ceil_div,
    divide,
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
from kernels_cpu.codegen.parts import call_part
from kernels_cpu.matmul import abi
from kernels_cpu.matmul.abi import DEPTH_BLOCK, GROUP_ROWS, TILE_ROWS

_read_job, _JOB_WORDS = reader(abi.TileJob), len(abi.TileJob._fields)
_two_words = stack_words(2)

_MOST_PREFETCHES = 32  # for one tile; more would stall it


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
                share = ceil_div(DEPTH_BLOCK * TILE_ROWS, height)
                if (
                    job.b_column != job.c_column
                    or k + depth == job.depth
                    or share > _MOST_PREFETCHES
                ):
                    share = 0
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
                    coming = b + (DEPTH_BLOCK + divide(i, TILE_ROWS)[0] * share) * job.b_depth
                    hint = (coming, job.b_depth, job.b_column, share)
                    call_part(multiply, strips, slab, totals, addend, rows, columns, hint)
                    if job.totals_row and k + depth == job.depth:
                        call_part(job.narrow, c, job.c_column, totals, word, rows, columns)

    return object_code(TASK, multiply_block)
