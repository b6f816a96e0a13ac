"""Gathers and scatters. Each thread takes a chunk of a listed row at a time: 16 bytes, if it can.

A scatter's rows are sorted, so a look at the neighbouring entry tells a thread whether it is the
one that works for a run of equal rows. No two threads write the same element.
"""

from __future__ import annotations

from typing import Any

from numba import cuda
from numba.cuda import types

from kernels_cuda.codegen.geometry import RowJob
from kernels_cuda.codegen.native import (
    Native,
    axes_type,
    device_function,
    kernel,
    locate,
    record_type,
    words,
)
from kernels_cuda.codegen.packs import function_of, strided_loader, strided_storer
from kernels_cuda.codegen.pointers import pointer_to
from numbagrad.backend.dtypes import DType
from numbagrad.backend.lowering import Program


def _signature(operands: int, rank: int) -> list[Any]:
    """The coordinates are the table, the list, the position in the list and the column."""
    return [words(operands), record_type(RowJob), axes_type(rank, 4)]


@device_function
def _entry(indices: int, position: int, length: int) -> Native:
    """An element of an int64 vector, or beyond its ends -1, which names no row."""
    return pointer_to(types.int64, indices)[position] if 0 <= position < length else -1


def gather(zero: Program, lanes: int, rank: int) -> tuple[Any, list[Any]]:
    [dtype], zeros = zero.outputs, function_of(zero, lanes)
    load, store = strided_loader(dtype, lanes), strided_storer(dtype, lanes)

    def loop(addresses: Native, job: RowJob, axes: Native) -> None:
        output, source, rows = addresses
        chunk = cuda.grid(1)
        while chunk < job.chunks:
            table, listed, position, column = locate((source, output), axes, chunk)
            row, count = _entry(rows, position, job.length), job.columns - column
            known = 0 <= row < job.height
            pack = load(table + row * job.pitch, job.step, count) if known else zeros()
            store(listed + position * job.listed_pitch, job.listed_step, count, pack)
            chunk += cuda.gridsize(1)

    return kernel(loop), _signature(3, rank)


def scatter_put(dtype: DType, lanes: int, rank: int) -> tuple[Any, list[Any]]:
    """The last entry of each run writes its value."""
    load, store = strided_loader(dtype, lanes), strided_storer(dtype, lanes)

    def loop(addresses: Native, job: RowJob, axes: Native) -> None:
        target, values, rows, order = addresses
        chunk = cuda.grid(1)
        while chunk < job.chunks:
            table, listed, position, column = locate((target, values), axes, chunk)
            row, origin = _entry(rows, position, job.length), _entry(order, position, job.length)
            is_last = row != _entry(rows, position + 1, job.length)
            if is_last and 0 <= row < job.height and 0 <= origin < job.length:
                count = job.columns - column
                pack = load(listed + origin * job.listed_pitch, job.listed_step, count)
                store(table + row * job.pitch, job.step, count, pack)
            chunk += cuda.gridsize(1)

    return kernel(loop), _signature(4, rank)


def scatter_add(
    widen: Program, add: Program, narrow: Program, lanes: int, rank: int
) -> tuple[Any, list[Any]]:
    """The first entry of each run adds up all of it, in order."""
    [dtype] = widen.tensors
    load, store = strided_loader(dtype, lanes), strided_storer(dtype, lanes)
    start, accumulate, finish = (function_of(program, lanes) for program in (widen, add, narrow))

    def loop(addresses: Native, job: RowJob, axes: Native) -> None:
        target, values, rows, order = addresses
        chunk = cuda.grid(1)
        while chunk < job.chunks:
            table, listed, position, column = locate((target, values), axes, chunk)
            row, origin = _entry(rows, position, job.length), _entry(order, position, job.length)
            is_first = row != _entry(rows, position - 1, job.length)
            if is_first and 0 <= row < job.height:
                place, count = table + row * job.pitch, job.columns - column
                total, next_row = start(load(place, job.step, count)), row
                while next_row == row:
                    # The next indices load beside this value, so a turn waits for memory once.
                    position += 1
                    next_row = _entry(rows, position, job.length)
                    next_origin = _entry(order, position, job.length)
                    if 0 <= origin < job.length:
                        pack = load(listed + origin * job.listed_pitch, job.listed_step, count)
                        total = accumulate(total, pack)
                    origin = next_origin
                store(place, job.step, count, finish(total))
            chunk += cuda.gridsize(1)

    return kernel(loop), _signature(4, rank)
