"""The arithmetic of convolution and pooling: register tiles that follow tables of offsets.

Each element of C takes its terms in the order of the table, whatever the shape of the tile.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from numba import types
from numba.core import cgutils

from kernels_cpu import window_abi as abi
from kernels_cpu.jit.native import (
    WORD,
    WORDS,
    Native,
    emitted,
    keep_small,
    object_code,
    reader,
    skip,
)
from kernels_cpu.jit.vectors import VectorEmitter
from kernels_cpu.window_abi import VECTOR_BYTES
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

_read_product, _read_phase = reader(abi.Product), reader(abi.Phase)
_PRODUCT_WORDS, _PHASE_WORDS = len(abi.Product._fields), len(abi.Phase._fields)

Shapes = tuple[tuple[int, int], ...]  # the vectors and the rows of each tile, widest first


class _Tile(VectorEmitter):
    """Multiplies one value of A by vectors of B: a matrix product."""

    lanewise = False  # whether channels stay apart

    def __init__(self, builder: Any, dtype: DType, b: Value, b_stride: Value) -> None:
        super().__init__(builder, VECTOR_BYTES // dtype.itemsize)
        self.dtype, self.b, self.b_stride = dtype, b, b_stride

    def read(self, address: Value, repeat: bool = False) -> Value:
        return self.load(address, self.dtype, repeat)[0]

    def start(self, width: int) -> list[Value]:
        return [self.constant(0, self.dtype)] * width

    def factors(self, term: Value, width: int) -> list[Value]:
        add, mul = self.builder.add, self.builder.mul
        return [
            self.read(add(add(self.b, mul(self.b_stride, WORD(i))), term)) for i in range(width)
        ]

    def step(self, totals: list[Value], a: Value, factors: list[Value]) -> list[Value]:
        x = self.read(a, repeat=not self.lanewise)
        pairs = zip(factors, totals, strict=True)
        return [self.intrinsic("fma", self.dtype, [x, factor, total]) for factor, total in pairs]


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


_TILES = {"matrix": _Tile, "depthwise": _Depthwise, "maximum": _Maximum, "spread": _Spread}


def _word(builder: Any, words: Value, pair: Value, part: int) -> Value:
    return builder.load(builder.gep(words, [builder.add(builder.add(pair, pair), WORD(part))]))


def _emit_tile(tile: _Tile, width: int, first: Value, height: int, args: Sequence[Value]) -> None:
    builder, (a, c, c_stride, rows, terms, term_count, adds) = tile.builder, args
    numbers = [builder.add(first, WORD(row)) for row in range(height)]
    starts = [builder.add(a, _word(builder, rows, number, 0)) for number in numbers]
    slots = [[cgutils.alloca_once_value(builder, x) for x in tile.start(width)] for _ in numbers]
    with cgutils.for_range(builder, term_count) as loop:
        offset, term = (_word(builder, terms, loop.index, part) for part in range(2))
        factors = tile.factors(term, width)
        for start, row in zip(starts, slots, strict=True):
            totals = tile.step(list(map(builder.load, row)), builder.add(start, offset), factors)
            for total, slot in zip(totals, row, strict=True):
                builder.store(total, slot)
    targets = [
        (slot, builder.add(start, builder.mul(c_stride, WORD(i))))
        for number, row in zip(numbers, slots, strict=True)
        for start in [builder.add(c, _word(builder, rows, number, 1))]
        for i, slot in enumerate(row)
    ]
    with builder.if_then(builder.icmp_signed("!=", adds, WORD(0))):
        for slot, target in targets:
            builder.store(builder.fadd(tile.read(target), builder.load(slot)), slot)
    for slot, target in targets:
        tile.store(target, tile.dtype, [builder.load(slot)])


def _panel_multiplier(dtype: DType, kind: str, shapes: Shapes) -> Native:
    @emitted(types.int64)
    def multiply(builder: Any, vectors: Value, row_count: Value, *args: Value) -> Value:
        """All the rows, for as many of the ``vectors`` as one tile takes; gives that number."""
        tile, done = _TILES[kind](builder, dtype, *args[:2]), builder.append_basic_block()
        taken = cgutils.alloca_once_value(builder, WORD(1))
        for width, tallest in shapes:
            # One vector more than the widest tile would leave the narrowest, which is slow.
            fits = builder.icmp_signed(">=", vectors, WORD(width))
            if width > 2:
                fits = builder.and_(fits, builder.icmp_signed("!=", vectors, WORD(width + 1)))
            if width == 3:
                fits = builder.icmp_signed(">=", vectors, WORD(width))
            with builder.if_then(fits):
                row = WORD(0)
                for height in [tallest, *(lower for lower in (4, 2, 1) if lower < tallest)]:
                    stop = builder.sub(
                        row_count, builder.urem(builder.sub(row_count, row), WORD(height))
                    )
                    with cgutils.for_range_slice(builder, row, stop, WORD(height)) as (first, _):
                        _emit_tile(tile, width, first, height, args[2:])
                    row = stop
                builder.store(WORD(width), taken)
                builder.branch(done)
        builder.branch(done)
        builder.position_at_end(done)
        return builder.load(taken)

    return multiply


def build(dtype: DType, kind: str, shapes: Shapes) -> bytes:
    """Sets ``vectors`` vectors of each row of C, or ``adds`` to them."""
    multiply, lanewise = _panel_multiplier(dtype, kind, shapes), _TILES[kind].lanewise

    def product(
        words: Native,
        product_at: int,
        a: int,
        b: int,
        c: int,
        row_channels: int,
        term_channels: int,
        vectors: int,
        adds: int,
    ) -> None:
        keep_small()
        job = _read_product(skip(words, product_at))
        b_stride, c_stride = job.b_vector_stride, job.c_vector_stride
        if lanewise:
            row_channels = term_channels = 1
        for number in range(job.phases):
            phase = _read_phase(skip(words, product_at + _PRODUCT_WORDS + number * _PHASE_WORDS))
            rows, terms, done = skip(words, phase.rows_at), skip(words, phase.terms_at), 0
            while done < vectors:
                done += multiply(
                    vectors - done,
                    phase.rows * row_channels,
                    b + phase.b + done * b_stride,
                    b_stride,
                    a + phase.a,
                    c + phase.c + done * c_stride,
                    c_stride,
                    rows,
                    terms,
                    phase.terms * term_channels,
                    adds,
                )

    return object_code(types.void(WORDS, *[types.int64] * 8), product)
