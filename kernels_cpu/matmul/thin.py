"""Plans a product with so few rows or columns that packing would cost more than it saves."""

from __future__ import annotations

import math

from kernels_cpu.matmul import parts
from kernels_cpu.matmul.abi import THIN_SPAN_BYTES, ThinJob
from kernels_cpu.runtime import threads
from kernels_cpu.runtime.launch import bind, stack_words, task_count
from kernels_cpu.runtime.loader import kernel_address
from kernels_cpu.runtime.processor import register_bytes
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import computed_in
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, merge_axes, round_up
from numbagrad.backend.seam import Signature

_WORTH_COMPILING = 1 << 14  # elements of the large matrix
_FEWEST_COLUMNS = 4


def plan_thin_matmul(output: Layout, a: Layout, b: Layout, bias: Layout | None) -> Kernel | None:
    """None if the tiled kernel is the better one. The bits are the same."""
    (*batch, rows, columns), depth, size = output.shape, a.shape[-1], a.dtype.itemsize
    few, most = min(rows, columns), register_bytes() // 8  # two registers of sums for each
    if few > most or output.size * depth < _WORTH_COMPILING * few:
        return None
    (*a_batch, a_row, a_depth), (*b_batch, b_depth, b_column) = byte_strides(a), byte_strides(b)
    stack, strides = merge_axes(batch, [a_batch, b_batch])
    c_steps, bias_steps = byte_strides(output)[-2:], parts.bias_strides(bias, output)
    thin, a_column = int(columns < rows), 0
    if thin:  # work on the transposed product
        rows, columns, c_steps, bias_steps = columns, rows, c_steps[::-1], bias_steps[::-1]
        a_row, a_depth, b_depth, b_column = b_column, b_depth, a_depth, a_row
    method = "streams" if b_column == size else "squares"
    if columns == 1 and a_depth == b_depth == size:  # a batch of dot products, one in each lane
        columns, a_column, b_column = stack.pop(), strides[0].pop(), strides[1].pop()
        method, bias_steps = "dots" if a_column else "squares", [0, 0]
    if columns < _FEWEST_COLUMNS or size not in (b_depth, b_column):
        return None
    if method == "squares" and 2 * rows > most:  # a square needs the other half
        return None

    wide, batches = computed_in(a.dtype), math.prod(stack)
    lanes = register_bytes() // wide.itemsize
    width, worthwhile = 2 * lanes, task_count(batches * columns * depth * size)
    span, tasks = width, worthwhile
    if method == "streams":  # every cut shortens the stretches of memory that are read
        span = THIN_SPAN_BYTES // (rows * wide.itemsize) // width * width
        tasks = min(worthwhile, threads.DEFAULT_COUNT)
    job = ThinJob(
        rows=rows,
        columns=columns,
        depth=depth,
        thin=thin,
        a_row=a_row,
        a_depth=a_depth,
        a_column=a_column,
        b_depth=b_depth,
        b_column=b_column,
        c_row=c_steps[0],
        c_column=c_steps[1],
        c_batch=rows * columns * output.dtype.itemsize,
        has_bias=bias is not None,
        bias_row=bias_steps[0],
        bias_column=bias_steps[1],
        axes=len(stack),
        batches=batches,
        task_batches=ceil_div(batches, worthwhile),
        task_columns=round_up(ceil_div(columns, ceil_div(tasks, batches)), width),
        span=span,
        word=wide.itemsize,
        accumulate=kernel_address("matmul.thin_jit", "build_sums", a.dtype, rows, lanes, method),
        widen=parts.converter(a.dtype, wide),
        narrow=parts.converter(wide, output.dtype),
    )
    tasks = ceil_div(batches, job.task_batches) * ceil_div(columns, job.task_columns)
    buffers = [output, a, b] if bias is None else [output, a, b, bias]
    function = kernel_address("matmul.thin_jit", "build")
    words = [*job, *stack_words(stack, strides)]
    return bind(function, words, tasks, Signature("matmul", buffers), lengthy=worthwhile > 1)
