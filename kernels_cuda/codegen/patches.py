"""Products of tiles through shared memory, of which each thread holds a patch in registers.

A patch is a pack of ``PATCH`` rows, one after another. The threads that share those rows are
neighbours in one warp. A matrix in memory is its address, its pitch and its number of rows.
"""

from __future__ import annotations

from typing import Any

from numba import cuda
from numba.cuda import types

from kernels_cuda.attention.geometry import ABREAST
from kernels_cuda.codegen.emitter import Chunk, ScalarEmitter
from kernels_cuda.codegen.geometry import BLOCK, PATCH, TILE, WIDE_BYTES
from kernels_cuda.codegen.native import Native, device_function, emitted
from kernels_cuda.codegen.packs import (
    SharedArray,
    function_of,
    loader,
    masker,
    pack_type,
    shuffle_xor,
    storer,
)
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Parts, Value
from numbagrad.backend.lowering import Program

_PITCH = TILE + PATCH  # the padding spreads a column over the memory banks


@device_function
def corner() -> tuple[int, int]:
    """The first row and column of this thread's patch in a square tile."""
    return cuda.threadIdx.x // ABREAST * PATCH, cuda.threadIdx.x % ABREAST * PATCH


def rows_of(patch: Parts) -> list[Parts]:
    width = len(patch) // PATCH
    return [patch[at : at + width] for at in range(0, len(patch), width)]


@emitted(lambda values, patch: patch)
def along_rows(builder: Any, values: Parts, patch: Parts) -> Parts:
    """A value for each row, repeated to the shape of ``patch``."""
    return [value for value in values for _ in range(len(patch) // PATCH)]


@emitted(lambda patch: patch)
def transposed(builder: Any, patch: Parts) -> Parts:
    return [value for column in zip(*rows_of(patch), strict=True) for value in column]


@emitted(lambda patch: types.UniTuple(types.UniTuple(patch.dtype, len(patch) // PATCH), PATCH))
def split(builder: Any, patch: Parts) -> list[Parts]:
    return rows_of(patch)


@emitted(lambda pack: types.UniTuple(types.UniTuple(pack.dtype, 1), len(pack)))
def _singly(builder: Any, pack: Parts) -> list[Parts]:
    return [[value] for value in pack]


def row_reducer(combine: Program) -> Native:
    """``reduce(patch)`` gives a total for each of the tile's rows. The whole warp must call it."""
    merge = function_of(combine, PATCH)

    def reduce(patch: Native) -> Native:
        a, b, c, d = split(transposed(patch))
        totals, distance = merge(merge(a, b), merge(c, d)), ABREAST >> 1
        while distance:
            totals, distance = merge(totals, shuffle_xor(totals, distance)), distance >> 1
        return totals

    return device_function(reduce)


def patch_loader(zero: Program) -> Native:
    """``load(matrix, step, columns)``: a square patch, with zeros beyond the matrix."""
    [dtype] = zero.outputs
    chunk, zeros, mask = Chunk(dtype, PATCH), function_of(zero, PATCH), masker(dtype)

    @emitted(pack_type(dtype, PATCH))
    def read(builder: Any, address: Value, step: Value, count: Value) -> Parts:
        return chunk.values(builder, chunk.load(builder, address, step, count))

    @device_function
    def row(matrix: Native, i: int, step: int, columns: int) -> Native:
        address, pitch, rows = matrix
        if i < rows and columns > 0:
            return mask(read(address + i * pitch, step, columns), columns, zeros())
        return zeros()

    def load(matrix: Native, step: int, columns: int) -> Native:
        upper = row(matrix, 0, step, columns) + row(matrix, 1, step, columns)
        return upper + row(matrix, 2, step, columns) + row(matrix, 3, step, columns)

    return device_function(load)


def patch_storer(dtype: DType, columns: int) -> Native:
    """``store(matrix, width, left, patch)``, in the tile of ``columns`` that starts at ``left``."""
    span, size = columns // ABREAST, dtype.itemsize
    write = storer(dtype, span)

    def store(matrix: Native, width: int, left: int, patch: Native) -> None:
        (address, pitch, rows), top = matrix, corner()[0]
        column = left + cuda.threadIdx.x % ABREAST * span
        a, b, c, d = split(patch)
        for i in range(top, min(top + PATCH, rows) if column < width else top):
            write(address + i * pitch + column * size, width - column, a)
            a, b, c = b, c, d  # registers cannot be indexed

    return device_function(store)


def _outer_adder(multiply_add: Program) -> Native:
    @emitted(lambda patch, column, row: patch)
    def add_outer(builder: Any, patch: Parts, column: Parts, row: Parts) -> Parts:
        pairs, emitter = [(x, y) for x in column for y in row], ScalarEmitter(builder)
        terms = zip(pairs, patch, strict=True)
        return [emitter.evaluate(multiply_add, [[x], [y], [z]])[0][0] for (x, y), z in terms]

    return add_outer


def _fetcher(zero: Program, lanes: int) -> Native:
    [dtype] = zero.outputs
    size, load = dtype.itemsize, loader(dtype, lanes)
    zeros, mask = function_of(zero, lanes), masker(dtype)

    def fetch(matrix: Native, width: int, row: int, column: int) -> Native:
        (address, pitch, rows), count = matrix, width - column
        if row < rows and count > 0:
            return mask(load(address + row * pitch + column * size, count), count, zeros())
        return zeros()

    return device_function(fetch)


def dot_multiplier(zero: Program, multiply_add: Program) -> Native:
    """``dots(a, b, width)``: a patch of the first tile of ``a @ b.T``. The block must call it."""
    [dtype] = zero.outputs
    lanes, per_row = WIDE_BYTES // dtype.itemsize, BLOCK // TILE
    depth, fetch = lanes * per_row, _fetcher(zero, lanes)
    slices, second = SharedArray("slices", dtype, 2 * depth * _PITCH), depth * _PITCH
    read, write = slices.reader(PATCH), slices.writer()
    zeros, add_outer = function_of(zero, PATCH * PATCH), _outer_adder(multiply_add)

    def dots(a: Native, b: Native, width: int) -> Native:
        line, offset = cuda.threadIdx.x // per_row, cuda.threadIdx.x % per_row * lanes
        (row, column), patch = corner(), zeros()
        for start in range(0, width, depth):
            x = _singly(fetch(a, width, line, start + offset))
            y = _singly(fetch(b, width, line, start + offset))
            cuda.syncthreads()
            for i in range(lanes):
                write((offset + i) * _PITCH + line, x[i])
                write(second + (offset + i) * _PITCH + line, y[i])
            cuda.syncthreads()
            if row < a[2] and column < b[2]:
                for k in range(depth):
                    at = k * _PITCH
                    patch = add_outer(patch, read(at + row), read(second + at + column))
        return patch

    return device_function(dots)


def mixer(zero: Program, multiply_add: Program, columns: int, flipped: bool) -> Native:
    """``mix(sums, rows, weights, b, width, left)`` adds ``weights @ b``. The block must call it.

    The weights are a square tile, transposed first if ``flipped``, whose first ``rows`` matter.
    The sums are a tile of ``columns``, from the column ``left`` of ``b`` on.
    """
    [dtype], span = zero.outputs, columns // ABREAST
    lanes = WIDE_BYTES // dtype.itemsize
    depth, fetch, add_outer = (
        BLOCK * lanes // TILE,
        _fetcher(zero, lanes),
        _outer_adder(multiply_add),
    )
    tile, part = (
        SharedArray("tile", dtype, TILE * _PITCH),
        SharedArray("part", dtype, depth * columns),
    )
    read_tile, write_tile = tile.reader(PATCH), tile.writer()
    read_part, write_part = part.reader(span), part.writer()

    def mix(sums: Native, rows: int, weights: Native, b: Native, width: int, left: int) -> Native:
        (row, column), thread = corner(), cuda.threadIdx.x
        at = row * _PITCH + column if flipped else column * _PITCH + row
        lines = split(weights if flipped else transposed(weights))
        write_tile(at, lines[0])
        write_tile(at + _PITCH, lines[1])
        write_tile(at + 2 * _PITCH, lines[2])
        write_tile(at + 3 * _PITCH, lines[3])
        for start in range(0, min(b[2], TILE), depth):
            for turn in range(columns // TILE):
                cell = (turn * BLOCK + thread) * lanes
                write_part(cell, fetch(b, width, start + cell // columns, left + cell % columns))
            cuda.syncthreads()
            if row < rows:
                for k in range(depth):
                    others = read_part(k * columns + thread % ABREAST * span)
                    sums = add_outer(sums, read_tile((start + k) * _PITCH + row), others)
            cuda.syncthreads()
        return sums

    return device_function(mix)
