"""Emits the loads and stores between lines in memory and a tile."""

from __future__ import annotations

from kernels_cpu.codegen.elements import transposed_square
from kernels_cpu.codegen.native import WORD, pointer_to
from kernels_cpu.codegen.ragged import RaggedEmitter
from kernels_cpu.fourier import abi
from kernels_cpu.fourier.tiles_jit import Tile
from numbagrad.backend.llvm import Value, scalar_type


class Mover:
    """Of the first ``lines`` lanes. A load fills the others too, lest they hold slow subnormals."""

    def __init__(
        self, tile: Tile, moves: abi.Moves, address: Value, lane: Value, step: Value, lines: Value
    ) -> None:
        self.tile, self.builder, self.moves = tile, tile.builder, moves
        self.address, self.lane, self.step, self.lines = address, lane, step, lines
        self.vectors, self.factors = tile.table(moves.vectors), tile.table(moves.factors)

    def emit(self, mode: Value, stores: bool) -> None:
        builder = self.builder
        with builder.if_else(self._is(mode, abi.ALONG)) as (along, other):
            with along:
                self._along(stores)
            with other, builder.if_else(self._is(mode, abi.ACROSS)) as (across, scattered):
                with across, builder.if_else(self._is(self.moves.parts, 1)) as kinds:
                    for parts, kind in enumerate(kinds, start=1):
                        with kind:
                            self._across(parts, stores)
                with scattered:
                    self._scattered(stores)

    def _is(self, value: Value, constant: int) -> Value:
        return self.builder.icmp_signed("==", value, WORD(constant))

    def _least(self, a: Value, b: Value) -> Value:
        return self.builder.select(self.builder.icmp_signed("<", a, b), a, b)

    def _take(self, index: Value) -> Value:
        vector = self.tile.read(self.tile.listed(self.vectors, index))
        return self.builder.fmul(vector, self.tile.number(self.factors, index))

    def _put(self, index: Value, vector: Value) -> None:
        scaled = self.builder.fmul(vector, self.tile.number(self.factors, index))
        self.tile.write(self.tile.listed(self.vectors, index), scaled)

    def _along(self, stores: bool) -> None:
        """Square blocks are transposed in registers. What a block lacks repeats its last."""
        tile, builder, each_lane = self.tile, self.builder, range(self.tile.lanes)
        last_line, last = (builder.sub(n, WORD(1)) for n in (self.lines, self.moves.reals))
        starts = [
            tile.at(self.address, self._least(WORD(i), last_line), self.lane) for i in each_lane
        ]

        def block(position: Value, mask: Value) -> None:
            places = [tile.at(start, position, tile.dtype.itemsize) for start in starts]
            indices = [builder.add(position, WORD(i)) for i in each_lane]
            if mask is not None:
                indices = [self._least(index, last) for index in indices]
            # Backwards, so that the true value is written after its stand-ins.
            if stores:
                vectors = transposed_square(tile.emitter, [*map(self._take, indices)])
                for i in reversed(each_lane):
                    tile.emitter.write(places[i], tile.dtype, vectors[i], mask)
            else:
                lines = [tile.emitter.read(place, tile.dtype, mask) for place in places]
                vectors = transposed_square(tile.emitter, lines)
                for i in reversed(each_lane):
                    self._put(indices[i], vectors[i])

        tile.emitter.each_vector(WORD(0), self.moves.reals, block)

    def _across(self, parts: int, stores: bool) -> None:
        tile, builder, lanes = self.tile, self.builder, self.tile.lanes
        wide = RaggedEmitter(builder, parts * lanes)

        def rows(mask: Value) -> None:
            with tile.each(builder.udiv(self.moves.reals, WORD(parts))) as row:
                place = tile.at(self.address, row, self.step)
                indices = [tile.at(WORD(part), row, parts) for part in range(parts)]
                if stores:
                    vectors = [*map(self._take, indices)]
                    picks = [i // parts + i % parts * lanes for i in range(wide.lanes)]
                    wide.write(
                        place, tile.dtype, wide.shuffle(vectors[0], vectors[-1], picks), mask
                    )
                else:
                    raw = wide.read(place, tile.dtype, mask)
                    for part, index in enumerate(indices):
                        self._put(index, wide.shuffle(raw, raw, range(part, wide.lanes, parts)))

        with builder.if_else(self._is(self.lines, lanes)) as (whole, ragged):
            with whole:
                rows(None)
            with ragged:
                rows(wide.first_lanes(builder.mul(self.lines, WORD(parts))))

    def _scattered(self, stores: bool) -> None:
        """Lane by lane; but a source whose lanes repeat one line is read once."""
        tile, builder, size = self.tile, self.builder, self.tile.dtype.itemsize
        element, shift = scalar_type(tile.dtype), builder.sub(self.moves.parts, WORD(1))
        lines = (
            self.lines if stores else builder.select(self._is(self.lane, 0), WORD(1), self.lines)
        )
        with tile.each(self.moves.reals) as index:
            row = tile.at(self.address, builder.lshr(index, shift), self.step)
            place, vector = (
                tile.at(row, builder.and_(index, shift), size),
                tile.listed(self.vectors, index),
            )
            factor = builder.load(pointer_to(builder, tile.at(self.factors, index, size), element))
            if not stores:
                self._put(index, tile.number(place, 0))
            with tile.each(lines, start=0 if stores else 1) as line:
                ends = tile.at(place, line, self.lane), tile.at(vector, line, size)
                into, out_of = (
                    pointer_to(builder, x, element) for x in ends[:: 1 if stores else -1]
                )
                builder.store(builder.fmul(builder.load(out_of, align=1), factor), into, align=1)
