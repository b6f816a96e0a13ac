"""Plans transfers along an axis. One task takes all that can meet in an element, so none sorts."""

from __future__ import annotations

import math

from kernels_cpu.map.plan import lowered
from kernels_cpu.rows.along_abi import LANES, AlongJob
from kernels_cpu.runtime import threads
from kernels_cpu.runtime.launch import bind, stack_words, task_count
from kernels_cpu.runtime.loader import kernel_address
from numbagrad.backend.along import Along, Transfer
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import uint8
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, merge_axes, round_up
from numbagrad.backend.seam import Signature

_ELEMENT_WORK = 24  # in the unit of `task_count`
_SHORT = 4  # elements, too few for the innermost loop
_WRITTEN = {
    Transfer.TAKE: ((1, 3), ()),
    Transfer.PUT: ((3,), (0,)),
    Transfer.DRAIN: ((1, 3), (0,)),
}


def plan_along(along: Along) -> tuple[Kernel, Layout]:
    transfer, axis, table, listed, index, combine = along
    shape, strides = list(listed.shape), [byte_strides(x) for x in (table, listed, index)]
    length, (pitch, *steps), starts = shape.pop(axis), [each.pop(axis) for each in strides], [0, 0]
    if transfer is Transfer.DRAIN:
        starts, steps = [(length - 1) * step for step in steps], [-step for step in steps]
    stack, strides = merge_axes(shape, strides)
    line, beside = (length, [0, *steps]), (stack.pop(), [each.pop() for each in strides])
    is_dense = abs(steps[1]) < abs(beside[1][2]) and length >= _SHORT
    is_innermost = is_dense or beside[0] < min(length, _SHORT)
    (rows, down), (columns, across) = (beside, line) if is_innermost else (line, beside)

    planes, pieces = math.prod(stack), task_count(listed.size * _ELEMENT_WORK)
    cuts, task_rows, task_columns = ceil_div(pieces, planes), rows, columns
    if transfer is Transfer.TAKE or is_innermost:
        task_rows, cuts = ceil_div(rows, cuts), ceil_div(cuts, rows)
    if transfer is Transfer.TAKE or not is_innermost:  # narrow strips would be read slowly
        task_columns = round_up(ceil_div(columns, min(cuts, threads.DEFAULT_COUNT)), LANES)
    task_planes, size = ceil_div(planes, pieces), table.dtype.itemsize
    vectors = across[:2] == [size, size] and across[2] in (0, 8)
    dense = [pitch, *across] == [size, 0, size, 8]
    job = AlongJob(
        *(table.shape[axis], pitch, len(stack), planes, rows, columns),
        *(task_planes, task_rows, task_columns, vectors, dense, *starts, *down, *across),
    )
    tasks = math.prod(map(ceil_div, (planes, rows, columns), job[6:9]))
    faults, program = table.dense((tasks,), uint8), combine and lowered(combine)
    function = kernel_address("rows.along_jit", "build", int(transfer), size, program)
    signature = Signature("along", [table, listed, index, faults], *_WRITTEN[transfer])
    words = [*job, *stack_words(stack, strides)]
    return bind(function, words, tasks, signature, lengthy=pieces > 1), faults
