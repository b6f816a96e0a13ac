"""Plans a map: cuts the operands into tasks, and tasks into tiles that suit their strides."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence

from kernels_cpu.runtime import abi
from kernels_cpu.runtime.launch import bind, stack_words, task_count
from kernels_cpu.runtime.loader import kernel_address
from kernels_cpu.runtime.processor import converts_float16
from numbagrad.backend.device import Kernel
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, merge_axes, round_up
from numbagrad.backend.lowering import Program
from numbagrad.backend.seam import map_signature

_CACHE_LINE = 64
_TRANSPOSE_ROWS = 64
_SHORT_FORMULA = 24


def lowered(formula: Formula) -> Program:
    """The formula as this CPU can run it."""
    return formula.lower(converts_float16())


@functools.cache
def element_work(program: Program) -> int:
    """What one element costs, in the unit of ``task_count``."""
    moved = sum(dtype.itemsize for dtype in program.tensors + program.outputs)
    return moved + sum(step.dtype.itemsize for step in program.instructions) // 8


def _lanes(program: Program) -> int:
    """A cache line of the widest operand; two for a long formula, whose steps wait on others."""
    widest = max(dtype.itemsize for dtype in program.tensors + program.outputs)
    if len(program.instructions) > _SHORT_FORMULA and widest >= 4:
        return abi.MAX_VECTOR_BYTES // widest
    return _CACHE_LINE // (widest if len(program.instructions) <= 8 else max(widest, 4))


def formula_loop(program: Program) -> tuple[int, int]:
    """The address of the formula's innermost loop, and its lanes."""
    return kernel_address("map.loop_jit", "build", program, _lanes(program)), _lanes(program)


@functools.cache
def _compiled(formula: Formula) -> tuple[int, int, int, bool]:
    """What no shape changes: the loop, its lanes, an element's work, and if it reads the index."""
    program = lowered(formula)
    return *formula_loop(program), element_work(program), program.uses_index


def plan_map(formula: Formula, outputs: Sequence[Layout], inputs: Sequence[Layout]) -> Kernel:
    (loop, lanes, work, uses_index), operands = _compiled(formula), [*outputs, *inputs]
    size = outputs[0].size
    stack: list[int]
    if all([x.contiguous for x in operands]):  # noqa: C419 (a generator is slower)
        stack, rows, columns = [], 1, size
        steps = [(x.dtype.itemsize, 0, x.dtype.itemsize) for x in operands]
    else:
        shape, strides = merge_axes(outputs[0].shape, [byte_strides(x) for x in operands])
        if len(shape) == 1:
            shape, strides = [1, *shape], [[0, *each] for each in strides]
        *stack, rows, columns = shape
        steps = [(x.dtype.itemsize, s[-2], s[-1]) for x, s in zip(operands, strides, strict=True)]
    tile_rows, tile_columns = _tile(steps, rows, columns, lanes, uses_index)

    planes = math.prod(stack)
    share = ceil_div(size, task_count(size * work))
    # A task takes whole rows if it can; but a tile that is cut from a row needs its full height.
    height = 1 if tile_columns == columns else tile_rows
    task_columns = min(round_up(ceil_div(share, height), min(tile_columns, 1024)), columns)
    task_rows = min(round_up(ceil_div(share, task_columns), height), rows)
    task_planes = ceil_div(share, task_rows * task_columns)
    blocks = ceil_div(rows, task_rows), ceil_div(columns, task_columns)
    tasks = ceil_div(planes, task_planes) * math.prod(blocks)
    job = abi.MapJob(
        *(loop, lanes, len(operands), len(outputs), len(stack), planes, rows, columns, *blocks),
        *(task_planes, task_rows, task_columns, tile_rows, tile_columns),
    )
    words = [*job, *itertools.chain(*steps)]
    if stack:
        words += stack_words(stack, [each[:-2] for each in strides])
    signature = map_signature(formula, outputs, inputs)
    return bind(kernel_address("map.jit", "build"), words, tasks, signature)


def _tile(
    steps: Sequence[Sequence[int]], rows: int, columns: int, lanes: int, in_order: bool
) -> tuple[int, int]:
    """With ``in_order``, the formula's loop must get a tile as one row of neighbours."""
    most = abi.STAGE_ELEMENTS
    if columns < lanes:
        return min(most // columns, rows), columns
    width = columns
    if any(across not in (0, size) for size, _, across in steps):  # something must be staged
        transposed = any(0 < abs(down) < _CACHE_LINE < abs(across) for _, down, across in steps)
        room = abi.STAGE_BYTES // max(size for size, _, _ in steps)
        width = min(max(room // min(rows, _TRANSPOSE_ROWS), lanes) if transposed else most, columns)
        rows = min(room // width, rows)
    # A stage must also hold a repeated vector for each row, or the rows' ragged ends.
    return 1 if in_order else min(abi.MAX_TILE_ROWS, most // lanes, rows), width
