"""Plans depthwise convolution with the channels first, straight on the planes of the images.

Small windows have too little arithmetic to repay two transpositions. So here a vector holds
neighbouring cells of a row, and masks clear what it reads beyond the row's ends.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from kernels_cpu.matmul.deep import with_slices_added
from kernels_cpu.runtime.abi import SCRATCH_BYTES
from kernels_cpu.runtime.launch import bind, task_count
from kernels_cpu.runtime.loader import kernel_address
from kernels_cpu.windows.abi import PLANE_VECTOR_BYTES, PlaneAxis, PlanesJob, plane_lanes
from kernels_cpu.windows.problems import Problem
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import computed_in
from numbagrad.backend.layout import Layout, ceil_div, round_up
from numbagrad.backend.seam import Signature
from numbagrad.backend.staging import with_copied_operand

_MOST_TAPS = 9  # their weights or their sums stay in registers
_LEAST_CELLS, _MOST_CELLS = 6, 1024  # in a row: to use the lanes, and to keep the masks near


def suits(problem: Problem, target: Layout, source: Layout) -> bool:
    if not (problem.lanewise and len(source.shape) <= 4):
        return False
    across, plane = problem.walks[3], source.nbytes // (source.shape[0] * source.shape[1])
    return (
        all(x.strided(x.shape[1:], x.strides[1:]).contiguous for x in (target, source))
        and target.dtype is source.dtype
        and plane <= SCRATCH_BYTES // 2
        and _LEAST_CELLS <= across.cells <= _MOST_CELLS
        and max(problem.taps, across.extent, abs(across.before)) <= _MOST_TAPS
        and all(max(walk.in_step, walk.out_step) <= 2 for walk in problem.walks)
    )


def _rows(image: Layout) -> tuple[int, int]:
    """How many a plane has, and the bytes of each."""
    return math.prod(image.shape[2:-1]), image.shape[-1] * image.dtype.itemsize


def _plan(problem: Problem, places: tuple[int, int, int], buffers: Sequence[Layout]) -> Kernel:
    """``places`` has the positions of the target, the source and the weight among the buffers."""
    target, source = buffers[places[0]], buffers[places[1]]
    (down, across), size = problem.walks[2:], source.dtype.itemsize
    word = computed_in(source.dtype).itemsize
    lanes, width = PLANE_VECTOR_BYTES // word, source.shape[-1]
    cells = np.arange(0, across.cells, lanes)[:, None, None] + plane_lanes(lanes, across.in_step)
    read = cells * across.in_step - across.before + np.arange(across.extent)[:, None]
    exists = cells < across.cells
    inside = np.concatenate([exists & (read >= 0) & (read < width), exists], 1)
    masks = (-inside.astype(f"i{word}")).ravel().view(np.int64).tolist()
    reach = round_up(across.cells, lanes) * across.in_step + across.extent
    margin = round_up((abs(across.before) + max(reach - width, 0)) * size, 8)
    items = source.shape[0] * source.shape[1]
    work = (target.nbytes + source.nbytes) * ceil_div(problem.taps, 4)
    job = PlanesJob(
        *(items, ceil_div(items, task_count(work)), source.shape[1]),
        *(*_rows(source), *_rows(target), down.before, across.before * size, margin),
        *(len(PlanesJob._fields) + len(masks), len(buffers) == 4),
    )
    axes = (PlaneAxis(x.in_step, x.extent, x.taps, x.phases) for x in (down, across))
    function = kernel_address("windows.planes_jit", "build", source.dtype, places, *axes)
    zeros = [0] * ceil_div(reach * size, 8)
    signature = Signature("depthwise", [x.dense() for x in buffers])
    kernel = bind(function, [*job, *masks, *zeros], ceil_div(items, job.task_items), signature)
    for position, x in enumerate(buffers):
        kernel = kernel if x.contiguous else with_copied_operand(kernel, position, x, x.dense())
    return kernel


def plan_filtering(
    problem: Problem,
    target: Layout,
    source: Layout,
    weight: Layout,
    bias: Layout | None,
    backward: bool,
) -> Kernel:
    """If ``backward``, the weight comes before the source."""
    places, inputs = ((0, 2, 1), [weight, source]) if backward else ((0, 1, 2), [source, weight])
    return _plan(problem, places, [target, *inputs, *([bias] if bias else [])])


def plan_weight_grad(problem: Problem, weight: Layout, image: Layout, features: Layout) -> Kernel:
    """Each sample gives a gradient of its own, and these are then added."""
    samples = weight.dense((image.shape[0], weight.size), computed_in(weight.dtype))
    return with_slices_added(
        _plan(problem, (2, 1, 0), [samples, image, features]), samples, weight.dtype
    )
