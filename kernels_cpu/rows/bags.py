"""Plans the products with bags of rows."""

from __future__ import annotations

from kernels_cpu.map.plan import lowered
from kernels_cpu.rows.bags_abi import MAX_TASK_COLUMNS, BagJob
from kernels_cpu.runtime.launch import bind, task_count
from kernels_cpu.runtime.loader import kernel_address
from numbagrad.backend.bags import Bags, Factor, bag_programs
from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import ceil_div, round_up
from numbagrad.backend.seam import Signature

_BUILDERS = {
    Factor.TABLE: "build_spread",
    Factor.SAMPLES: "build_sums",
    Factor.WEIGHTS: "build_dots",
}
_MIN_TASK_COLUMNS = 256
_ROW_WORK = 64  # of looking a row up, in the unit of `task_count`


def plan_bags(bags: Bags) -> Kernel:
    (height, width), (samples, bag) = bags.table.shape, bags.rows.shape
    spreads = bags.wanted is Factor.TABLE
    items = height + samples * bag if spreads else samples
    visits = items if spreads else samples * bag
    worthwhile = task_count(visits * (width * bags.table.dtype.itemsize + _ROW_WORK))
    columns = width
    if bags.wanted is not Factor.WEIGHTS:
        # A task takes all the terms of an output row, and a tree's root has one from each sample.
        even = ceil_div(visits * width, worthwhile * (samples if spreads and bag > 1 else bag))
        columns = min(round_up(even, _MIN_TASK_COLUMNS), MAX_TASK_COLUMNS, width)
    strips = ceil_div(width, columns)
    share = ceil_div(items * strips, worthwhile)
    job = BagJob(height, width, samples, bag, bags.weighted, share, columns)
    function = kernel_address(
        "rows.bags_jit", _BUILDERS[bags.wanted], bag_programs(bags.table.dtype, lowered)
    )
    return bind(function, job, ceil_div(items, share) * strips, Signature("bags", bags.operands))
