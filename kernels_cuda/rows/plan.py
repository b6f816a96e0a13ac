"""Plans gathers and scatters, which move rows between a table and a list of some of its rows."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

from kernels_cuda.codegen.geometry import (
    BLOCK,
    WIDE_BYTES,
    Axis,
    RowJob,
    axis_words,
    loop_blocks,
    padded,
)
from kernels_cuda.driver.binding import bind
from kernels_cuda.driver.context import Context
from kernels_cuda.driver.launch import load
from kernels_cuda.driver.recipe import Recipe
from numbagrad.backend import dtypes
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType, computed_in, real_part
from numbagrad.backend.expr import cast
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, merge_axes
from numbagrad.backend.seam import Signature

_MODULE = "kernels_cuda.rows.jit"
_RANKS = (2, 4)
# A move only copies bits, so one kernel serves all the dtypes of a size.
_CARRIERS = {x.itemsize: x for x in (dtypes.int8, dtypes.int16, dtypes.int32, dtypes.int64)}


@functools.cache
def gather_recipe(dtype: DType, rank: int = _RANKS[0]) -> Recipe:
    """The gather for all real types of this one's size."""
    zero = Formula.trace(lambda: cast(0, _CARRIERS[dtype.itemsize]), [])
    return Recipe(_MODULE, "gather", (zero.lower(), _lanes(dtype), rank))


@functools.cache
def put_recipe(dtype: DType, rank: int = _RANKS[0]) -> Recipe:
    """The scatter that overwrites, for all real types of this one's size."""
    return Recipe(_MODULE, "scatter_put", (_CARRIERS[dtype.itemsize], _lanes(dtype), rank))


@functools.cache
def add_recipe(dtype: DType, rank: int = _RANKS[0]) -> Recipe:
    """The scatter that adds, for this real type."""
    wide = computed_in(dtype)
    add = Formula.trace(lambda total, value: total + cast(value, wide), [wide, dtype])
    programs = map(Formula.lower, [conversion(dtype, wide), add, conversion(wide, dtype)])
    return Recipe(_MODULE, "scatter_add", (*programs, _lanes(dtype), rank))


def plan_gather(context: Context, output: Layout, source: Layout, rows: Layout) -> Kernel:
    launch = _launcher(context, gather_recipe, source, output)
    return bind(launch, Signature("gather", [output, source, rows]))


def plan_scatter(
    context: Context, target: Layout, values: Layout, rows: Layout, add: bool
) -> Kernel:
    launch = _launcher(context, add_recipe if add else put_recipe, target, values)
    return bind(launch, Signature("scatter", [target, values, rows, rows], updated=[0]))


def _lanes(dtype: DType) -> int:
    return WIDE_BYTES // dtype.itemsize


def _launcher(
    context: Context, recipe: Callable[[DType, int], Recipe], table: Layout, listed: Layout
) -> Callable[..., None]:
    dtype = real_part(table.dtype)
    (pitch, *steps), (listed_pitch, *listed_steps) = byte_strides(table), byte_strides(listed)
    length, *shape = listed.shape
    # The coordinates are the offsets within a row of each, the position in the list, the column.
    within = [Axis(n, strides) for n, *strides in zip(shape, steps, listed_steps, strict=True)]
    if dtype is not table.dtype:  # complex numbers move and add part by part
        within.append(Axis(2, [dtype.itemsize] * 2))
    across = _merged(within)
    # Neighbouring threads take what is closest in memory, even if that lies in different rows.
    down = _spacing([pitch, listed_pitch]) if length > 1 else math.inf
    inside = sum(_spacing(axis.strides) <= down for axis in across)
    axes = [Axis(size, [*strides, 0, 0]) for size, strides in across]
    axes.insert(inside, Axis(length, [0, 0, 1, 0]))

    # Without adjacent elements, each thread takes one: a chunk with no step costs a single load.
    columns, step, listed_step, lanes = 1, 0, 0, _lanes(dtype)
    if inside and dtype.itemsize in across[0].strides:
        columns, (step, listed_step) = across[0]
        axes[0] = Axis(ceil_div(columns, lanes), [lanes * x for x in (step, listed_step, 0, 1)])
    axes = padded(axes, _RANKS)

    chunks = math.prod(axis.size for axis in axes)
    job = RowJob(chunks, columns, length, table.shape[0], pitch, step, listed_pitch, listed_step)
    blocks = loop_blocks(chunks, context.multiprocessors)
    return load(context, recipe(dtype, len(axes))).launcher(
        blocks, BLOCK, [*job, *axis_words(axes)]
    )


def _merged(axes: Sequence[Axis]) -> list[Axis]:
    """As few axes as cover the same elements, innermost first."""
    ordered = sorted((x for x in axes if x.size > 1), key=lambda x: -_spacing(x.strides))
    if not ordered:
        return []
    sizes, strides = zip(*ordered, strict=True)
    joined, merged = merge_axes(sizes, list(zip(*strides, strict=True)))
    return list(map(Axis, joined, zip(*merged, strict=True)))[::-1]


def _spacing(strides: Sequence[int]) -> int:
    """How far apart neighbours lie: in the list, which is used in full, unless it repeats."""
    in_table, in_list = strides
    return abs(in_list or in_table)
