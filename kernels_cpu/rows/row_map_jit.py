"""The task function of a map over chosen rows. Each is read and written once, where it lies."""

from __future__ import annotations

from kernels_cpu.codegen.addresses import prefetch
from kernels_cpu.codegen.native import (
    TASK,
    Native,
    call_kernel,
    copy_bytes,
    inlined,
    keep_small,
    least,
    object_code,
    reader,
    skip,
    stack_words,
    words_at,
)
from kernels_cpu.rows.row_map_abi import RowMapJob
from kernels_cpu.runtime import abi

_read_job = reader(RowMapJob)
_JOB_WORDS = len(RowMapJob._fields)
_layout_words = stack_words(3 * abi.MAX_OPERANDS)
_ROWS_AHEAD = 4  # rows lie far apart, so no hardware foresees them
_LINE = 64
_BYTES_AHEAD = 1024  # of a row; by then the hardware has caught on


@inlined
def _fetch(row: int, nbytes: int) -> None:
    for at in range(0, least(nbytes, _BYTES_AHEAD), _LINE):
        prefetch(row + at)


@inlined
def _add(job: Native, total: int, addend: int, size: int, width: int) -> None:
    """Both are in scratch memory, which has room for whole vectors."""
    layout = _layout_words()
    layout[0], layout[1], layout[2] = total, total, addend
    for i in range(3):
        layout[3 + i], layout[6 + i] = size, 0
    call_kernel(job.add, layout, layout, 0, 1, (width + job.add_lanes - 1) & -job.add_lanes)


@inlined
def _update(
    words: Native, operands: Native, position: int, value: int, width: int, stage: int
) -> None:
    """Whole vectors in place; or, with a ``stage``, less than one vector by way of that."""
    job, sizes, layout = _read_job(words), skip(words, _JOB_WORDS), _layout_words()
    count = 2 * job.tables + 1
    for i in range(job.tables + 1):
        address = operands[i] + position * sizes[i] if i < job.tables else value
        if stage:
            copy_bytes(stage + i * abi.STAGE_BYTES, address, width * sizes[i])
            address = stage + i * abi.STAGE_BYTES
        for at in (i if i < job.tables else count - 1, job.tables + i):
            layout[at], layout[count + at], layout[2 * count + at] = address, sizes[i], 0
    scalars = skip(operands, job.tables + 3)
    call_kernel(job.function, layout, scalars, 0, 1, job.lanes if stage else width)
    for i in range(job.tables if stage else 0):
        copy_bytes(operands[i] + position * sizes[i], layout[i], width * sizes[i])


def build() -> bytes:
    def run_task(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, sizes = _read_job(words), skip(words, _JOB_WORDS)
        values, size = operands[job.tables], sizes[job.tables]
        rows, order = words_at(operands[job.tables + 1]), words_at(operands[job.tables + 2])
        total, addend, stage = scratch, scratch + abi.STAGE_BYTES, scratch + 2 * abi.STAGE_BYTES
        start = task * job.task_rows
        stop = least(start + job.task_rows, job.rows)
        while 0 < start < stop and rows[start] == rows[start - 1]:
            start += 1  # a run of equal rows belongs to the task in whose share it starts
        while start < stop:
            row, end = rows[start], start + 1
            while end < job.rows and rows[end] == row:
                end += 1
            ahead = least(end + _ROWS_AHEAD, job.rows) - 1
            for i in range(job.tables):
                _fetch(operands[i] + rows[ahead] * job.columns * sizes[i], job.columns * sizes[i])
            _fetch(values + order[ahead] * job.columns * size, job.columns * size)
            left = 0 if 0 <= row < job.height else job.columns
            while left < job.columns:
                width, value = least(job.columns - left, abi.STAGE_ELEMENTS), 0
                for i in range(start, end):
                    source = order[i]
                    if not 0 <= source < job.rows:
                        continue
                    source = values + (source * job.columns + left) * size
                    if value:
                        if value != total:
                            copy_bytes(total, value, width * size)
                        copy_bytes(addend, source, width * size)
                        _add(job, total, addend, size, width)
                    value = total if value else source
                position, whole = row * job.columns + left, width & -job.lanes
                if value and whole:
                    _update(words, operands, position, value, whole, 0)
                if value and whole < width:
                    rest = value + whole * size
                    _update(words, operands, position + whole, rest, width - whole, stage)
                left += width
            start = end

    return object_code(TASK, run_task)
