"""The arithmetic of convolution and pooling: register tiles that follow tables of offsets.

Each element of C takes its terms in the order of the table, whatever the shape of the tile.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.addresses import SECOND_CACHE, emit_prefetch
from kernels_cpu.codegen.native import (
    WORD,
    WORDS,
    Native,
    ceil_div,
    emitted,
    keep_small,
    least,
    object_code,
    reader,
    skip,
    words_at,
)
from kernels_cpu.codegen.pairs import multiply_pairs
from kernels_cpu.codegen.ragged import lesser
from kernels_cpu.codegen.register_tile import RegisterTile, multiply_add
from kernels_cpu.codegen.vectors import VectorEmitter
from kernels_cpu.windows import abi
from kernels_cpu.windows.abi import VECTOR_BYTES
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

_read_product, _read_phase = reader(abi.Product), reader(abi.Phase)
_PRODUCT_WORDS, _PHASE_WORDS = len(abi.Product._fields), len(abi.Phase._fields)

_STRETCH = 32  # terms between two turns of fetching
_MOST_FETCHES = 48  # from the queue in one turn; more would stall the tile

Shapes = tuple[tuple[int, ...], ...]  # for a width of 1, 2 ... vectors, heights down to 1


class _Tile(VectorEmitter):
    """Multiplies one value of A by vectors of B: a matrix product."""

    lanewise = False  # whether channels stay apart

    def __init__(self, builder: Any, dtype: DType, b: Value, b_stride: Value) -> None:
        super().__init__(builder, VECTOR_BYTES // dtype.itemsize)
        self.dtype, self.b, self.b_stride = dtype, b, b_stride

    def read(self, address: Value) -> Value:
        return self.load(address, self.dtype)[0]

    def start(self, width: int) -> list[Value]:
        return [self.constant(0, self.dtype)] * width

    def in_b(self, term: Value, width: int) -> list[Value]:
        add, mul = self.builder.add, self.builder.mul
        return [add(add(self.b, mul(self.b_stride, WORD(i))), term) for i in range(width)]

    def factors(self, term: Value, width: int) -> list[Value]:
        return [self.read(address) for address in self.in_b(term, width)]

    def step(self, totals: list[Value], a: Value, factors: list[Value]) -> list[Value]:
        return multiply_add(self, self.dtype, totals, a, factors, self.lanewise)


class _Pairs(_Tile):
    at_once = True

    def step(self, totals: list[Value], a: Value, factors: list[Value]) -> list[Value]:
        return multiply_pairs(self, self.at_once, totals, a, factors)


class _AnyPairs(_Pairs):
    at_once = False


class _Depthwise(_Tile):
    lanewise = True


class _Maximum(_Depthwise):
    """There is no B: a term holds its tap's number. C gets the maximum, and then that number."""

    def start(self, width: int) -> list[Value]:
        return [self.constant(-math.inf, self.dtype), self.constant(0, self.dtype)]

    def factors(self, term: Value, width: int) -> list[Value]:
        return [self.repeat(self.builder.sitofp(term, self.type_of(self.dtype).element))]

    def step(self, totals: list[Value], a: Value, factors: list[Value]) -> list[Value]:
        builder, x, (best, winner) = self.builder, self.read(a), totals
        wins = builder.and_(
            builder.fcmp_unordered(">", x, best), builder.fcmp_ordered("ord", best, best)
        )
        return [builder.select(wins, x, best), builder.select(wins, factors[0], winner)]


class _Spread(_Maximum):
    """Sums A where the winner, which lies B's stride after it, is the term's tap."""

    def start(self, width: int) -> list[Value]:
        return [self.constant(0, self.dtype)]

    def step(self, totals: list[Value], a: Value, factors: list[Value]) -> list[Value]:
        builder, (total,) = self.builder, totals
        won = builder.fcmp_ordered("==", self.read(builder.add(a, self.b_stride)), factors[0])
        return [builder.select(won, builder.fadd(total, self.read(a)), total)]


TILES = {
    "matrix": _Tile,
    "pairs": _Pairs,
    "any pairs": _AnyPairs,
    "depthwise": _Depthwise,
    "maximum": _Maximum,
    "spread": _Spread,
}


def _word(builder: Any, words: Value, pair: Value, part: int) -> Value:
    return builder.load(builder.gep(words, [builder.add(builder.add(pair, pair), WORD(part))]))


def _emit_product(
    tile: _Tile, width: int, first: Value, height: int, args: Sequence[Value]
) -> None:
    builder, (queue, a, c, c_stride, rows, terms, term_count, adds) = tile.builder, args
    numbers = [builder.add(first, WORD(row)) for row in range(height)]
    starts = [builder.add(a, _word(builder, rows, number, 0)) for number in numbers]
    start = tile.start(width)
    totals = RegisterTile(tile, tile.dtype, height, start)
    with cgutils.for_range_slice(builder, WORD(0), term_count, WORD(_STRETCH)) as (begin, _):
        _fetch(tile, width, queue)
        end = lesser(builder, builder.add(begin, WORD(_STRETCH)), term_count)
        with cgutils.for_range(builder, end, start=begin) as loop:
            offset, term = (_word(builder, terms, loop.index, part) for part in range(2))
            factors = tile.factors(term, width)
            totals.step((builder.add(row, offset) for row in starts), factors, tile.step)
    targets = [
        builder.add(row, builder.mul(c_stride, WORD(i)))
        for row in [builder.add(c, _word(builder, rows, number, 1)) for number in numbers]
        for i in range(len(start))
    ]
    with builder.if_then(builder.icmp_signed("!=", adds, WORD(0))):
        totals.add(targets)
    totals.store(targets)


def _fetch(tile: _Tile, width: int, queue: Value) -> None:
    """A share of the queue, and of the B that comes after this one.

    They go to the second cache: the first is full of the product's own operands.
    """
    builder = tile.builder
    words = [builder.gep(queue, [WORD(at)]) for at in range(abi.B_SHARE + 1)]
    first, end, share, ahead, b_share = map(builder.load, words)
    stop, beyond = lesser(builder, builder.add(first, share), end), builder.add(ahead, b_share)
    builder.store(stop, words[abi.QUEUE_NEXT])
    builder.store(beyond, words[abi.B_AHEAD])
    with cgutils.for_range(builder, stop, start=first) as loop:
        emit_prefetch(builder, builder.load(builder.gep(queue, [loop.index])), SECOND_CACHE)
    if not tile.lanewise:
        with cgutils.for_range_slice(builder, ahead, beyond, WORD(VECTOR_BYTES)) as (term, _):
            for address in tile.in_b(term, width):
                emit_prefetch(builder, address, SECOND_CACHE)


def _panel_multiplier(dtype: DType, kind: str, shapes: Shapes) -> Native:
    @emitted(types.void)
    def multiply(builder: Any, vectors: Value, rows: Value, *args: Value) -> None:
        """All the rows, in tiles that are so many ``vectors`` wide."""
        tile = TILES[kind](builder, dtype, *args[:2])
        for width, heights in enumerate(shapes, start=1):
            with builder.if_then(builder.icmp_signed("==", vectors, WORD(width))):
                row = WORD(0)
                for height in heights:
                    stop = builder.sub(rows, builder.urem(builder.sub(rows, row), WORD(height)))
                    with cgutils.for_range_slice(builder, row, stop, WORD(height)) as (first, _):
                        _emit_product(tile, width, first, height, args[2:])
                    row = stop

    return multiply


def build(dtype: DType, kind: str, shapes: Shapes) -> bytes:
    """Sets ``vectors`` vectors of each row of C, or ``adds`` to them. A and C lie in scratch."""
    multiply, lanewise = _panel_multiplier(dtype, kind, shapes), TILES[kind].lanewise
    widest, tallest = len(shapes), shapes[-1][0]

    def product(
        words: Native,
        product_at: int,
        scratch: int,
        b: int,
        row_channels: int,
        term_channels: int,
        vectors: int,
        adds: int,
    ) -> None:
        keep_small()
        job, queue = _read_product(skip(words, product_at)), words_at(scratch + abi.QUEUE_OFFSET)
        phases, panels = skip(words, product_at + _PRODUCT_WORDS), ceil_div(vectors, widest)
        if lanewise:
            row_channels = term_channels = 1
        usual = _read_phase(phases)
        tiles, terms = ceil_div(usual.rows * row_channels, tallest), usual.terms * term_channels
        turns = job.phases * panels * tiles * ceil_div(terms or 1, _STRETCH)
        share = ceil_div(queue[abi.QUEUE_END] - abi.QUEUE_LINES, turns)
        queue[abi.B_SHARE] = ceil_div(_STRETCH, tiles) * VECTOR_BYTES * job.b_is_distant
        queue[abi.QUEUE_NEXT], queue[abi.QUEUE_SHARE] = abi.QUEUE_LINES, least(share, _MOST_FETCHES)
        for number in range(job.phases):
            phase, done = _read_phase(skip(phases, number * _PHASE_WORDS)), 0
            for panel in range(panels):
                width = ceil_div(vectors - done, panels - panel)
                queue[abi.B_AHEAD] = terms * VECTOR_BYTES
                multiply(
                    width,
                    phase.rows * row_channels,
                    b + phase.b + done * job.b_vector_stride,
                    job.b_vector_stride,
                    queue,
                    scratch + phase.a,
                    scratch + phase.c + done * job.c_vector_stride,
                    job.c_vector_stride,
                    skip(words, phase.rows_at),
                    skip(words, phase.terms_at),
                    phase.terms * term_channels,
                    adds,
                )
                done += width

    return object_code(types.void(WORDS, *[types.int64] * 7), product, tuned=False)
