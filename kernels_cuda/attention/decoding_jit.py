"""Attention for a few queries against many keys, which is bound by reading the keys and values.

A team within a warp takes one query through a segment of the keys, with no shared memory and no
barrier. A second kernel merges the segments, as it does for tiles of queries.
"""

from __future__ import annotations

from typing import Any

from numba import cuda

from kernels_cuda.attention.geometry import ABREAST, MergeJob
from kernels_cuda.attention.jit import as_place, functions_of, rows_from, scaler, signature
from kernels_cuda.codegen.geometry import PATCH, TILE
from kernels_cuda.codegen.native import Native, axes_type, kernel, locate, record_type, words
from kernels_cuda.codegen.packs import folder, loader, masker, storer, strided_loader
from kernels_cuda.codegen.patches import along_rows, corner, patch_loader, row_reducer
from numbagrad.backend.attention import AttentionPrograms


def decode(p: AttentionPrograms) -> tuple[Any, list[Any]]:
    """A patch has a row for each of a few keys."""
    dtype, size, scale = p.dtype, p.dtype.itemsize, scaler(p)
    load, load_patch, mask = strided_loader(dtype, PATCH), patch_loader(p.zero), masker(dtype)
    store, store_one, total = storer(dtype, PATCH), storer(dtype, 1), row_reducer(p.add)
    no_peak, fade, reciprocal = functions_of(1, p.lowest, p.weight, p.reciprocal)
    zero, lowest, higher, weight = functions_of(PATCH, p.zero, p.lowest, p.higher, p.weight)
    add, multiply, multiply_add = functions_of(PATCH, p.add, p.multiply, p.multiply_add)
    zeros, rescale, accumulate = functions_of(PATCH * PATCH, p.zero, p.multiply, p.multiply_add)
    highest, add_rows, add_lanes = folder(p.higher, 1), folder(p.add, PATCH), folder(p.add, 1)

    def forward(addresses: Native, scalars: Native, job: Native, _: Native, axes: Native) -> None:
        # A team without work takes every step, because its warp's other team waits for it.
        item, column = cuda.grid(1) // ABREAST, corner()[1]
        at = as_place(locate(addresses, axes, min(item, job.items - 1)))
        seen, left = min(job.keys, at.first + job.reach + 1), at.left + column
        query, masks = at.query + at.first * job.query_pitch, at.mask + at.first * job.mask_pitch
        peak, totals, sums = no_peak(), zero(), zeros()
        for top in range(at.top, at.top + job.segment, PATCH):
            rows = rows_from(at.value + left * size, job.value_pitch, top, seen)
            values, products = load_patch(rows, size, job.value_width - left), zeros()
            for j in range(column, job.width, TILE):
                x = mask(load(query + j * size, size, job.width - j), job.width - j, zero())
                rows = rows_from(at.key + j * size, job.key_pitch, top, seen)
                products = accumulate(
                    x + x + x + x, load_patch(rows, size, job.width - j), products
                )
            scores, before = multiply(total(products), scale(scalars)), peak
            if job.has_mask and top < seen:
                scores = add(scores, load(masks + top * job.mask_step, job.mask_step, seen - top))
            scores = mask(scores, seen - top, lowest())
            peak = highest(higher(scores, before))
            weights, fading = weight(scores, peak), fade(before, peak)
            totals = multiply_add(totals, fading, weights)
            sums = accumulate(along_rows(weights, values), values, rescale(sums, fading))
        result, share = add_rows(sums), add_lanes(totals)
        if job.segment >= job.keys:
            share = reciprocal(share)
            result = multiply(result, share)
        if item < job.items and left < job.value_width:
            offset = (at.first * job.heads * job.value_width + left) * size
            store(at.result + offset, job.value_width - left, result)
            if left == 0:
                store_one(at.statistics + at.first * size, 1, peak)
                store_one(at.statistics + (job.queries + at.first) * size, 1, share)

    return kernel(forward), signature(p)


def merge(p: AttentionPrograms) -> tuple[Any, list[Any]]:
    """A thread for each element of the result."""
    size, load, store = p.dtype.itemsize, loader(p.dtype, 1), storer(p.dtype, 1)
    zero, lowest, higher, weight = functions_of(1, p.zero, p.lowest, p.higher, p.weight)
    multiply, multiply_add, reciprocal = functions_of(1, p.multiply, p.multiply_add, p.reciprocal)

    def join(addresses: Native, job: MergeJob, axes: Native) -> None:
        (result, statistics, sums, peaks), element = addresses, cuda.grid(1)
        if element >= job.elements:
            return
        (offset, column), second_line = locate((0, 0), axes, element), job.queries * size
        peak, total, value = lowest(), zero(), zero()
        for segment in range(job.segments):
            peak = higher(load(peaks + offset + segment * job.statistics_bytes, 1), peak)
        for segment in range(job.segments):
            own = peaks + offset + segment * job.statistics_bytes
            fading = weight(load(own, 1), peak)
            total = multiply_add(load(own + second_line, 1), fading, total)
            part = load(sums + (segment * job.elements + element) * size, 1)
            value = multiply_add(part, fading, value)
        store(result + element * size, 1, multiply(value, reciprocal(total)))
        if column == 0:
            store(statistics + offset, 1, peak)
            store(statistics + offset + second_line, 1, reciprocal(total))

    return kernel(join), [words(4), record_type(MergeJob), axes_type(4, 2)]
