"""Plans gathers and scatters, which move rows between a table and a list of them."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

from kernels_cpu.map.plan import lowered
from kernels_cpu.rows.abi import ADD_BYTES, DirectJob, MoveJob, RowSum
from kernels_cpu.runtime.launch import bind, stack_words, task_count
from kernels_cpu.runtime.loader import kernel_address
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType, Kind, computed_in
from numbagrad.backend.expr import Expr, cast
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, merge_axes, round_up
from numbagrad.backend.seam import Signature

_CACHE_LINE = 64
_ITEM_SIZES = (1, 2, 4, 8, 16, 32, 64)
_MIN_TASK_COLUMNS = 4096
_FEW_ELEMENTS = 4096  # are placed one by one in less time than a sort takes to launch
_ROW_WORK = 16  # of looking a row up, in the unit of `task_count`


class _Walk(NamedTuple):
    job: MoveJob
    stack: list[int]
    tasks: int


def _walk(table: Layout, listed: Layout) -> _Walk:
    (height, *trailing), size = table.shape, table.dtype.itemsize
    (table_down, *table_rest), (list_down, *list_rest) = byte_strides(table), byte_strides(listed)
    # The densest axis of the table goes innermost.
    order = sorted(range(len(trailing)), key=lambda axis: -abs(table_rest[axis]))
    stack, strides = merge_axes(
        [trailing[axis] for axis in order],
        [[each[axis] for axis in order] for each in (table_rest, list_rest)],
    )
    # Where the indexed axis is denser still, a row's elements lie far apart. Then each column is
    # a plane of its own, which stays in cache while all the rows are visited.
    across = abs(strides[0][-1])
    if height > 1 and abs(table_down) < across >= _CACHE_LINE:
        columns, steps = 1, [size, size]
    else:
        columns, steps = stack.pop(), [each.pop() for each in strides]

    count, planes = listed.shape[0], math.prod(stack)
    share = ceil_div(listed.size, task_count(planes * count * (2 * columns * size + _ROW_WORK)))
    task_columns = min(round_up(share, _MIN_TASK_COLUMNS), columns)
    task_rows = min(ceil_div(share, task_columns), count)
    task_planes = ceil_div(share, task_rows * task_columns)
    job = MoveJob(
        *(height, table_down, steps[0], list_down, steps[1]),
        *(len(stack), planes, count, columns, task_planes, task_rows, task_columns),
    )
    tasks = (
        ceil_div(planes, task_planes) * ceil_div(count, task_rows) * ceil_div(columns, task_columns)
    )
    return _Walk(job, stack_words(stack, strides), tasks)


def _as_items(job: MoveJob, size: int) -> tuple[MoveJob, int]:
    """For copying: the job and its item size, with a short row as one item if that is possible."""
    nbytes = job.columns * size
    if job.table_across == job.list_across == size and nbytes in _ITEM_SIZES:
        return job._replace(columns=1, task_columns=1), nbytes
    return job, size


def plan_gather(output: Layout, source: Layout, rows: Layout) -> Kernel:
    job, stack, tasks = _walk(source, output)
    job, size = _as_items(job, source.dtype.itemsize)
    function = kernel_address("rows.jit", "build_gather", size)
    return bind(function, [*job, *stack], tasks, Signature("gather", [output, source, rows]))


def plan_scatter(target: Layout, values: Layout, rows: Layout, add: bool) -> Kernel:
    job, stack, tasks = _walk(target, values)
    size = target.dtype.itemsize
    if not add:
        job, size = _as_items(job, size)
        function = kernel_address("rows.jit", "build_put", size)
    elif job.columns == 1:
        function = kernel_address("rows.jit", "build_add_items", _row_sum(target.dtype))
    else:
        vectors = job.table_across == size and job.list_across in (0, size)
        lanes = min(ADD_BYTES // computed_in(target.dtype).itemsize, 32) if vectors else 1
        repeats = vectors and job.list_across == 0
        function = kernel_address("rows.jit", "build_add", _row_sum(target.dtype), lanes, repeats)
    signature = Signature("scatter", [target, values, rows, rows], updated=[0])
    return bind(function, [*job, *stack], tasks, signature)


def plan_direct_scatter(target: Layout, values: Layout, rows: Layout, add: bool) -> Kernel | None:
    """One thread puts single elements in their places sooner than it would sort them.

    Where the indexed axis is the densest, each column is such a scatter, and threads share those.
    """
    dtype = target.dtype
    (down, *table_rest), (step, *list_rest) = byte_strides(target), byte_strides(values)
    (columns, *others), strides = merge_axes(target.shape[1:], [table_rest, list_rest])
    across, list_across = strides[0][0], strides[1][0]
    has_dense_rows = columns > 1 and abs(across) < max(abs(down) + 1, _CACHE_LINE)
    if others or (has_dense_rows and values.size > _FEW_ELEMENTS):
        return None
    if add and computed_in(dtype) is not dtype:
        return None
    pieces = task_count(values.size * _ROW_WORK)
    share = ceil_div(columns, pieces)
    job = DirectJob(target.shape[0], down, across, rows.size, step, list_across, columns, share)
    combine = _row_sum(dtype).add if add else lowered(_replacing(dtype))
    function = kernel_address("rows.direct_scatter_jit", "build", combine)
    signature = Signature("scatter", [target, values, rows], updated=[0])
    return bind(function, job, ceil_div(columns, share), signature, lengthy=pieces > 1)


@functools.cache
def _replacing(dtype: DType) -> Formula:
    return Formula.trace(lambda old, new: new, [dtype, dtype])


@functools.cache
def _row_sum(dtype: DType) -> RowSum:
    wide = computed_in(dtype)

    def add(total: Expr, value: Expr) -> Expr:
        return total | value if dtype.kind is Kind.BOOL else total + cast(value, wide)

    steps = conversion(dtype, wide), Formula.trace(add, [wide, dtype]), conversion(wide, dtype)
    return RowSum(*map(lowered, steps))
