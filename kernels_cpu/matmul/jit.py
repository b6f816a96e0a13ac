"""The task function of matmul: one block of the output, through the whole depth.

A slab of B is packed into panels that stay in the second-level cache. Strips of A, which stay in
the first, sweep across them, and each tile of C is summed in registers. A task packs for itself,
so tasks never wait for one another.
"""

from __future__ import annotations

import operator

from kernels_cpu.codegen.addresses import prefetch
from kernels_cpu.codegen.native import (
    TASK,
    Native,
    ceil_div,
    divide,
    helper,
    least,
    locate,
    object_code,
    reader,
    skip,
    stack_words,
)
from kernels_cpu.codegen.vectors import function_of, loader, storer
from kernels_cpu.matmul.tiles_jit import (
    STRIP_WIDTH,
    TRANSPOSE_BYTES,
    tile_multiplier,
    transposer,
)
from kernels_cpu.runtime import abi
from kernels_cpu.runtime.abi import DEPTH_BLOCK, TILE_ROWS
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import cast
from numbagrad.backend.formula import Formula

_read_job = reader(abi.MatmulJob)
_JOB_WORDS = len(abi.MatmulJob._fields)
_two_words = stack_words(2)

_STRIPS = 8  # packed together, so that whole cache lines of a transposed A are used
_PACKED_A, _PACKED_B = 1 << 12, 1 << 18  # offsets in scratch; a spare tile comes first
_MOST_PREFETCHES = 32  # for one tile; more would stall it
_AHEAD = 8  # rows to prefetch while packing: the hardware does not follow long strides
_PANEL_GAP = 64  # keeps the panels out of one another's cache sets


def _b_packer(dtype: DType, panel_bytes: int) -> Native:
    size, width = dtype.itemsize, panel_bytes // dtype.itemsize
    group, transpose = TRANSPOSE_BYTES // size, transposer(dtype)
    load, store = loader(dtype, width), storer(dtype, width)
    load_one, store_one = loader(dtype, 1), storer(dtype, 1)
    zeros = function_of(Formula.trace(lambda: cast(0, dtype), []).lower(), width)

    @helper
    def pack(panels: int, b: int, down: int, across: int, depth: int, columns: int) -> None:
        stride, whole, packed = depth * panel_bytes + _PANEL_GAP, columns // width, 0
        if across == size:
            packed = depth
            for k in range(depth):
                for p in range(whole):
                    prefetch(b + (k + _AHEAD) * down + p * panel_bytes)
                    store(
                        panels + p * stride + k * panel_bytes, load(b + k * down + p * panel_bytes)
                    )
        elif down == size:
            packed = depth & -group
            for j in range(0, whole * width, 2 * group):
                target, source = panels + j // width * stride + j % width * size, b + j * across
                for k in range(0, packed, group):
                    transpose(target + k * panel_bytes, panel_bytes, source + k * size, across)
        for p in range(ceil_div(columns, width)):
            for k in range(packed if p < whole else 0, depth):
                target, source = (
                    panels + p * stride + k * panel_bytes,
                    b + k * down + p * width * across,
                )
                store(target, zeros())
                for j in range(least(width, columns - p * width)):
                    store_one(target + j * size, load_one(source + j * across))

    return pack


def _a_packer(dtype: DType) -> Native:
    size, line = dtype.itemsize, STRIP_WIDTH * dtype.itemsize
    load, store = loader(dtype, STRIP_WIDTH), storer(dtype, STRIP_WIDTH)
    load_one, store_one = loader(dtype, 1), storer(dtype, 1)

    @helper
    def pack(
        strips: int, a: int, down: int, across: int, depth: int, rows: int, readable: int
    ) -> None:
        stride, whole = depth * line + _PANEL_GAP, 0
        if down == size:  # the strips whose padding, too, lies inside A
            whole = least(ceil_div(rows, TILE_ROWS), (readable - STRIP_WIDTH) // TILE_ROWS + 1)
            for k in range(depth):
                target, source, s = strips + k * line, a + k * across, 0
                for part in range(0, _STRIPS * TILE_ROWS * size + 1, 64):
                    prefetch(source + _AHEAD * across + part)
                while s < whole:
                    store(target + s * stride, load(source + s * TILE_ROWS * size))
                    s += 1
        for row in range(max(whole, 0) * TILE_ROWS, rows):
            target = strips + row // TILE_ROWS * stride + row % TILE_ROWS * size
            for k in range(depth):
                store_one(target + k * line, load_one(a + row * down + k * across))

    return pack


def _strip_multiplier(dtype: DType, panel_bytes: int) -> Native:
    size, width = dtype.itemsize, panel_bytes // dtype.itemsize
    multiply = tile_multiplier(dtype, panel_bytes)
    load, store = loader(dtype, 1), storer(dtype, 1)
    add = function_of(Formula.trace(operator.add, [dtype, dtype]).lower(), 1)

    @helper
    def sweep(
        a: Native,
        scratch: int,
        depth: int,
        c: Native,
        addend: Native,
        rows: int,
        columns: int,
        coming: Native,
    ) -> None:
        ahead, step, count = coming
        (target, c_row), (extra, extra_row), panel = c, addend, scratch + _PACKED_B
        while columns > 0:
            for i in range(count):
                prefetch(ahead + i * step)
            ahead += panel_bytes
            ragged = columns < width  # such a tile is made in scratch, and copied out
            into = (scratch, panel_bytes) if ragged else (target, c_row)
            plus = (0 if ragged else extra, extra_row)
            multiply(rows, 2 * columns <= width, a, (panel, depth), into, plus)
            for i in range(rows if ragged else 0):
                for j in range(columns):
                    value = load(scratch + i * panel_bytes + j * size)
                    if extra:
                        value = add(value, load(extra + i * extra_row + j * size))
                    store(target + i * c_row + j * size, value)
            panel += depth * panel_bytes + _PANEL_GAP
            target, columns = target + panel_bytes, columns - width
            if extra:
                extra += panel_bytes

    return sweep


def build(dtype: DType, panel_bytes: int) -> bytes:
    size, line = dtype.itemsize, STRIP_WIDTH * dtype.itemsize
    pack_a, pack_b = _a_packer(dtype), _b_packer(dtype, panel_bytes)
    sweep = _strip_multiplier(dtype, panel_bytes)

    def multiply_block(words: Native, operands: Native, task: int, scratch: int) -> None:
        job, matrices = _read_job(words), _two_words()
        task, row_block = divide(task, ceil_div(job.rows, job.task_rows))
        batch_block, column_block = divide(task, ceil_div(job.columns, job.task_columns))
        top, left = row_block * job.task_rows, column_block * job.task_columns
        bottom, columns = (
            least(top + job.task_rows, job.rows),
            least(job.task_columns, job.columns - left),
        )
        bias = operands[3] + left * size if job.has_bias else 0
        first, c_row = batch_block * job.task_batches, job.columns * size
        for batch in range(first, least(first + job.task_batches, job.batches)):
            locate(skip(words, _JOB_WORDS), job.axes, 2, batch, skip(operands, 1), matrices)
            for k in range(0, job.depth, DEPTH_BLOCK):
                depth = least(DEPTH_BLOCK, job.depth - k)
                b = matrices[1] + k * job.b_depth + left * job.b_column
                pack_b(scratch + _PACKED_B, b, job.b_depth, job.b_column, depth, columns)
                # While this slab is used the next one is fetched, a few rows with each tile.
                coming = b + DEPTH_BLOCK * job.b_depth
                share = ceil_div(DEPTH_BLOCK * TILE_ROWS, bottom - top)
                if job.b_column != size or k + depth == job.depth or share > _MOST_PREFETCHES:
                    share = 0
                for row in range(top, bottom, TILE_ROWS):
                    a, rows = matrices[0] + row * job.a_row + k * job.a_depth, bottom - row
                    strip, height = (a, job.a_row, job.a_depth), least(TILE_ROWS, rows)
                    if job.a_depth != size:
                        slot, packed = (row - top) // TILE_ROWS % _STRIPS, scratch + _PACKED_A
                        if slot == 0:
                            rows = least(_STRIPS * TILE_ROWS, rows)
                            pack_a(packed, a, job.a_row, job.a_depth, depth, rows, job.rows - row)
                        strip = (packed + slot * (depth * line + _PANEL_GAP), size, line)
                    c = operands[0] + (batch * job.rows + row) * c_row + left * size
                    addend, hint = (c, c_row) if k else (bias, 0), (coming, job.b_depth, share)
                    sweep(strip, scratch, depth, (c, c_row), addend, height, columns, hint)
                    coming += share * job.b_depth

    return object_code(TASK, multiply_block)
