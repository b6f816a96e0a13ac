"""Plans a matrix product. How it is cut into tasks never changes a bit of the result."""

from __future__ import annotations

import functools
import math

from kernels_cpu.map.plan import plan_map
from kernels_cpu.matmul.deep import plan_deep_matmul
from kernels_cpu.matmul.thin import plan_thin_matmul
from kernels_cpu.runtime import abi, threads
from kernels_cpu.runtime.launch import bind, stack_words, task_count
from kernels_cpu.runtime.loader import kernel_address
from kernels_cpu.runtime.processor import cpu_features
from numbagrad.backend import dtypes
from numbagrad.backend.device import Kernel
from numbagrad.backend.expr import Expr, fma
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, Shape, byte_strides, ceil_div, merge_axes, round_up
from numbagrad.backend.seam import Signature
from numbagrad.backend.staging import plan_matmul_by_reduction, plan_matmul_in

# What it costs to pack one element of B, and to fetch one of A, in multiply-adds.
_PACK_COST, _FETCH_COST = 8, 4
_MULTIPLIES_PER_WORK = 2
_LONG_ROW = 256  # chooses between orders of summation: changing it changes results
_MOST_WIDENING = 16  # keeps the gaps between a shallow slab's many panels within scratch


def tile_bytes() -> int:
    """The width of the register tile: 12 AVX2 registers, or 24 of AVX-512 or NEON."""
    return 256 if "avx512f" in cpu_features() else 64


def plan_matmul(output: Layout, a: Layout, b: Layout, bias: Layout | None) -> Kernel:
    if output.dtype in dtypes.HALVES:
        return plan_matmul_in(dtypes.float32, output, a, b, bias)
    *batch, rows, columns = output.shape
    if output.dtype.kind is not dtypes.Kind.FLOAT or _is_dot_products(output, a, b):
        return plan_matmul_by_reduction(output, a, b, bias)
    if a.shape[-1] == 1:
        return _plan_outer_product(output, a, b, bias)
    if special := plan_deep_matmul(output, a, b, bias) or plan_thin_matmul(output, a, b, bias):
        return special

    a_strides, b_strides, itemsize = byte_strides(a), byte_strides(b), output.dtype.itemsize
    stack, strides = merge_axes(batch, [a_strides[:-2], b_strides[:-2]])
    batches, depth = math.prod(batch), a.shape[-1]
    worthwhile = task_count(batches * max(rows, 8) * columns * depth // _MULTIPLIES_PER_WORK)
    task_batches = ceil_div(batches, worthwhile)
    task_rows, task_columns = _cut(batches, (rows, columns, depth), itemsize, worthwhile)
    tasks = ceil_div(batches, task_batches) * ceil_div(rows, task_rows)
    tasks *= ceil_div(columns, task_columns)
    job = abi.MatmulJob(
        *(rows, columns, depth, a_strides[-2], a_strides[-1], b_strides[-2], b_strides[-1]),
        *(bias is not None, len(stack), batches, task_batches, task_rows, task_columns),
    )
    function = kernel_address("matmul.jit", "build", output.dtype, tile_bytes())
    buffers = [output, a, b] if bias is None else [output, a, b, bias]
    words = [*job, *stack_words(stack, strides)]
    return bind(function, words, tasks, Signature("matmul", buffers), lengthy=worthwhile > 1)


def _is_dot_products(output: Layout, a: Layout, b: Layout) -> bool:
    """Long rows times one vector: a reduction reads them in order, and transposes nothing."""
    rows, columns = output.shape[-2:]
    in_runs = a.strides[-1] == b.strides[-2] == 1 and a.shape[-1] >= _LONG_ROW
    return columns == 1 and (rows == 1 or (in_runs and output.size == rows))


@functools.cache
def _one_term(dtype: dtypes.DType, operands: int) -> Formula:
    def term(a: Expr, b: Expr, bias: Expr | None = None) -> Expr:
        product = fma(a, b, 0)  # as in the tile, where -1 * 0 is +0
        return product if bias is None else product + bias

    return Formula.trace(term, [dtype] * operands)


def _plan_outer_product(output: Layout, a: Layout, b: Layout, bias: Layout | None) -> Kernel:
    """It only writes, and a map does that in the order of memory."""
    inputs = [x.broadcast_to(output.shape) for x in (a, b, bias) if x is not None]
    return plan_map(_one_term(output.dtype, len(inputs)), [output], inputs)


def _cut(batches: int, sizes: Shape, itemsize: int, worthwhile: int) -> tuple[int, int]:
    """The block of the output for one task that lets the last thread finish soonest."""
    rows, columns, depth = sizes
    workers, tile_columns = min(threads.DEFAULT_COUNT, worthwhile), tile_bytes() // itemsize

    def duration(block: tuple[int, int]) -> float:
        height, width = block
        tasks = batches * ceil_div(rows, height) * ceil_div(columns, width)
        each = height * width + _PACK_COST * width + _FETCH_COST * height
        # Threads never keep quite in step, and the last task's length is what that costs.
        return (ceil_div(tasks, workers) + 0.25 * (workers > 1)) * each

    # A shallow product mostly writes, which is quickest along whole rows, and its slab is small.
    widening = min(max(abi.DEPTH_BLOCK // depth, 1), _MOST_WIDENING)
    fewest = ceil_div(columns * itemsize, abi.MAX_BLOCK_BYTES * widening)
    parts = range(min(4 * workers, 64))
    heights = {round_up(ceil_div(rows, 1 + more), abi.TILE_ROWS) for more in parts}
    widths = {round_up(ceil_div(columns, fewest + more), tile_columns) for more in parts}
    return min(((h, w) for h in sorted(heights) for w in sorted(widths)), key=duration)
