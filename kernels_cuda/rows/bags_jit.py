"""Bags of rows. A team within a warp takes a dot product; in the sums, a thread takes 16 bytes."""

from __future__ import annotations

from typing import Any

from numba import cuda
from numba.cuda import types

from kernels_cuda.codegen.native import Native, axes_type, kernel, locate, words
from kernels_cuda.codegen.packs import folder, function_of, loader, masker, shuffle_xor, storer
from kernels_cuda.codegen.pointers import pointer_to
from numbagrad.backend.bags import BagPrograms


def _signature(operands: int) -> list[Any]:
    return [words(operands), words(4), axes_type(2, 2), axes_type(2, 1)]


def dots(p: BagPrograms, lanes: int) -> tuple[Any, list[Any]]:
    [dtype], [wide] = p.widen.tensors, p.widen.outputs
    size, wide_size = dtype.itemsize, wide.itemsize
    load, store, mask = loader(dtype, lanes), storer(wide, 1), masker(wide)
    zeros, widen, add_product = (function_of(x, lanes) for x in (p.zero, p.widen, p.add_product))
    fold, add = folder(p.add, 1), function_of(p.add, 1)

    def multiply(addresses: Native, job: Native, threads: Native, by_sample: Native) -> None:
        (output, rows, table, samples), (height, width, terms, _) = addresses, job
        (term, left), team = locate((0, 0), threads, cuda.grid(1)), threads[0][0]
        # A thread without work stays, because the others wait for it when they merge.
        row, totals = pointer_to(types.int64, rows)[term] if term < terms else -1, zeros()
        sample = samples + locate((0,), by_sample, term)[0] * width * size
        column = left if 0 <= row < height else width
        while column < width:
            count = width - column
            x = widen(load(sample + column * size, count))
            y = load(table + (row * width + column) * size, count)
            totals, column = mask(add_product(totals, x, y), count, totals), column + team * lanes
        total, distance = fold(totals), team >> 1
        while distance:
            total, distance = add(total, shuffle_xor(total, distance)), distance >> 1
        if term < terms and left == 0:
            store(output + term * wide_size, 1, total)

    return kernel(multiply), _signature(4)


def sums(p: BagPrograms, lanes: int) -> tuple[Any, list[Any]]:
    [dtype], [wide] = p.widen.tensors, p.widen.outputs
    size, wide_size = dtype.itemsize, wide.itemsize
    load, store, load_weight = loader(dtype, lanes), storer(dtype, lanes), loader(wide, 1)
    zeros, add_product, narrow = (function_of(x, lanes) for x in (p.zero, p.add_product, p.narrow))

    def add_up(addresses: Native, job: Native, threads: Native, _: Native) -> None:
        (output, rows, table, weights), (height, width, terms, bag) = addresses, job
        (sample, column), totals = locate((0, 0), threads, cuda.grid(1)), zeros()
        if sample * bag >= terms:
            return
        for term in range(sample * bag, (sample + 1) * bag):
            row = pointer_to(types.int64, rows)[term]
            if 0 <= row < height:
                x = load(table + (row * width + column) * size, width - column)
                totals = add_product(totals, load_weight(weights + term * wide_size, 1), x)
        store(output + (sample * width + column) * size, width - column, narrow(totals))

    return kernel(add_up), _signature(4)


def spread(p: BagPrograms, lanes: int) -> tuple[Any, list[Any]]:
    """Each thread looks for its row's run among the sorted rows."""
    [dtype], [wide] = p.widen.tensors, p.widen.outputs
    size, wide_size = dtype.itemsize, wide.itemsize
    load, store, load_weight = loader(dtype, lanes), storer(dtype, lanes), loader(wide, 1)
    zeros, add_product, narrow = (function_of(x, lanes) for x in (p.zero, p.add_product, p.narrow))

    def add_up(addresses: Native, job: Native, threads: Native, by_sample: Native) -> None:
        (table, ascending, order, samples, weights), (height, width, terms, _) = addresses, job
        (row, column), totals = locate((0, 0), threads, cuda.grid(1)), zeros()
        if row >= height:
            return
        rows, at, high = pointer_to(types.int64, ascending), 0, terms
        while at < high:
            middle = (at + high) >> 1
            at, high = (middle + 1, high) if rows[middle] < row else (at, middle)
        while at < terms and rows[at] == row:
            term, at = pointer_to(types.int64, order)[at], at + 1
            if 0 <= term < terms:
                sample = locate((0,), by_sample, term)[0]
                x = load(samples + (sample * width + column) * size, width - column)
                totals = add_product(totals, load_weight(weights + term * wide_size, 1), x)
        store(table + (row * width + column) * size, width - column, narrow(totals))

    return kernel(add_up), _signature(5)
