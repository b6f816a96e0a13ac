"""Plans sampling. Tasks share out the points; for the image's gradient, the planes."""

from __future__ import annotations

import functools
import math

from kernels_cpu.map.plan import lowered
from kernels_cpu.runtime.launch import bind, task_count
from kernels_cpu.runtime.loader import kernel_address
from kernels_cpu.sampling.abi import LANES, SampleJob
from numbagrad.backend.device import Kernel
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import ceil_div, round_up
from numbagrad.backend.sampling import Part, Sampling
from numbagrad.backend.seam import Signature

_TAP_WORK = 32  # in the unit of `task_count`


@functools.cache
def _function(wanted: Part, taps: Formula, rank: int) -> int:
    count, slopes, reads = len(taps.outputs) // 2, None, list[int]()
    if wanted is Part.GRID_GRADIENT:
        gradient, reads = taps.gradient(range(count, 2 * count), range(rank), keeps_output=False)
        slopes = lowered(gradient)
    spreads = wanted is Part.IMAGE_GRADIENT
    return kernel_address(
        "sampling.jit", "build", lowered(taps), rank, spreads, slopes, tuple(reads)
    )


def plan_sampling(sampling: Sampling) -> Kernel:
    wanted, taps, settings, image, grid = sampling
    (samples, channels, *sizes), (_, points, rank) = image.shape, grid.shape
    pieces = task_count(samples * channels * points * len(taps.outputs) // 2 * _TAP_WORK)
    shared, unit = (channels, 1) if wanted is Part.IMAGE_GRADIENT else (points, LANES)
    block = round_up(ceil_div(shared, ceil_div(pieces, samples)), unit)
    blocks = ceil_div(shared, block)
    items = samples * blocks
    job = SampleJob(
        items, ceil_div(items, pieces), blocks, block, channels, points, math.prod(sizes)
    )
    signature, tasks = Signature("sampling", sampling.operands), ceil_div(items, job.task_items)
    return bind(_function(wanted, taps, rank), [*job, *settings], tasks, signature)
