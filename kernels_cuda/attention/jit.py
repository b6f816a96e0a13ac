"""Attention, one tile of queries against one tile of keys at a time.

A block owns a tile of one output, and visits the tiles of scores that reach it in ascending
order. Backward computes the scores and dropout's draws again, once for the queries' gradient and
once for those of the keys and values, so no two threads add to one element.
"""

from __future__ import annotations

import itertools
from typing import Any

from numba import cuda

from kernels_cuda.attention.geometry import ABREAST, OPERANDS, RANK, AttentionJob, Place
from kernels_cuda.codegen import patches
from kernels_cuda.codegen.emitter import ScalarEmitter
from kernels_cuda.codegen.geometry import PATCH, TILE
from kernels_cuda.codegen.native import (
    WORD,
    Native,
    advance,
    axes_type,
    device_function,
    emitted,
    kernel,
    locate,
    record_type,
    words,
)
from kernels_cuda.codegen.packs import function_of, loader, pack_type, scalars_type, storer
from kernels_cuda.codegen.patches import along_rows, corner
from numbagrad.backend.attention import DRAWS, AttentionPrograms
from numbagrad.backend.llvm import Parts, Value
from numbagrad.backend.lowering import Program

_SQUARE = PATCH * PATCH


def functions_of(lanes: int, *programs: Program) -> list[Native]:
    return [function_of(program, lanes) for program in programs]


def signature(p: AttentionPrograms) -> list[Any]:
    """The tuple after the job leads from one of a key head's query heads to the next."""
    places = len(Place._fields)
    geometry = record_type(AttentionJob), words(places), axes_type(RANK, places)
    return [words(OPERANDS), scalars_type(p.factors), *geometry]


@emitted(record_type(Place))
def as_place(builder: Any, coordinates: Parts) -> Parts:
    return coordinates


@device_function
def rows_from(address: int, pitch: int, start: int, stop: int) -> Native:
    """Some rows of a matrix."""
    return address + start * pitch, pitch, stop - start


def scaler(p: AttentionPrograms) -> Native:
    """``scale(scalars)`` gives the scale of the scores."""

    @emitted(pack_type(p.dtype, 1))
    def scale(builder: Any, scalars: list[Parts]) -> Parts:
        bits = builder.bitcast(scalars[0][0], WORD)
        return ScalarEmitter(builder).evaluate(p.number, [], [[bits]])[0]

    return scale


class _Parts:
    """What the three passes share. ``first`` and ``top`` are a tile's first query and key."""

    def __init__(self, p: AttentionPrograms, columns: int) -> None:
        dtype, size = p.dtype, p.dtype.itemsize
        self.dots = dots = patches.dot_multiplier(p.zero, p.multiply_add)
        self.load_patch = load_patch = patches.patch_loader(p.zero)
        self.store_patch = patches.patch_storer(dtype, columns)
        self.lanes = PATCH * columns // ABREAST  # of a patch of the output
        add, multiply, weight = functions_of(_SQUARE, p.add, p.multiply, p.weight)
        score_gradient, load_line = function_of(p.score_gradient, _SQUARE), loader(dtype, PATCH)
        scale = scaler(p)

        @emitted(pack_type(dtype, _SQUARE))
        def hide(builder: Any, patch: Parts, rows: Value, keys: Value, reach: Value) -> Parts:
            """All but so many rows and keys, and the keys that are more than ``reach`` ahead."""
            shown = []
            for score, (i, j) in zip(patch, itertools.product(range(PATCH), repeat=2), strict=True):
                slack = builder.or_(builder.sub(rows, WORD(i + 1)), builder.sub(keys, WORD(j + 1)))
                slack = builder.or_(slack, builder.add(reach, WORD(i - j)))
                shown += ScalarEmitter(builder).evaluate(p.hide, [[score]], (), slack)[0]
            return shown

        @emitted(pack_type(dtype, _SQUARE))
        def draw(builder: Any, scalars: list[Parts], counter: Value, second_half: Value) -> Parts:
            factors = []
            for i in range(PATCH):
                at = builder.add(counter, WORD(i))
                drawn = ScalarEmitter(builder).evaluate(p.factors, [], scalars, at)
                halves = zip(drawn[:PATCH], drawn[PATCH:], strict=True)
                factors += [builder.select(second_half, y, x) for [x], [y] in halves]
            return factors

        @device_function
        def score(at: Place, job: AttentionJob, scalars: Native, first: int, top: int) -> Native:
            queries = rows_from(at.query, job.query_pitch, first, job.queries)
            keys, (row, column) = rows_from(at.key, job.key_pitch, top, job.keys), corner()
            patch, i, j = (
                multiply(dots(queries, keys, job.width), scale(scalars)),
                first + row,
                top + column,
            )
            if job.has_mask:
                mask = rows_from(at.mask + j * job.mask_step, job.mask_pitch, i, job.queries)
                patch = add(patch, load_patch(mask, job.mask_step, job.keys - j))
            return hide(patch, job.queries - i, job.keys - j, i + job.reach - j)

        @device_function
        def factors(at: Place, job: AttentionJob, scalars: Native, first: int, top: int) -> Native:
            row, column = corner()
            run = at.head * ((job.keys + DRAWS - 1) // DRAWS) + (top + column) // DRAWS
            return draw(scalars, run * job.queries + first + row, column % DRAWS != 0)

        @device_function
        def line(address: int, job: AttentionJob, first: int) -> Native:
            """A number for each of this thread's queries; the last query's for those beyond it."""
            i = min(first + corner()[0], job.queries - 1)
            return load_line(address + i * size, job.queries - i)

        @device_function
        def differentiate(
            at: Place, job: AttentionJob, scalars: Native, first: int, top: int, means: Native
        ) -> Native:
            """The weights after dropout, and the gradient of the unscaled scores."""
            scores = score(at, job, scalars, first, top)
            peaks = along_rows(line(at.statistics, job, first), scores)
            shares = along_rows(line(at.statistics + job.queries * size, job, first), scores)
            kept = weights = multiply(weight(scores, peaks), shares)
            upstream = rows_from(at.grad, job.heads * job.value_width * size, first, job.queries)
            grads = dots(
                upstream, rows_from(at.value, job.value_pitch, top, job.keys), job.value_width
            )
            if job.drops:
                thinning = factors(at, job, scalars, first, top)
                kept, grads = multiply(weights, thinning), multiply(grads, thinning)
            grads = score_gradient(weights, grads, along_rows(means, grads))
            return kept, multiply(grads, scale(scalars))

        write_line = storer(dtype, PATCH)

        @device_function
        def store_line(address: int, job: AttentionJob, at: Place, values: Native) -> None:
            row, column = corner()
            if column == 0 and at.left == 0 and at.first + row < job.queries:
                write_line(address + (at.first + row) * size, job.queries - at.first - row, values)

        self.score, self.factors, self.differentiate = score, factors, differentiate
        self.line, self.store_line = line, store_line


@device_function
def _keys_seen(at: Place, job: AttentionJob) -> int:
    """Where the keys end that the block's queries see in its segment."""
    reached = min(at.first + TILE, job.queries) + job.reach
    return min(min(at.top + job.segment, job.keys), reached)


def attend(p: AttentionPrograms, columns: int) -> tuple[Any, list[Any]]:
    parts, size = _Parts(p, columns), p.dtype.itemsize
    score, factors = parts.score, parts.factors
    store_patch, store_line = parts.store_patch, parts.store_line
    mix = patches.mixer(p.zero, p.multiply_add, columns, flipped=False)
    highest, total = patches.row_reducer(p.higher), patches.row_reducer(p.add)
    zero, lowest, fade = functions_of(PATCH, p.zero, p.lowest, p.weight)
    multiply_add, reciprocal = functions_of(PATCH, p.multiply_add, p.reciprocal)
    multiply, weight, higher = functions_of(_SQUARE, p.multiply, p.weight, p.higher)
    no_sums, rescale = functions_of(parts.lanes, p.zero, p.multiply)

    def forward(addresses: Native, scalars: Native, job: Native, _: Native, axes: Native) -> None:
        at = as_place(locate(addresses, axes, cuda.blockIdx.x))
        peaks, totals, sums = lowest(), zero(), no_sums()
        for top in range(at.top, _keys_seen(at, job), TILE):
            scores, before = score(at, job, scalars, at.first, top), peaks
            # Without a nan among them, all the threads of a row find the same peak.
            peaks = highest(higher(scores, along_rows(before, scores)))
            weights, fading = weight(scores, along_rows(peaks, scores)), fade(before, peaks)
            totals = multiply_add(totals, fading, total(weights))
            if job.drops:
                weights = multiply(weights, factors(at, job, scalars, at.first, top))
            sums = rescale(sums, along_rows(fading, sums))
            values = rows_from(at.value, job.value_pitch, top, job.keys)
            sums = mix(sums, job.queries - at.first, weights, values, job.value_width, at.left)
        if job.segment >= job.keys:
            totals = reciprocal(totals)
            sums = rescale(sums, along_rows(totals, sums))
        result = rows_from(at.result, job.heads * job.value_width * size, at.first, job.queries)
        store_patch(result, job.value_width, at.left, sums)
        store_line(at.statistics, job, at, peaks)
        store_line(at.statistics + job.queries * size, job, at, totals)

    return kernel(forward), signature(p)


def query_gradient(p: AttentionPrograms, columns: int) -> tuple[Any, list[Any]]:
    """It also leaves the means for ``key_gradients``."""
    parts, size = _Parts(p, columns), p.dtype.itemsize
    differentiate, load_patch = parts.differentiate, parts.load_patch
    store_patch, store_line = parts.store_patch, parts.store_line
    mix = patches.mixer(p.zero, p.multiply_add, columns, flipped=False)
    total, no_sums = patches.row_reducer(p.add), function_of(p.zero, parts.lanes)
    zero, multiply_add = functions_of(_SQUARE, p.zero, p.multiply_add)

    def pull_back(addresses: Native, scalars: Native, job: Native, _: Native, axes: Native) -> None:
        at = as_place(locate(addresses, axes, cuda.blockIdx.x))
        (row, column), products, pitch = corner(), zero(), job.heads * job.value_width * size
        for j in range(column, job.value_width, TILE):
            grads = rows_from(at.grad + j * size, pitch, at.first + row, job.queries)
            results = rows_from(at.result + j * size, pitch, at.first + row, job.queries)
            x, y = (
                load_patch(grads, size, job.value_width - j),
                load_patch(results, size, job.value_width - j),
            )
            products = multiply_add(x, y, products)
        means, sums = total(products), no_sums()
        store_line(at.means, job, at, means)
        for top in range(0, _keys_seen(at, job), TILE):
            scores = differentiate(at, job, scalars, at.first, top, means)[1]
            keys = rows_from(at.key, job.key_pitch, top, job.keys)
            sums = mix(sums, job.queries - at.first, scores, keys, job.width, at.left)
        target = rows_from(at.query_grad, job.heads * job.width * size, at.first, job.queries)
        store_patch(target, job.width, at.left, sums)

    return kernel(pull_back), signature(p)


def key_gradients(p: AttentionPrograms, columns: int) -> tuple[Any, list[Any]]:
    """Of the keys and of the values."""
    parts, size = _Parts(p, columns), p.dtype.itemsize
    differentiate, line, store_patch = parts.differentiate, parts.line, parts.store_patch
    mix = patches.mixer(p.zero, p.multiply_add, columns, flipped=True)
    no_sums = function_of(p.zero, parts.lanes)

    def pull_back(addresses: Native, scalars: Native, job: Native, step: Native, axes: Any) -> None:
        start = locate(addresses, axes, cuda.blockIdx.x)
        own, for_keys, for_values = as_place(start), no_sums(), no_sums()
        top, left, count = own.top, own.left, job.keys - own.top
        for member in range(job.group):
            at = as_place(advance(start, step, member))
            for first in range(max(top - job.reach, 0) & -TILE, job.queries, TILE):
                means = line(at.means, job, first)
                weights, scores = differentiate(at, job, scalars, first, top, means)
                grads = rows_from(at.grad, job.heads * job.value_width * size, first, job.queries)
                for_values = mix(for_values, count, weights, grads, job.value_width, left)
                queries = rows_from(at.query, job.query_pitch, first, job.queries)
                for_keys = mix(for_keys, count, scores, queries, job.width, left)
        target = rows_from(own.key_grad, job.key_heads * job.width * size, top, job.keys)
        store_patch(target, job.width, left, for_keys)
        target = rows_from(own.value_grad, job.key_heads * job.value_width * size, top, job.keys)
        store_patch(target, job.value_width, left, for_values)

    return kernel(pull_back), signature(p)
