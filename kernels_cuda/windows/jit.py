"""Convolution and pooling, straight from the image. ``window_geometry`` has the coordinates."""

from __future__ import annotations

import math
from typing import Any

from numba import cuda
from numba.cuda import types

from kernels_cuda.codegen.geometry import BLOCK, PATCH, TILE, TILE_DEPTH
from kernels_cuda.codegen.native import (
    Native,
    advance,
    axes_type,
    device_function,
    kernel,
    locate,
    record_type,
    words,
)
from kernels_cuda.codegen.packs import SharedArray, function_of, loader, storer
from kernels_cuda.windows.geometry import (
    BLOCK_AXES,
    COLUMN_AXES,
    TERM_AXES,
    THREAD_AXES,
    Step,
    TiledJob,
)
from numbagrad.backend.lowering import Program

_COORDINATES = len(Step._fields)
_PITCH = TILE + PATCH  # the padding spreads a column over the memory banks
_SLICE = TILE_DEPTH * _PITCH
_PATCHES = TILE // PATCH
assert BLOCK == _PATCHES * TILE_DEPTH  # so each thread stages one term, of PATCH lines


@device_function
def _inside(z: int, y: int, x: int, sizes: Native) -> Native:
    return (z >= 0) & (z < sizes[0]) & (y >= 0) & (y < sizes[1]) & (x >= 0) & (x < sizes[2])


@device_function
def _share(thread: int, by_term: int) -> tuple[int, int]:
    """A thread's first line and its term in a slice, such that a warp reads neighbours."""
    if by_term:
        return thread // TILE_DEPTH, thread % TILE_DEPTH
    return thread % _PATCHES, thread // _PATCHES


def tiled(
    zero: Program, widen: Program, multiply_add: Program, finish: Program
) -> tuple[Any, list[Any]]:
    """A matrix product whose right operand is gathered as it is staged in shared memory."""
    [dtype], [wide] = widen.tensors, widen.outputs
    padding, zeros = function_of(zero, 1), function_of(zero, PATCH)
    load, to_wide, store = loader(dtype, 1), function_of(widen, 1), storer(finish.outputs[0], 1)
    accumulate, to_output = function_of(multiply_add, PATCH), function_of(finish, 1)
    slices = SharedArray("slices", wide, 2 * _SLICE)
    read_one, read_patch, write = slices.reader(1), slices.reader(PATCH), slices.writer()

    @device_function
    def gather(column: Native, term: Native, wanted: bool, sizes: Native) -> Native:
        if wanted and _inside(column[4] + term[4], column[5] + term[5], column[6] + term[6], sizes):
            return to_wide(load(column[2] + term[2], 1))
        return padding()

    def product(
        addresses: Native,
        start: Native,
        sizes: Native,
        job: TiledJob,
        blocks: Native,
        columns: Native,
        terms: Native,
    ) -> None:
        first = advance(start[:4], addresses, 1) + start[4:]
        block = locate(first, blocks, cuda.blockIdx.x)
        origin, (left, top, begin), thread = block[:7], block[7:], cuda.threadIdx.x
        end = min(begin + job.slice_terms, job.terms)
        i, a_term = _share(thread, job.factor_by_term)
        j, b_term = _share(thread, job.source_by_term)
        column0, column1 = (
            locate(origin, columns, left + j),
            locate(origin, columns, left + j + _PATCHES),
        )
        column2 = locate(origin, columns, left + j + 2 * _PATCHES)
        column3 = locate(origin, columns, left + j + 3 * _PATCHES)
        row, column = thread // _PATCHES * PATCH, thread % _PATCHES * PATCH
        row0 = row1 = row2 = row3 = zeros()

        for base in range(begin, end, TILE_DEPTH):
            factor = origin[1] + locate((0,), terms, base + a_term)[1]
            for line in range(i, i + TILE, _PATCHES):
                x = padding()
                if top + line < job.rows and base + a_term < end:
                    x = to_wide(load(factor + (top + line) * job.row_factor, 1))
                write(a_term * _PITCH + line, x)
            term, at = locate((0,), terms, base + b_term), _SLICE + b_term * _PITCH + j
            remaining = job.columns - left - j if base + b_term < end else 0
            write(at, gather(column0, term, remaining > 0, sizes))
            write(at + _PATCHES, gather(column1, term, remaining > _PATCHES, sizes))
            write(at + 2 * _PATCHES, gather(column2, term, remaining > 2 * _PATCHES, sizes))
            write(at + 3 * _PATCHES, gather(column3, term, remaining > 3 * _PATCHES, sizes))
            cuda.syncthreads()
            if top + row < job.rows and left + column < job.columns:
                for k in range(TILE_DEPTH):
                    at, ys = k * _PITCH + row, read_patch(_SLICE + k * _PITCH + column)
                    row0 = accumulate(read_one(at), ys, row0)
                    row1 = accumulate(read_one(at + 1), ys, row1)
                    row2 = accumulate(read_one(at + 2), ys, row2)
                    row3 = accumulate(read_one(at + 3), ys, row3)
            cuda.syncthreads()

        for number in range(left + column, min(left + column + PATCH, job.columns)):
            target, totals = (
                locate(origin, columns, number)[0],
                (row0[0], row1[0], row2[0], row3[0]),
            )
            for line in range(top + row, min(top + row + PATCH, job.rows)):
                bias = (
                    to_wide(load(origin[3] + line * job.row_bias, 1)) if addresses[3] else padding()
                )
                store(target + line * job.row_output, 1, to_output(totals[:1], bias))
                totals = totals[1:] + totals[:1]  # registers cannot be indexed
            row0, row1 = row0[1:] + row0[:1], row1[1:] + row1[:1]
            row2, row3 = row2[1:] + row2[:1], row3[1:] + row3[:1]

    return kernel(product), [
        *(words(4), words(_COORDINATES), words(3), record_type(TiledJob)),
        axes_type(BLOCK_AXES, _COORDINATES + 3),
        *(axes_type(rank, _COORDINATES) for rank in (COLUMN_AXES, TERM_AXES)),
    ]


def serial(
    kind: str, zero: Program, widen: Program, multiply_add: Program, finish: Program
) -> tuple[Any, list[Any]]:
    """A thread for each output. ``kind`` is "sum", or "maximum" or "spread" for max pooling."""
    [dtype], [wide] = widen.tensors, widen.outputs
    nothing, to_wide, to_output = (
        function_of(zero, 1),
        function_of(widen, 1),
        function_of(finish, 1),
    )
    load, load_wide, accumulate = loader(dtype, 1), loader(wide, 1), function_of(multiply_add, 1)
    store, store_wide = storer(finish.outputs[0], 1), storer(wide, 1)
    real, sums, maximises = getattr(types, wide.name), kind == "sum", kind == "maximum"
    initial = -math.inf if maximises else 0.0

    @device_function
    def take(total: Native, winner: Native, term: Native) -> Native:
        x = to_wide(load(term[2], 1))
        if sums:
            return accumulate(to_wide(load(term[1], 1)), x, total), winner
        if maximises:
            if total[0] == total[0] and not x[0] <= total[0]:  # the first nan wins
                return x, (real(term[1]),)
        elif load_wide(term[3], 1)[0] == real(term[1]):
            return (total[0] + x[0],), winner
        return total, winner

    def each_output(
        addresses: Native, start: Native, sizes: Native, count: int, threads: Native, terms: Native
    ) -> None:
        if cuda.grid(1) >= count:
            return
        own = locate(advance(start[:4], addresses, 1) + start[4:], threads, cuda.grid(1))
        total, winner = (real(initial),), nothing()
        for a in range(terms[3][0]):
            for b in range(terms[2][0]):
                for c in range(terms[1][0]):
                    term = advance(advance(own, terms[3][1:], a), terms[2][1:], b)
                    term = advance(term, terms[1][1:], c)
                    for _ in range(terms[0][0]):
                        if _inside(term[4], term[5], term[6], sizes):
                            total, winner = take(total, winner, term)
                        term = advance(term, terms[0][1:], 1)
        bias = to_wide(load(own[3], 1)) if sums and addresses[3] else nothing()
        store(own[0], 1, to_output(total, bias))
        if maximises:
            store_wide(own[3], 1, winner)

    return kernel(each_output), [
        *(words(4), words(_COORDINATES), words(3), types.int64),
        axes_type(THREAD_AXES, _COORDINATES),
        types.UniTuple(words(1 + _COORDINATES), TERM_AXES),
    ]
