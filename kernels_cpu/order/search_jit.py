"""Binary searches side by side, and the coordinates of the flags that are true."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.addresses import moved
from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    Native,
    divide,
    emitted,
    keep_small,
    least,
    object_code,
    pointer_to,
    reader,
    skip,
    words_at,
)
from kernels_cpu.codegen.ragged import RaggedEmitter
from numbagrad.backend.dtypes import bool_, int64, uint8
from numbagrad.backend.llvm import Value
from numbagrad.backend.lowering import Program

_read_five, _read_three = reader(5), reader(3)
_FLAGS = 64


def build(key: Program, lanes: int) -> bytes:
    (dtype,) = key.tensors
    stored, size = uint8 if dtype is bool_ else dtype, dtype.itemsize

    @emitted(types.void)
    def bisect(builder: Any, to: Value, line: Value, given: Value, *sizes: Value) -> None:
        """Every lane halves a range of the same length, so none branches, or leaves the line."""
        emitter, (length, count, right) = RaggedEmitter(builder, lanes), sizes

        def keys(values: Value) -> Value:
            if dtype is bool_:
                values = builder.icmp_unsigned("!=", values, values.type(None))
            return emitter.evaluate(key, [[values]], [[emitter.repeat(WORD(0))]])[0][0]

        mask, zeros = emitter.first_lanes(count), emitter.repeat(WORD(0))
        wanted, past = keys(emitter.read(given, stored, mask)), cgutils.is_true(builder, right)
        lows, rest = (cgutils.alloca_once_value(builder, x) for x in (zeros, length))
        loop, end = builder.append_basic_block(), builder.append_basic_block()
        builder.branch(loop)
        builder.position_at_end(loop)
        low, left = builder.load(lows), builder.load(rest)
        half = builder.lshr(left, WORD(1))
        step = builder.select(cgutils.is_true(builder, half), half, WORD(1))
        probes = emitter.type_of(stored)(ir.Undefined)
        for lane in map(WORD, range(lanes)):
            at = moved(builder, line, (builder.extract_element(low, lane), size), (step, size))
            item = pointer_to(builder, builder.sub(at, WORD(size)), probes.type.element)
            probes = builder.insert_element(probes, builder.load(item, align=1), lane)
        found = keys(probes)
        before = builder.select(past, *(builder.icmp_signed(c, found, wanted) for c in ("<=", "<")))
        low = builder.add(low, builder.select(before, emitter.repeat(step), zeros))
        builder.store(low, lows)
        builder.store(builder.sub(left, step), rest)
        builder.cbranch(builder.icmp_signed(">", left, step), loop, end)
        builder.position_at_end(end)
        emitter.write(to, int64, low, mask)

    def search(words: Native, operands: Native, task: int, scratch: int) -> None:
        items, share, blocks, length, count = _read_five(words)
        item, end = task * share, least((task + 1) * share, items)
        while item < end:
            row, block = divide(item, blocks)
            at, line = row * count + block * lanes, operands[1] + row * length * size
            to, given = operands[0] + 8 * at, operands[2] + size * at
            bisect(to, line, given, length, least(lanes, count - block * lanes), operands[3])
            item += 1

    return object_code(TASK, search)


@emitted(types.int64)
def _flag_bits(builder: Any, address: Value, count: Value) -> Value:
    emitter, bits = RaggedEmitter(builder, _FLAGS), cgutils.alloca_once(builder, WORD)
    with builder.if_else(builder.icmp_signed("<", count, WORD(_FLAGS))) as (ragged, whole):
        for branch, mask in ((ragged, emitter.first_lanes), (whole, lambda count: None)):
            with branch:
                flags = emitter.read(address, uint8, mask(count))
                true = builder.icmp_unsigned("!=", flags, flags.type(None))
                builder.store(builder.bitcast(true, WORD), bits)
    return builder.load(bits)


@emitted(lambda bits: types.UniTuple(types.int64, 2))
def _pop_lowest(builder: Any, bits: Value) -> Value:
    return [builder.cttz(bits, ir.IntType(1)(0)), builder.and_(bits, builder.sub(bits, WORD(1)))]


def build_nonzero() -> bytes:
    def nonzero(words: Native, operands: Native, task: int, scratch: int) -> None:
        """Only the first flag of each row of the last axis needs divisions."""
        keep_small()
        (size, room, rank), shape, to = _read_three(words), skip(words, 3), words_at(operands[0])
        last, start, row_start, row_end, leading = rank - 1, 0, 0, 0, words_at(scratch)
        while start < size:
            bits = _flag_bits(operands[1] + start, size - start)
            while bits != 0 and room > 0:
                bit, bits = _pop_lowest(bits)
                if start + bit >= row_end:
                    row, axis = divide(start + bit, shape[last])[0], last - 1
                    row_start, row_end = row * shape[last], (row + 1) * shape[last]
                    while axis >= 0:
                        row, leading[axis] = divide(row, shape[axis])
                        axis -= 1
                axis = 0
                while axis < last:
                    to[axis], axis = leading[axis], axis + 1
                to[last], to, room = start + bit - row_start, skip(to, rank), room - 1
            start += _FLAGS
        while room > 0:  # another thread has changed the flags
            axis = 0
            while axis < rank:
                to[axis], axis = 0, axis + 1
            to, room = skip(to, rank), room - 1

    return object_code(TASK, nonzero)
