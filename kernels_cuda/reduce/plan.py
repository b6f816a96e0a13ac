"""Plans one pass of a reduction over ``[outer, length, inner]``.

The shape alone picks the order of the sum: how many threads share a row or a column, and into how
many segments it is cut. Strides and alignment only pick how the values are fetched.
"""

from __future__ import annotations

import math

from kernels_cuda.codegen.geometry import (
    BLOCK,
    WARP,
    Axis,
    ReduceJob,
    axis_words,
    lane_count,
    log2_ceil,
)
from kernels_cuda.driver.binding import bind
from kernels_cuda.driver.context import Context
from kernels_cuda.driver.launch import load
from kernels_cuda.driver.recipe import Recipe
from numbagrad.backend.device import Kernel
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, byte_strides, ceil_div
from numbagrad.backend.reducers import Reducer, Reduction
from numbagrad.backend.seam import Signature

# These fix the order of every sum: changing one changes results.
_ENOUGH_THREADS = 1 << 20  # several waves on the largest GPU
_TEAM_LOADS = 8  # for each thread, before a team grows beyond a warp
_SEGMENT_LOADS = 16  # for each thread, before a further pass is worth its launch
_MOST_LANES = 8  # each needs registers for a run and a total


def reduce_recipe(reduction: Reduction, along_rows: bool) -> Recipe:
    """The kernel for all passes along the last axis, or for all the others."""
    return Recipe("kernels_cuda.reduce.jit", "reduce", (reduction, _lanes(reduction), along_rows))


def team_bits(loads: int, width: int = 1) -> int:
    """The logarithm of how many threads share ``loads``, in a group of ``width`` columns."""
    # Within a warp, more threads mean longer stretches of memory, and cost only a shuffle.
    in_warp = min(ceil_div(loads, 2), WARP // width)
    return log2_ceil(min(max(in_warp, ceil_div(loads, _TEAM_LOADS)), BLOCK // width))


def plan_pass(
    context: Context,
    formula: Formula,
    reducer: Reducer,
    output: Layout | None,
    inputs: list[Layout],
    divisor: int,
) -> tuple[Kernel, Layout]:
    outer, length, inner = inputs[0].shape
    along_rows = inner == 1
    reduction = reducer.lower(formula, None, Formula.lower)
    lanes = _lanes(reduction)
    rows_per_load = lanes if along_rows else 1
    loads = ceil_div(length, rows_per_load)
    width = min(1 << log2_ceil(ceil_div(inner, lanes)), WARP)
    team = 1 << team_bits(loads, width)
    strips = ceil_div(inner, width * lanes)
    wanted = ceil_div(_ENOUGH_THREADS, outer * strips * width * team)
    cuts = max(1, min(wanted, loads // (team * _SEGMENT_LOADS)))
    segment = ceil_div(loads, cuts * team) * team * rows_per_load
    segments = ceil_div(length, segment)

    if output is not None and segments == 1:
        reduction = reducer.lower(formula, output.dtype, Formula.lower)
    else:
        output = inputs[0].dense((outer, segments, inner), reduction.finish.outputs[0])
    between, along, across = zip(*map(byte_strides, inputs), strict=True)
    size, columns = output.dtype.itemsize, width * lanes
    # The coordinates are the output, the inputs, the first column and the first row.
    axes = [
        Axis(strips, [columns * stride for stride in (size, *across, 1, 0)]),
        Axis(segments, [inner * size, *[0] * len(inputs), 0, segment]),
        Axis(outer, [segments * inner * size, *between, 0, 0]),
    ]
    groups = math.prod(axis.size for axis in axes)
    job = ReduceJob(groups, log2_ceil(width), log2_ceil(team), length, segment, inner, divisor)
    constants = [*job, *along, *across, *axis_words(axes)]
    function = load(context, reduce_recipe(reduction, along_rows))
    launch = function.launcher(ceil_div(groups * width * team, BLOCK), BLOCK, constants)
    signature = Signature("reduce", [output, *inputs], scalars=formula.scalars)
    return bind(launch, signature), output


def _lanes(reduction: Reduction) -> int:
    widest = max(dtype.itemsize for dtype in reduction.value.tensors)
    return min(lane_count(reduction.value, widest), _MOST_LANES)
