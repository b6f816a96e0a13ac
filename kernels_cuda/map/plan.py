"""Plans a map: cuts rows into chunks, one for each thread, and orders them to suit the strides."""

from __future__ import annotations

import math
from collections.abc import Sequence

from kernels_cuda.codegen.geometry import BLOCK, Axis, axis_words, lane_count, loop_blocks, padded
from kernels_cuda.driver.binding import bind
from kernels_cuda.driver.context import Context
from kernels_cuda.driver.launch import load
from kernels_cuda.driver.recipe import Recipe
from numbagrad.backend.device import Kernel
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, dense_strides, merge_axes
from numbagrad.backend.lowering import Program
from numbagrad.backend.seam import map_signature

_RANKS = (2, 4)
_STRIP_CHUNKS = 8  # a cache line of the widest operand


def map_recipe(program: Program, rank: int = _RANKS[0], lanes: int | None = None) -> Recipe:
    """The kernel for all operands that ``rank`` axes can describe, however they are aligned."""
    return Recipe("kernels_cuda.map.jit", "pointwise", (program, lanes or _lanes(program), rank))


def plan_map(
    context: Context, formula: Formula, outputs: Sequence[Layout], inputs: Sequence[Layout]
) -> Kernel:
    program, operands, shape = formula.lower(), [*outputs, *inputs], outputs[0].shape
    # The index is one more coordinate, which leaves the axes free to follow the output's memory.
    index_strides = dense_strides(shape) if program.uses_index else [0] * len(shape)
    strides = [*map(byte_strides, operands), index_strides]
    order = sorted(range(len(shape)), key=lambda axis: -abs(strides[0][axis]))
    sizes, merged = merge_axes([shape[a] for a in order], [[x[a] for a in order] for x in strides])
    row, *outer = reversed(list(map(Axis, sizes, zip(*merged, strict=True))))

    # Where every operand has gaps, a warp's accesses are closest with one element for each thread.
    steps = zip(row.strides, operands, strict=False)
    lanes = _lanes(program) if any(0 < abs(step) <= x.dtype.itemsize for step, x in steps) else 1
    axes = padded(_chunk_axes(row, outer, lanes), _RANKS)
    chunks = math.prod(axis.size for axis in axes)
    blocks = loop_blocks(chunks, context.multiprocessors)
    constants = [chunks, row.size, *row.strides, *axis_words(axes)]
    launch = load(context, map_recipe(program, len(axes), lanes)).launcher(blocks, BLOCK, constants)
    return bind(launch, map_signature(formula, outputs, inputs))


def _lanes(program: Program) -> int:
    return lane_count(program, max(dtype.itemsize for dtype in program.tensors + program.outputs))


def _chunk_axes(row: Axis, outer: Sequence[Axis], lanes: int) -> list[Axis]:
    """The order of the chunks, innermost first, with their column as the last coordinate."""

    def along_row(size: int, columns: int) -> Axis:
        return Axis(size, [columns * stride for stride in (*row.strides, 1)])

    chunks = ceil_div(row.size, lanes)
    others = [Axis(size, [*strides, 0]) for size, strides in outer]
    down = _transposed_axis(row, outer)
    if down is None or chunks <= _STRIP_CHUNKS:
        return [along_row(chunks, lanes), *others]
    # Going down narrow strips, a block uses whole cache lines of the transposed operand too.
    strips = along_row(ceil_div(chunks, _STRIP_CHUNKS), _STRIP_CHUNKS * lanes)
    return [along_row(_STRIP_CHUNKS, lanes), others.pop(down), strips, *others]


def _transposed_axis(row: Axis, outer: Sequence[Axis]) -> int | None:
    """The axis along which some operand's elements lie closer than along the row."""
    for operand, across in enumerate(row.strides[:-1]):
        steps = [(abs(axis.strides[operand]), at) for at, axis in enumerate(outer)]
        if closer := [(step, at) for step, at in steps if 0 < step < abs(across)]:
            return min(closer)[1]
    return None
