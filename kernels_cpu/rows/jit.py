"""The task functions of gather and scatter. Every row number is checked where it is used."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    Native,
    ceil_div,
    copy_bytes,
    divide,
    emitted,
    inlined,
    locate,
    object_code,
    pointer_to,
    reader,
    skip,
    stack_words,
    words_at,
)
from kernels_cpu.codegen.vectors import Vector, VectorEmitter, function_of, loader, storer
from kernels_cpu.rows.abi import MoveJob, RowSum

_read_job = reader(MoveJob)
_JOB_WORDS = len(MoveJob._fields)
_pair = stack_words(2)
_UNROLL = 4
_SHORT_ROW_BYTES = 32  # up to here, a loop is quicker than a call of memcpy


@emitted(types.boolean)
def _within(builder: Any, position: Any, size: Any) -> Any:
    """``0 <= position < size``, in one comparison."""
    return builder.icmp_unsigned("<", position, size)


@emitted(lambda condition, a, b: a)
def _select(builder: Any, condition: Any, a: Any, b: Any) -> Any:
    return builder.select(condition, a, b)


@emitted(types.void)
def _clear_bytes(builder: Any, target: Any, count: Any) -> None:
    cgutils.memset(builder, pointer_to(builder, target, ir.IntType(8)), count, 0)


@inlined
def _share(job: Native, task: int) -> tuple[int, int, int, int, int, int]:
    """A task's first and last plane, its first and last row, its first column and its width."""
    task, column_block = divide(task, ceil_div(job.columns, job.task_columns))
    plane_block, row_block = divide(task, ceil_div(job.rows, job.task_rows))
    plane, row = plane_block * job.task_planes, row_block * job.task_rows
    left = column_block * job.task_columns
    planes_end, rows_end = min(plane + job.task_planes, job.planes), row + job.task_rows
    width = min(job.task_columns, job.columns - left)
    return plane, planes_end, row, min(rows_end, job.rows), left, width


@inlined
def _corners(words: Native, table: int, listed: int, plane: int, left: int) -> tuple[int, int]:
    """Where a task's columns start in one plane of the table and of the list."""
    job, found = _read_job(words), _pair()
    found[0], found[1] = table + left * job.table_across, listed + left * job.list_across
    locate(skip(words, _JOB_WORDS), job.axes, 2, plane, found, found)
    return found[0], found[1]


@inlined
def _whole_runs(rows: Native, start: int, stop: int, count: int) -> tuple[int, int]:
    """A run of equal rows belongs to the task in whose share it starts."""
    while 0 < start < stop and rows[start] == rows[start - 1]:
        start += 1
    while start < stop < count and rows[stop] == rows[stop - 1]:
        stop += 1
    return start, stop


def _movers(size: int) -> tuple[Native, Native, Native]:
    """For items of ``size`` bytes: functions that move one, clear one, and move a row."""
    item = ir.IntType(8 * size) if size <= 8 else ir.VectorType(WORD, size // 8)

    @emitted(types.void)
    def move(builder: Any, target: Any, source: Any) -> None:
        value = builder.load(pointer_to(builder, source, item), align=1)
        builder.store(value, pointer_to(builder, target, item), align=1)

    @emitted(types.void)
    def clear(builder: Any, target: Any) -> None:
        builder.store(item(None), pointer_to(builder, target, item), align=1)

    @inlined
    def move_row(target: int, step: int, source: int, stride: int, width: int) -> None:
        if step == size and stride == size and width * size > _SHORT_ROW_BYTES:
            copy_bytes(target, source, width * size)
        else:
            for column in range(width):
                move(target + column * step, source + column * stride)

    return move, clear, move_row


@inlined
def _item_or_zero(job: Native, table: int, row: int, zero: int) -> Native:
    return _select(_within(row, job.height), table + row * job.table_down, zero)


def build_gather(size: int) -> bytes:
    move, clear, move_row = _movers(size)

    def gather(words: Native, operands: Native, task: int, scratch: int) -> None:
        job, rows = _read_job(words), words_at(operands[2])
        first, last, start, stop, left, width = _share(job, task)
        clear(scratch)
        for plane in range(first, last):
            table, listed = _corners(words, operands[1], operands[0], plane, left)
            if width == 1:
                to, i = listed + start * job.list_down, start
                while i + _UNROLL <= stop:
                    for _ in range(_UNROLL):
                        move(to, _item_or_zero(job, table, rows[i], scratch))
                        to, i = to + job.list_down, i + 1
                while i < stop:
                    move(to, _item_or_zero(job, table, rows[i], scratch))
                    to, i = to + job.list_down, i + 1
                continue
            for i in range(start, stop):
                row, to = rows[i], listed + i * job.list_down
                if _within(row, job.height):
                    source = table + row * job.table_down
                    move_row(to, job.list_across, source, job.table_across, width)
                elif job.list_across == size:
                    _clear_bytes(to, width * size)
                else:
                    for column in range(width):
                        clear(to + column * job.list_across)

    return object_code(TASK, gather)


def build_put(size: int) -> bytes:
    move, _, move_row = _movers(size)

    def put(words: Native, operands: Native, task: int, scratch: int) -> None:
        job, rows, order = _read_job(words), words_at(operands[2]), words_at(operands[3])
        first, last, start, stop, left, width = _share(job, task)
        start, stop = _whole_runs(rows, start, stop, job.rows)
        for plane in range(first, last):
            table, listed = _corners(words, operands[0], operands[1], plane, left)
            for i in range(start, stop):
                row, origin = rows[i], order[i]
                if _within(row, job.height) and _within(origin, job.rows):
                    to, source = table + row * job.table_down, listed + origin * job.list_down
                    if width == 1:  # overwriting an item costs less than a mispredicted branch
                        move(to, source)
                    elif i + 1 == stop or rows[i + 1] != row:
                        move_row(to, job.table_across, source, job.list_across, width)

    return object_code(TASK, put)


def build_add_items(programs: RowSum) -> bytes:
    """For rows of one element. Each total so far is stored, so no branch waits for a run's end."""
    (dtype,) = programs.start.tensors
    begin, add, finish = (function_of(program, 1) for program in programs)
    load, store = loader(dtype, 1), storer(dtype, 1)

    def add_items(words: Native, operands: Native, task: int, scratch: int) -> None:
        job, rows, order = _read_job(words), words_at(operands[2]), words_at(operands[3])
        first, last, start, stop, left, _ = _share(job, task)
        start, stop = _whole_runs(rows, start, stop, job.rows)
        for plane in range(first, last):
            table, listed = _corners(words, operands[0], operands[1], plane, left)
            previous, total = -1, begin(load(listed))
            for i in range(start, stop):
                row, origin = rows[i], order[i]
                if _within(row, job.height) and _within(origin, job.rows):
                    to = table + row * job.table_down
                    total = _select(row == previous, total, begin(load(to)))
                    total, previous = add(total, load(listed + origin * job.list_down)), row
                    store(to, finish(total))

    return object_code(TASK, add_items)


def _run_adder(programs: RowSum, lanes: int, repeats: bool) -> Native:
    """Adds a run of rows in as many whole vectors as fit after ``column``; says where it got."""
    (dtype,) = programs.start.tensors
    begin, add, finish = (function_of(program, lanes) for program in programs)
    load, store = loader(dtype, lanes), storer(dtype, lanes)

    @emitted(Vector(dtype, lanes))
    def load_value(builder: Any, address: Any) -> Any:
        return VectorEmitter(builder, lanes).load(address, dtype, repeats)

    @inlined
    def add_run(
        job: Native, row: int, listed: int, order: Native, count: int, column: int, width: int
    ) -> int:
        while column + lanes <= width:
            to, source = row + column * job.table_across, listed + column * job.list_across
            total, i = begin(load(to)), 0
            while i < count:
                origin = order[i]
                if _within(origin, job.rows):
                    total = add(total, load_value(source + origin * job.list_down))
                i += 1
            store(to, finish(total))
            column += lanes
        return column

    return add_run


def build_add(programs: RowSum, lanes: int, repeats: bool) -> bytes:
    """With ``repeats``, each row of the values is one number, broadcast."""
    add_singly = _run_adder(programs, 1, repeats=False)
    add_wide, add_narrow = (
        _run_adder(programs, count, repeats) if count > 1 else add_singly
        for count in (lanes, lanes // 4)
    )

    def add(words: Native, operands: Native, task: int, scratch: int) -> None:
        job, rows, order = _read_job(words), words_at(operands[2]), words_at(operands[3])
        first, last, start, stop, left, width = _share(job, task)
        start, stop = _whole_runs(rows, start, stop, job.rows)
        for plane in range(first, last):
            table, listed = _corners(words, operands[0], operands[1], plane, left)
            i = start
            while i < stop:
                row, count = rows[i], 1
                while i + count < stop and rows[i + count] == row:
                    count += 1
                if _within(row, job.height):
                    to, run = table + row * job.table_down, skip(order, i)
                    done = add_wide(job, to, listed, run, count, 0, width)
                    done = add_narrow(job, to, listed, run, count, done, width)
                    add_singly(job, to, listed, run, count, done, width)
                i += count

    return object_code(TASK, add)
