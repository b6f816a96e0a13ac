"""Plans depthwise convolution and pooling with the channels last, straight on the images.

They have too little arithmetic to repay a copy into scratch. The padding is not made: pixels near
an edge just have fewer terms.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from kernels_cpu.matmul.deep import with_slices_added
from kernels_cpu.runtime.launch import bind, task_count
from kernels_cpu.runtime.loader import kernel_address
from kernels_cpu.windows.abi import Run, RunsJob
from kernels_cpu.windows.problems import Problem, Walk
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import HALVES
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, dense_strides
from numbagrad.backend.seam import Signature
from numbagrad.backend.staging import chained, plan_copy

# These fix the order of a weight gradient's sum: changing one changes results.
_MOST_TAPS, _MOST_GRAD_TAPS = 27, 9  # larger windows repay the copy
_LEAST_GRAD_ROW = 16
_RUN_PIXELS = 16
_SLICES, _SLICE_PIXELS_PER_TAP = 256, 16

_AHEAD, _MOST_PACE = 1 << 13, 1 << 10  # bytes; a large stride would fetch what is never read

_Terms = tuple[tuple[int, int], ...]


def suits(problem: Problem, target: Layout, source: Layout) -> bool:
    side_by_side = target.strides[1] == source.strides[1] == 1
    wide = target.shape[1] >= problem.lanes and source.dtype not in HALVES
    return problem.lanewise and side_by_side and wide and problem.taps <= _MOST_TAPS


def suits_weight_grad(problem: Problem, features: Layout, image: Layout) -> bool:
    """A run ends by adding to the gradient in memory, which short rows do not repay."""
    pays = features.shape[-1] >= _LEAST_GRAD_ROW and problem.taps <= _MOST_GRAD_TAPS
    return pays and suits(problem, features, image)


class _Span(NamedTuple):
    """Along one axis, the same pixel of neighbouring cells."""

    source: int
    target: int
    pixels: int
    terms: _Terms  # those of the walk that lie inside the source


def _spans(walk: Walk, made: int, read: int, longest: int) -> list[_Span]:
    spans: list[_Span] = []
    for phase, terms in enumerate(walk.phases):
        cell, cells = 0, ceil_div(made - phase, walk.out_step)
        while cell < cells:
            start = cell * walk.in_step - walk.before
            inside = tuple(term for term in terms if 0 <= start + term[0] < read)
            count = 1
            if inside == terms:
                room = read - 1 - start - max((at for at, _ in terms), default=-read)
                count = min(room // walk.in_step + 1, cells - cell, longest)
            spans.append(_Span(start, cell * walk.out_step + phase, count, inside))
            cell += count
    return sorted(spans, key=lambda span: span.target)


def _job(
    problem: Problem, target: Layout, source: Layout, tap_stride: int
) -> tuple[RunsJob, list[int]]:
    """The header, and the runs and terms that follow it."""
    rank, channels = len(target.shape) - 2, target.shape[1]
    walks, taps = problem.walks[-rank:], dense_strides([walk.taps for walk in problem.walks])
    (target_sample, _, *made), (source_sample, _, *read) = map(byte_strides, (target, source))
    longest = [*[1] * (rank - 1), _RUN_PIXELS]
    axes = list(map(_spans, walks, target.shape[2:], source.shape[2:], longest))
    count = math.prod(map(len, axes))
    tables_at = len(RunsJob._fields) + count * len(Run._fields)
    pixel_bytes = channels * target.dtype.itemsize
    # Prefetching goes through both images in order, a window and a little more ahead.
    lead, done = _AHEAD + _dot([walk.extent - walk.before for walk in walks], read), 0
    runs: list[int] = []
    tables: list[int] = []
    known: dict[tuple[_Terms, ...], tuple[int, int]] = {}
    for spans in itertools.product(*axes):
        sources, targets, pixels, terms = zip(*spans, strict=True)
        if terms not in known:
            known[terms] = tables_at + len(tables), math.prod(map(len, terms))
            for term in itertools.product(*terms):
                positions, numbers = zip(*term, strict=True)
                tables += _dot(positions, read), _dot(numbers, taps[-rank:]) * tap_stride
        at = _dot(sources, read), _dot(targets, made)
        ahead = lead + done * source.size // target.size - at[0], _AHEAD + done - at[1]
        runs += Run(*at, pixels[-1], *known[terms], *ahead)
        done += pixels[-1] * pixel_bytes
    items = target.shape[0] * count
    vectors = target.size // channels * ceil_div(channels, problem.lanes)
    pace = min(ceil_div(source.nbytes, vectors), _MOST_PACE)
    work = (target.nbytes + source.nbytes) * ceil_div(problem.taps, 4)
    header = RunsJob(
        *(items, ceil_div(items, task_count(work)), count, pixel_bytes),
        *(source_sample, target_sample, read[-1] * walks[-1].in_step),
        *(made[-1] * walks[-1].out_step, pace, False, problem.taps * pixel_bytes),
    )
    return header, runs + tables


def _dot(counts: Sequence[int], strides: Sequence[int]) -> int:
    return sum(count * stride for count, stride in zip(counts, strides, strict=True))


def _bind(
    kind: str, job: RunsJob, words: list[int], buffers: Sequence[Layout], outputs: int = 1
) -> Kernel:
    signature = Signature(f"windows: {kind}", buffers, range(outputs))
    function = kernel_address("windows.runs_jit", "build", buffers[0].dtype, kind)
    return bind(function, [*job, *words], ceil_div(job.items, job.task_items), signature)


def plan_pooling(
    problem: Problem, kind: str, targets: Sequence[Layout], sources: Sequence[Layout]
) -> Kernel:
    """Two targets or two sources must have the same strides."""
    return _bind(
        kind, *_job(problem, targets[0], sources[0], 1), [*targets, *sources], len(targets)
    )


def _by_tap(problem: Problem, weight: Layout) -> tuple[Layout, Layout]:
    """A contiguous weight seen as ``[taps, channels]``, and a contiguous copy of that."""
    seen = weight.strided((problem.taps, weight.shape[0]), (1, problem.taps))
    return seen, seen.dense()


def plan_filtering(
    problem: Problem,
    target: Layout,
    source: Layout,
    weight: Layout,
    bias: Layout | None,
    backward: bool,
) -> Kernel:
    """If ``backward``, the weight comes before the source."""
    seen, packed = _by_tap(problem, weight)
    job, words = _job(problem, target, source, byte_strides(packed)[0])
    buffers = [target, source, packed, *([bias] if bias else [])]
    slide = _bind("depthwise", job._replace(has_bias=bias is not None), words, buffers)
    pack, allocate = plan_copy(packed, seen), weight.device.allocate
    weight_at, source_at = (slice(2, 4), slice(4, 6)) if backward else (slice(4, 6), slice(2, 4))

    def convolve(*args: Any) -> None:
        temporary = allocate(job.weight_bytes)
        pack(temporary, 0, *args[weight_at])
        slide(*args[:2], *args[source_at], temporary, 0, *args[6:])

    return convolve


def plan_weight_grad(problem: Problem, weight: Layout, image: Layout, features: Layout) -> Kernel:
    """Each task sums a slice of the runs into a gradient of its own, and these are then added."""
    seen, packed = _by_tap(problem, weight)
    job, words = _job(problem, features, image, byte_strides(packed)[0])
    pixels = features.size // features.shape[1]
    wanted = min(ceil_div(pixels, _SLICE_PIXELS_PER_TAP * problem.taps), _SLICES)
    job = job._replace(task_items=ceil_div(job.items, wanted))
    slices = weight.dense((ceil_div(job.items, job.task_items), *packed.shape))
    kernel = _bind("weight_grad", job, words, [slices, image, features])
    return chained(with_slices_added(kernel, slices, weight.dtype), packed, plan_copy(seen, packed))
