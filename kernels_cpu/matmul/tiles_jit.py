"""The arithmetic of matmul: strips of A sweep across panels of B, a register tile at a time."""

from __future__ import annotations

import functools
from typing import Any, Literal, NamedTuple

from llvmlite import ir
from numba.core import cgutils

from kernels_cpu.codegen.addresses import SECOND_CACHE, emit_prefetch, moved
from kernels_cpu.codegen.native import WORD, pointer_to
from kernels_cpu.codegen.pairs import multiply_pairs
from kernels_cpu.codegen.parts import holds, part_code
from kernels_cpu.codegen.ragged import RaggedEmitter, each, lesser
from kernels_cpu.codegen.register_tile import RegisterTile
from kernels_cpu.matmul.abi import LINE, STRIP_WIDTH, TILE_ROWS
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

Words = Literal["single", "pairs", "any pairs"]

_UNROLL = 4


class _Tile(NamedTuple):
    """Where one tile's operands are. ``addend`` may be 0."""

    a: Value
    a_row: Value | int
    a_step: Value | int
    b: Value
    b_step: Value | int
    steps: Value
    c: Value
    c_row: Value
    addend: Value
    addend_row: Value
    queue: Value  # words: where the next address to prefetch is, and the last


def _emit_tile(
    emitter: RaggedEmitter,
    dtype: DType,
    words: Words,
    tile: _Tile,
    rows: list[Value | int],
    masks: list[Value],
    unroll: int = 1,
) -> None:
    """A row may be given twice. There is a mask, or None, for each vector of a row."""
    builder = emitter.builder
    rule = (
        None if words == "single" else functools.partial(multiply_pairs, emitter, words == "pairs")
    )

    def places(start: Value, stride: Value) -> list[Value]:
        lines = [moved(builder, start, (row, stride)) for row in rows]
        return [builder.add(line, WORD(i * LINE)) for line in lines for i in range(len(masks))]

    targets = places(tile.c, tile.c_row)
    for target in targets:
        emit_prefetch(builder, target)
    totals = RegisterTile(emitter, dtype, len(rows), [emitter.constant(0, dtype)] * len(masks))
    starts = [moved(builder, tile.a, (row, tile.a_row)) for row in rows]

    def multiply(k: Value) -> None:
        line, offset = (
            moved(builder, tile.b, (k, tile.b_step)),
            moved(builder, WORD(0), (k, tile.a_step)),
        )
        factors = [
            emitter.read(builder.add(line, WORD(i * LINE)), dtype) for i in range(len(masks))
        ]
        totals.step((builder.add(start, offset) for start in starts), factors, rule)

    unrolled = builder.and_(tile.steps, WORD(-unroll)) if unroll > 1 else WORD(0)
    if unroll > 1:
        # A line for each turn of the loop, as far as the queue goes.
        cursor, last = (builder.gep(tile.queue, [WORD(i)]) for i in range(2))
        first, last = builder.load(cursor), builder.load(last)
        builder.store(moved(builder, first, (unrolled, 8 // unroll)), cursor)
        with each(builder, WORD(0), unrolled, unroll) as k:
            entry = lesser(builder, moved(builder, first, (k, 8 // unroll)), last)
            emit_prefetch(builder, builder.load(pointer_to(builder, entry, WORD)), SECOND_CACHE)
            for step in range(unroll):
                multiply(builder.add(k, WORD(step)))
    with each(builder, unrolled, tile.steps) as k:
        multiply(k)

    every_mask = masks * len(rows)
    with builder.if_then(holds(builder, tile.addend, "!=", 0)):
        addends = zip(places(tile.addend, tile.addend_row), every_mask, strict=True)
        totals.add_values(emitter.read(address, dtype, mask) for address, mask in addends)
    for target, total, mask in zip(targets, totals.values(), every_mask, strict=True):
        emitter.write(target, dtype, total, mask)


def _emit_best_tile(
    emitter: RaggedEmitter,
    dtype: DType,
    words: Words,
    tile: _Tile,
    room: tuple[Value, Value],
    widest: int,
) -> None:
    """The smallest that covers the rows and the columns that are left, or else a whole one."""
    builder, (rows, columns), lanes, size = emitter.builder, room, emitter.lanes, dtype.itemsize
    done, last = builder.append_basic_block(), builder.sub(rows, WORD(1))
    whole = builder.and_(
        holds(builder, rows, ">=", TILE_ROWS), holds(builder, columns, ">=", widest * lanes)
    )
    # Strides that are constants free many registers.
    known = {"a_step": size}, {"a_row": size, "a_step": STRIP_WIDTH * size}
    for strides in known if words != "any pairs" else ():
        strides["b_step"] = widest * LINE
        matches = (holds(builder, getattr(tile, name), "==", x) for name, x in strides.items())
        with builder.if_then(functools.reduce(builder.and_, matches, whole)):
            fixed = tile._replace(**strides)
            _emit_tile(emitter, dtype, words, fixed, [*range(TILE_ROWS)], [None] * widest, _UNROLL)
            builder.branch(done)
    shapes = [(TILE_ROWS, width) for width in range(1, widest)]
    shapes += [(height, widest) for height in (2, 4) if words != "any pairs"]
    for height, width in [*shapes, (TILE_ROWS, widest)]:
        fits = holds(builder, columns, "<=", width * lanes) if width < widest else ir.IntType(1)(1)
        if height < TILE_ROWS:
            fits = holds(builder, rows, "<=", height)
        with builder.if_then(fits):
            mask = emitter.first_lanes(builder.sub(columns, WORD((width - 1) * lanes)))
            numbers = [lesser(builder, row, last) for row in range(height)]
            _emit_tile(emitter, dtype, words, tile, numbers, [*[None] * (width - 1), mask])
            builder.branch(done)
    builder.unreachable()
    builder.position_at_end(done)


def build(dtype: DType, words: Words, tile_bytes: int) -> bytes:
    """Sets ``rows`` by ``columns`` of C to ``A @ B + addend``.

    Each element is one chain of fused multiply-adds, whatever the shape of its tile. Meanwhile it
    prefetches the addresses in a queue of at least one.
    """
    lanes, width = LINE // dtype.itemsize, tile_bytes // dtype.itemsize

    def sweep(
        builder: Any,
        a: Value,
        a_row: Value,
        a_step: Value,
        a_strip: Value,
        b: Value,
        b_step: Value,
        panel: Value,
        steps: Value,
        c: Value,
        c_row: Value,
        addend: Value,
        addend_row: Value,
        rows: Value,
        columns: Value,
        queued: Value,
        last_queued: Value,
    ) -> None:
        emitter, adds = RaggedEmitter(builder, lanes), holds(builder, addend, "!=", 0)
        queue = cgutils.alloca_once(builder, WORD, 2)
        for at, word in enumerate([queued, last_queued]):
            builder.store(word, builder.gep(queue, [WORD(at)]))
        with (
            each(builder, WORD(0), rows, TILE_ROWS) as i,
            each(builder, WORD(0), columns, width) as j,
        ):
            strip = builder.udiv(i, WORD(TILE_ROWS))
            extra = moved(builder, addend, (i, addend_row), (j, dtype.itemsize))
            tile = _Tile(
                *(moved(builder, a, (strip, a_strip)), a_row, a_step),
                *(moved(builder, b, (builder.udiv(j, WORD(width)), panel)), b_step, steps),
                *(moved(builder, c, (i, c_row), (j, dtype.itemsize)), c_row),
                *(builder.select(adds, extra, WORD(0)), addend_row, queue),
            )
            room = builder.sub(rows, i), builder.sub(columns, j)
            _emit_best_tile(emitter, dtype, words, tile, room, tile_bytes // LINE)

    return part_code(sweep)
