"""Emits the steps of a tile's program: butterflies, and the products between them."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterator

from numba.core import cgutils

from kernels_cpu.codegen.native import WORD
from kernels_cpu.codegen.ragged import each_run
from kernels_cpu.fourier import abi
from kernels_cpu.fourier.tiles_jit import Row, Tile
from numbagrad.backend.llvm import Value
from numbagrad.backend.roots import roots


def emit_step(tile: Tile, step: abi.Step, twiddles: Value) -> None:
    """The fields of ``step`` are values at run time."""
    builder = tile.builder
    cases: dict[int, Callable[[Tile, abi.Step], None]] = {
        abi.CLEAR: _clear,
        abi.MULTIPLY: _multiply,
        abi.UNTANGLE: _untangle,
        abi.TWIDDLE: functools.partial(_twiddle, twiddles, False),
        abi.TWIDDLE_LANES: functools.partial(_twiddle, twiddles, True),
        **{radix: functools.partial(_unrolled_stage, radix) for radix in abi.UNROLLED_RADICES},
    }
    other, end = builder.append_basic_block(), builder.append_basic_block()
    switch = builder.switch(step.kind, other)
    for kind, emit in cases.items():
        block = builder.append_basic_block()
        switch.add_case(WORD(kind), block)
        builder.position_at_end(block)
        emit(tile, step)
        builder.branch(end)
    builder.position_at_end(other)
    _looped_stage(tile, step)
    builder.branch(end)
    builder.position_at_end(end)


def _clear(tile: Tile, step: abi.Step) -> None:
    with tile.each(step.times) as i:
        tile.write(tile.listed(tile.table(step.rows), i), tile.constant(0.0))


def _multiply(tile: Tile, step: abi.Step) -> None:
    with tile.each(step.times) as i:
        pair, factor = (
            tile.at(tile.table(step.rows), i, 8),
            tile.factor(tile.table(step.factors), i),
        )
        tile.store(tile.listed(pair, 1), tile.times(tile.load(tile.listed(pair, 0)), factor))


def _untangle(tile: Tile, step: abi.Step) -> None:
    add, subtract = tile.builder.fadd, tile.builder.fsub
    with tile.each(step.times) as i:
        triple = tile.at(tile.table(step.rows), i, 12)
        low, high, placed = (tile.listed(triple, n) for n in range(3))
        a, b, turn = tile.load(low), tile.load(high), tile.factor(tile.table(step.factors), i)
        even = Row(add(a.re, b.re), subtract(a.im, b.im))
        odd = tile.times(Row(subtract(a.re, b.re), add(a.im, b.im)), turn)
        tile.store(placed, Row(subtract(even.re, odd.re), subtract(odd.im, even.im)))
        tile.store(low, tile.plus(even, odd))


def _twiddle(table: Value, in_lanes: bool, tile: Tile, step: abi.Step) -> None:
    def factor(i: Value) -> Row:
        return tile.load(tile.at(table, i, tile.row_bytes)) if in_lanes else tile.factor(table, i)

    builder = tile.builder
    with each_run(builder, step.times, step.span) as (start, stop):
        coarse = factor(builder.add(step.span, builder.udiv(start, step.span)))
        with tile.each(builder.sub(stop, start)) as j:
            row = tile.listed(tile.table(step.rows), builder.add(start, j))
            tile.store(row, tile.times(tile.load(row), tile.times(coarse, factor(j))))


@contextlib.contextmanager
def _each_butterfly(tile: Tile, step: abi.Step, radix: Value) -> Iterator[tuple[Value, ...]]:
    """Its first leg, the stride of its legs, whether it is twiddled, and by which factors."""
    builder, stride = tile.builder, tile.builder.mul(step.span, WORD(tile.row_bytes))
    others = builder.sub(radix, WORD(1))
    place = cgutils.alloca_once(builder, WORD)
    number = cgutils.alloca_once(builder, WORD)
    builder.store(builder.add(tile.start, step.rows), place)
    builder.store(WORD(0), number)
    with tile.each(step.times):
        first, j = builder.load(place), builder.load(number)
        turns = tile.at(tile.table(step.factors), builder.mul(j, others), 2 * tile.dtype.itemsize)
        yield first, stride, builder.icmp_unsigned("!=", j, WORD(0)), turns
        j, first = builder.add(j, WORD(1)), builder.add(first, WORD(tile.row_bytes))
        ended = builder.icmp_unsigned("==", j, step.span)
        builder.store(builder.select(ended, tile.at(first, others, stride), first), place)
        builder.store(builder.select(ended, WORD(0), j), number)


def _unrolled_stage(radix: int, tile: Tile, step: abi.Step) -> None:
    with _each_butterfly(tile, step, WORD(radix)) as (first, stride, is_twiddled, turns):
        legs = [tile.at(first, i, stride) for i in range(radix)]
        rows = (_odd_butterfly if radix % 2 else _even_butterfly)(tile, [*map(tile.load, legs)])
        tile.store(first, rows[0])
        with tile.builder.if_else(is_twiddled) as (twiddled, plain):
            with twiddled:
                for i in range(1, radix):
                    tile.store(legs[i], tile.times(rows[i], tile.factor(turns, i - 1)))
            with plain:
                for i in range(1, radix):
                    tile.store(legs[i], rows[i])


def _even_butterfly(tile: Tile, rows: list[Row]) -> list[Row]:
    """Of radix 2, 4 or 8, from two of half that."""
    radix, half = len(rows), len(rows) // 2
    if radix == 1:
        return rows
    evens, odds = _even_butterfly(tile, rows[::2]), _even_butterfly(tile, rows[1::2])
    result = rows.copy()
    for k, (a, b) in enumerate(zip(evens, odds, strict=True)):
        if k == 0:
            pair = tile.both(a, b)
        elif 4 * k == radix:
            pair = tile.both_turned(a, b)[::-1]
        else:  # an odd number of eighths of a turn
            turned = tile.both_turned(b, b)[k == 1]
            root = math.sqrt(0.5) * (1 if k == 1 else -1)
            pair = (
                tile.scaled(tile.constant(root), turned, a),
                tile.scaled(tile.constant(-root), turned, a),
            )
        result[k], result[k + half] = pair
    return result


def _odd_butterfly(tile: Tile, rows: list[Row]) -> list[Row]:
    """Opposite inputs share their cosines and sines, and so do opposite outputs."""
    radix, result = len(rows), rows.copy()
    pairs = [tile.both(rows[t], rows[-t]) for t in range(1, radix // 2 + 1)]
    result[0] = functools.reduce(tile.plus, [total for total, _ in pairs], rows[0])
    for k in range(1, radix // 2 + 1):
        even, odd = rows[0], None
        for turn, (total, difference) in zip(
            roots(radix, range(k, k * radix, k)), pairs, strict=False
        ):
            even = tile.scaled(tile.constant(float(turn.real)), total, even)
            odd = tile.scaled(tile.constant(float(turn.imag)), difference, odd)
        assert odd is not None
        result[k], result[-k] = tile.both_turned(even, odd)
    return result


def _looped_stage(tile: Tile, step: abi.Step) -> None:
    """The same for any odd radix. Two pairs of outputs at a time keep the multipliers busy."""
    builder, radix, work = tile.builder, step.kind, tile.at(tile.start, 1, abi.WORK)
    half, zero = builder.lshr(radix, WORD(1)), Row(tile.constant(0.0), tile.constant(0.0))
    slots = [Row(*(cgutils.alloca_once(builder, x.type) for x in zero)) for _ in range(4)]

    def held(slot: Row) -> Row:
        return Row(*map(builder.load, slot))

    def hold(slot: Row, row: Row) -> None:
        for value, place in zip(row, slot, strict=True):
            builder.store(value, place)

    with _each_butterfly(tile, step, radix) as (first, stride, is_twiddled, turns):

        def legs(t: Value) -> list[Value]:
            """Leg ``t + 1`` and its opposite."""
            return [
                tile.at(first, n, stride) for n in (builder.add(t, WORD(1)), builder.sub(last, t))
            ]

        start, last = tile.load(first), builder.sub(radix, WORD(1))
        hold(slots[0], start)
        with tile.each(half) as t:
            total, difference = tile.both(*map(tile.load, legs(t)))
            pair = tile.at(work, t, 2 * tile.row_bytes)
            tile.store(pair, total)
            tile.store(tile.at(pair, 1, tile.row_bytes), difference)
            hold(slots[0], tile.plus(held(slots[0]), total))
        tile.store(first, held(slots[0]))

        with tile.each(half, step=2) as k:
            for slot, row in zip(slots, [start, zero] * 2, strict=True):
                hold(slot, row)
            table = tile.at(tile.table(step.roots), builder.mul(k, half), 2 * tile.dtype.itemsize)
            with tile.each(half) as t:
                pair, entry = (
                    tile.at(work, t, 2 * tile.row_bytes),
                    tile.at(table, t, 4 * tile.dtype.itemsize),
                )
                rows = [tile.load(pair), tile.load(tile.at(pair, 1, tile.row_bytes))] * 2
                for i, slot in enumerate(slots):
                    hold(slot, tile.scaled(tile.number(entry, i), rows[i], held(slot)))
            second = builder.add(k, WORD(1))
            second = builder.select(builder.icmp_unsigned("<", second, half), second, k)
            for n, even, odd in ((k, *slots[:2]), (second, *slots[2:])):
                for leg, row in zip(legs(n), tile.both_turned(held(even), held(odd)), strict=True):
                    tile.store(leg, row)

        with builder.if_then(is_twiddled), tile.each(last) as t:
            leg = legs(t)[0]
            tile.store(leg, tile.times(tile.load(leg), tile.factor(turns, t)))
