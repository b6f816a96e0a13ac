"""QR by Householder's reflections, with LAPACK's signs.

The blocked kernel keeps the matrix as strips of columns. A panel's reflections are applied together
as ``I - V T V^T``. While other tasks do that to their strips, the first also factors the next
panel. Its ``V^T`` takes the place of the strip before it, which is no longer needed.
"""

from __future__ import annotations

from numba.core import cgutils

from kernels_cpu.codegen.native import (
    WORD,
    Native,
    call_kernel,
    ceil_div,
    divide,
    keep_small,
    least,
)
from kernels_cpu.codegen.ragged import each
from kernels_cpu.codegen.routines import routine
from kernels_cpu.factoring.abi import LINE, REFLECTORS
from kernels_cpu.factoring.elements_jit import (
    Elements,
    clear,
    divider,
    largest_finder,
    mover,
    on_elements,
    ones_writer,
    subtracter,
)
from kernels_cpu.factoring.tasks_jit import by_groups, by_steps, interleaver, read_problem
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

# Where the numbers of one reflection lie among its cells.
_TAIL, _UNIT, _SQUARES, _DIVISOR, _CELLS = range(0, 5 * LINE, LINE)


@on_elements()
def _measurer(e: Elements, cells: Value, head: Value, x: Value, step: Value, count: Value) -> None:
    """Finds the greatest magnitude in ``x``, which is the column's tail or the top of that.

    The unit is a power of two, in which the column's squares neither overflow nor vanish.
    """
    builder, smallest = e.builder, e.infinity & -e.infinity
    tail = cgutils.alloca_once_value(builder, e.whole(0))
    with each(builder, WORD(0), count) as at:
        builder.store(e.pick(">", e.key(e.get(x, (at, step))), builder.load(tail)), tail)
    unit = builder.and_(e.pick(">", e.key(e.get(head)), builder.load(tail)), e.whole(e.infinity))
    unit = e.pick("<", e.pick(">", unit, e.whole(smallest)), e.whole(e.infinity - smallest))
    for cell, bits in ((_TAIL, builder.load(tail)), (_UNIT, unit), (_SQUARES, e.whole(0))):
        e.put(builder.bitcast(bits, e.type_of(e.dtype)), cells, (1, cell))


@on_elements()
def _reflector(e: Elements, cells: Value, head: Value, diagonal: Value, tau: Value) -> None:
    """LAPACK's ``larfg``, from the negated sum of the tail's squares. The head becomes 1."""
    builder = e.builder
    tail, unit, squares = (e.get(cells, (1, cell)) for cell in (_TAIL, _UNIT, _SQUARES))
    given, is_done = e.get(head), builder.fcmp_ordered("==", tail, e.number(0))
    alpha = builder.fdiv(given, unit)
    length = e.exact("sqrt", e.exact("fma", alpha, alpha, builder.fneg(squares)))
    beta = builder.fneg(e.exact("copysign", length, alpha))
    gap = builder.fsub(alpha, beta)
    e.put(builder.select(is_done, given, builder.fmul(beta, unit)), diagonal)
    e.put(builder.select(is_done, e.number(0), builder.fdiv(builder.fneg(gap), beta)), tau)
    e.put(builder.select(is_done, e.number(1), gap), cells, (1, _DIVISOR))
    e.put(e.number(1), head)


def build(dtype: DType) -> bytes:
    size, line = dtype.itemsize, REFLECTORS * dtype.itemsize
    square = REFLECTORS * line
    measure, reflect, largest = _measurer(dtype), _reflector(dtype), largest_finder(dtype)
    move, subtract, write_ones = mover(dtype), subtracter(dtype), ones_writer(dtype)

    @routine
    def factor(words: Native, v: int, t: int, r: int, height: int, width: int, cells: int) -> None:
        """The rows of ``v`` are the panel's columns. Each is left alone until its turn."""
        keep_small()
        job, first = read_problem(words), cells + _CELLS
        pitch, r_row, second = job.pitch, job.columns * size, first + line
        clear(t, square)
        for j in range(width):
            column, done = v + j * pitch, least(j, height)
            clear(first, 2 * line)
            call_kernel(job.dots, first, done, v, pitch, column, height)
            call_kernel(job.combine, second, done, first, size, t, line, done, 0)
            call_kernel(job.combine, column, height, second, size, v, pitch, done, 0)
            move(r + j * size, r_row, column, size, done)
            if j < height:
                head, tau, rest = column + j * size, t + j * (line + size), height - j - 1
                tail = head + size
                measure(cells, head, tail + largest(tail, rest) * size, 0, least(rest, 1))
                call_kernel(job.combine, tail, rest, 0, 0, tail, 0, 0, cells + _UNIT)
                call_kernel(job.dots, cells + _SQUARES, 1, tail, 0, tail, rest)
                reflect(cells, head, r + j * (r_row + size), tau)
                call_kernel(job.combine, tail, rest, 0, 0, tail, 0, 0, cells + _DIVISOR)
                clear(column, j * size)
                clear(first, 2 * line)
                call_kernel(job.dots, first, j, v, pitch, column, height)
                call_kernel(job.dots, second, j, t, line, first, j)
                subtract(t + j * size, line, second, size, j, tau)

    @routine
    def apply(
        words: Native, v: int, t: int, forward: int, c: Native, height: int, scratch: int
    ) -> None:
        """``c`` is an address, a row stride and a width."""
        job, (strip, row, width), second = read_problem(words), c, scratch + square
        count, pitch = least(REFLECTORS, height, job.columns - job.rows + height), job.pitch
        down, across = (size, line) if forward else (line, size)
        clear(scratch, 2 * square)
        call_kernel(job.update, scratch, line, v, pitch, size, strip, row, count, width, height)
        call_kernel(job.update, second, line, t, down, across, scratch, line, count, width, count)
        call_kernel(job.update, strip, row, v, size, pitch, second, line, height, width, count)

    def work(
        words: Native, found: Native, step: int, part: int, parts: int, ts: int, scratch: int
    ) -> None:
        keep_small()
        job, r = read_problem(words), found[0]
        m, n, r_row, top = job.rows, job.columns, job.columns * size, (step - 1) * REFLECTORS
        panels, strips = ceil_div(least(m, n), REFLECTORS), ceil_div(n, REFLECTORS)
        broadest = least(REFLECTORS, n if n > job.width else job.width)
        row, slot, slots = broadest * size, broadest * job.pitch, ts + panels * square
        for at in range(step, strips):
            # A strip stays with one part until it is the next panel, and so in one core's cache.
            if part != (0 if at == step else 1 + divide(at, parts - 1)[1]):
                continue
            left, strip = at * REFLECTORS, slots + (at + 1) * slot
            width = least(REFLECTORS, n - left)
            if step == 0:
                a = found[job.outputs] + left * job.a_column
                call_kernel(job.copy, strip, row, a, job.a_row, job.a_column, m, width)
            else:
                v, t, c = slots + (step - 1) * slot, ts + (step - 1) * square, strip + top * row
                apply(words, v, t, 1, (c, row, width), m - top, scratch)
                final, rows = r + top * r_row + left * size, least(REFLECTORS, m - top)
                call_kernel(job.copy, final, r_row, c, row, size, rows, width)
            if at == step and step < panels:
                v, t, corner = strip - slot, ts + at * square, r + left * (r_row + size)
                call_kernel(job.copy, v, job.pitch, strip + left * row, size, row, width, m - left)
                for i in range(left, least(left + REFLECTORS, m, n)):
                    clear(r + i * r_row, i * size)
                factor(words, v, t, corner, m - left, width, scratch)
        if step < panels:
            return
        if part == 0:
            clear(r + least(m, n) * r_row, (job.height - least(m, n)) * r_row)
        strip = slots + (strips + 1 + part) * slot
        for at in range(part, ceil_div(job.width, REFLECTORS), parts):
            left = at * REFLECTORS
            width = least(REFLECTORS, job.width - left)
            clear(strip, m * row)
            write_ones(strip + left * row, row + size, width)
            for panel in range(least(at, panels - 1), -1, -1):
                v, t, top = slots + panel * slot, ts + panel * square, panel * REFLECTORS
                apply(words, v, t, 0, (strip + top * row, row, width), m - top, scratch)
            q = found[1] + left * size
            call_kernel(job.copy, q, job.width * size, strip, row, size, m, width)

    return by_steps(work)


def build_groups(dtype: DType) -> bytes:
    size, lanes = dtype.itemsize, LINE // dtype.itemsize
    measure, reflect, subtract, scale, move, write_ones = (
        make(dtype, lanes)
        for make in (_measurer, _reflector, subtracter, divider, mover, ones_writer)
    )
    interleave = interleaver(dtype)

    @routine
    def apply(v: int, step: int, tau: int, c: Native, height: int, sums: int) -> None:
        """``c`` is an address, a row stride and a width."""
        keep_small()
        corner, row, width = c
        scaled = sums + width * LINE
        clear(sums, 2 * width * LINE)
        for i in range(height):
            subtract(sums, LINE, corner + i * row, LINE, width, v + i * step)
        subtract(scaled, LINE, sums, LINE, width, tau)
        for i in range(height):
            subtract(corner + i * row, LINE, scaled, LINE, width, v + i * step)

    def work(words: Native, found: Native, gaps: Native, count: int, cells: int) -> None:
        keep_small()
        job, a = read_problem(words), cells + _CELLS
        m, n, row, most = job.rows, job.columns, job.columns * LINE, least(job.rows, job.columns)
        q_row, q, source, gap = job.width * LINE, a + m * row, found[job.outputs], gaps[job.outputs]
        taus = q + m * q_row
        diagonal, sums = taus + most * LINE, taus + 2 * most * LINE
        interleave(job.copy, a, source, gap, count, job.a_row, job.a_column, m, n)
        for j in range(most):
            head, rest, tau = a + j * (row + LINE), m - j - 1, taus + j * LINE
            measure(cells, head, head + row, row, rest)
            scale(head + row, row, rest, cells + _UNIT)
            for i in range(1, m - j):
                subtract(cells + _SQUARES, 0, head + i * row, 0, 1, head + i * row)
            reflect(cells, head, diagonal + j * LINE, tau)
            scale(head + row, row, rest, cells + _DIVISOR)
            apply(head, row, tau, (head + LINE, row, n - j - 1), m - j, sums)
        if job.width:
            clear(q, m * q_row)
            write_ones(q, q_row + LINE, job.width)
            for j in range(most - 1, -1, -1):
                corner = (q + j * (q_row + LINE), q_row, job.width - j)
                apply(a + j * (row + LINE), row, taus + j * LINE, corner, m - j, sums)
            call_kernel(job.copy, found[1], gaps[1], q, size, LINE, count, m * job.width)
        for i in range(job.height):
            clear(a + i * row, least(i, n) * LINE)
        move(a, row + LINE, diagonal, LINE, most)
        call_kernel(job.copy, found[0], gaps[0], a, size, LINE, count, job.height * n)

    return by_groups(dtype, work)
