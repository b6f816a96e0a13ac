"""Copies blocks of a product's operands into scratch, as the words that a tile multiplies."""

from __future__ import annotations

import itertools
from typing import Any

from kernels_cpu.codegen.addresses import emit_prefetch, moved
from kernels_cpu.codegen.elements import Elements
from kernels_cpu.codegen.native import WORD, pointer_to
from kernels_cpu.codegen.pairs import LeastExponent
from kernels_cpu.codegen.parts import holds, part_code
from kernels_cpu.codegen.ragged import each, lesser
from kernels_cpu.matmul.abi import GROUP_ROWS, LINE, STRIP_WIDTH, TILE_ROWS
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

_AHEAD = 8  # rows to prefetch: the hardware does not follow long strides


class _Words(Elements):
    """A word is an element, widened."""

    steps = 1  # of the depth, in a word

    def across(
        self, address: Value, down: Value, stride: Value, count: Value, left: Value
    ) -> Value:
        """A word in each lane, with ``left`` of the depth to go."""
        return self.widened(self.fetch(address, stride, count))

    def along(self, address: Value, count: Value) -> Value:
        """Neighbouring words of one line."""
        return self.widened(self.lines([address], count)[0])

    def from_square(self, word: Value) -> list[Value]:
        return self.in_word(word)

    def noted(self, words: Value) -> Value:
        return words

    def emit(self, address: Value, words: Value) -> None:
        self.store(address, self.wide, [self.noted(words)])

    def finish(self, report: Value) -> None:
        pass


class _Pairs(_Words):
    """A word is two bfloat16, the earlier in the high half. It reports their least exponent."""

    steps = 2

    def __init__(self, builder: Any, stored: DType, lanes: int) -> None:
        super().__init__(builder, stored, lanes)
        self.halves = Elements(builder, stored, 2 * lanes)
        self.least = LeastExponent(builder, 2 * lanes)

    def across(
        self, address: Value, down: Value, stride: Value, count: Value, left: Value
    ) -> Value:
        builder, words = self.builder, self.type_of(dtypes.uint32)
        paired = builder.select(holds(builder, left, ">", 1), count, WORD(0))
        high = builder.zext(self.fetch(address, stride, count), words)
        low = builder.zext(self.fetch(builder.add(address, down), stride, paired), words)
        return builder.or_(builder.shl(high, self.constant(16, dtypes.uint32)), low)

    def along(self, address: Value, count: Value) -> Value:
        (line,) = self.halves.lines([address], count)
        return self.from_square(self.builder.bitcast(line, self.type_of(dtypes.uint32)))[0]

    def from_square(self, word: Value) -> list[Value]:
        builder, half = self.builder, self.constant(16, dtypes.uint32)
        return [builder.or_(builder.shl(word, half), builder.lshr(word, half))]

    def noted(self, words: Value) -> Value:
        self.least.note(words)
        return words

    def finish(self, report: Value) -> None:
        self.builder.store(self.least.value(), pointer_to(self.builder, report, WORD))


def _steps(words: _Words, depth: Value) -> Value:
    return words.builder.udiv(words.builder.add(depth, WORD(words.steps - 1)), WORD(words.steps))


def build_b(dtype: DType, pairs: bool, transposed: bool, tile: int, register: int) -> bytes:
    """Panels of ``tile`` bytes a row, or one narrower. ``transposed`` means along the depth."""
    size = dtypes.computed_in(dtype).itemsize

    def pack(
        builder: Any,
        panels: Value,
        panel_row: Value,
        panel: Value,
        b: Value,
        down: Value,
        across: Value,
        depth: Value,
        columns: Value,
        report: Value,
    ) -> None:
        words = (_Pairs if pairs else _Words)(
            builder, dtype, (register if transposed else tile) // size
        )

        def place(step: Value, j: Value) -> Value:
            number, within = (
                builder.udiv(j, WORD(tile // size)),
                builder.urem(j, WORD(tile // size)),
            )
            return moved(builder, panels, (step, panel_row), (number, panel), (within, size))

        if transposed:
            length = words.lanes * words.per_word
            with (
                each(builder, WORD(0), columns, words.lanes) as j,
                each(builder, WORD(0), depth, length) as k,
            ):
                source = moved(builder, b, (j, across), (k, dtype.itemsize))
                room = builder.sub(columns, j), builder.sub(depth, k)
                square = words.square(source, across, *room, builder.mul(across, WORD(words.lanes)))
                target = place(builder.udiv(k, WORD(words.steps)), j)
                for at, line in enumerate(x for word in square for x in words.from_square(word)):
                    words.emit(moved(builder, target, (at, panel_row)), line)
        else:  # a narrow panel's row runs into the next, which is written after it
            lines = range(0, words.lanes * dtype.itemsize, LINE)
            with each(builder, WORD(0), _steps(words, depth)) as step:
                k = builder.mul(step, WORD(words.steps))
                with each(builder, WORD(0), columns, words.lanes) as j:
                    source = moved(builder, b, (k, down), (j, across))
                    for row, line in itertools.product(range(words.steps), lines):
                        emit_prefetch(
                            builder, moved(builder, source, (_AHEAD + row, down), (1, line))
                        )
                    counts = builder.sub(columns, j), builder.sub(depth, k)
                    words.emit(place(step, j), words.across(source, down, across, *counts))
        words.finish(report)

    return part_code(pack)


def build_a(dtype: DType, pairs: bool, in_strips: bool, register: int) -> bytes:
    """As rows, or ``in_strips`` that have their rows side by side. ``stride`` is between those."""
    size, kind = dtypes.computed_in(dtype).itemsize, _Pairs if pairs else _Words

    def pack(
        builder: Any,
        packed: Value,
        stride: Value,
        a: Value,
        down: Value,
        across: Value,
        depth: Value,
        rows: Value,
        report: Value,
    ) -> None:
        words = kind(builder, dtype, 2 * STRIP_WIDTH if in_strips else register // size)
        if in_strips:
            with each(builder, WORD(0), _steps(words, depth)) as step:
                k = builder.mul(step, WORD(words.steps))
                line = moved(builder, a, (k, across))
                for ahead in range(_AHEAD, _AHEAD + words.steps):
                    for part in range(0, GROUP_ROWS * dtype.itemsize + LINE, LINE):
                        emit_prefetch(builder, moved(builder, line, (ahead, across), (1, part)))
                column, left = [], builder.sub(depth, k)
                for row in range(0, GROUP_ROWS, words.lanes):
                    source, count = moved(builder, line, (row, down)), builder.sub(rows, WORD(row))
                    column.append(words.noted(words.across(source, across, down, count, left)))
                for strip in range(GROUP_ROWS // TILE_ROWS):
                    vector, lane = divmod(strip * TILE_ROWS, words.lanes)
                    pair = column[vector], column[(vector + 1) % len(column)]
                    target = moved(builder, packed, (strip, stride), (step, STRIP_WIDTH * size))
                    words.store(
                        target, words.wide, [words.shuffle(*pair, range(lane, lane + STRIP_WIDTH))]
                    )
        else:
            length = words.lanes * words.steps
            with each(builder, WORD(0), rows) as row, each(builder, WORD(0), depth, length) as k:
                source = moved(builder, a, (row, down), (k, dtype.itemsize))
                emit_prefetch(builder, moved(builder, source, (_AHEAD, down)))
                target = moved(builder, packed, (row, stride), (k, size // words.steps))
                words.emit(target, words.along(source, builder.sub(depth, k)))
        words.finish(report)

    return part_code(pack)


def build_copy(source: DType, target: DType, register: int) -> bytes:
    """Between two matrices of any strides, converting."""
    lanes = register // min(source.itemsize, target.itemsize)

    def copy(
        builder: Any,
        to: Value,
        to_row: Value,
        to_column: Value,
        start: Value,
        down: Value,
        across: Value,
        rows: Value,
        columns: Value,
    ) -> None:
        reader, writer = Elements(builder, source, lanes), Elements(builder, target, lanes)
        with each(builder, WORD(0), rows) as i, each(builder, WORD(0), columns, lanes) as j:
            count = lesser(builder, builder.sub(columns, j), lanes)
            raw = reader.fetch(moved(builder, start, (i, down), (j, across)), across, count)
            place = moved(builder, to, (i, to_row), (j, to_column))
            writer.put(place, to_column, count, reader.converted(raw, source, target))

    return part_code(copy)
