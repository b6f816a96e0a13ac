"""Plans convolution and max pooling. ``window_abi`` says how the kernels work."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kernels_cpu import window_abi as abi
from kernels_cpu.launch import bind, task_count
from kernels_cpu.loader import kernel_address
from kernels_cpu.map import plan_map
from kernels_cpu.window_abi import VECTOR_BYTES, Phase
from kernels_cpu.window_blocks import (
    Cut,
    Problem,
    Walk,
    backward_walk,
    cut_slide,
    cut_weight_grad,
    forward_walk,
    mixing_walk,
)
from kernels_cpu.window_jobs import Area, Job, is_movable, phase_terms, sums
from numbagrad.backend import dtypes
from numbagrad.backend.device import Kernel
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout, ceil_div, round_up
from numbagrad.backend.reducers import SUM
from numbagrad.backend.staging import chained, plan_copy, with_copied_operand
from numbagrad.backend.windows import Convolution, Role, Windows, in_three_axes

_LARGEST_CELL = 10_000  # pixels; no larger one would fit in scratch
_WORK_PER_CYCLE = 16
_WINOGRAD_CHANNELS, _WINOGRAD_GAIN = 16, 1.2  # the least for which its error is worth accepting


def _problem(
    windows: Windows, groups: int, source: Layout, target: Layout, backward: bool = False
) -> Problem | None:
    if math.prod(max(slide.taps, slide.stride) for slide in windows) > _LARGEST_CELL:
        return None
    walk, lanes = backward_walk if backward else forward_walk, VECTOR_BYTES // source.dtype.itemsize
    walks = [Walk(source.shape[0]), *map(walk, in_three_axes(windows))]
    if len(source.shape) > 2 + len(windows):  # see _by_group
        image, features = (target, source) if backward else (source, target)
        walks[1] = mixing_walk(image.shape[2], features.shape[2], backward)
    if source.shape[1] == target.shape[1] == groups:
        return Problem(tuple(walks), ceil_div(groups, lanes), lanes, lanes, lanes, lanewise=True)
    return Problem(
        tuple(walks), groups, source.shape[1] // groups, target.shape[1] // groups, lanes
    )


def _quickest(
    problem: Problem, dtype: dtypes.DType, cut: Callable[[Problem], Cut | None]
) -> tuple[Problem, Cut | None]:
    direct, tiled = cut(problem), problem.in_tiles()
    channels = min(problem.in_channels, problem.out_channels)
    if direct and tiled and dtype is dtypes.float32 and channels >= _WINOGRAD_CHANNELS:
        fast = cut(tiled)
        if fast and fast.duration * _WINOGRAD_GAIN < direct.duration:
            return tiled, fast
    return problem, direct


def _task_items(items: int, cycles: float) -> int:
    return ceil_div(items, task_count(int(cycles) * _WORK_PER_CYCLE))


def _plan_packing(
    problem: Problem, cut: Cut, weight: Layout, flip: bool
) -> tuple[Kernel, Layout, Area]:
    """Into ``[group, vector of outputs, chunk of inputs, ...]``. The area describes one chunk."""
    job = Job(problem, cut.block, weight.dtype, len(abi.PackJob._fields))
    chunk = 1 if problem.lanewise else cut.in_chunk
    points, length = (problem.terms, chunk) if problem.winograd else (1, chunk * problem.taps)
    area = Area(0, points * length * VECTOR_BYTES, length * VECTOR_BYTES)
    side = job.weight_side(weight, area, chunk, inward=True, flip=flip)
    vectors = ceil_div(problem.out_channels, problem.lanes)
    chunks = ceil_div(problem.in_channels, cut.in_chunk)
    items = problem.groups * vectors * chunks
    task_items = _task_items(items, 8 * items * points * length)
    words = job.finished(*abi.PackJob(items, task_items, vectors, chunks, area.vector_stride, side))
    packed = weight.dense((problem.groups, vectors, chunks, points * length * problem.lanes))
    function = kernel_address("windows", "build_pack", problem.lanes)
    return bind(function, words, ceil_div(items, task_items), [packed, weight]), packed, area


def _slide_phases(
    job: Job, chunk: int, source: Area, weights: Area | None, target: Area
) -> list[Phase]:
    problem, block = job.problem, job.block
    rows, summed = math.prod(block.cells), 1 if problem.lanewise else chunk
    channels = source.channels(summed, job.dtype)
    if weights and problem.winograd:
        cells = np.arange(rows) * VECTOR_BYTES
        terms_at = job.pairs(channels, np.arange(summed) * VECTOR_BYTES)
        return job.point_phases(
            [source, weights, target], [job.pairs(cells, cells), rows, terms_at, 1]
        )
    rows_at = job.pairs(*job.cell_corners())
    phases = []
    for pixel, offsets, taps in phase_terms(problem, block):
        factors = sums(np.arange(summed) * problem.taps, taps) * VECTOR_BYTES if weights else taps
        terms_at = job.pairs(sums(channels, offsets), factors)
        phases.append(
            Phase(source.start, 0, target.start + pixel, rows_at, rows, terms_at, len(taps))
        )
    return phases


def _plan_slide(
    problem: Problem,
    cut: Cut,
    kind: str,
    targets: Sequence[Layout],
    sources: Sequence[Layout],
    weights: tuple[Layout, Area] | None = None,
    bias: Layout | None = None,
) -> Kernel:
    block, images = cut.block, [*targets, *sources]
    job = Job(problem, block, sources[0].dtype, len(abi.SlideJob._fields) + len(images))
    made = [job.image_area(cut.out_chunk, block.out_box) for _ in targets]
    read = [job.image_area(cut.in_chunk, block.in_box) for _ in sources]
    padding = -math.inf if kind == "maximum" else 0.0
    sides = [job.image_side(x, area, False, False) for x, area in zip(targets, made, strict=True)]
    sides += [job.image_side(x, a, True, True, padding) for x, a in zip(sources, read, strict=True)]
    phases = _slide_phases(job, cut.in_chunk, read[0], weights and weights[1], made[0])
    # A second source or target follows the first, as another vector of channels would.
    strides = (
        [n * job.dtype.itemsize for n in weights[0].strides]
        if weights
        else [0, read[0].vector_stride, 0]
    )
    product = job.product(
        kind, strides[1], made[0].vector_stride, phases, weights[0].nbytes if weights else 0
    )
    items = math.prod(block.counts) * problem.groups * ceil_div(problem.out_channels, cut.out_chunk)
    header = abi.SlideJob(
        *(items, _task_items(items, cut.work), problem.groups),
        *(problem.in_channels, cut.in_chunk, problem.out_channels, cut.out_chunk),
        *(len(targets), len(sources), strides[0], strides[2], bias is not None, product),
    )
    buffers = [*images, *([weights[0]] if weights else []), *([bias] if bias else [])]
    function = kernel_address("windows", "build_slide", problem.lanes)
    return bind(
        function, job.finished(*header, *sides), ceil_div(items, header.task_items), buffers
    )


def _plan_filtering(convolution: Convolution) -> Kernel | None:
    """The features or the image: the weights are packed, and then slid over the other."""
    wanted, windows, groups, image, weight, features, bias = convolution
    backward = wanted is Role.IMAGE
    source, target = (features, image) if backward else (image, features)
    problem = _problem(windows, groups, source, target, backward)
    problem, cut = _quickest(problem, image.dtype, cut_slide) if problem else (None, None)
    if not problem or not cut:
        return None
    pack, packed, area = _plan_packing(problem, cut, weight, backward)
    kind = "depthwise" if problem.lanewise else "matrix"
    slide = _plan_slide(problem, cut, kind, [target], [source], (packed, area), bias)
    allocate = weight.device.allocate
    weight_at, source_at = (slice(2, 4), slice(4, 6)) if backward else (slice(4, 6), slice(2, 4))

    def convolve(*args: Any) -> None:
        temporary = allocate(packed.nbytes)
        pack(temporary, 0, *args[weight_at])
        slide(*args[:2], *args[source_at], temporary, 0, *args[6:])

    return convolve


def _weight_grad_phases(
    job: Job, chunk: int, image: Area, features: Area, totals: Area
) -> list[Phase]:
    problem, block = job.problem, job.block
    channels, count = image.channels(chunk, job.dtype), math.prod(block.cells)
    cells = np.arange(count) * VECTOR_BYTES
    if problem.winograd:
        rows_at = job.pairs(channels, np.arange(chunk) * VECTOR_BYTES)
        return job.point_phases(
            [image, features, totals], [rows_at, 1, job.pairs(cells, cells), count]
        )
    terms_at = job.pairs(*job.cell_corners())
    phases = []
    for pixel, offsets, taps in phase_terms(problem, block):
        numbers = sums(np.arange(chunk) * problem.taps, taps)
        rows_at = job.pairs(sums(channels, offsets), numbers * VECTOR_BYTES)
        starts = image.start, features.start + pixel, totals.start
        phases.append(Phase(*starts, rows_at, len(taps), terms_at, count))
    return phases


def _plan_weight_grad(convolution: Convolution) -> Kernel | None:
    _, windows, groups, image, weight, features, _ = convolution
    problem = _problem(windows, groups, image, features)
    problem, cut = _quickest(problem, image.dtype, cut_weight_grad) if problem else (None, None)
    if not problem or not cut:
        return None
    block, chunk = cut.block, 1 if problem.lanewise else cut.in_chunk
    job = Job(problem, block, image.dtype, len(abi.WeightGradJob._fields))
    read, made = job.image_area(chunk, block.in_box), job.image_area(cut.out_chunk, block.out_box)
    shape = (chunk, problem.terms) if problem.winograd else (chunk * problem.taps, 1)
    totals = job.area(cut.out_chunk, *shape)
    phases = _weight_grad_phases(job, chunk, read, made, totals)
    kind, blocks = "depthwise" if problem.lanewise else "matrix", math.prod(block.counts)
    slices = weight.dense((ceil_div(blocks, cut.slice_blocks), weight.size))
    items = slices.shape[0] * problem.groups * ceil_div(problem.in_channels, cut.in_chunk)
    items *= ceil_div(problem.out_channels, cut.out_chunk)
    header = abi.WeightGradJob(
        *(items, _task_items(items, cut.work)),
        *(blocks, cut.slice_blocks, weight.nbytes, problem.groups),
        *(problem.in_channels, cut.in_chunk, problem.out_channels, cut.out_chunk),
        job.image_side(image, read, windowed=True, inward=True),
        job.image_side(features, made, windowed=False, inward=True),
        job.weight_side(weight, totals, chunk, inward=False, flip=False),
        job.product(kind, made.vector_stride, totals.vector_stride, phases),
    )
    function = kernel_address("windows", "build_weight_grad", problem.lanes)
    tasks = ceil_div(items, header.task_items)
    kernel = bind(function, job.finished(*header), tasks, [slices, image, features])
    if slices.shape[0] == 1:
        return kernel
    as_is, total = conversion(weight.dtype, weight.dtype), weight.dense((weight.size,))
    return chained(kernel, slices, weight.device.plan_reduce(as_is, SUM, total, [slices], [0]))


def _plan_on_copies(
    plan: Callable[..., Kernel | None], output: Layout, inputs: Sequence[Layout], dense: int = -1
) -> Kernel | None:
    """``plan(output, *inputs)``, on copies of half types and of what no kernel can move.

    The input at ``dense`` must be contiguous.
    """
    wide = dtypes.computed_in(output.dtype)

    def copy(x: Layout, fit: bool) -> Layout:
        return Layout(x.device, wide, x.shape, x.strides if fit and x.dtype is wide else None)

    copies = [
        copy(x, x.contiguous or (at != dense and is_movable(x))) for at, x in enumerate(inputs)
    ]
    fit = output.contiguous or is_movable(output)
    result = Layout(output.device, wide, output.shape, output.strides if fit else None)
    if not (kernel := plan(result, *copies)):
        return None
    for position, (given, wanted) in enumerate(zip(inputs, copies, strict=True), start=1):
        if given is not wanted:
            kernel = with_copied_operand(kernel, position, given, wanted)
    return kernel if result is output else chained(kernel, result, plan_copy(output, result))


def _by_group(convolution: Convolution) -> Convolution:
    """Many small groups as a depthwise convolution, with a group's channels as a spatial axis.

    A vector then holds one channel of many groups, where it would hold the few of one group.
    """
    wanted, windows, groups, image, weight, features, bias = convolution
    lanes = VECTOR_BYTES // dtypes.computed_in(image.dtype).itemsize
    widest = max(image.shape[1], features.shape[1]) // groups
    if len(windows) == 3 or widest == 1 or 2 * widest * round_up(groups, lanes) > lanes * groups:
        return convolution
    missing = (1,) * (2 - len(windows))

    def split(x: Layout, axis: int) -> Layout:
        size, stride = x.shape[axis] // groups, x.strides[axis]
        shape = (*x.shape[:axis], groups, size, *x.shape[axis + 1 : 2], *missing, *x.shape[2:])
        strides = (*x.strides[:axis], size * stride, *x.strides[axis:2], *missing, *x.strides[2:])
        return x.strided(shape, strides)

    operands = split(image, 1), split(weight, 0), split(features, 1)
    return Convolution(wanted, in_three_axes(windows)[1:], groups, *operands, bias)


def _with_bias(kernel: Kernel, output: Layout, bias: Layout) -> Kernel:
    """For channels that ``_by_group`` has split, whose bias is not one for each lane."""
    column = bias.dense((*output.shape[1:3], 1, 1)).broadcast_to(output.shape)
    add = plan_map(_adding(output.dtype), [output], [output, column])

    def biased(*args: Any) -> None:
        kernel(*args[:6])
        add(*args[:2], *args[:2], *args[6:])

    return biased


@functools.cache
def _adding(dtype: dtypes.DType) -> Formula:
    return Formula.trace(operator.add, [dtype, dtype])


def plan_convolution(convolution: Convolution) -> Kernel | None:
    regrouped = _by_group(convolution)
    wanted, windows, groups, *_ = regrouped

    def plan(
        output: Layout, first: Layout, second: Layout, bias: Layout | None = None
    ) -> Kernel | None:
        if bias and regrouped is not convolution:
            kernel = plan(output, first, second)
            return kernel and _with_bias(kernel, output, bias)
        operands = [first, second]
        operands.insert(wanted, output)
        staged = Convolution(wanted, windows, groups, operands[0], operands[1], operands[2], bias)
        return (_plan_weight_grad if wanted is Role.WEIGHT else _plan_filtering)(staged)

    output, *inputs = regrouped.operands
    weight_at = {Role.IMAGE: 0, Role.FEATURES: 1}.get(wanted, -1)
    return _plan_on_copies(plan, output, inputs, dense=weight_at)


def plan_max_pool(
    windows: Windows, pooled: Layout, winners: Layout, image: Layout
) -> Kernel | None:
    def plan(output: Layout, source: Layout) -> Kernel | None:
        problem = _problem(windows, source.shape[1], source, output)
        cut = problem and cut_slide(problem, targets=2)
        if not problem or not cut:
            return None
        slide = _plan_slide(problem, cut, "maximum", [output, winners], [source])
        return lambda *args: slide(*args[:2], *args[4:], *args[2:4])

    # The winners go last, where the copies leave them alone.
    kernel = _plan_on_copies(plan, pooled, [image])
    return kernel and (lambda *args: kernel(*args[:2], *args[4:], *args[2:4]))


def plan_max_pool_grad(
    windows: Windows, image: Layout, grad: Layout, winners: Layout
) -> Kernel | None:
    def plan(output: Layout, *sources: Layout) -> Kernel | None:
        problem = _problem(windows, output.shape[1], sources[0], output, backward=True)
        cut = problem and cut_slide(problem, sources=2)
        return problem and cut and _plan_slide(problem, cut, "spread", [output], sources)

    return _plan_on_copies(plan, image, [grad, winners])
