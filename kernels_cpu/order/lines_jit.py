"""The first elements of each row in sorted order: ``sort`` and ``topk`` are one kernel.

Candidates gather as pairs of key and position. Whenever their room is full they are sorted and cut
to the number wanted, and from then on only a key below the last of those can join. So most of a
row is passed over a vector at a time, and no order of the input takes more than linear time.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types

from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    WORDS,
    Native,
    call_kernel,
    ceil_div,
    copy_bytes,
    emitted,
    inlined,
    least,
    object_code,
    reader,
    stack_words,
    words_at,
)
from kernels_cpu.codegen.vectors import VectorEmitter
from kernels_cpu.order.lines_abi import COUNTER_BYTES, MAX_DIGIT_BITS, PAIR_BYTES, OrderJob
from numbagrad.backend.llvm import Value
from numbagrad.backend.lowering import Program

_LANES = 16
_FEW = 48  # up to so many pairs are sorted by insertion
_MANY = 2048  # from so many, the widest digits repay their counters
_read_job, _two_words = reader(OrderJob), stack_words(2)


@emitted(types.int64)
def _bit_length(builder: Any, word: Value) -> Value:
    return builder.sub(WORD(64), builder.ctlz(word, ir.IntType(1)(0)))


@emitted(types.int64)
def _lowest_bit(builder: Any, word: Value) -> Value:
    return builder.cttz(word, ir.IntType(1)(0))


@emitted(types.int64)
def _digit(builder: Any, key: Value, lowest: Value, shift: Value, mask: Value) -> Value:
    return builder.and_(builder.lshr(builder.sub(key, lowest), shift), mask)


@emitted(types.int64)
def _distance(builder: Any, high: Value, low: Value) -> Value:
    """As unsigned bits: Numba's own subtraction promises LLVM that it does not overflow."""
    return builder.sub(high, low)


@inlined
def _sort_by_insertion(pairs: Native, count: int) -> None:
    for i in range(1, count):
        key, position, at = pairs[2 * i], pairs[2 * i + 1], 2 * i
        while at > 0 and pairs[at - 2] > key:
            pairs[at], pairs[at + 1] = pairs[at - 2], pairs[at - 1]
            at -= 2
        pairs[at], pairs[at + 1] = key, position


def build_sort_pairs() -> bytes:
    def sort_pairs(buffers: Native, count: int, counters: int) -> None:
        """Stably. ``buffers`` holds the address of the pairs, then a spare; they may be swapped."""
        pairs, starts = words_at(buffers[0]), words_at(counters)
        if count <= _FEW:
            _sort_by_insertion(pairs, count)
            return
        lowest = highest = pairs[0]
        differing = 0
        for i in range(count):
            key = pairs[2 * i]
            lowest, highest = least(lowest, key), key if key > highest else highest
            differing |= key ^ pairs[0]
        if differing == 0:
            return
        # Only the bits that tell the keys apart are sorted on, least significant digit first.
        shift = _lowest_bit(differing)
        bits = _bit_length(_distance(highest, lowest)) - shift
        passes = ceil_div(bits, MAX_DIGIT_BITS if count >= _MANY else 8)
        width = ceil_div(bits, passes)
        mask = (1 << width) - 1
        for _ in range(passes):
            pairs, target = words_at(buffers[0]), words_at(buffers[1])
            for digit in range(mask + 1):
                starts[digit] = 0
            for i in range(count):
                starts[_digit(pairs[2 * i], lowest, shift, mask)] += 2
            total = 0
            for digit in range(mask + 1):
                starts[digit], total = total, total + starts[digit]
            for i in range(count):
                key, position = pairs[2 * i], pairs[2 * i + 1]
                digit = _digit(key, lowest, shift, mask)
                at = starts[digit]
                target[at], target[at + 1], starts[digit] = key, position, at + 2
            buffers[0], buffers[1], shift = buffers[1], buffers[0], shift + width

    return object_code(types.void(WORDS, types.int64, types.int64), sort_pairs)


def _key_readers(program: Program) -> tuple[Native, Native]:
    """``key(address, descending)``, and a bit for each of the next keys that is below a limit."""

    def keys(emitter: VectorEmitter, address: Value, descending: Value) -> Value:
        elements = emitter.load(address, program.tensors[0])
        return emitter.evaluate(program, [elements], [[emitter.repeat(descending)]])[0][0]

    @emitted(types.int64)
    def key(builder: Any, address: Value, descending: Value) -> Value:
        vector = keys(VectorEmitter(builder, 1), address, descending)
        return builder.sext(builder.extract_element(vector, WORD(0)), WORD)

    @emitted(types.int64)
    def below(builder: Any, address: Value, descending: Value, limit: Value) -> Value:
        emitter = VectorEmitter(builder, _LANES)
        vector = keys(emitter, address, descending)
        limits = emitter.repeat(builder.trunc(limit, vector.type.element))
        flags = builder.icmp_signed("<", vector, limits)
        return builder.zext(builder.bitcast(flags, ir.IntType(_LANES)), WORD)

    return key, below


def build(program: Program) -> bytes:
    (key_at, keys_below), size = _key_readers(program), program.tensors[0].itemsize

    @inlined
    def select(job: Native, row: int, descending: int, buffers: Native, counters: int) -> None:
        """Leave the first pairs of the row, sorted, in the first buffer."""
        pairs, count, at = words_at(buffers[0]), job.room, job.room
        for i in range(count):
            pairs[2 * i], pairs[2 * i + 1] = key_at(row + i * size, descending), i
        while count > job.kept or at == job.room:
            call_kernel(job.sort_pairs, buffers, count, counters)
            if at == job.columns:
                return
            pairs, count = words_at(buffers[0]), job.kept
            limit = pairs[2 * count - 2]
            while at < job.columns and count < job.room:
                if at + _LANES <= job.columns:
                    found = keys_below(row + at * size, descending, limit)
                    if found == 0:
                        at += _LANES
                        continue
                    at += _lowest_bit(found)
                key = key_at(row + at * size, descending)
                pairs[2 * count], pairs[2 * count + 1] = key, at
                count, at = count + (key < limit), at + 1

    def order(words: Native, operands: Native, task: int, scratch: int) -> None:
        job, buffers = _read_job(words), _two_words()
        half, descending = job.room * PAIR_BYTES, operands[3 + job.spilled]
        buffers[0] = operands[3] + 2 * half * task if job.spilled else scratch + COUNTER_BYTES
        buffers[1] = buffers[0] + half
        values, positions = operands[0], words_at(operands[1])
        for i in range(task * job.task_rows, least((task + 1) * job.task_rows, job.rows)):
            row = operands[2] + i * job.columns * size
            select(job, row, descending, buffers, scratch)
            pairs = words_at(buffers[0])
            for rank in range(job.kept):
                position, at = pairs[2 * rank + 1], i * job.kept + rank
                positions[at] = position
                copy_bytes(values + at * size, row + position * size, size)

    return object_code(TASK, order)
