"""The BLAS-like routines that the factoring kernels share, written as vector instructions.

Each is compiled once for a dtype, and called by its address. All arguments are words, and a matrix
whose only stride is that of its rows has neighbouring columns. No result depends on the registers.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.addresses import emit_prefetch, moved
from kernels_cpu.codegen.elements import transposed_square
from kernels_cpu.codegen.native import WORD, Native, emitted, object_code
from kernels_cpu.codegen.ragged import RaggedEmitter, each, each_run
from kernels_cpu.codegen.register_tile import multiply_add
from kernels_cpu.factoring.abi import DEPTH, LINE
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

_DOT_ROWS = 4


def _compiled(emit: Any, count: int) -> bytes:
    @emitted(types.void)
    def body(builder: Any, packed: Value) -> None:
        emit(builder, *cgutils.unpack_tuple(builder, packed))

    def routine(arguments: Native) -> None:
        body(arguments)

    return object_code(types.void(types.UniTuple(types.int64, count)), routine)


def _clamped(builder: Any, first: Value, count: int, stop: Value) -> list[Value]:
    """``count`` positions from ``first``. Any beyond the last one just repeat its work."""
    last = builder.sub(stop, WORD(1))
    wanted = [builder.add(first, WORD(at)) for at in range(count)]
    return [builder.select(builder.icmp_signed("<", at, last), at, last) for at in wanted]


@contextlib.contextmanager
def _totals(builder: Any, starts: list[Value], first: Value, stop: Value) -> Iterator[Any]:
    """A loop that gives its position, and totals to replace. Their last values fill ``starts``."""
    slots = [cgutils.alloca_once_value(builder, start) for start in starts]
    with each(builder, first, stop) as position:
        totals = [*map(builder.load, slots)]
        yield position, totals
        for total, slot in zip(totals, slots, strict=True):
            builder.store(total, slot)
    starts[:] = map(builder.load, slots)


def build_copy(dtype: DType, vector_bytes: int) -> bytes:
    """``copy(target, target_row, source, down, across, rows, columns)``"""
    size, lanes = dtype.itemsize, vector_bytes // dtype.itemsize

    def emit(builder: Any, *args: Value) -> None:
        target, target_row, source, down, across, rows, columns = args
        wide, single = RaggedEmitter(builder, lanes), RaggedEmitter(builder, 1)

        def move(emitter: RaggedEmitter, i: Value, j: Value, step: Any, mask: Value) -> None:
            value = emitter.read(moved(builder, source, (i, down), (j, step)), dtype, mask)
            emitter.write(moved(builder, target, (i, target_row), (j, size)), dtype, value, mask)

        def transpose(i: Value, j: Value, is_ragged: bool) -> None:
            tall, broad = (
                wide.first_lanes(builder.sub(stop, at)) if is_ragged else None
                for at, stop in ((i, rows), (j, columns))
            )
            lines = [
                wide.read(moved(builder, source, (i, size), (at, across)), dtype, tall)
                for at in _clamped(builder, j, lanes, columns)
            ]
            # From the last, so that a repeated position is left with its own row.
            pairs = zip(
                _clamped(builder, i, lanes, rows), transposed_square(wide, lines), strict=True
            )
            for at, line in reversed([*pairs]):
                wide.write(moved(builder, target, (at, target_row), (j, size)), dtype, line, broad)

        def is_unit(stride: Value) -> Any:
            return builder.if_else(builder.icmp_signed("==", stride, WORD(size)))

        def overhangs(at: Value, stop: Value) -> Value:
            return builder.icmp_signed(">", builder.add(at, WORD(lanes)), stop)

        with is_unit(across) as (in_rows, otherwise):
            with in_rows, each(builder, WORD(0), rows) as i:
                wide.each_vector(WORD(0), columns, lambda j, mask: move(wide, i, j, size, mask))
            with otherwise, is_unit(down) as (in_columns, scattered):
                with (
                    in_columns,
                    each(builder, WORD(0), rows, lanes) as i,
                    each(builder, WORD(0), columns, lanes) as j,
                    builder.if_else(builder.or_(overhangs(i, rows), overhangs(j, columns))) as ways,
                ):
                    for way, is_ragged in zip(ways, (True, False), strict=True):
                        with way:
                            transpose(i, j, is_ragged)
                with (
                    scattered,
                    each(builder, WORD(0), rows) as i,
                    each(builder, WORD(0), columns) as j,
                ):
                    move(single, i, j, across, None)

    return _compiled(emit, 7)


def build_update(dtype: DType, vector_bytes: int) -> bytes:
    """``update(c, c_row, a, a_row, a_depth, b, b_row, rows, columns, depth)``: ``C -= A @ B``."""
    size, height = dtype.itemsize, vector_bytes // 8  # two vectors a row fill half the registers

    def emit(builder: Any, *args: Value) -> None:
        c, c_row, a, a_row, a_depth, b, b_row, rows, columns, depth = args
        emitter = RaggedEmitter(builder, 2 * vector_bytes // size)

        def tile(j: Value, mask: Value) -> None:
            targets = [moved(builder, c, (i, c_row), (j, size)) for i in strip]
            for target in targets:
                for offset in range(0, 2 * vector_bytes, LINE):
                    emit_prefetch(builder, builder.add(target, WORD(offset)))
            sums = [emitter.constant(0, dtype)] * height
            with _totals(builder, sums, first, stop) as (k, totals):
                right = [emitter.read(moved(builder, b, (k, b_row), (j, size)), dtype, mask)]
                for at, i in enumerate(strip):
                    left = moved(builder, a, (i, a_row), (k, a_depth))
                    (totals[at],) = multiply_add(emitter, dtype, [totals[at]], left, right)
            olds = [emitter.read(target, dtype, mask) for target in targets]
            for target, value in zip(targets, [*map(builder.fsub, olds, sums)], strict=True):
                emitter.write(target, dtype, value, mask)

        with (
            each_run(builder, depth, WORD(DEPTH)) as (first, stop),
            each(builder, WORD(0), rows, height) as top,
        ):
            strip = _clamped(builder, top, height, rows)
            emitter.each_vector(WORD(0), columns, tile)

    return _compiled(emit, 10)


def build_combine(dtype: DType, vector_bytes: int) -> bytes:
    """``combine(y, count, x, x_step, b, b_row, depth, divisor)``: ``y = (y - x @ B) / divisor``.

    The terms leave ``y`` one by one. ``divisor`` is an address, or 0 for none.
    """
    size, lanes = dtype.itemsize, 4 * vector_bytes // dtype.itemsize

    def emit(builder: Any, *args: Value) -> None:
        y, count, x, x_step, b, b_row, depth, divisor = args
        emitter = RaggedEmitter(builder, lanes)

        def piece(j: Value, mask: Value) -> None:
            target = moved(builder, y, (j, size))
            result = [emitter.read(target, dtype, mask)]
            with _totals(builder, result, WORD(0), depth) as (k, totals):
                left = builder.fneg(emitter.read(moved(builder, x, (k, x_step)), dtype, None, True))
                right = emitter.read(moved(builder, b, (k, b_row), (j, size)), dtype, mask)
                totals[0] = emitter.intrinsic("fma", dtype, [left, right, totals[0]])
            with builder.if_else(builder.icmp_signed("!=", divisor, WORD(0))) as (divided, plain):
                with divided:
                    by = emitter.read(divisor, dtype, repeat=True)
                    emitter.write(target, dtype, builder.fdiv(result[0], by), mask)
                with plain:
                    emitter.write(target, dtype, result[0], mask)

        # A long row begins with masked lanes, so that no load of B straddles two cache lines.
        lead = builder.udiv(builder.and_(b, WORD(vector_bytes - 1)), WORD(size))
        lead = builder.select(builder.icmp_signed(">", count, WORD(lanes)), lead, WORD(0))
        with each(builder, builder.neg(lead), count, lanes) as j:
            left = builder.sub(count, j)
            is_whole = builder.and_(
                builder.icmp_signed(">=", j, WORD(0)), builder.icmp_signed(">=", left, WORD(lanes))
            )
            with builder.if_else(is_whole) as (whole, ragged):
                with whole:
                    piece(j, None)
                with ragged:
                    begun = builder.not_(emitter.first_lanes(builder.neg(j)))
                    piece(j, builder.and_(begun, emitter.first_lanes(left)))

    return _compiled(emit, 8)


def build_dots(dtype: DType, vector_bytes: int) -> bytes:
    """``dots(y, rows, a, a_row, x, count)``: ``y -= A @ x``, summed in a cache line's lanes."""
    size = dtype.itemsize

    def emit(builder: Any, *args: Value) -> None:
        y, rows, a, a_row, x, count = args
        emitter, single = RaggedEmitter(builder, LINE // size), RaggedEmitter(builder, 1)

        def add_terms(j: Value, mask: Value) -> None:
            right = emitter.read(moved(builder, x, (j, size)), dtype, mask)
            for i, slot in zip(strip, slots, strict=True):
                left = emitter.read(moved(builder, a, (i, a_row), (j, size)), dtype, mask)
                total = emitter.intrinsic("fma", dtype, [left, right, builder.load(slot)])
                builder.store(total, slot)

        def folded(vector: Value) -> Value:
            while half := vector.type.count // 2:
                low, high = (emitter.shuffle(vector, vector, range(s, s + half)) for s in (0, half))
                vector = builder.fadd(low, high)
            return vector

        with each(builder, WORD(0), rows, _DOT_ROWS) as top:
            strip = _clamped(builder, top, _DOT_ROWS, rows)
            slots = [cgutils.alloca_once_value(builder, emitter.constant(0, dtype)) for _ in strip]
            emitter.each_vector(WORD(0), count, add_terms)
            targets = [moved(builder, y, (i, size)) for i in strip]
            olds = [single.read(target, dtype) for target in targets]
            for target, old, slot in zip(targets, olds, slots, strict=True):
                single.write(target, dtype, builder.fsub(old, folded(builder.load(slot))))

    return _compiled(emit, 6)
