"""Solving with triangles, and the row swaps before or after that.

A strip of right-hand sides goes through all of it in the workspace, and is then copied out.
"""

from __future__ import annotations

from kernels_cpu.codegen.native import Native, call_kernel, inlined, keep_small, least
from kernels_cpu.codegen.routines import routine
from kernels_cpu.factoring import abi
from kernels_cpu.factoring.abi import DEPTH, LEAF, LINE, THIN_LEAF, TRIANGLE_BITS
from kernels_cpu.factoring.elements_jit import (
    clear,
    divider,
    exchanger,
    fault_reporter,
    lane_exchanger,
    ones_writer,
    read_int32,
    row_exchanger,
    subtracter,
    write_int32,
)
from kernels_cpu.factoring.tasks_jit import by_groups, by_steps, interleaver, read_problem
from numbagrad.backend.dtypes import DType

_EACH = 1 + (1 << TRIANGLE_BITS)  # times a bit, that bit of both triangles


@inlined
def _divides(triangles: int) -> Native:
    return triangles & _EACH * abi.PRESENT != (triangles & _EACH * abi.UNIT) // abi.UNIT


def _swapper(dtype: DType) -> Native:
    size, exchange, exchange_rows = dtype.itemsize, exchanger(dtype), row_exchanger(dtype)

    @routine
    def swap(words: Native, pivots: int, x: int, down: int, across: int, count: int) -> Native:
        """Makes or undoes the swaps. Gives -1 if a pivot is out of range, and else 0."""
        keep_small()
        job = read_problem(words)
        for at in range(job.pivots):
            i = at if job.swaps > 0 else job.pivots - 1 - at
            other = read_int32(pivots + i * job.pivot_step) - 1
            if other < 0 or other >= job.rows:
                return -1
            if across == size:
                exchange_rows(x + i * down, x + other * down, count)
            else:
                exchange(x + i * down, x + other * down, across, count)
        return 0

    return swap


def _strip_solver(dtype: DType) -> Native:
    size = dtype.itemsize

    @routine
    def solve(
        words: Native, a: int, down: int, across: int, bits: int, x: int, count: int, scratch: int
    ) -> None:
        keep_small()
        job, is_upper = read_problem(words), bits & abi.UPPER
        n, pitch, sign = job.rows, job.pitch, -1 if is_upper else 1
        for done in range(0, n, LEAF):
            rows = least(LEAF, n - done)
            top, solved = (n - done - rows, n - done) if is_upper else (done, 0)
            for k in range(solved, solved + done, DEPTH):
                depth, left = least(DEPTH, solved + done - k), a + top * down + k * across
                left_row, left_depth = down, across
                if across != size:
                    left_row, left_depth = size, LEAF * size
                    call_kernel(job.copy, scratch, left_depth, left, across, down, depth, rows)
                    left = scratch
                c, b = x + top * pitch, x + k * pitch
                call_kernel(
                    job.update, c, pitch, left, left_row, left_depth, b, pitch, rows, count, depth
                )
            first = top + rows - 1 if is_upper else top
            for depth in range(rows):
                i = first + sign * depth
                y, b, factors = x + i * pitch, x + first * pitch, a + i * down + first * across
                by = 0 if bits & abi.UNIT else a + i * (down + across)
                call_kernel(
                    job.combine, y, count, factors, sign * across, b, sign * pitch, depth, by
                )

    return solve


def _vector_solver(dtype: DType) -> Native:
    size, subtract, divide = dtype.itemsize, subtracter(dtype), divider(dtype)

    @routine
    def solve(
        words: Native, a: int, down: int, across: int, bits: int, xs: int, count: int, _: int
    ) -> None:
        """The matrix is read once, along its rows or its columns, as it lies."""
        keep_small()
        job, is_upper = read_problem(words), bits & abi.UPPER
        n, sign = job.rows, -1 if is_upper else 1
        for done in range(0, n, THIN_LEAF):
            rows = least(THIN_LEAF, n - done)
            rest = n - done - rows
            top, solved, coming = (rest, n - done, 0) if is_upper else (done, 0, done + rows)
            for column in range(count):
                x = xs + column * job.pitch
                own = x + top * size
                if across == size:
                    beside = a + top * down + solved * size
                    call_kernel(job.dots, own, rows, beside, down, x + solved * size, done)
                for at in range(rows):
                    i = top + rows - 1 - at if is_upper else top + at
                    y, head = x + i * size, a + i * (down + across)
                    divide(y, 0, 0 if bits & abi.UNIT else 1, head)
                    step = sign * down
                    subtract(y + sign * size, sign * size, head + step, step, rows - 1 - at, y)
                if across != size:
                    y, below = x + coming * size, a + coming * size + top * across
                    call_kernel(job.combine, y, rest, own, size, below, across, rows, 0)

    return solve


def build(dtype: DType, is_thin: bool) -> bytes:
    """If ``is_thin``, each right-hand side is a row of the workspace."""
    size, write_ones, report = dtype.itemsize, ones_writer(dtype), fault_reporter(dtype)
    swap, solve = _swapper(dtype), (_vector_solver if is_thin else _strip_solver)(dtype)

    def work(
        words: Native, found: Native, _: int, part: int, parts: int, x: int, scratch: int
    ) -> None:
        keep_small()
        job, a, info = read_problem(words), found[2], 0
        n, pitch, pivots = job.rows, job.pitch, found[3 + job.has_b]
        down, across = (size, pitch) if is_thin else (pitch, size)
        for left in range(part * job.strip, job.width, parts * job.strip):
            count, b = least(job.strip, job.width - left), found[3] + left * job.b_column
            if is_thin:
                call_kernel(job.copy, x, pitch, b, job.b_column, job.b_row, count, n)
            elif job.has_b:
                call_kernel(job.copy, x, pitch, b, job.b_row, job.b_column, n, count)
            else:
                clear(x, n * pitch)
                write_ones(x + left * pitch, pitch + size, count)
            if job.swaps > 0:
                info = swap(words, pivots, x, down, across, count)
            bits = job.triangles
            while bits:
                flips = bits & abi.TRANSPOSED
                strides = (job.a_column, job.a_row) if flips else (job.a_row, job.a_column)
                solve(words, a, strides[0], strides[1], bits, x, count, scratch)
                bits >>= TRIANGLE_BITS
            if job.swaps < 0:
                info = swap(words, pivots, x, down, across, count)
            call_kernel(
                job.copy, found[0] + left * size, job.width * size, x, down, across, n, count
            )
        if part == 0:
            report(found[1], 1, a, job.a_row + job.a_column, n * _divides(job.triangles), 0)
            if info:
                write_int32(found[1], info)

    return by_steps(work)


def build_groups(dtype: DType) -> bytes:
    size, lanes, interleave = dtype.itemsize, LINE // dtype.itemsize, interleaver(dtype)
    subtract, divide, write_ones, exchange, report = (
        make(dtype, lanes)
        for make in (subtracter, divider, ones_writer, lane_exchanger, fault_reporter)
    )

    @routine
    def swap(words: Native, found: Native, gaps: Native, count: int, choices: int) -> None:
        keep_small()
        job, x = read_problem(words), choices + LINE
        pivots, gap, row = found[3 + job.has_b], gaps[3 + job.has_b], job.width * LINE
        clear(choices, LINE)
        for at in range(job.pivots):
            i = at if job.swaps > 0 else job.pivots - 1 - at
            for lane in range(count):
                other = read_int32(pivots + lane * gap + i * job.pivot_step) - 1
                write_int32(choices + 4 * lane, other)
                if other < 0 or other >= job.rows:
                    write_int32(found[1] + 4 * lane, -1)
            exchange(choices, x + i * row, x, row, job.rows, job.width)

    def work(words: Native, found: Native, gaps: Native, count: int, scratch: int) -> None:
        keep_small()
        job, x = read_problem(words), scratch + LINE
        n, width, row, bits = job.rows, job.width, job.width * LINE, job.triangles
        a = x + n * row
        if job.has_b:
            interleave(job.copy, x, found[3], gaps[3], count, job.b_row, job.b_column, n, width)
        else:
            clear(x, n * row)
            write_ones(x, row + LINE, n)
        if bits:
            interleave(job.copy, a, found[2], gaps[2], count, job.a_row, job.a_column, n, n)
        report(found[1], count, a, (n + 1) * LINE, n * _divides(bits), 0)
        if job.swaps > 0:
            swap(words, found, gaps, count, scratch)
        while bits:
            sign, k = (-1, n - 1) if bits & abi.UPPER else (1, 0)
            down = sign * (LINE if bits & abi.TRANSPOSED else n * LINE)
            for rest in range(n - 1, -1, -1):
                own, head = x + k * row, a + k * (n + 1) * LINE
                divide(own, LINE, 0 if bits & abi.UNIT else width, head)
                for i in range(1, rest + 1):
                    subtract(own + sign * i * row, LINE, own, LINE, width, head + i * down)
                k += sign
            bits >>= TRIANGLE_BITS
        if job.swaps < 0:
            swap(words, found, gaps, count, scratch)
        call_kernel(job.copy, found[0], gaps[0], x, size, LINE, count, n * width)

    return by_groups(dtype, work)
