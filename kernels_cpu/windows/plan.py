"""Chooses how to convolve or to pool. ``abi`` says how the kernels work."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from kernels_cpu.map.plan import plan_map
from kernels_cpu.windows import planes, repairs, runs
from kernels_cpu.windows.abi import VECTOR_BYTES
from kernels_cpu.windows.blocks import Cut, cut_slide, cut_weight_grad
from kernels_cpu.windows.jobs import is_movable
from kernels_cpu.windows.kernels import plan_filtering, plan_slide, plan_weight_grad
from kernels_cpu.windows.pointwise import plan_pointwise
from kernels_cpu.windows.problems import Problem, problem_of
from numbagrad.backend import dtypes
from numbagrad.backend.device import Kernel
from numbagrad.backend.expr import cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, round_up
from numbagrad.backend.staging import chained, plan_copy, with_copied_operand
from numbagrad.backend.windows import Convolution, Role, Slide, Windows, in_three_axes, tap_count

_WINOGRAD_CHANNELS, _WINOGRAD_GAIN = 16, 1.2  # the least that repay its checks
# A sample has the same bits in any batch, so the order of its sums is chosen for this one.
_NOMINAL_BATCH = 16


def _in_tiles(direct: Cut, dtype: dtypes.DType, cut: Callable[[Problem], Cut | None]) -> Cut | None:
    """The cut for Winograd's method, if that applies and is quicker."""
    problem = direct.problem
    channels = min(problem.in_channels, problem.out_channels)
    allowed = dtype is dtypes.float32 and channels >= _WINOGRAD_CHANNELS and not problem.lanewise
    tiled = problem.in_tiles() if allowed else None
    fast = tiled and cut(tiled)
    return fast if fast and fast.duration * _WINOGRAD_GAIN < direct.duration else None


def _fitting(cut: Cut | None) -> Cut:
    """A cell that fits in scratch at the nominal size does so at any."""
    assert cut is not None
    return cut


def _plan_fitted(convolution: Convolution) -> Kernel | None:
    """For operands that the kernels take as they are."""
    wanted, windows, groups, image, weight, features, bias = convolution
    backward = wanted is Role.IMAGE
    source, target = (features, image) if backward else (image, features)
    problem = problem_of(windows, groups, source, target, backward)
    if problem is None:
        return None
    if wanted is Role.WEIGHT:
        operands = weight, image, features
        if runs.suits_weight_grad(problem, features, image):
            return runs.plan_weight_grad(problem, *operands)
        if planes.suits(problem, features, image):
            return planes.plan_weight_grad(problem, *operands)
        if _suits_pairs(problem, image) and image.shape[0] > 1:
            problem = problem.by_two_samples()
        if not (nominal := cut_weight_grad(problem.rounded())):
            return None

        def plan_gradient(actual: Problem) -> Kernel:
            return plan_weight_grad(_fitting(cut_weight_grad(actual)), *operands)

        # The points for five taps would not keep whole numbers whole.
        narrow = all(slide.taps <= 3 for slide in windows[-2:])
        direct = functools.partial(plan_gradient, problem)
        if (
            narrow
            and _in_tiles(nominal, image.dtype, cut_weight_grad)
            and (tiles := problem.in_tiles())
        ):
            return repairs.plan_weight_grad(plan_gradient(tiles), direct, convolution)
        return direct()
    filtering = target, source, weight, bias, backward
    if runs.suits(problem, target, source):
        return runs.plan_filtering(problem, *filtering)
    if planes.suits(problem, target, source):
        return planes.plan_filtering(problem, *filtering)
    if _suits_pairs(problem, image) and problem.in_channels > 1:
        problem = problem._replace(pairs="channels")
    if not (nominal := cut_slide(problem.of_batch(_NOMINAL_BATCH).rounded())):
        return None

    def plan(actual: Problem, in_chunk: int) -> Kernel:
        return plan_filtering(_fitting(cut_slide(actual, in_chunk=in_chunk)), *filtering)

    direct = functools.partial(plan, problem, nominal.in_chunk)
    if (tiled := _in_tiles(nominal, image.dtype, cut_slide)) and (tiles := problem.in_tiles()):
        fast = plan(tiles, tiled.in_chunk)
        return repairs.plan_filtering(fast, direct, target, weight, 1 if backward else 2)
    return direct()


def _suits_pairs(problem: Problem, image: Layout) -> bool:
    """On every CPU, since pairs change the order of the sums."""
    return image.dtype is dtypes.bfloat16 and not problem.lanewise


def _suits_matmul(convolution: Convolution) -> bool:
    """A picture's few channels leave most of a vector idle, and make its patches small."""
    wanted, windows, groups, image, _, features, _ = convolution
    channels, filters = image.shape[1], features.shape[1]
    small = channels * tap_count(windows) <= 3 * filters or 16 * channels <= filters
    return wanted is Role.IMAGE and groups == 1 and channels <= 4 and filters >= 16 and small


def _plan_on_copies(
    plan: Callable[..., Kernel | None], output: Layout, inputs: Sequence[Layout], dense: int = -1
) -> Kernel | None:
    """``plan(output, *inputs)``, on copies of what no kernel can move.

    The operand at ``dense`` must be contiguous.
    """
    result, *copies = (
        x if x.contiguous or (at != dense and is_movable(x)) else x.dense()
        for at, x in enumerate([output, *inputs])
    )
    if not (kernel := plan(result, *copies)):
        return None
    for position, (given, wanted) in enumerate(zip(inputs, copies, strict=True), start=1):
        if given is not wanted:
            kernel = with_copied_operand(kernel, position, given, wanted)
    return kernel if result is output else chained(kernel, result, plan_copy(output, result))


def _with_more_channels(convolution: Convolution) -> Convolution:
    """A window that spans an axis sums along it as it does over the channels. If that axis is the
    longer, as an embedding's is in a text, the two change places, and fill the vectors better."""
    wanted, windows, groups, image, weight, features, bias = convolution
    channels, last = image.shape[1], windows[-1]
    spans = last.count == 1 and last.taps == last.size and last.dilation == 1 and not last.before
    needs_channels = groups > 1 or (wanted is Role.IMAGE and bias is not None)
    if not spans or needs_channels or last.size <= channels:
        return convolution
    rank = len(image.shape)
    swapped, moved = [0, rank - 1, *range(1, rank - 1)], [0, 1, rank - 1, *range(2, rank - 1)]
    return convolution._replace(
        windows=(Slide(channels, 1, channels, channels), *windows[:-1]),
        image=image.permuted(swapped),
        weight=weight.permuted(swapped),
        features=features.permuted(moved),
    )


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


def _without_gaps(convolution: Convolution) -> Convolution:
    """Along an axis with one tap, a view of just the pixels that are read needs no stride."""
    if convolution.wanted is Role.IMAGE:
        return convolution
    image, windows = convolution.image, list(convolution.windows)
    shape, strides = list(image.shape), list(image.strides)
    for axis, slide in enumerate(windows):
        if slide.taps == 1 and not slide.before and slide.reach(slide.count) <= slide.size:
            windows[axis], shape[2 + axis] = Slide(slide.count, slide.count), slide.count
            strides[2 + axis] *= slide.stride
    return convolution._replace(windows=tuple(windows), image=image.strided(shape, strides))


def _with_bias(kernel: Kernel, output: Layout, sums: Layout, bias: Layout) -> Kernel:
    """For channels that ``_by_group`` has split, whose bias is not one for each lane."""
    column = bias.dense((*output.shape[1:3], 1, 1)).broadcast_to(output.shape)
    add = plan_map(_adding(sums.dtype, output.dtype), [output], [sums, column])

    def biased(*args: Any) -> None:
        place = args[:2] if sums is output else (sums.device.allocate(sums.nbytes), 0)
        kernel(*place, *args[2:6])
        add(*args[:2], *place, *args[6:])

    return biased


@functools.cache
def _adding(wide: dtypes.DType, dtype: dtypes.DType) -> Formula:
    return Formula.trace(lambda x, bias: cast(x + cast(bias, wide), dtype), [wide, dtype])


def plan_convolution(convolution: Convolution) -> Kernel | None:
    convolution = _with_more_channels(convolution)
    convolution = _without_gaps(convolution)
    if product := plan_pointwise(convolution):
        return product
    if _suits_matmul(convolution):
        return None
    regrouped = _by_group(convolution)
    wanted, windows, groups, *_ = regrouped

    def plan(
        output: Layout, first: Layout, second: Layout, bias: Layout | None = None
    ) -> Kernel | None:
        if bias and regrouped is not convolution:
            sums = Layout(
                output.device, dtypes.computed_in(output.dtype), output.shape, output.strides
            )
            kernel = plan(sums, first, second)
            return kernel and _with_bias(kernel, output, sums, bias)
        operands = [first, second]
        operands.insert(wanted, output)
        staged = Convolution(wanted, windows, groups, operands[0], operands[1], operands[2], bias)
        return _plan_fitted(staged)

    output, *inputs = regrouped.operands
    weight_at = {Role.WEIGHT: 0, Role.IMAGE: 1, Role.FEATURES: 2}[wanted]
    return _plan_on_copies(plan, output, inputs, dense=weight_at)


def _plan_pooling(
    problem: Problem | None, kind: str, targets: Sequence[Layout], sources: Sequence[Layout]
) -> Kernel | None:
    if problem is None:
        return None
    alike = all(
        (x.strides, x.dtype) == (side[0].strides, side[0].dtype)
        for side in (targets, sources)
        for x in side
    )
    if alike and runs.suits(problem, targets[0], sources[0]):
        return runs.plan_pooling(problem, kind, targets, sources)
    cut = cut_slide(problem, len(sources), len(targets))
    return cut and plan_slide(cut, kind, targets, sources)


def plan_max_pool(
    windows: Windows, pooled: Layout, winners: Layout, image: Layout
) -> Kernel | None:
    def plan(output: Layout, source: Layout) -> Kernel | None:
        problem = problem_of(windows, source.shape[1], source, output)
        slide = _plan_pooling(problem, "maximum", [output, winners], [source])
        return slide and (lambda *args: slide(*args[:2], *args[4:], *args[2:4]))

    # The winners go last, where the copies leave them alone.
    kernel = _plan_on_copies(plan, pooled, [image])
    return kernel and (lambda *args: kernel(*args[:2], *args[4:], *args[2:4]))


def plan_max_pool_grad(
    windows: Windows, image: Layout, grad: Layout, winners: Layout
) -> Kernel | None:
    def plan(output: Layout, *sources: Layout) -> Kernel | None:
        problem = problem_of(windows, output.shape[1], sources[0], output, backward=True)
        return _plan_pooling(problem, "spread", [output], sources)

    return _plan_on_copies(plan, image, [grad, winners])
