"""Plans a sweep as one kernel, in which a team of threads takes a group through all the steps."""

from __future__ import annotations

from kernels_cuda.codegen.geometry import BLOCK, WIDE_BYTES, Axis, axis_words
from kernels_cuda.driver.binding import bind
from kernels_cuda.driver.context import Context
from kernels_cuda.driver.launch import load
from kernels_cuda.driver.recipe import Recipe
from kernels_cuda.reduce.plan import team_bits
from numbagrad.backend.device import Kernel
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import ceil_div
from numbagrad.backend.seam import Signature
from numbagrad.backend.sweep import Sweep
from numbagrad.backend.sweep_frame import Frame

# These choose between orders of summation: changing one changes results.
_FEW_GROUPS, _LONG_ROW = 128, 1 << 16


def sweep_recipe(sweep: Sweep) -> Recipe:
    """The kernel for every shape."""
    return Recipe("kernels_cuda.sweep.jit", "sweep", (*sweep.lower(Formula.lower), _lanes(sweep)))


def _lanes(sweep: Sweep) -> int:
    return WIDE_BYTES // sweep.dtype.itemsize


def plan_sweep(context: Context, sweep: Sweep, frame: Frame) -> Kernel | None:
    outer, groups, segments, length, rows, strides, layouts, _ = frame
    # Passes read columns side by side, and can share a group among blocks.
    if not rows or sweep.schedule()[0].summed:
        return None
    if outer * groups < _FEW_GROUPS and segments * length > _LONG_ROW:
        return None
    lanes = _lanes(sweep)
    chunks = ceil_div(length, lanes)
    between_outer, between_groups, between_segments, along = zip(*strides, strict=True)
    group_axes = [Axis(groups, between_groups), Axis(outer, between_outer)]
    # The last coordinate is the position along the length.
    load_axes = [
        Axis(chunks, [lanes * step for step in (*along, 1)]),
        Axis(segments, [*between_segments, 0]),
    ]
    bits = team_bits(segments * chunks)
    constants = [outer * groups, bits, segments * chunks, length, *along]
    constants += axis_words(group_axes) + axis_words(load_axes)
    blocks = ceil_div(outer * groups << bits, BLOCK)
    launch = load(context, sweep_recipe(sweep)).launcher(blocks, BLOCK, constants)
    outputs, scalars = range(len(sweep.formula.outputs)), sweep.formula.scalars
    return bind(launch, Signature("sweep", layouts, outputs, scalars=scalars))
