"""LU with partial pivoting.

The blocked kernel looks right. While other tasks bring their columns up to date with one panel, the
first does so for the next panel, and factors it by Crout's method in a transposed copy.
"""

from __future__ import annotations

from kernels_cpu.codegen.native import WORD, Native, call_kernel, keep_small, least
from kernels_cpu.codegen.ragged import each
from kernels_cpu.codegen.routines import routine
from kernels_cpu.factoring.abi import LINE, PANEL, STRIP_BYTES
from kernels_cpu.factoring.elements_jit import (
    Elements,
    divider,
    exchanger,
    fault_reporter,
    key_reader,
    lane_exchanger,
    largest_finder,
    mover,
    on_elements,
    read_int32,
    row_exchanger,
    subtracter,
    write_int32,
)
from kernels_cpu.factoring.tasks_jit import by_groups, by_steps, interleaver, read_problem, share
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

_PITCH = STRIP_BYTES + LINE


def build(dtype: DType) -> bytes:
    size = dtype.itemsize
    move, exchange, exchange_rows = mover(dtype), exchanger(dtype), row_exchanger(dtype)
    key, largest, report = key_reader(dtype), largest_finder(dtype), fault_reporter(dtype)

    @routine
    def factor(words: Native, lu: int, pivots: int, left: int, width: int, panel: int) -> None:
        keep_small()
        job = read_problem(words)
        row, height, pitch = job.columns * size, job.rows - left, job.pitch
        corner = lu + left * (row + size)
        call_kernel(job.copy, panel, pitch, corner, size, row, width, height)
        for j in range(width):
            column, across, u = panel + j * pitch, panel + j * size, corner + j * row
            head, after = column + j * size, (j + 1) * size
            move(column, size, corner + j * size, row, j)
            call_kernel(job.combine, head, height - j, column, size, across, pitch, j, 0)
            down = largest(head, height - j) if job.swaps else 0
            write_int32(pivots + 4 * (left + j), left + j + down + 1)
            if down:
                exchange(across, across + down * size, pitch, width)
                exchange_rows(u, u + down * row, width)
            if key(head):
                call_kernel(job.combine, head + size, height - j - 1, 0, 0, head + size, 0, 0, head)
            rest = width - j - 1
            call_kernel(job.combine, u + after, rest, across, pitch, corner + after, row, j, 0)
        call_kernel(job.copy, corner, row, panel, size, pitch, height, width)

    @routine
    def swap(columns: int, count: int, row: int, pivots: int, top: int, bottom: int) -> None:
        keep_small()
        for i in range(top, bottom):
            other = read_int32(pivots + 4 * i) - 1
            if other != i:
                exchange_rows(columns + i * row, columns + other * row, count)

    def work(
        words: Native, found: Native, step: int, part: int, parts: int, panel: int, scratch: int
    ) -> None:
        keep_small()
        job, lu, pivots = read_problem(words), found[0], found[1]
        row, most, top = job.columns * size, least(job.rows, job.columns), (step - 1) * PANEL
        bottom = least(top + PANEL, most)
        left, right = bottom, least(bottom + PANEL, most)
        if part:
            left, right = share(right, job.columns, part, parts)
        if step == 0:
            y, a = lu + left * size, found[3] + left * job.a_column
            call_kernel(job.copy, y, row, a, job.a_row, job.a_column, job.rows, right - left)
        else:
            if part:
                start, stop = share(0, top, parts - part, parts)
                swap(lu + start * size, stop - start, row, pivots, top, bottom)
            swap(lu + left * size, right - left, row, pivots, top, bottom)
            corner, depth, rows = lu + top * (row + size), bottom - top, job.rows - bottom
            for j in range(left, right, STRIP_BYTES // size):
                count, u = least(STRIP_BYTES // size, right - j), lu + top * row + j * size
                call_kernel(job.copy, scratch, _PITCH, u, row, size, depth, count)
                for i in range(1, depth):
                    y, x = scratch + i * _PITCH, corner + i * row
                    call_kernel(job.combine, y, count, x, size, scratch, _PITCH, i, 0)
                call_kernel(job.copy, u, row, scratch, _PITCH, size, depth, count)
                c, a = u + depth * row, corner + depth * row
                call_kernel(job.update, c, row, a, row, size, scratch, _PITCH, rows, count, depth)
        if part == 0 and left < right:
            factor(words, lu, pivots, left, right - left, panel)
        elif part == 0:
            report(found[2], 1, lu, row + size, most, 0)

    return by_steps(work)


@on_elements()
def _chooser(e: Elements, choices: Value, x: Value, step: Value, count: Value) -> None:
    """Writes, as an int32 for each lane, the first position of the greatest magnitude."""
    enter, results = e.ranking()
    with each(e.builder, WORD(0), count) as at:
        enter(e.get(x, (at, step)), at)
    e.write(choices, dtypes.int32, e.builder.trunc(results()[1], e.type_of(dtypes.int32)))


def build_groups(dtype: DType) -> bytes:
    size, lanes = dtype.itemsize, LINE // dtype.itemsize
    choose, subtract, divide, exchange, report = (
        make(dtype, lanes)
        for make in (_chooser, subtracter, divider, lane_exchanger, fault_reporter)
    )
    interleave = interleaver(dtype)

    def work(words: Native, found: Native, gaps: Native, count: int, choices: int) -> None:
        keep_small()
        job, a = read_problem(words), choices + LINE
        m, n, row, most = job.rows, job.columns, job.columns * LINE, least(job.rows, job.columns)
        interleave(job.copy, a, found[3], gaps[3], count, job.a_row, job.a_column, m, n)
        for k in range(most):
            head = a + k * (row + LINE)
            choose(choices, head, row, (m - k) * job.swaps)
            for lane in range(count):
                write_int32(
                    found[1] + 4 * (lane * most + k), k + 1 + read_int32(choices + 4 * lane)
                )
            exchange(choices, a + k * row, a + k * row, row, m - k, n)
            divide(head + row, row, m - k - 1, head)
            for i in range(1, m - k):
                subtract(head + i * row + LINE, LINE, head + LINE, LINE, n - k - 1, head + i * row)
        call_kernel(job.copy, found[0], gaps[0], a, size, LINE, count, m * n)
        report(found[2], count, a, row + LINE, most, 0)

    return by_groups(dtype, work)
