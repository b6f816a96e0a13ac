"""The task function of every map: walks operands of any strides, a tile at a time.

Where an operand's rows are runs of memory, the formula's loop works on them where they lie.
Otherwise they are staged in scratch memory, which stays in the first-level cache.
"""

from __future__ import annotations

from math import ceil
from typing import Any

from llvmlite import ir
from numba import types

from kernels_cpu.codegen.addresses import moved
from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    Native,
    call_kernel,
    copy_bytes,
    divide,
    emitted,
    helper,
    inlined,
    keep_small,
    least,
    locate,
    object_code,
    pointer_to,
    reader,
    skip,
    stack_words,
)
from kernels_cpu.codegen.ragged import each
from kernels_cpu.codegen.vectors import VectorEmitter
from kernels_cpu.runtime import abi

_read_job = reader(abi.MapJob)
_read_steps = reader(3)
_JOB_WORDS = len(abi.MapJob._fields)
_per_operand = stack_words(abi.MAX_OPERANDS)
_thrice_per_operand = stack_words(3 * abi.MAX_OPERANDS)
_STAGE_BYTES = abi.STAGE_BYTES + 320  # the odd size spreads stages over the cache's sets
_LINE = 64
_UNROLL = 4


def _item_copier(repeat: int) -> Native:
    """``copy(target, step, source, stride, count, size)``; each may ``repeat`` for some bytes."""

    @emitted(types.void)
    def emit(builder: Any, to: Any, step: Any, origin: Any, by: Any, count: Any, size: Any) -> None:
        def copy(at: Any, nbytes: int) -> None:
            words = ceil(nbytes / 8)
            item = ir.VectorType(ir.IntType(8 * nbytes // words), words)
            source, target = moved(builder, origin, (at, by)), moved(builder, to, (at, step))
            value = builder.load(pointer_to(builder, source, item), align=1)
            if repeat:
                picks = [*range(words)] * (repeat // nbytes)
                value = VectorEmitter(builder, 1).shuffle(value, value, picks)
            builder.store(value, pointer_to(builder, target, value.type), align=1)

        done = builder.append_basic_block()
        switch = builder.switch(size, done)
        for nbytes in (1, 2, 4, 8, 16):
            case, whole = builder.append_basic_block(), WORD(0)
            switch.add_case(WORD(nbytes), case)
            builder.position_at_end(case)
            if nbytes == 4 and not repeat:  # the usual case; LLVM would unroll all or none
                whole = builder.and_(count, WORD(-_UNROLL))
                with each(builder, WORD(0), whole, _UNROLL) as at:
                    for i in range(_UNROLL):
                        copy(builder.add(at, WORD(i)), nbytes)
            with each(builder, whole, count) as at:
                copy(at, nbytes)
            builder.branch(done)
        builder.position_at_end(done)

    return emit


_copy_items, _repeat_items = _item_copier(repeat=0), _item_copier(repeat=_LINE)


@helper
def _repeat(target: int, step: int, source: int, stride: int, count: int, size: int) -> None:
    keep_small()
    _repeat_items(target, step, source, stride, count, size)


@helper
def _copy_tile(target: Native, source: Native, rows: int, columns: int, size: int) -> None:
    """Each of ``target`` and ``source`` is an address, a row stride and a column stride."""
    keep_small()
    (to, to_down, to_across), (origin, down, across) = target, source
    whole_rows = across == to_across == size and (rows == 1 or columns * size >= 32)
    if not whole_rows and (
        rows > columns if columns < 8 else rows >= 8 and abs(down) < abs(across)
    ):
        rows, columns = columns, rows  # go down the longer or the denser direction
        down, across, to_down, to_across = across, down, to_across, to_down
    while rows > 0:
        if whole_rows:
            copy_bytes(to, origin, columns * size)
        else:
            _copy_items(to, to_across, origin, across, columns, size)
        to, origin, rows = to + to_down, origin + down, rows - 1


@inlined
def _run_tile(
    words: Native,
    corners: Native,
    scalars: Native,
    scratch: int,
    index: int,
    rows: int,
    columns: int,
    in_place: bool,
) -> None:
    job, steps, layout = _read_job(words), skip(words, _JOB_WORDS), _thrice_per_operand()
    # Rows shorter than a vector are joined into one, and padded if even that will not do.
    height, length = (1, rows * columns) if columns < job.lanes else (rows, columns)
    padded = length < job.lanes or (in_place and length & (job.lanes - 1) != 0)
    for i in range(job.operands):
        size, down, across = _read_steps(skip(steps, 3 * i))
        address, stage = corners[i], scratch + i * _STAGE_BYTES
        if across == 0 and i >= job.outputs:
            # Each row is one value. In joined rows, the next one overwrites what is too long.
            joined = height != rows and down != 0
            pitch = columns * size if joined else job.lanes * size
            _repeat(stage, pitch, address, down, rows if down else 1, size)
            if pitch > _LINE:
                _repeat(stage + pitch - _LINE, pitch, address, down, rows if down else 1, size)
            address, down, across = stage, pitch if down else 0, size if joined else 0
        elif padded or across != size or (height != rows and down != columns * size):
            if i >= job.outputs:
                _copy_tile(
                    (stage, columns * size, size), (address, down, across), rows, columns, size
                )
            address, down, across = stage, columns * size, size
        layout[i], layout[job.operands + i], layout[2 * job.operands + i] = address, across, down
    length = (length + job.lanes - 1) & -job.lanes if padded else length
    call_kernel(job.function, layout, scalars, index, height, length)
    for i in range(job.outputs):
        if layout[i] != corners[i]:
            size, down, across = _read_steps(skip(steps, 3 * i))
            _copy_tile(
                (corners[i], down, across), (layout[i], columns * size, size), rows, columns, size
            )


def build() -> bytes:
    def run_task(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, steps = _read_job(words), skip(words, _JOB_WORDS)
        stack, scalars = skip(steps, 3 * job.operands), skip(operands, job.operands)
        task, column_block = divide(task, job.column_blocks)
        plane_block, row_block = divide(task, job.row_blocks)
        plane, top = plane_block * job.task_planes, row_block * job.task_rows
        left, end = column_block * job.task_columns, least(plane + job.task_planes, job.planes)
        bottom = least(top + job.task_rows, job.rows)
        right = least(left + job.task_columns, job.columns)
        # Overlapping the last vector of a row would apply the formula twice to the same memory.
        in_place = False
        for output in range(job.outputs):
            for i in range(job.outputs, job.operands):
                in_place |= operands[i] == operands[output]
        origins, corners = _per_operand(), _per_operand()
        while plane < end:
            locate(stack, job.axes, job.operands, plane, operands, origins)
            row = top
            while row < bottom:
                rows, column = least(job.tile_rows, bottom - row), left
                while column < right:
                    columns = least(job.tile_columns, right - column)
                    if in_place and columns > job.lanes:
                        columns &= -job.lanes
                    for i in range(job.operands):
                        corners[i] = origins[i] + row * steps[3 * i + 1] + column * steps[3 * i + 2]
                    index = (plane * job.rows + row) * job.columns + column
                    _run_tile(words, corners, scalars, scratch, index, rows, columns, in_place)
                    column += columns
                row += rows
            plane += 1

    return object_code(TASK, run_task)
