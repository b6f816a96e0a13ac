"""A tiled matrix product for any dtype and any strides.

A block computes one tile of the output. It stages a slice of each operand in shared memory, and
each thread adds the slices' products, in order of depth, to a patch that it holds in registers.
"""

from __future__ import annotations

from typing import Any

from numba import cuda

from kernels_cuda.codegen.geometry import BLOCK, PATCH, TILE, TILE_DEPTH, MatmulJob
from kernels_cuda.codegen.native import (
    Native,
    axes_type,
    device_function,
    kernel,
    locate,
    record_type,
    words,
)
from kernels_cuda.codegen.packs import SharedArray, function_of, loader, storer
from numbagrad.backend.lowering import Program

# The padding spreads a column over the memory banks, and leaves each patch aligned.
_PITCH = TILE + PATCH
_SLICE = TILE_DEPTH * _PITCH
_PATCHES = TILE // PATCH


@device_function
def _cell(number: int, by_depth: bool) -> tuple[int, int]:
    """The line and the depth of a slice's element, numbered so that a warp reads neighbours."""
    if by_depth:
        return number // TILE_DEPTH, number % TILE_DEPTH
    return number % TILE, number // TILE


def matmul(
    zero: Program, widen: Program, multiply_add: Program, finish: Program, rank: int
) -> tuple[Any, list[Any]]:
    """``finish`` makes an output of a total, and of a bias if it takes one."""
    [dtype], [wide], has_bias = widen.tensors, widen.outputs, len(finish.tensors) == 2
    size, padding, zeros = dtype.itemsize, function_of(zero, 1), function_of(zero, PATCH)
    load, to_wide = loader(dtype, 1), function_of(widen, 1)
    accumulate, to_output = function_of(multiply_add, PATCH), function_of(finish, PATCH)
    load_bias, store = loader(dtype, PATCH), storer(dtype, PATCH)
    slices = SharedArray("slices", wide, 2 * _SLICE)
    read_one, read_patch, write = slices.reader(1), slices.reader(PATCH), slices.writer()

    def product(addresses: Native, job: MatmulJob, axes: Native) -> None:
        output, a, b, top, left = locate(addresses[:3], axes, cuda.blockIdx.x)
        thread = cuda.threadIdx.x
        row, column = thread // _PATCHES * PATCH, thread % _PATCHES * PATCH
        a_by_depth = abs(job.a_depth) < abs(job.a_row)
        b_by_depth = abs(job.b_depth) < abs(job.b_column)
        row0 = row1 = row2 = row3 = zeros()

        for start in range(0, job.depth, TILE_DEPTH):
            for turn in range(TILE * TILE_DEPTH // BLOCK):
                i, a_k = _cell(turn * BLOCK + thread, a_by_depth)
                j, b_k = _cell(turn * BLOCK + thread, b_by_depth)
                x = y = padding()
                if top + i < job.rows and start + a_k < job.depth:
                    x = to_wide(load(a + (top + i) * job.a_row + (start + a_k) * job.a_depth, 1))
                if left + j < job.columns and start + b_k < job.depth:
                    y = to_wide(
                        load(b + (left + j) * job.b_column + (start + b_k) * job.b_depth, 1)
                    )
                write(a_k * _PITCH + i, x)
                write(_SLICE + b_k * _PITCH + j, y)
            cuda.syncthreads()
            if top + row < job.rows and left + column < job.columns:
                for k in range(TILE_DEPTH):
                    at, ys = k * _PITCH + row, read_patch(_SLICE + k * _PITCH + column)
                    row0 = accumulate(read_one(at), ys, row0)
                    row1 = accumulate(read_one(at + 1), ys, row1)
                    row2 = accumulate(read_one(at + 2), ys, row2)
                    row3 = accumulate(read_one(at + 3), ys, row3)
            cuda.syncthreads()

        row, column = top + row, left + column
        count = job.columns - column
        if count > 0:
            for i in range(row, min(row + PATCH, job.rows)):
                if has_bias:
                    values = to_output(row0, load_bias(addresses[-1] + column * size, count))
                else:
                    values = to_output(row0)
                store(output + (i * job.columns + column) * size, count, values)
                row0, row1, row2 = row1, row2, row3  # registers cannot be indexed

    return kernel(product), [words(3 + has_bias), record_type(MatmulJob), axes_type(rank, 5)]
