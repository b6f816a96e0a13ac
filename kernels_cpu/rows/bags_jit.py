"""The task functions for bags of rows. Every row number is checked where it is used.

Each lists a few rows' addresses in scratch, and then reads those rows side by side.
"""

from __future__ import annotations

from typing import Any

from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.addresses import moved
from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    Native,
    ceil_div,
    divide,
    emitted,
    inlined,
    keep_small,
    least,
    object_code,
    pointer_to,
    reader,
    words_at,
)
from kernels_cpu.codegen.ragged import RaggedEmitter, each
from kernels_cpu.codegen.routines import routine
from kernels_cpu.codegen.vectors import function_of, loader, storer
from kernels_cpu.rows.bags_abi import VECTOR_BYTES, BagJob
from numbagrad.backend.bags import BagPrograms
from numbagrad.backend.llvm import Value

_read_job = reader(BagJob)
_ABREAST = 4  # vectors of totals, which do not wait for each other
_TERMS = 16  # rows that are read side by side: few enough for the hardware to prefetch

# Scratch: the listed rows' addresses, their weights, and a row of totals.
_WEIGHTS, _TOTALS = 8 * _TERMS, 16 * _TERMS


def _listed(builder: Any, scratch: Value, position: Value) -> Value:
    return builder.load(pointer_to(builder, moved(builder, scratch, (position, 8)), WORD))


def build_dots(p: BagPrograms) -> bytes:
    [dtype], [wide] = p.widen.tensors, p.widen.outputs
    size, wide_size = dtype.itemsize, wide.itemsize
    load, store, zero = loader(wide, 1), storer(wide, 1), function_of(p.zero, 1)

    @emitted(types.void)
    def dot_listed(builder: Any, scratch: Value, sample: Value, width: Value) -> None:
        emitter = RaggedEmitter(builder, VECTOR_BYTES // wide_size)
        rows = [_listed(builder, scratch, WORD(i)) for i in range(_ABREAST)]
        totals = [cgutils.alloca_once_value(builder, emitter.apply(p.zero)) for _ in rows]

        def add(column: Value, mask: Value) -> None:
            x, *ys = (
                emitter.read(moved(builder, at, (column, size)), dtype, mask)
                for at in (sample, *rows)
            )
            x = emitter.apply(p.widen, x)
            for y, total in zip(ys, totals, strict=True):
                builder.store(emitter.apply(p.add_product, builder.load(total), x, y), total)

        emitter.each_vector(WORD(0), width, add)
        for i, total in enumerate(totals):
            place = builder.add(scratch, WORD(_WEIGHTS + i * wide_size))
            emitter.store(place, wide, [emitter.fold(p.add, builder.load(total))])

    def dots(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, rows, listed = _read_job(words), words_at(operands[1]), words_at(scratch)
        output, table, pitch = operands[0], operands[2], job.width * size
        for sample in range(task * job.share, least((task + 1) * job.share, job.samples)):
            first, stop = sample * job.bag, (sample + 1) * job.bag
            while first < stop:
                for i in range(_ABREAST):
                    row = rows[least(first + i, stop - 1)]
                    listed[i] = table + (row if 0 <= row < job.height else 0) * pitch
                dot_listed(scratch, operands[3] + sample * pitch, job.width)
                for i in range(least(_ABREAST, stop - first)):
                    known = 0 <= rows[first + i] < job.height
                    dot = load(scratch + _WEIGHTS + i * wide_size) if known else zero()
                    store(output + (first + i) * wide_size, dot)
                first += _ABREAST

    return object_code(TASK, dots)


def _adders(p: BagPrograms) -> tuple[Native, Native]:
    """``note`` lists a row with its weight, and ``add_listed`` adds up those listed."""
    [dtype], [wide] = p.widen.tensors, p.widen.outputs
    size, wide_size, lanes = dtype.itemsize, wide.itemsize, VECTOR_BYTES // wide.itemsize
    store = storer(wide, 1)

    @inlined
    def note(scratch: int, count: int, row: int, weight: Native) -> None:
        words_at(scratch)[count] = row
        store(scratch + _WEIGHTS + count * wide_size, weight)

    @emitted(types.void)
    def add_listed(
        builder: Any, scratch: Value, count: Value, width: Value, resumes: Value, output: Value
    ) -> None:
        """It ``resumes`` from the totals in scratch, and leaves them there if ``output`` is 0."""
        emitter = RaggedEmitter(builder, lanes)
        weights, kept = (builder.add(scratch, WORD(at)) for at in (_WEIGHTS, _TOTALS))

        def add(column: Value, mask: Value, vectors: int = 1) -> None:
            columns = [builder.add(column, WORD(i * lanes)) for i in range(vectors)]
            totals = [cgutils.alloca_once_value(builder, emitter.apply(p.zero)) for _ in columns]
            pairs = list(zip(columns, totals, strict=True))
            with builder.if_then(resumes):
                for at, total in pairs:
                    builder.store(emitter.read(moved(builder, kept, (at, wide_size)), wide), total)
            with each(builder, WORD(0), count) as i:
                row = _listed(builder, scratch, i)
                weight = emitter.read(moved(builder, weights, (i, wide_size)), wide, repeat=True)
                for at, total in pairs:
                    x = emitter.read(moved(builder, row, (at, size)), dtype, mask)
                    new = emitter.apply(p.add_product, builder.load(total), weight, x)
                    builder.store(new, total)
            with builder.if_else(builder.icmp_signed("==", output, WORD(0))) as (pauses, ends):
                with pauses:
                    for at, total in pairs:
                        emitter.write(
                            moved(builder, kept, (at, wide_size)), wide, builder.load(total)
                        )
                with ends:
                    for at, total in pairs:
                        result = emitter.apply(p.narrow, builder.load(total))
                        emitter.write(moved(builder, output, (at, size)), dtype, result, mask)

        whole = builder.and_(width, WORD(-_ABREAST * lanes))
        with each(builder, WORD(0), whole, _ABREAST * lanes) as column:
            add(column, None, _ABREAST)
        emitter.each_vector(whole, width, add)

    return note, add_listed


@inlined
def _strip(job: Native, task: int) -> tuple[int, int, int]:
    """The number of a task's share, its first column and its width."""
    number, strip = divide(task, ceil_div(job.width, job.task_columns))
    left = strip * job.task_columns
    return number, left, least(job.task_columns, job.width - left)


def build_sums(p: BagPrograms) -> bytes:
    [dtype], [wide], (note, add_listed) = p.widen.tensors, p.widen.outputs, _adders(p)
    size, wide_size, load = dtype.itemsize, wide.itemsize, loader(wide, 1)

    def sums(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, rows = _read_job(words), words_at(operands[1])
        (number, left, width), pitch = _strip(job, task), job.width * size
        output, table, weights = operands[0] + left * size, operands[2] + left * size, operands[3]
        for sample in range(number * job.share, least((number + 1) * job.share, job.samples)):
            at, stop, resumes = sample * job.bag, (sample + 1) * job.bag, False
            while at < stop:
                count = 0
                while at < stop and count < _TERMS:
                    if 0 <= rows[at] < job.height:
                        note(
                            scratch, count, table + rows[at] * pitch, load(weights + at * wide_size)
                        )
                        count += 1
                    at += 1
                add_listed(
                    scratch, count, width, resumes, 0 if at < stop else output + sample * pitch
                )
                resumes = True

    return object_code(TASK, sums)


@routine
def _cut(rows: Native, terms: int, height: int, work: int) -> tuple[int, int]:
    """The first table row, and its first term, that follow so many rows and terms together."""
    low, high = 0, terms
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if rows[middle] + middle < work else (low, middle)
    row = least(work - low, height) if low < work else 0
    if low > 0 and rows[low - 1] >= row:  # a run of equal rows is not cut
        row = least(rows[low - 1] + 1, height)
        while low < terms and rows[low] < row:
            low += 1
    return row, low


@emitted(types.void)
def _clear(builder: Any, address: Value, count: Value) -> None:
    cgutils.memset(builder, pointer_to(builder, address, cgutils.int8_t), count, 0)


def build_spread(p: BagPrograms) -> bytes:
    """Each row of the table is written once, whether it has terms or not."""
    [dtype], [wide], (note, add_listed) = p.widen.tensors, p.widen.outputs, _adders(p)
    size, wide_size = dtype.itemsize, wide.itemsize
    load, one = loader(wide, 1), function_of(p.one, 1)

    def spread(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, rows, order = _read_job(words), words_at(operands[1]), words_at(operands[2])
        (number, left, width), pitch = _strip(job, task), job.width * size
        table, samples = operands[0] + left * size, operands[3] + left * size
        terms = job.samples * job.bag
        row, at = _cut(rows, terms, job.height, number * job.share)
        bottom, stop = _cut(rows, terms, job.height, (number + 1) * job.share)
        while row < bottom:
            used = least(rows[at], bottom) if at < stop else bottom
            if used > row:
                unused = used - row if width == job.width else 1
                _clear(table + row * pitch, unused * width * size)
                row += unused
                continue
            more, resumes = True, False
            while more:
                count = 0
                while more and count < _TERMS:
                    term = order[at]
                    if 0 <= term < terms:
                        weight = load(operands[4] + term * wide_size) if job.weighted else one()
                        note(scratch, count, samples + divide(term, job.bag)[0] * pitch, weight)
                        count += 1
                    at += 1
                    more = at < stop and rows[at] == row
                add_listed(scratch, count, width, resumes, 0 if more else table + row * pitch)
                resumes = True
            row += 1

    return object_code(TASK, spread)
