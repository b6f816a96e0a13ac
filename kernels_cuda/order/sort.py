"""Plans a stable sort: one launch for a few keys, and for more a pass for each digit."""

from __future__ import annotations

from collections.abc import Callable

from kernels_cuda.codegen.geometry import BLOCK, DIGIT_BITS, SORT_TILE, WARP
from kernels_cuda.driver.binding import bind
from kernels_cuda.driver.context import Context
from kernels_cuda.driver.launch import load
from kernels_cuda.driver.recipe import Recipe
from kernels_cuda.order.scan import scan_launcher
from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout, ceil_div
from numbagrad.backend.seam import Signature

PLACE_BY_RANK = Recipe("kernels_cuda.order.sort_jit", "place_by_rank")
COUNT_DIGITS = Recipe("kernels_cuda.order.sort_jit", "count_digits")
PLACE_BY_DIGIT = Recipe("kernels_cuda.order.sort_jit", "place_by_digit")

_FEW_KEYS = 4096  # up to here, comparing every pair should cost less than the launches of a pass


def plan_sort(context: Context, keys: Layout, bound: int) -> Kernel:
    if keys.size <= _FEW_KEYS:
        blocks = ceil_div(keys.size * WARP, BLOCK)
        launch = load(context, PLACE_BY_RANK).launcher(blocks, BLOCK, [keys.size, bound])
    else:
        launch = _radix_launcher(context, keys, bound)
    return bind(launch, Signature("sort", [keys] * 3, (0, 1)))


def _radix_launcher(context: Context, keys: Layout, bound: int) -> Callable[..., None]:
    tiles, constants = ceil_div(keys.size, SORT_TILE), [keys.size, bound]
    table = keys.dense((tiles << DIGIT_BITS,))
    count = load(context, COUNT_DIGITS).launcher(tiles, BLOCK, constants)
    scan = scan_launcher(context, table)
    place = load(context, PLACE_BY_DIGIT).launcher(tiles, BLOCK, constants)
    shifts = range(0, max(bound.bit_length(), 1), DIGIT_BITS)  # stray keys count as the bound
    allocate, spare_bytes = keys.device.allocate, keys.nbytes if len(shifts) > 1 else 0

    def launch(sorted_keys: int, order: int, unsorted: int) -> None:
        scratch = allocate(table.nbytes + 2 * spare_bytes)
        ends, spare = scratch.buffer, scratch.buffer + table.nbytes
        # The passes write to each pair of buffers in turn, and the last one to the outputs.
        target, other = (sorted_keys, order), (spare, spare + spare_bytes)
        if len(shifts) % 2 == 0:
            target, other = other, target
        source = unsorted, 0  # the first pass numbers the keys itself
        for shift in shifts:
            count(ends, source[0], shift)
            scan(ends, ends)
            place(*target, *source, ends, shift)
            source, target, other = target, other, target

    return launch
