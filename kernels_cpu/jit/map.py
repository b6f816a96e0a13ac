"""The task function of every map: walks operands of any strides, a tile at a time.

Where an operand's part of a tile is one run of memory, the formula's loop works on it in place.
Otherwise it is staged in scratch memory, which stays in the first-level cache.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kernels_cpu import abi
from kernels_cpu.jit.native import (
    TASK,
    WORD,
    Native,
    call_kernel,
    ceil_div,
    copy_bytes,
    divide,
    emitted,
    helper,
    inlined,
    locate,
    object_code,
    pointer_to,
    reader,
    skip,
    stack_words,
)

_read_job = reader(abi.MapJob)
_read_steps = reader(3)
_JOB_WORDS = len(abi.MapJob._fields)
_per_operand = stack_words(abi.MAX_OPERANDS)
_STAGE_BYTES = 16 * abi.STAGE_ELEMENTS + 320  # the odd size spreads stages over the cache's sets
_ITEM_SIZES = (1, 2, 4, 8, 16)


@emitted(types.void)
def _move_items(
    builder: Any, target: Any, step: Any, source: Any, stride: Any, count: Any, size: Any
) -> None:
    """Copy ``count`` items one by one, by a loop for their size."""
    done = builder.append_basic_block()
    switch = builder.switch(size, done)
    for nbytes in _ITEM_SIZES:
        case, item = builder.append_basic_block(), ir.IntType(8 * nbytes)
        switch.add_case(WORD(nbytes), case)
        builder.position_at_end(case)
        with cgutils.for_range(builder, count) as loop:
            to, origin = (
                pointer_to(builder, builder.add(start, builder.mul(loop.index, by)), item)
                for start, by in ((target, step), (source, stride))
            )
            builder.store(builder.load(origin, align=1), to, align=1)
        builder.branch(done)
    builder.position_at_end(done)


@helper
def _copy_row(target: int, step: int, source: int, stride: int, count: int, size: int) -> None:
    _move_items(target, step, source, stride, count, size)  # one copy of the loops serves all


@helper
def _copy_tile(target: Native, source: Native, rows: int, columns: int, size: int) -> None:
    """Each of ``target`` and ``source`` is an address, a row stride and a column stride."""
    (to, to_down, to_across), (origin, down, across) = target, source
    whole_rows = across == to_across == size and columns * size >= 32
    if not whole_rows and rows >= columns and (columns < 8 or abs(down) < abs(across)):
        rows, columns = columns, rows  # go down the longer or the denser direction
        down, across, to_down, to_across = across, down, to_across, to_down
    for row in range(rows):
        if whole_rows:
            copy_bytes(to + row * to_down, origin + row * down, columns * size)
        else:
            _copy_row(to + row * to_down, to_across, origin + row * down, across, columns, size)


@inlined
def _run_tile(
    words: Native,
    corners: Native,
    scalars: Native,
    scratch: int,
    index: int,
    rows: int,
    columns: int,
) -> None:
    job, steps = _read_job(words), skip(words, _JOB_WORDS)
    addresses, strides = _per_operand(), _per_operand()
    vectors, rest = divide(rows * columns, job.lanes)
    for i in range(job.operands):
        size, down, across = _read_steps(skip(steps, 3 * i))
        addresses[i], strides[i] = corners[i], job.lanes * size
        if across != size or (rows > 1 and down != columns * size):
            addresses[i] = scratch + i * _STAGE_BYTES
            stage, source = (addresses[i], columns * size, size), (corners[i], down, across)
            if across == 0 and (rows == 1 or down == 0):
                strides[i] = 0
                _copy_row(addresses[i], size, corners[i], 0, job.lanes, size)
            elif i >= job.outputs:
                _copy_tile(stage, source, rows, columns, size)
    call_kernel(job.function, addresses, strides, scalars, index, vectors)

    if rest:  # a whole vector would reach past the end, so the last one is staged too
        ends = _per_operand()
        for i in range(job.operands):
            ends[i] = addresses[i] + vectors * strides[i]
            if addresses[i] == corners[i]:
                if i >= job.outputs:
                    copy_bytes(scratch + i * _STAGE_BYTES, ends[i], rest * steps[3 * i])
                ends[i] = scratch + i * _STAGE_BYTES
        call_kernel(job.function, ends, strides, scalars, index + vectors * job.lanes, 1)

    for i in range(job.outputs):
        size, down, across = _read_steps(skip(steps, 3 * i))
        staged = scratch + i * _STAGE_BYTES
        if addresses[i] != corners[i]:
            _copy_tile(
                (corners[i], down, across), (staged, columns * size, size), rows, columns, size
            )
        elif rest:
            copy_bytes(corners[i] + vectors * strides[i], staged, rest * size)


def build() -> bytes:
    def run_task(words: Native, operands: Native, task: int, scratch: int) -> None:
        job, steps = _read_job(words), skip(words, _JOB_WORDS)
        stack, scalars = skip(steps, 3 * job.operands), skip(operands, job.operands)
        task, column_block = divide(task, ceil_div(job.columns, job.task_columns))
        plane_block, row_block = divide(task, ceil_div(job.rows, job.task_rows))
        first_plane, top = plane_block * job.task_planes, row_block * job.task_rows
        left = column_block * job.task_columns
        bottom, right = (
            min(top + job.task_rows, job.rows),
            min(left + job.task_columns, job.columns),
        )
        origins, corners = _per_operand(), _per_operand()
        for plane in range(first_plane, min(first_plane + job.task_planes, job.planes)):
            locate(stack, job.axes, job.operands, plane, operands, origins)
            row = top
            while row < bottom:
                rows, column = min(job.tile_rows, bottom - row), left
                while column < right:
                    columns = min(job.tile_columns, right - column)
                    for i in range(job.operands):
                        corners[i] = origins[i] + row * steps[3 * i + 1] + column * steps[3 * i + 2]
                    index = (plane * job.rows + row) * job.columns + column
                    _run_tile(words, corners, scalars, scratch, index, rows, columns)
                    column += columns
                row += rows

    return object_code(TASK, run_task)
