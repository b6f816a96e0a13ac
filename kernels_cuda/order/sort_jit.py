"""Stable sorts of int64 keys: by counting the keys before each, or a digit at a time.

A pass of the radix sort counts each digit in each tile. The running sum of those counts, taken
digit by digit, says where each tile's keys of each digit end in the output.

Keys outside ``range(bound)`` count as ``bound``. So they come last and split no run of equal keys,
which would give one row of a scatter to two threads.
"""

from __future__ import annotations

from typing import Any

from numba import cuda
from numba.cuda import types

from kernels_cuda.codegen.geometry import BLOCK, DIGIT_BITS, SORT_TILE, WARP
from kernels_cuda.codegen.native import Native, device_function, kernel, words
from kernels_cuda.codegen.packs import shuffle_xor
from kernels_cuda.codegen.pointers import pointer_to
from kernels_cuda.order.scan_jit import block_sums

_DIGITS = 1 << DIGIT_BITS
_LAST_DIGIT = _DIGITS - 1
_WARPS = BLOCK // WARP
_WARP_BITS = WARP.bit_length() - 1
_WHOLE_WARP = (1 << WARP) - 1
_TURNS = SORT_TILE // BLOCK
_COUNTERS = _WARPS * _DIGITS


@device_function
def _clamped(key: int, bound: int) -> int:
    return key if 0 <= key < bound else bound


def place_by_rank() -> tuple[Any, list[Any]]:
    """A warp finds the place of one key, by comparing it with all the others."""

    def place(addresses: Native, length: int, bound: int) -> None:
        keys = pointer_to(types.int64, addresses[2])
        position, lane = cuda.grid(1) >> _WARP_BITS, cuda.threadIdx.x & WARP - 1
        if position >= length:  # a whole warp leaves together
            return
        key, rank = _clamped(keys[position], bound), 0
        for rival in range(lane, length, WARP):
            other = _clamped(keys[rival], bound)
            rank += other <= key if rival < position else other < key
        for bit in range(_WARP_BITS):
            rank += shuffle_xor((rank,), 1 << bit)[0]
        if lane == 0:
            pointer_to(types.int64, addresses[0])[rank] = keys[position]
            pointer_to(types.int64, addresses[1])[rank] = position

    return kernel(place), [words(3), types.int64, types.int64]


@device_function
def _slot(turn: int) -> Native:
    """Which key of the tile this thread takes. Each warp works through a stretch of its own."""
    thread = cuda.threadIdx.x
    return ((thread >> _WARP_BITS) * _TURNS + turn) * WARP + (thread & WARP - 1)


@device_function
def _peers(digit: int) -> int:
    """A bit for each lane that holds the same digit. The whole warp must call it."""
    peers = _WHOLE_WARP
    for bit in range(DIGIT_BITS):
        is_set = digit >> bit & 1 == 1
        votes = types.int64(cuda.ballot_sync(_WHOLE_WARP, is_set))
        peers &= votes if is_set else ~votes
    return peers


@device_function
def _tally(keys: Native, shift: int, length: int, bound: int, counts: Native, tags: Native) -> int:
    """How many keys of the tile have this thread's number as their digit.

    ``counts[warp, digit]`` becomes the number of such keys in the earlier warps. A key's tag is
    its digit, and above that the number of earlier keys of its warp with the same digit.
    """
    thread, first = cuda.threadIdx.x, cuda.blockIdx.x * SORT_TILE
    own_counts, earlier_lanes = (thread >> _WARP_BITS) * _DIGITS, (1 << (thread & WARP - 1)) - 1
    for warp in range(_WARPS):
        counts[warp * _DIGITS + thread] = 0
    # A loop of its own lets all these loads be in flight together.
    for turn in range(_TURNS):
        position, digit = first + _slot(turn), _LAST_DIGIT  # padding sorts behind every key
        if position < length:
            digit = _clamped(keys[position], bound) >> shift & _LAST_DIGIT
        tags[_slot(turn)] = digit
    cuda.syncthreads()

    for turn in range(_TURNS):
        digit = tags[_slot(turn)]
        peers, seen = _peers(digit), counts[own_counts + digit]
        tags[_slot(turn)] = seen + cuda.popc(peers & earlier_lanes) << DIGIT_BITS | digit
        cuda.syncwarp()
        if peers & earlier_lanes == 0:
            counts[own_counts + digit] = seen + cuda.popc(peers)
        cuda.syncwarp()
    cuda.syncthreads()

    total = 0
    for warp in range(_WARPS):
        count = counts[warp * _DIGITS + thread]
        counts[warp * _DIGITS + thread] = total
        total += count
    return total


@device_function
def _table_cell() -> Native:
    """Where the table has this tile's entry for this thread's digit."""
    return types.int64(cuda.threadIdx.x) * cuda.gridDim.x + cuda.blockIdx.x


def count_digits() -> tuple[Any, list[Any]]:
    def count(addresses: Native, shift: int, length: int, bound: int) -> None:
        table, keys = pointer_to(types.int64, addresses[0]), pointer_to(types.int64, addresses[1])
        counts = cuda.shared.array(_COUNTERS, types.int32)
        tags = cuda.shared.array(SORT_TILE, types.int32)
        table[_table_cell()] = _tally(keys, shift, length, bound, counts, tags)

    return kernel(count), [words(2), types.int64, types.int64, types.int64]


def place_by_digit() -> tuple[Any, list[Any]]:
    """A block sorts its tile in shared memory first, so that neighbours write to neighbours."""

    def place(addresses: Native, shift: int, length: int, bound: int) -> None:
        new_keys, new_order, old_keys, old_order, ends = addresses
        keys = pointer_to(types.int64, old_keys)
        counts = cuda.shared.array(_COUNTERS, types.int32)
        tags = cuda.shared.array(SORT_TILE, types.int32)
        sorted_slots = cuda.shared.array(SORT_TILE, types.int32)
        starts = cuda.shared.array(_DIGITS, types.int32)  # of each digit, in the sorted tile
        offsets = cuda.shared.array(_DIGITS, types.int64)  # from there to the output
        thread, first = cuda.threadIdx.x, cuda.blockIdx.x * SORT_TILE

        total = _tally(keys, shift, length, bound, counts, tags)
        start = block_sums(total)[0]
        starts[thread] = start
        offsets[thread] = pointer_to(types.int64, ends)[_table_cell()] - total - start
        cuda.syncthreads()

        own_counts = (thread >> _WARP_BITS) * _DIGITS
        for turn in range(_TURNS):
            tag = tags[_slot(turn)]
            digit = tag & _LAST_DIGIT
            rank = starts[digit] + counts[own_counts + digit] + (tag >> DIGIT_BITS)
            sorted_slots[rank] = _slot(turn)
        cuda.syncthreads()

        for rank in range(thread, min(SORT_TILE, length - first), BLOCK):
            slot = sorted_slots[rank]
            position, destination = first + slot, offsets[tags[slot] & _LAST_DIGIT] + rank
            key = keys[position]
            origin = pointer_to(types.int64, old_order)[position] if shift else position
            pointer_to(types.int64, new_keys)[destination] = key
            pointer_to(types.int64, new_order)[destination] = origin

    return kernel(place), [words(5), types.int64, types.int64, types.int64]
