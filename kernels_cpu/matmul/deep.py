"""Plans a deep product as a batch of shallower ones, whose results are then added.

Beyond one slice of depth every product is cut so, which keeps its error from growing. Within one,
a small result is cut into its blocks, with the same bits: threads that shared out so small a result
would each read most of both operands.
"""

from __future__ import annotations

import math
from typing import Any

from kernels_cpu.matmul.abi import DEPTH_BLOCK, DEPTH_SLICE, SUM_BYTES, SumJob
from kernels_cpu.matmul.parts import bias_strides
from kernels_cpu.runtime import threads
from kernels_cpu.runtime.launch import bind, task_count
from kernels_cpu.runtime.loader import kernel_address
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType, computed_in, float64
from numbagrad.backend.layout import Layout, ceil_div
from numbagrad.backend.seam import Signature
from numbagrad.backend.staging import chained

_DEPTH_PER_SIDE, _FEWEST_BLOCKS = 32, 8
_DOTS = 32  # that fill the lanes


def _is_better_in_blocks(output: Layout, depth: int) -> bool:
    *batch, rows, columns = output.shape
    if depth < max(_FEWEST_BLOCKS * DEPTH_BLOCK, _DEPTH_PER_SIDE * max(rows, columns)):
        return False
    if rows == columns == 1:
        return output.size < _DOTS
    is_small = 4 * rows * columns <= DEPTH_BLOCK * (rows + columns)  # beside a block's operands
    is_shared = task_count(output.size * depth // 2) > 1 and threads.DEFAULT_COUNT > 1
    return is_small and is_shared and math.prod(batch) < 4 * threads.DEFAULT_COUNT


def _plan_sum(output: Layout, parts: Layout, bias: Layout | None, total: DType) -> Kernel:
    """The first of the parts, the bias, and the others, added in that order as ``total``."""
    rows, columns = (
        (1, output.size) if bias is None else (math.prod(output.shape[:-1]), output.shape[-1])
    )
    vectors = rows * ceil_div(columns * parts.dtype.itemsize, SUM_BYTES)
    each = ceil_div(vectors, task_count(parts.nbytes))
    job = SumJob(
        *(parts.shape[0], rows, columns, each),
        *(bias is not None, output.shape[-2], *bias_strides(bias, output)),
    )
    types = parts.dtype, (bias or parts).dtype, total, output.dtype
    buffers = [output, parts] if bias is None else [output, parts, bias]
    function = kernel_address("matmul.deep_jit", "build", *types)
    return bind(function, job, ceil_div(vectors, each), Signature("add slices", buffers))


def with_slices_added(kernel: Kernel, slices: Layout, dtype: DType) -> Kernel:
    """``kernel`` writes ``slices``, whose total over the first axis is the output, of ``dtype``."""
    output = slices.dense((1, slices.size // slices.shape[0]), dtype)
    return chained(kernel, slices, _plan_sum(output, slices, None, float64))


def plan_deep_matmul(output: Layout, a: Layout, b: Layout, bias: Layout | None) -> Kernel | None:
    """None unless the product is that deep."""
    (*batch, rows, columns), depth, device = output.shape, a.shape[-1], output.device
    wide = computed_in(a.dtype)
    if depth > DEPTH_SLICE:
        length, total = DEPTH_SLICE, float64
    elif _is_better_in_blocks(output, depth):
        length, total = DEPTH_BLOCK, wide
    else:
        return None

    whole, rest = divmod(depth, length)
    a_step, b_step = length * a.strides[-1], length * b.strides[-2]
    parts = output.dense((whole + (rest > 0), *output.shape), wide)
    multiply_whole = device.plan_matmul(
        parts.dense((whole, *output.shape)),
        a.strided((whole, *batch, rows, length), (a_step, *a.strides)),
        b.strided((whole, *batch, length, columns), (b_step, *b.strides)),
        None,
    )
    if rest:
        ends = (
            a.strided((*batch, rows, rest), a.strides),
            b.strided((*batch, rest, columns), b.strides),
        )
        multiply_rest = device.plan_matmul(parts.dense(output.shape), *ends, None)
    add, last = _plan_sum(output, parts, bias, total), whole * output.size * wide.itemsize
    a_shift, b_shift = (whole * step * a.dtype.itemsize for step in (a_step, b_step))

    def multiply(c: Any, c_at: int, x: Any, x_at: int, y: Any, y_at: int, *extra: Any) -> None:
        temporary = device.allocate(parts.nbytes)
        multiply_whole(temporary, 0, x, x_at, y, y_at)
        if rest:
            multiply_rest(temporary, last, x, x_at + a_shift, y, y_at + b_shift)
        add(c, c_at, temporary, 0, *extra)

    return multiply
