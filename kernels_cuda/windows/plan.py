"""Plans convolution and max pooling: in tiles, or for few channels with a thread to an output."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence

from kernels_cuda.codegen.geometry import BLOCK, TILE, TILE_DEPTH, Axis, axis_words, padded
from kernels_cuda.driver.binding import bind
from kernels_cuda.driver.context import Context
from kernels_cuda.driver.launch import load
from kernels_cuda.driver.recipe import Recipe
from kernels_cuda.windows.geometry import (
    THREAD_AXES,
    Contraction,
    Step,
    TiledJob,
    filterings,
    five_strides,
    weight_gradient,
)
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType, computed_in
from numbagrad.backend.expr import cast, fma
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout, ceil_div, dense_strides, round_up
from numbagrad.backend.reducers import SUM
from numbagrad.backend.seam import Signature
from numbagrad.backend.staging import chained
from numbagrad.backend.windows import Convolution, Role, Windows, in_three_axes

Launch = Callable[..., None]  # of the addresses of the output, the factor, the source and the extra

_FEWEST_ROWS = 5  # for which a tile is worth its idle threads
_MOST_LAUNCHES = 64  # of a transposed convolution, which takes one for each pixel within a stride
# A weight gradient is summed in slices. Their number fixes the bits, so it ignores the GPU's size.
_ENOUGH_BLOCKS, _SHORTEST_SLICE = 1024, 16 * TILE_DEPTH


@functools.cache
def window_recipe(kind: str, dtype: DType, output: DType) -> Recipe:
    """``kind`` is "tiled", or one that ``jit.windows.serial`` takes."""
    wide = computed_in(dtype)
    biased = kind in ("tiled", "sum")
    formulas = [
        Formula.trace(lambda: cast(0, wide), []),
        conversion(dtype, wide),
        Formula.trace(fma, [wide] * 3),
        Formula.trace(lambda x, bias: cast(x + bias if biased else x, output), [wide] * 2),
    ]
    programs = tuple(map(Formula.lower, formulas))
    if kind == "tiled":
        return Recipe("kernels_cuda.windows.jit", "tiled", programs)
    return Recipe("kernels_cuda.windows.jit", "serial", (kind, *programs))


def _size(axes: Iterable[Axis]) -> int:
    return math.prod(axis.size for axis in axes)


def _serial(context: Context, recipe: Recipe, part: Contraction) -> Launch:
    # Neighbouring threads read neighbouring memory.
    axes = sorted(
        [*part.columns, part.rows, part.groups], key=lambda x: abs(x.strides[2]) or math.inf
    )
    loops = [word for size, step in part.terms for word in (size, *step)]
    constants = [*part.start, *part.sizes, _size(axes), *axis_words(padded(axes, [THREAD_AXES]))]
    return load(context, recipe).launcher(ceil_div(_size(axes), BLOCK), BLOCK, constants + loops)


def _tiled(
    context: Context, recipe: Recipe, part: Contraction, length: int, stride: int = 0
) -> Launch:
    """In slices of ``length`` terms, whose outputs lie ``stride`` apart."""
    rows, columns, terms = part.rows.size, _size(part.columns), _size(part.terms)
    row, still = Step(*part.rows.strides), Step()
    column, term = (
        next((Step(*axis.strides) for axis in axes if axis.size > 1), still)
        for axes in (part.columns, part.terms)
    )
    job = TiledJob(
        *(rows, columns, terms, length, row.output, row.factor, row.extra),
        *(abs(term.factor) < abs(row.factor), abs(term.source) < abs(column.source)),
    )
    # The last three coordinates are the first column, row and term.
    blocks = [
        Axis(ceil_div(rows, TILE), [*still, 0, TILE, 0]),
        Axis(ceil_div(columns, TILE), [*still, TILE, 0, 0]),
        Axis(max(ceil_div(terms, length), 1), [*Step(stride), 0, 0, length]),
        Axis(part.groups.size, [*part.groups.strides, 0, 0, 0]),
    ]
    axes = [Axis(max(size, 1), step) for size, step in (*blocks, *part.columns, *part.terms)]
    constants = [*part.start, *part.sizes, *job, *axis_words(axes)]
    return load(context, recipe).launcher(_size(blocks), BLOCK, constants)


def _bound(launches: Sequence[Launch], operands: Sequence[Layout], roles: Sequence[int]) -> Kernel:
    """``roles`` says which operand each of the four addresses is; -1 for none."""

    def run(*addresses: int) -> None:
        given = [addresses[at] if at >= 0 else 0 for at in roles]
        for launch in launches:
            launch(*given)

    # A maximum also writes its winners, which are then its second operand.
    return bind(run, Signature("windows", operands, range(1 + (roles[3] == 1))))


def _takes_too_many_launches(windows: Windows) -> bool:
    return math.prod(min(slide.stride, slide.size) for slide in windows) > _MOST_LAUNCHES


def plan_convolution(context: Context, convolution: Convolution) -> Kernel | None:
    wanted, windows, groups, image, weight, features, bias = convolution
    if wanted is Role.WEIGHT:
        return _plan_weight_grad(context, convolution)
    backward, dtype = wanted is Role.IMAGE, image.dtype
    if backward and _takes_too_many_launches(windows):
        return None
    output, source = (image, features) if backward else (features, image)
    outer, inner, *taps = five_strides(weight)
    channels = [inner, outer] if backward else [outer, inner]
    strides = [[weight.shape[0] // groups * outer, *channels, *taps], [0, dtype.itemsize, 0, 0, 0]]
    launches = [
        _tiled(context, window_recipe("tiled", dtype, dtype), part, max(_size(part.terms), 1))
        if part.rows.size >= _FEWEST_ROWS
        else _serial(context, window_recipe("sum", dtype, dtype), part)
        for part in filterings(windows, groups, backward, output, source, strides)
    ]
    roles = [0, *([1, 2] if backward else [2, 1]), 3 if bias else -1]
    return _bound(launches, convolution.operands, roles)


def _plan_weight_grad(context: Context, convolution: Convolution) -> Kernel:
    _, windows, groups, image, weight, features, _ = convolution
    total = weight.dense(dtype=computed_in(weight.dtype))
    part = weight_gradient(windows, groups, total, image, features)
    if part.rows.size >= _FEWEST_ROWS:
        tiles = groups * ceil_div(part.rows.size, TILE) * ceil_div(_size(part.columns), TILE)
        length = ceil_div(_size(part.terms), ceil_div(_ENOUGH_BLOCKS, tiles))
        length = round_up(max(length, _SHORTEST_SLICE), TILE_DEPTH)
        slices = ceil_div(_size(part.terms), length)
        recipe = window_recipe("tiled", weight.dtype, total.dtype)
        launch = _tiled(context, recipe, part, length, total.nbytes)
    else:  # each place along the innermost axis is a slice, with threads of its own
        (slices, step), *terms = part.terms
        columns = [*part.columns, Axis(slices, Step(total.nbytes, *step[1:]))]
        part = part._replace(columns=columns, terms=[*terms, Axis(1, Step())])
        launch = _serial(context, window_recipe("sum", weight.dtype, total.dtype), part)
    totals, as_is = total.dense((slices, total.size)), conversion(total.dtype, total.dtype)
    add = weight.device.plan_reduce(as_is, SUM, weight.dense((weight.size,)), [totals], [0])
    return chained(_bound([launch], [totals, image, features], [0, 2, 1, -1]), totals, add)


def _pooling(
    context: Context, kind: str, windows: Windows, output: Layout, source: Layout, winners: Layout
) -> list[Launch]:
    taps = dense_strides([slide.taps for slide in in_three_axes(windows)])
    strides = [[0, 0, 0, *taps], five_strides(winners)]
    parts = filterings(windows, output.shape[1], kind == "spread", output, source, strides)
    return [_serial(context, window_recipe(kind, source.dtype, output.dtype), x) for x in parts]


def plan_max_pool(
    context: Context, windows: Windows, pooled: Layout, winners: Layout, image: Layout
) -> Kernel:
    launches = _pooling(context, "maximum", windows, pooled, image, winners)
    return _bound(launches, [pooled, winners, image], [0, -1, 2, 1])


def plan_max_pool_grad(
    context: Context, windows: Windows, image: Layout, grad: Layout, winners: Layout
) -> Kernel | None:
    if _takes_too_many_launches(windows):
        return None
    launches = _pooling(context, "spread", windows, image, grad, winners)
    return _bound(launches, [image, grad, winners], [0, -1, 1, 2])
