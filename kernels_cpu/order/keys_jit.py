"""A stable radix sort, least significant digit first, and a running sum."""

from __future__ import annotations

from typing import Any

from numba import types

from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    Native,
    emitted,
    inlined,
    object_code,
    reader,
    skip,
    words_at,
)
from kernels_cpu.codegen.vectors import VectorEmitter
from kernels_cpu.rows.abi import SortJob
from numbagrad.backend.dtypes import DType

_read_job = reader(SortJob)


@inlined
def _copy_if_sorted(keys: Native, result: Native, order: Native, length: int) -> bool:
    """Rows that come from a mask or a range are, and others are soon found out."""
    previous = keys[0]
    for i in range(length):
        key = keys[i]
        if key < previous:
            return False
        result[i], order[i], previous = key, i, key
    return True


@inlined
def _find_starts(keys: Native, length: int, shift: int, mask: int, starts: Native) -> None:
    """Where the keys with each digit will begin."""
    for digit in range(mask + 1):
        starts[digit] = 0
    for i in range(length):
        starts[(keys[i] >> shift) & mask] += 1
    total = 0
    for digit in range(mask + 1):
        starts[digit], total = total, total + starts[digit]


@inlined
def _finish_by_insertion(keys: Native, order: Native, length: int) -> bool:
    """Gives up once it has moved more keys than there are."""
    moves = 0
    for i in range(1, length):
        key, at = keys[i], i
        if keys[i - 1] > key:
            position = order[i]
            while at > 0 and keys[at - 1] > key:
                keys[at], order[at], at = keys[at - 1], order[at - 1], at - 1
            keys[at], order[at], moves = key, position, moves + i - at
            if moves > length:
                return False
    return True


def build_sort() -> bytes:
    def sort(words: Native, operands: Native, task: int, scratch: int) -> None:
        length, passes, digit_bits, first = _read_job(words)
        result, result_order = words_at(operands[0]), words_at(operands[1])
        given, starts, mask = words_at(operands[2]), words_at(operands[3]), (1 << digit_bits) - 1
        is_done = _copy_if_sorted(given, result, result_order, length)
        while not is_done:
            keys = order = given  # `order` is not read until the second pass
            for step in range(first, passes):
                to, to_order, shift = result, result_order, step * digit_bits
                if (passes - step) % 2 == 0:  # so that the last pass ends in the outputs
                    to, to_order = skip(starts, mask + 1), skip(starts, mask + 1 + length)
                _find_starts(keys, length, shift, mask, starts)
                for i in range(length):
                    key = keys[i]
                    digit = (key >> shift) & mask
                    slot = min(starts[digit], length - 1)  # another thread may change the keys
                    to[slot], to_order[slot] = key, order[i] if step > first else i
                    starts[digit] = slot + 1
                keys, order = to, to_order
            is_done, first = first == 0 or _finish_by_insertion(result, result_order, length), 0

    return object_code(TASK, sort)


def build_scan(dtype: DType) -> bytes:
    size = dtype.itemsize

    @emitted(types.int64)
    def load(builder: Any, address: Any) -> Any:
        (value,) = VectorEmitter(builder, 1).load(address, dtype)
        return builder.zext(builder.extract_element(value, WORD(0)), WORD)

    def scan(words: Native, operands: Native, task: int, scratch: int) -> None:
        totals, counts, total = words_at(operands[0]), operands[1], 0
        for i in range(words[0]):
            total += load(counts + i * size)
            totals[i] = total

    return object_code(TASK, scan)
