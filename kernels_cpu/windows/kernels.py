"""Plans the launches of a convolution or a pooling that has been cut into blocks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kernels_cpu.matmul.deep import with_slices_added
from kernels_cpu.runtime.launch import bind, task_count
from kernels_cpu.runtime.loader import kernel_address
from kernels_cpu.windows import abi
from kernels_cpu.windows.abi import VECTOR_BYTES, Phase
from kernels_cpu.windows.blocks import Cut
from kernels_cpu.windows.jobs import Area, Job
from kernels_cpu.windows.repairs import flag_for
from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout, byte_strides, ceil_div
from numbagrad.backend.seam import Signature

_WORK_PER_CYCLE, _PACKING_CYCLES = 16, 8  # the latter for each vector


class _Packed(NamedTuple):
    """Weights as ``[group, vector of outputs, chunk of inputs, ...]``."""

    layout: Layout
    area: Area


def _task_items(items: int, cycles: float) -> int:
    return ceil_div(items, task_count(int(cycles) * _WORK_PER_CYCLE))


def _bind(cut: Cut, builder: str, words: list[int], signature: Signature) -> Kernel:
    """Every job begins with its items, and how many of them make a task."""
    function = kernel_address("windows.jit", builder, cut.problem.lanes)
    return bind(function, words, ceil_div(words[0], words[1]), signature)


def _channels(cut: Cut) -> tuple[int, int, int, int, int]:
    problem = cut.problem
    return problem.groups, problem.in_channels, cut.in_chunk, problem.out_channels, cut.out_chunk


def _plan_packing(cut: Cut, weight: Layout, flip: bool) -> tuple[Kernel, _Packed]:
    problem, job = cut.problem, Job(cut, weight.dtype, len(abi.PackJob._fields))
    vectors = ceil_div(problem.out_channels, problem.lanes)
    chunks, length = ceil_div(problem.in_channels, cut.in_chunk), job.chunk * job.inner.taps
    pairs = bool(problem.pairs)
    words = (problem.points * length + pairs) * problem.lanes
    layout = weight.dense((problem.groups, vectors, chunks, words), job.dtype)
    _, vector_stride, chunk_stride, _ = byte_strides(layout)
    area = Area(0, vector_stride, length * VECTOR_BYTES)
    items = problem.groups * vectors * chunks
    task_items = _task_items(items, _PACKING_CYCLES * layout.nbytes / VECTOR_BYTES)
    side = job.weight_side(weight, area, inward=True, flip=flip)
    header = abi.PackJob(items, task_items, vectors, chunks, chunk_stride, pairs, side)
    pack = _bind(
        cut, "build_pack", job.finished(*header), Signature("pack weight", [layout, weight])
    )
    return pack, _Packed(layout, area)


def plan_slide(
    cut: Cut,
    kind: str,
    targets: Sequence[Layout],
    sources: Sequence[Layout],
    weights: _Packed | None = None,
    bias: Layout | None = None,
) -> Kernel:
    """In scratch a second source or target follows the first, like another vector of channels."""
    buffers = [*targets, *sources]
    job = Job(cut, sources[0].dtype, len(abi.SlideJob._fields) + len(buffers))
    made = [job.area(cut.out_chunk, math.prod(job.inner_block.out_box)) for _ in targets]
    read = [job.area(cut.in_chunk, math.prod(job.inner_block.in_box)) for _ in sources]
    padding = -math.inf if kind == "maximum" else 0.0
    sides = [job.image_side(x, area, False, False) for x, area in zip(targets, made, strict=True)]
    sides += [job.image_side(x, a, True, True, padding) for x, a in zip(sources, read, strict=True)]
    rows, phases = (job.pairs(*job.cell_corners()), math.prod(cut.block.cells)), []
    for pixel, offsets, numbers in job.cell_terms(read[0]):
        terms_at = job.pairs(offsets, numbers * VECTOR_BYTES if weights else numbers)
        phases.append(Phase(0, 0, pixel, *rows, terms_at, len(numbers) // job.chunk))
    if weights:
        group_stride, _, chunk_stride, _ = byte_strides(weights.layout)
        product = job.product(kind, [read[0], weights.area, made[0]], phases, weights.layout.nbytes)
        buffers += [weights.layout, bias] if bias else [weights.layout]
        buffers += [flag_for(targets[0])] * cut.problem.winograd
    else:
        group_stride = chunk_stride = 0
        product = job.product(kind, [read[0], read[0], made[0]], phases)
    header = abi.SlideJob(
        *(cut.items, _task_items(cut.items, cut.work), *_channels(cut)),
        *(len(targets), len(sources), group_stride, chunk_stride),
        *(bias is not None, cut.problem.winograd, bool(cut.problem.pairs), product),
    )
    flag = [len(buffers) - 1] if weights and cut.problem.winograd else []
    signature = Signature(
        "convolution" if weights else "pooling", buffers, range(len(targets)), flag
    )
    return _bind(cut, "build_slide", job.finished(*header, *sides), signature)


def _kind(cut: Cut) -> str:
    return "depthwise" if cut.problem.lanewise else "matrix"


def plan_filtering(
    cut: Cut, target: Layout, source: Layout, weight: Layout, bias: Layout | None, backward: bool
) -> Kernel:
    """The weights are packed, and slid over the source. If ``backward`` they come before it."""
    pack, packed = _plan_packing(cut, weight, backward)
    slide = plan_slide(cut, _kind(cut), [target], [source], packed, bias)
    allocate, nbytes = weight.device.allocate, packed.layout.nbytes
    weight_at, source_at = (slice(2, 4), slice(4, 6)) if backward else (slice(4, 6), slice(2, 4))

    def convolve(*args: Any) -> None:
        temporary = allocate(nbytes)
        pack(temporary, 0, *args[weight_at])
        slide(*args[:2], *args[source_at], temporary, 0, *args[6:])

    return convolve


def plan_weight_grad(cut: Cut, weight: Layout, image: Layout, features: Layout) -> Kernel:
    """The same product as the convolution's, with its rows and its terms exchanged."""
    job, blocks = Job(cut, image.dtype, len(abi.WeightGradJob._fields)), math.prod(cut.block.counts)
    read = job.area(cut.in_chunk, math.prod(job.inner_block.in_box))
    made = job.area(cut.out_chunk, math.prod(job.inner_block.out_box))
    totals = job.area(cut.out_chunk, job.chunk * job.inner.taps)
    terms = job.pairs(*job.cell_corners()), math.prod(cut.block.cells)
    phases = []
    for pixel, offsets, at in job.cell_terms(read):
        taps = len(at) // job.chunk
        # In the order of memory, a tile's rows share cache lines. A short last chunk takes only
        # the first rows, so its channels stay in front.
        is_later = np.arange(len(at)) >= cut.problem.in_channels % job.chunk * taps
        order = np.lexsort((offsets, is_later))
        rows_at = job.pairs(offsets[order], at[order] * VECTOR_BYTES)
        phases.append(Phase(0, pixel, 0, rows_at, taps, *terms))
    count = ceil_div(blocks, cut.slice_blocks)
    part = weight if count == 1 else weight.dense(dtype=job.dtype)
    header = abi.WeightGradJob(
        *(cut.items, _task_items(cut.items, cut.work)),
        *(blocks, cut.slice_blocks, part.nbytes, *_channels(cut)),
        job.image_side(image, read, windowed=True, inward=True),
        job.image_side(features, made, windowed=False, inward=True),
        job.weight_side(part, totals, inward=False, flip=False),
        job.product(_kind(cut), [read, made, totals], phases),
    )
    slices = part.dense((count, weight.size))
    signature = Signature("convolution", [slices, image, features])
    kernel = _bind(cut, "build_weight_grad", job.finished(*header), signature)
    return kernel if count == 1 else with_slices_added(kernel, slices, weight.dtype)
