"""Plans a product by register tiles. How it is cut into tasks never changes a bit of the result."""

from __future__ import annotations

import functools
import math

from kernels_cpu.matmul import abi, parts
from kernels_cpu.matmul.abi import DEPTH_BLOCK, LINE, TILE_ROWS
from kernels_cpu.runtime import threads
from kernels_cpu.runtime.launch import bind, stack_words, task_count
from kernels_cpu.runtime.loader import kernel_address
from kernels_cpu.runtime.processor import register_bytes
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import computed_in
from numbagrad.backend.layout import Layout, Shape, byte_strides, ceil_div, merge_axes, round_up
from numbagrad.backend.seam import Signature

# What it costs to pack one element, and to fetch one of A where it lies, in multiply-adds.
_PACK_COST, _FETCH_COST = 24, 12
MULTIPLIES_PER_WORK = 2
_LAG = 0.1  # of a task: threads never keep quite in step
_NEAR_BYTES = 1 << 19


def _packed_a(a: Layout, pairs: bool, steps: int) -> tuple[list[int], int]:
    """The strides of a row, a step and a strip that the tiles see, and the part that packs them."""
    word, in_strips = computed_in(a.dtype).itemsize, a.strides[-1] != 1
    if not in_strips and word == a.dtype.itemsize:
        row = a.strides[-2] * word
        return [row, word, TILE_ROWS * row], 0
    options = a.dtype, pairs, in_strips, register_bytes()
    pack = kernel_address("matmul.packing_jit", "build_a", *options)
    if in_strips:
        return [word, abi.STRIP_WIDTH * word, steps * abi.STRIP_WIDTH * word + LINE], pack
    return [steps * word + LINE, word, TILE_ROWS * (steps * word + LINE)], pack


def plan_tiled_matmul(output: Layout, a: Layout, b: Layout, bias: Layout | None) -> Kernel:
    """The output has the operands' dtype, or the one that they are computed in."""
    (*batch, rows, columns), depth, dtype = output.shape, a.shape[-1], a.dtype
    wide, pairs, tile = computed_in(dtype), parts.multiplies_pairs(dtype), parts.tile_bytes()
    word, rounds = wide.itemsize, output.dtype is not wide
    # Packing writes whole squares of words.
    steps = round_up(min(depth, DEPTH_BLOCK), LINE // dtype.itemsize) >> pairs
    a_strides, b_strides = byte_strides(a), byte_strides(b)
    stack, strides = merge_axes(batch, [a_strides[:-2], b_strides[:-2]])
    batches = math.prod(batch)
    worthwhile = task_count(batches * max(rows, 8) * max(columns, 8) * depth // MULTIPLIES_PER_WORK)

    # A shallow product mostly writes, which is quickest along whole rows, and its slab is small.
    row_bytes = min(abi.SLAB_BYTES // steps, abi.MOST_ROW_BYTES >> 2 * rounds) // tile * tile
    row_bytes = min(row_bytes, round_up(columns * word, tile))
    tallest = round_up(rows, TILE_ROWS)
    if rounds and depth > DEPTH_BLOCK:
        tallest = abi.TOTALS_BYTES // (row_bytes + LINE) // TILE_ROWS * TILE_ROWS
    workers = min(threads.DEFAULT_COUNT, worthwhile)
    (packed_row, packed_step, packed_strip), pack_a = _packed_a(a, pairs, steps)
    costs = (_PACK_COST if pack_a else _FETCH_COST) << pairs, _PACK_COST << pairs
    most = tallest, row_bytes // word
    block = _cut(batches, (rows, columns), most, costs, tile // word, workers)

    panel_row = min(tile, round_up(columns * word, LINE))
    bias_row, bias_column = parts.bias_strides(bias, output)
    widens = bias is not None and (bias_row or bias_column != word or dtype is not wide)
    job = abi.TileJob(
        rows=rows,
        columns=columns,
        depth=depth,
        a_row=a_strides[-2],
        a_depth=a_strides[-1],
        b_depth=b_strides[-2],
        b_column=b_strides[-1],
        c_column=output.dtype.itemsize,
        has_bias=bias is not None,
        bias_row=bias_row,
        bias_column=bias_column,
        task_rows=block[0],
        task_columns=block[1],
        size=dtype.itemsize,
        word=word,
        panel_row=panel_row,
        panel=steps * panel_row + LINE,
        packed_row=packed_row,
        packed_step=packed_step,
        packed_strip=packed_strip,
        multiply=parts.multiplier(wide, "pairs" if pairs else "single"),
        axes=len(stack),
        batches=batches,
        task_batches=ceil_div(batches, worthwhile),
        fetches=a.nbytes + b.nbytes > _NEAR_BYTES,
        pairs=pairs,
        totals_row=(round_up(block[1] * word, LINE) + LINE) * rounds,
        pack_a=pack_a,
        pack_b=parts.panel_packer(dtype, b.strides[-2] == 1 != b.strides[-1], pairs),
        multiply_tiny=pairs and parts.multiplier(wide, "any pairs"),
        widen=parts.converter(dtype, wide) if widens else 0,
        narrow=rounds and parts.converter(wide, dtype),
    )
    buffers = [output, a, b] if bias is None else [output, a, b, bias]
    return bind_tiles(job, stack_words(stack, strides), buffers, worthwhile > 1)


def bind_tiles(job: abi.TileJob, stack: list[int], buffers: list[Layout], lengthy: bool) -> Kernel:
    tasks = ceil_div(job.batches, job.task_batches) * ceil_div(job.rows, job.task_rows)
    tasks *= ceil_div(job.columns, job.task_columns)
    function = kernel_address("matmul.jit", "build")
    return bind(function, [*job, *stack], tasks, Signature("matmul", buffers), lengthy)


@functools.lru_cache(1024)
def _cut(
    batches: int, sizes: Shape, most: Shape, costs: Shape, tile_columns: int, workers: int
) -> Shape:
    """The block of the output for one task that lets the last thread finish soonest."""

    def lengths(size: int, longest: int, multiple: int) -> list[tuple[int, int]]:
        fewest, choices = ceil_div(size, longest), min(4 * workers, 64) if workers > 1 else 1
        found = {-(-size // (n * multiple)) * multiple for n in range(fewest, fewest + choices)}
        return [(length, -(-size // length)) for length in found]

    widths = lengths(sizes[1], most[1], tile_columns)
    return min(
        (
            (-(-batches * down * across // workers) + _LAG)
            * (height * (width + costs[0]) + costs[1] * width),
            height,
            width,
        )
        for height, down in lengths(sizes[0], most[0], TILE_ROWS)
        for width, across in widths
    )[1:]
