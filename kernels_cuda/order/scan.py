"""Plans a running sum: one launch for a short vector, and two for any other."""

from __future__ import annotations

from collections.abc import Callable

from kernels_cuda.codegen.geometry import BLOCK, SCAN_LANES
from kernels_cuda.driver.binding import bind
from kernels_cuda.driver.context import Context
from kernels_cuda.driver.launch import load
from kernels_cuda.driver.recipe import Recipe
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType, int64
from numbagrad.backend.layout import Layout, ceil_div
from numbagrad.backend.seam import Signature

_TILE = BLOCK * SCAN_LANES
_FEWEST_TILES = 4  # in a segment, before a second launch is worth its cost
_MOST_SEGMENTS = 1024  # enough to fill a GPU, and few enough for each block to add up their totals


def scan_recipes(dtype: DType) -> tuple[Recipe, Recipe]:
    """The kernel that totals each segment, and the one that then scans them."""
    module = "kernels_cuda.order.scan_jit"
    return Recipe(module, "total_segments", (dtype,)), Recipe(module, "scan_segments", (dtype,))


def plan_scan(context: Context, counts: Layout) -> Kernel:
    signature = Signature("scan", [counts.dense(dtype=int64), counts])
    return bind(scan_launcher(context, counts), signature)


def scan_launcher(context: Context, counts: Layout) -> Callable[[int, int], None]:
    """A function of the addresses of the sums and of the counts, which may be the same."""
    segment = max(ceil_div(counts.size, _MOST_SEGMENTS * _TILE), _FEWEST_TILES) * _TILE
    segments, constants = ceil_div(counts.size, segment), [counts.size, segment]
    total_recipe, scan_recipe = scan_recipes(counts.dtype)
    if segments == 1:  # it has no totals to read, and their address is left null
        return load(context, scan_recipe).launcher(1, BLOCK, [0, *constants])
    total = load(context, total_recipe).launcher(segments - 1, BLOCK, [segment])
    scan = load(context, scan_recipe).launcher(segments, BLOCK, constants)
    allocate = counts.device.allocate

    def launch(sums: int, source: int) -> None:
        totals = allocate((segments - 1) * int64.itemsize)
        total(totals.buffer, source)
        scan(sums, source, totals.buffer)

    return launch
