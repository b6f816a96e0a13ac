"""A running sum, in which no block waits for another.

One kernel totals each segment but the last. In the next, a block adds up the totals before its
own segment, and carries that sum through the segment a tile at a time.
"""

from __future__ import annotations

from typing import Any

from numba import cuda
from numba.cuda import types

from kernels_cuda.codegen.geometry import BLOCK, SCAN_LANES, WARP
from kernels_cuda.codegen.native import Native, device_function, kernel, words
from kernels_cuda.codegen.packs import SharedArray, loader, shuffle_xor, storer
from kernels_cuda.codegen.pointers import pointer_to
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType

_WARPS = BLOCK // WARP
_WARP_BITS = WARP.bit_length() - 1
_TILE = BLOCK * SCAN_LANES

_warp_totals = SharedArray("warp_totals", dtypes.int64, _WARPS)
_read_total, _write_total = _warp_totals.reader(1), _warp_totals.writer()


@device_function
def block_sums(value: int) -> tuple[int, int]:
    """The sum over the earlier threads, and that over all. The whole block must call it."""
    thread, before, total = cuda.threadIdx.x, 0, value
    for bit in range(_WARP_BITS):
        other = shuffle_xor((total,), 1 << bit)[0]
        before += other if thread >> bit & 1 else 0
        total += other
    if thread & WARP - 1 == 0:
        _write_total(thread >> _WARP_BITS, (total,))
    cuda.syncthreads()
    total = 0
    for warp in range(_WARPS):
        other = _read_total(warp)[0]
        before += other if warp < thread >> _WARP_BITS else 0
        total += other
    cuda.syncthreads()  # the next call writes the same cells
    return before, total


def _lane_scanner(dtype: DType) -> Native:
    """The running sums of a thread's own elements, with zeros in place of those from ``stop``."""
    load, size = loader(dtype, SCAN_LANES), dtype.itemsize

    def lane_sums(counts: int, position: int, stop: int) -> Native:
        count = stop - position
        if count <= 0:
            return 0, 0, 0, 0
        values = load(counts + position * size, count)
        first = types.int64(values[0])
        second = first + values[1] * (count > 1)
        third = second + values[2] * (count > 2)
        return first, second, third, third + values[3] * (count > 3)

    return device_function(lane_sums)


def total_segments(dtype: DType) -> tuple[Any, list[Any]]:
    """Each segment is a whole number of tiles."""
    lane_sums = _lane_scanner(dtype)

    def total_one(addresses: Native, segment: int) -> None:
        totals, counts = addresses
        thread, block = cuda.threadIdx.x, cuda.blockIdx.x
        position, stop, total = block * segment + thread * SCAN_LANES, (block + 1) * segment, 0
        while position < stop:
            total += lane_sums(counts, position, stop)[-1]
            position += _TILE
        total = block_sums(total)[1]
        if thread == 0:
            pointer_to(types.int64, totals)[block] = total

    return kernel(total_one), [words(2), types.int64]


def scan_segments(dtype: DType) -> tuple[Any, list[Any]]:
    lane_sums, store = _lane_scanner(dtype), storer(dtypes.int64, SCAN_LANES)

    def scan_one(addresses: Native, length: int, segment: int) -> None:
        sums, counts, totals = addresses
        thread, block = cuda.threadIdx.x, cuda.blockIdx.x
        carried = 0
        for earlier in range(thread, block, BLOCK):
            carried += pointer_to(types.int64, totals)[earlier]
        carried = block_sums(carried)[1]
        for tile in range(block * segment, min((block + 1) * segment, length), _TILE):
            position = tile + thread * SCAN_LANES
            a, b, c, d = lane_sums(counts, position, length)
            before, total = block_sums(d)
            before += carried
            if position < length:
                pack = before + a, before + b, before + c, before + d
                store(sums + 8 * position, length - position, pack)
            carried += total

    return kernel(scan_one), [words(3), types.int64, types.int64]
