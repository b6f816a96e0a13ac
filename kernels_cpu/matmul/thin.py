"""Plans a product with so few rows or columns that packing would cost more than it saves."""

from __future__ import annotations

import math

from kernels_cpu.matmul.thin_abi import MAX_ROWS, MAX_SPAN_BYTES, ThinJob
from kernels_cpu.runtime import threads
from kernels_cpu.runtime.launch import bind, stack_words, task_count
from kernels_cpu.runtime.loader import kernel_address
from kernels_cpu.runtime.processor import cpu_features
from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, merge_axes, round_up
from numbagrad.backend.seam import Signature

_WORTH_COMPILING = 1 << 14  # elements of the large matrix


def plan_thin_matmul(output: Layout, a: Layout, b: Layout, bias: Layout | None) -> Kernel | None:
    """None if the tiled kernel is the better one. The bits are the same."""
    *batch, rows, columns = output.shape
    size, depth, batches = output.dtype.itemsize, a.shape[-1], math.prod(batch)
    (*a_batch, a_row, a_depth), (*b_batch, b_depth, b_column) = byte_strides(a), byte_strides(b)
    c_steps, bias_steps, thin = (columns * size, size), (0, size), int(columns < rows)
    if thin:  # work on the transposed product
        rows, columns, c_steps, bias_steps = columns, rows, c_steps[::-1], bias_steps[::-1]
        a_row, a_depth, b_depth, b_column = b_column, b_depth, a_depth, a_row
    lanes = (64 if "avx512f" in cpu_features() else 32) // size
    width, transposed = 2 * lanes, b_column != size
    if rows > MAX_ROWS or columns < width or size not in (b_depth, b_column):
        return None
    if batches * columns * depth < _WORTH_COMPILING:
        return None

    worthwhile = task_count(batches * columns * depth * size)
    task_batches = ceil_div(batches, worthwhile)
    # Along rows, every cut shortens the stretches of memory that are read.
    parts = worthwhile if transposed else min(worthwhile, threads.DEFAULT_COUNT)
    task_columns = round_up(ceil_div(columns, ceil_div(parts, batches)), width)
    span = width if transposed else MAX_SPAN_BYTES // (rows * size) // width * width
    stack, strides = merge_axes(batch, [a_batch, b_batch])
    job = ThinJob(
        *(columns, depth, thin, a_row, a_depth, b_depth, b_column, *c_steps),
        *(bias is not None, *bias_steps, len(stack), batches, task_batches, task_columns, span),
    )
    function = kernel_address("matmul.thin_jit", "build", output.dtype, rows, lanes, transposed)
    tasks = ceil_div(batches, task_batches) * ceil_div(columns, task_columns)
    buffers = [output, a, b] if bias is None else [output, a, b, bias]
    words = [*job, *stack_words(stack, strides)]
    return bind(function, words, tasks, Signature("matmul", buffers), lengthy=worthwhile > 1)
