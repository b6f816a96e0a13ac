"""The register-level pieces of matmul, written as vector instructions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.addresses import emit_prefetch, moved
from kernels_cpu.codegen.native import WORD, Native, emitted
from kernels_cpu.codegen.register_tile import RegisterTile
from kernels_cpu.codegen.vectors import VectorEmitter
from kernels_cpu.runtime.abi import TILE_ROWS
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

_UNROLL = 4
STRIP_WIDTH = 8  # a packed strip of A is padded to this many rows, to be copied as vectors
TRANSPOSE_BYTES = 16


def _emit_product(
    emitter: VectorEmitter,
    dtype: DType,
    rows: int,
    unroll: int,
    panel_bytes: int,
    strip: Any,
    *args: Value,
) -> None:
    builder = emitter.builder
    a, a_row, a_depth = strip
    (panel, depth), (c, c_row), (addend, addend_row) = (
        cgutils.unpack_tuple(builder, arg) for arg in args
    )
    tile = RegisterTile(emitter, dtype, rows)
    targets = [moved(builder, c, (row, c_row)) for row in range(rows)]
    for target in targets:
        emit_prefetch(builder, target)
        emit_prefetch(builder, moved(builder, target, (1, panel_bytes - 1)))

    def multiply(k: Value) -> None:
        right = emitter.load(moved(builder, panel, (k, panel_bytes)), dtype)
        tile.step((moved(builder, a, (k, a_depth), (row, a_row)) for row in range(rows)), [*right])

    unrolled = builder.and_(depth, WORD(-unroll)) if unroll > 1 else WORD(0)
    if unroll > 1:
        with cgutils.for_range_slice(builder, WORD(0), unrolled, WORD(unroll)) as (k, _):
            for step in range(unroll):
                multiply(builder.add(k, WORD(step)))
    with cgutils.for_range(builder, depth, start=unrolled) as loop:
        multiply(loop.index)

    with builder.if_then(builder.icmp_unsigned("!=", addend, WORD(0))):
        tile.add(moved(builder, addend, (row, addend_row)) for row in range(rows))
    tile.store(moved(builder, c, (row, c_row)) for row in range(rows))


def tile_multiplier(dtype: DType, panel_bytes: int) -> Native:
    """``multiply(rows, narrow, a, b, c, addend)``, which sets a tile of C to ``A @ B + addend``.

    ``a`` is an address and two strides, of a packed strip or of rows of neighbours; ``b`` a packed
    panel and its depth; ``c`` and ``addend`` an address (0 for no addend) and a row stride. If
    ``narrow``, half of the width will do. Each element is one chain of fused multiply-adds,
    whatever the shape of the tile.
    """
    lanes = panel_bytes // dtype.itemsize

    # rows, lanes, unrolling, and the strides of A that are known: constants free many registers.
    variants: list[tuple[int, int, int, int | None, int | None]] = [
        (TILE_ROWS, lanes // 2, 1, None, None),
        *((rows, lanes, 1, None, None) for rows in range(1, TILE_ROWS)),
        (TILE_ROWS, lanes, _UNROLL, None, dtype.itemsize),
        (TILE_ROWS, lanes, _UNROLL, dtype.itemsize, STRIP_WIDTH * dtype.itemsize),
    ]

    @emitted(types.void)
    def multiply(builder: Any, rows: Value, narrow: Value, a: Value, *args: Value) -> None:
        address, *strides = cgutils.unpack_tuple(builder, a)
        packed = builder.zext(builder.icmp_signed("!=", strides[1], WORD(dtype.itemsize)), WORD)
        full = builder.select(narrow, WORD(0), builder.add(rows, packed))
        choice = builder.select(builder.icmp_signed("==", rows, WORD(TILE_ROWS)), full, rows)
        done = builder.append_basic_block()
        switch = builder.switch(choice, done)
        for case, (height, width, unroll, *known) in enumerate(variants):
            block = builder.append_basic_block()
            switch.add_case(WORD(case), block)
            builder.position_at_end(block)
            strip = (
                address,
                *(fixed or given for fixed, given in zip(known, strides, strict=True)),
            )
            _emit_product(
                VectorEmitter(builder, width), dtype, height, unroll, panel_bytes, strip, *args
            )
            builder.branch(done)
        builder.position_at_end(done)

    return multiply


def transposed_piece(builder: Any, dtype: DType, addresses: Sequence[Value]) -> list[Value]:
    """The ``n`` columns of the ``2n`` rows of ``n`` elements at these addresses.

    ``n`` elements make 16 bytes, within which shuffles are cheap on every CPU.
    """
    n = TRANSPOSE_BYTES // dtype.itemsize
    narrow, wide = VectorEmitter(builder, n), VectorEmitter(builder, 2 * n)

    def interleaved(start: int) -> list[int]:
        return [half + start + i // 2 + i % 2 * 2 * n for half in (0, n) for i in range(n)]

    loaded = [narrow.load(address, dtype)[0] for address in addresses]
    rows = [wide.shuffle(loaded[i], loaded[i + n], range(2 * n)) for i in range(n)]
    for _ in range(n.bit_length() - 1):
        pairs = zip(rows[: n // 2], rows[n // 2 :], strict=True)
        rows = [wide.shuffle(x, y, interleaved(at)) for x, y in pairs for at in (0, n // 2)]
    return rows


def transposer(dtype: DType) -> Native:
    """``transpose(target, target_row, source, source_row)`` for one such piece."""
    lanes = 2 * TRANSPOSE_BYTES // dtype.itemsize

    @emitted(types.void)
    def transpose(
        builder: Any, target: Value, target_row: Value, source: Value, row: Value
    ) -> None:
        rows = [moved(builder, source, (i, row)) for i in range(lanes)]
        for i, column in enumerate(transposed_piece(builder, dtype, rows)):
            address = moved(builder, target, (i, target_row))
            VectorEmitter(builder, lanes).store(address, dtype, [column])

    return transpose


def transposed_square(emitter: VectorEmitter, rows: list[Value]) -> list[Value]:
    """The columns of as many vectors as each has lanes."""
    n, rows = len(rows), list(rows)
    for bit in (1 << at for at in range(n.bit_length() - 1)):
        low = [n + j - bit if j & bit else j for j in range(n)]
        high = [n + j if j & bit else j + bit for j in range(n)]
        for i in (i for i in range(n) if not i & bit):
            pair = rows[i], rows[i + bit]
            rows[i], rows[i + bit] = emitter.shuffle(*pair, low), emitter.shuffle(*pair, high)
    return rows
