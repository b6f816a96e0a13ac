"""Cholesky's factorisation.

The blocked kernel looks left: a panel of columns gets all its updates at once, and its rows are
independent. In the same step, the task that has the next diagonal block goes on to factor that.
"""

from __future__ import annotations

from kernels_cpu.codegen.native import Native, call_kernel, keep_small, least
from kernels_cpu.codegen.routines import routine
from kernels_cpu.factoring.abi import DEPTH, LINE, PANEL, STRIP_BYTES
from kernels_cpu.factoring.elements_jit import (
    Elements,
    clear,
    divider,
    fault_reporter,
    infinite_key,
    key_reader,
    largest_finder,
    mover,
    on_elements,
    subtracter,
)
from kernels_cpu.factoring.tasks_jit import by_groups, by_steps, interleaver, read_problem, share
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

_PITCH = STRIP_BYTES + LINE


@on_elements()
def _rooter(e: Elements, x: Value) -> None:
    e.put(e.exact("sqrt", e.get(x)), x)


def build(dtype: DType) -> bytes:
    size, infinite = dtype.itemsize, infinite_key(dtype)
    root, move, report = _rooter(dtype), mover(dtype), fault_reporter(dtype)
    key, largest = key_reader(dtype), largest_finder(dtype)

    @routine
    def finish(words: Native, lower: int, left: int, top: int, bottom: int, scratch: int) -> None:
        """These rows of the panel at ``left``: its diagonal block, or any below that."""
        keep_small()
        job = read_problem(words)
        row, width = job.rows * size, least(PANEL, job.rows - left)
        own, rows, pitch = lower + left * row, lower + top * row, PANEL * size + LINE
        for k in range(0, left, DEPTH):
            depth, a, c = least(DEPTH, left - k), rows + k * size, rows + left * size
            call_kernel(job.copy, scratch, pitch, own + k * size, size, row, depth, width)
            call_kernel(
                job.update, c, row, a, row, size, scratch, pitch, bottom - top, width, depth
            )
        for i in range(top, bottom, STRIP_BYTES // size):
            count, block = least(STRIP_BYTES // size, bottom - i), lower + i * row + left * size
            call_kernel(job.copy, scratch, _PITCH, block, size, row, width, count)
            for j in range(width):
                y = scratch + j * _PITCH
                if top == left:
                    x, head = scratch + j * size, y + j * size
                    call_kernel(job.combine, head, count - j, x, _PITCH, x, _PITCH, j, 0)
                    root(head)
                    call_kernel(job.combine, head + size, count - j - 1, 0, 0, 0, 0, 0, head)
                    clear(y, j * size)
                else:
                    x = own + j * row + left * size
                    call_kernel(job.combine, y, count, x, size, scratch, _PITCH, j, x + j * size)
            call_kernel(job.copy, block, row, scratch, size, _PITCH, count, width)

    def work(
        words: Native, found: Native, step: int, part: int, parts: int, _: int, scratch: int
    ) -> None:
        keep_small()
        job, lower = read_problem(words), found[0]
        n, row, top = job.rows, job.rows * size, step * PANEL
        bottom = least(top + PANEL, n)
        if part:
            top, bottom = share(bottom, n, part, parts)
        if step == 0:
            a = found[2] + top * job.a_row
            call_kernel(
                job.copy, lower + top * row, row, a, job.a_row, job.a_column, bottom - top, n
            )
            for i in range(top, bottom):
                head = lower + i * (row + size)
                worst = head + largest(head, n - i) * size
                if key(worst) >= infinite:
                    move(head, 0, worst, 0, 1)
                clear(head + size, (n - i - 1) * size)
        elif top < bottom:
            finish(words, lower, (step - 1) * PANEL, top, bottom, scratch)
        if part == 0:
            finish(words, lower, top, top, bottom, scratch)
            if bottom == n:
                report(found[1], 1, lower, row + size, n, 1)

    return by_steps(work)


def build_groups(dtype: DType) -> bytes:
    size, lanes = dtype.itemsize, LINE // dtype.itemsize
    root, subtract, divide = (make(dtype, lanes) for make in (_rooter, subtracter, divider))
    interleave, move, report = interleaver(dtype), mover(dtype, lanes), fault_reporter(dtype, lanes)

    def work(words: Native, found: Native, gaps: Native, count: int, zero: int) -> None:
        keep_small()
        job, a = read_problem(words), zero + LINE
        n, row = job.rows, job.rows * LINE
        interleave(job.copy, a, found[2], gaps[2], count, job.a_row, job.a_column, n, n)
        clear(zero, LINE)
        for k in range(n):
            head, rest = a + k * (row + LINE), n - k - 1
            subtract(head, 0, head + LINE, LINE, rest, zero)  # brings in a nan or inf from above
            root(head)
            divide(head + row, row, rest, head)
            move(head + LINE, LINE, head + row, row, rest)  # a row is quicker to read
            for i in range(1, rest + 1):
                subtract(head + i * row + LINE, LINE, head + LINE, LINE, i, head + i * LINE)
            move(head + LINE, LINE, zero, 0, rest)
        call_kernel(job.copy, found[0], gaps[0], a, size, LINE, count, n * n)
        report(found[1], count, a, row + LINE, n, 1)

    return by_groups(dtype, work)
