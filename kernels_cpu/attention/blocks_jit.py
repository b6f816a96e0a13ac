"""Products and copies of matrices that are small enough to stay in cache.

A matrix is its address and its row stride, in bytes. Its columns are neighbours.
"""

from __future__ import annotations

from typing import Any

from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.addresses import moved
from kernels_cpu.codegen.elements import transposed_square
from kernels_cpu.codegen.native import WORD, Native, emitted, keep_small
from kernels_cpu.codegen.register_tile import RegisterTile
from kernels_cpu.codegen.routines import routine
from kernels_cpu.codegen.vectors import VectorEmitter, loader, storer
from kernels_cpu.matmul.abi import TILE_ROWS
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

LINE = 64  # bytes; the columns of a product come in whole lines
_HEIGHTS = (TILE_ROWS, 2, 1)


def _emit_product(emitter: VectorEmitter, dtype: DType, rows: int, operands: Any) -> None:
    builder, ((c, c_row), (a, a_row, a_depth), (b, b_row), depth, adds) = emitter.builder, operands
    targets = [moved(builder, c, (row, c_row)) for row in range(rows)]
    tile = RegisterTile(emitter, dtype, rows)
    with builder.if_then(adds):
        tile.load(targets)
    with cgutils.for_range(builder, depth) as loop:
        right = emitter.load(moved(builder, b, (loop.index, b_row)), dtype)
        lefts = (moved(builder, a, (loop.index, a_depth), (row, a_row)) for row in range(rows))
        tile.step(lefts, [*right])
    tile.store(targets)


def block_multiplier(dtype: DType, tile_bytes: int) -> Native:
    """``multiply(c, a, b, rows, columns, depth, adds)`` sets C to ``A @ B``, or ``adds`` that.

    ``a`` has a column stride too. Each element is one chain of fused multiply-adds.
    """
    size = dtype.itemsize
    widths = [x for x in (tile_bytes, tile_bytes // 2, tile_bytes // 4) if x >= LINE]

    @emitted(types.int64)
    def strip(builder: Any, rows: Value, room: Value, *args: Value) -> Value:
        """The widest columns that fit in ``room`` bytes; gives their bytes."""
        (c, c_row), (a, *a_strides), b = (cgutils.unpack_tuple(builder, x) for x in args[:3])
        done, row = (cgutils.alloca_once(builder, WORD) for _ in range(2))
        end = builder.append_basic_block()
        for width in widths:
            with builder.if_then(builder.icmp_signed(">=", room, WORD(width))):
                builder.store(WORD(0), row)
                for height in _HEIGHTS:
                    span = builder.load(row), builder.sub(rows, WORD(height - 1)), WORD(height)
                    with cgutils.for_range_slice(builder, *span) as (top, _):
                        left = moved(builder, a, (top, a_strides[0])), *a_strides
                        operands = (moved(builder, c, (top, c_row)), c_row), left, b, *args[3:]
                        _emit_product(
                            VectorEmitter(builder, width // size), dtype, height, operands
                        )
                        builder.store(builder.add(top, WORD(height)), row)
                builder.store(WORD(width), done)
                builder.branch(end)
        builder.unreachable()
        builder.position_at_end(end)
        return builder.load(done)

    @routine
    def multiply(
        c: Native, a: Native, b: Native, rows: int, columns: int, depth: int, adds: Native
    ) -> None:
        keep_small()
        at = 0
        while at < columns * size:
            room = (columns * size - at + LINE - 1) & -LINE
            at += strip(rows, room, (c[0] + at, c[1]), a, (b[0] + at, b[1]), depth, adds != 0)

    return multiply


def block_copier(dtype: DType, lanes: int) -> Native:
    """``copy(target, source, rows, columns)``, where ``source`` has a column stride too."""
    size = dtype.itemsize
    load, store = loader(dtype, lanes), storer(dtype, lanes)
    load_one, store_one = loader(dtype, 1), storer(dtype, 1)

    @emitted(types.void)
    def transpose(builder: Any, target: Value, row: Value, source: Value, column: Value) -> None:
        emitter = VectorEmitter(builder, lanes)
        lines = [emitter.load(moved(builder, source, (j, column)), dtype)[0] for j in range(lanes)]
        for i, line in enumerate(transposed_square(emitter, lines)):
            emitter.store(moved(builder, target, (i, row)), dtype, [line])

    @emitted(types.void)
    def spread(builder: Any, target: Value, source: Value) -> None:
        emitter = VectorEmitter(builder, lanes)
        emitter.store(target, dtype, emitter.load(source, dtype, repeat=True))

    @routine
    def copy(target: Native, source: Native, rows: int, columns: int) -> None:
        keep_small()
        (to, to_row), (start, down, across), whole, done = target, source, columns & -lanes, 0
        if across == size or across == 0:
            done = rows
            for i in range(rows):
                for j in range(0, whole * size, lanes * size):
                    if across:
                        store(to + i * to_row + j, load(start + i * down + j))
                    else:
                        spread(to + i * to_row + j, start + i * down)
        elif down == size:
            done = rows & -lanes
            for j in range(0, whole, lanes):
                for i in range(0, done, lanes):
                    transpose(
                        to + i * to_row + j * size, to_row, start + i * size + j * across, across
                    )
        for i in range(done if whole == columns else 0, rows):
            for j in range(whole if i < done else 0, columns):
                store_one(to + i * to_row + j * size, load_one(start + i * down + j * across))

    return copy
