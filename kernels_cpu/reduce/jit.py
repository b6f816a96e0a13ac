"""The task functions of a reduction. The constants in ``abi`` fix the order of every sum."""

from __future__ import annotations

import functools
from typing import Any

from numba.core import cgutils

from kernels_cpu.codegen.native import (
    TASK,
    Native,
    advance,
    ceil_div,
    divide,
    emitted,
    inlined,
    least,
    object_code,
    reader,
    skip,
)
from kernels_cpu.codegen.vectors import Vector, VectorEmitter, function_of, loader, storer
from kernels_cpu.runtime import abi
from numbagrad.backend.lowering import Program
from numbagrad.backend.reducers import Reduction

_read_job = reader(abi.ReduceJob)
_JOB_WORDS = len(abi.ReduceJob._fields)


def _fetcher(program: Program, lanes: int, repeats: tuple[bool, ...], along: bool) -> Native:
    """``fetch(addresses, scalars, index)``; the lanes lie ``along`` the reduced axis or across."""

    @emitted(Vector(program.outputs[0], lanes))
    def fetch(builder: Any, addresses: Any, scalars: Any, index: Any) -> Any:
        emitter = VectorEmitter(builder, lanes)
        at = emitter.count_from(index) if along else emitter.repeat(index)
        return emitter.run(program, cgutils.unpack_tuple(builder, addresses), repeats, scalars, at)[
            0
        ]

    return fetch


@functools.cache
def _folder(combine: Program, lanes: int) -> Native:
    """``fold(vector)``, which combines the lanes by halves."""

    @emitted(Vector(combine.outputs[0], 1))
    def fold(builder: Any, vector: Any) -> Any:
        parts, width = cgutils.unpack_tuple(builder, vector), lanes
        while width := width // 2:
            emitter = VectorEmitter(builder, width)
            halves = [range(width), range(width, 2 * width)]
            (parts,) = emitter.evaluate(
                combine, [[emitter.shuffle(part, part, half) for part in parts] for half in halves]
            )
        return parts

    return fold


@functools.cache
def _blender(lanes: int) -> Native:
    """``blend(a, b, count)``: the first ``count`` lanes of ``a``, and the rest of ``b``."""

    @emitted(lambda a, b, count: a)
    def blend(builder: Any, a: Any, b: Any, count: Any) -> Any:
        emitter, narrow = VectorEmitter(builder, lanes), cgutils.int32_t
        limit = emitter.repeat(builder.trunc(count, narrow))
        first = builder.icmp_signed("<", limit.type(list(range(lanes))), limit)
        pairs = zip(*(cgutils.unpack_tuple(builder, x) for x in (a, b)), strict=True)
        return [builder.select(first, x, y) for x, y in pairs]

    return blend


def row_reducer(reduction: Reduction, lanes: int, repeats: tuple[bool, ...]) -> Native:
    """``reduce(row, steps, scalars, start, stop, divisor)``, where ``stop >= lanes``."""
    fetch = _fetcher(reduction.value, lanes, repeats, along=True)
    neutral, combine = (
        function_of(reduction.start_run, lanes),
        function_of(reduction.combine, lanes),
    )
    start_total, carry = function_of(reduction.start_total, 1), function_of(reduction.carry, 1)
    fold, blend = _folder(reduction.combine, lanes), _blender(lanes)
    finish = function_of(reduction.finish, 1)

    @inlined
    def reduce(
        row: Native, steps: Native, scalars: Native, at: int, stop: int, divisor: int
    ) -> Native:
        total = start_total()
        while at < stop:
            run, end = neutral(), least(at + abi.RUN * lanes, stop)
            while at + lanes <= end:
                run = combine(run, fetch(advance(row, steps, at), scalars, at))
                at += lanes
            if at < end:  # the last vector overlaps values that are already counted
                last = fetch(advance(row, steps, end - lanes), scalars, end - lanes)
                run = combine(run, blend(neutral(), last, at + lanes - end))
                at = end
            total = carry(total, fold(run))
        return finish(total, divisor)

    return reduce


def build_rows(reduction: Reduction, lanes: int, repeats: tuple[bool, ...]) -> bytes:
    inputs, (output,) = len(repeats), reduction.finish.outputs
    read_inputs, read_scalars = reader(inputs), reader(2 * len(reduction.value.scalars))
    reduce, store, size = row_reducer(reduction, lanes, repeats), storer(output, 1), output.itemsize

    def reduce_rows(words: Native, operands: Native, task: int, scratch: int) -> None:
        job, strides = _read_job(words), skip(words, _JOB_WORDS)
        outer_steps, steps = read_inputs(strides), read_inputs(skip(strides, inputs))
        bases, scalars = read_inputs(skip(operands, 1)), read_scalars(skip(operands, 1 + inputs))
        item, end = task * job.task_items, least((task + 1) * job.task_items, job.items)
        while item < end:
            outer, segment = divide(item, job.segments)
            row, start = advance(bases, outer_steps, outer), segment * abi.ROW_SEGMENT
            stop = least(start + abi.ROW_SEGMENT, job.length)
            store(operands[0] + item * size, reduce(row, steps, scalars, start, stop, job.divisor))
            item += 1

    return object_code(TASK, reduce_rows)


def build_columns(
    reduction: Reduction, lanes: int, repeats: tuple[bool, ...], height: int
) -> bytes:
    inputs, (wide,), (output,) = len(repeats), reduction.carry.outputs, reduction.finish.outputs
    read_inputs, read_scalars = reader(inputs), reader(2 * len(reduction.value.scalars))
    fetch = _fetcher(reduction.value, lanes, repeats, along=False)
    neutral, combine, start_total, carry, _, finish = (function_of(p, lanes) for p in reduction[1:])
    load_total, keep_total, store = loader(wide, lanes), storer(wide, lanes), storer(output, lanes)
    total_size, size = wide.itemsize, output.itemsize

    def reduce_columns(words: Native, operands: Native, task: int, scratch: int) -> None:
        job, strides = _read_job(words), skip(words, _JOB_WORDS)
        outer_steps, down = read_inputs(strides), read_inputs(skip(strides, inputs))
        across = read_inputs(skip(strides, 2 * inputs))
        bases, scalars = read_inputs(skip(operands, 1)), read_scalars(skip(operands, 1 + inputs))
        item, end = task * job.task_items, least((task + 1) * job.task_items, job.items)
        while item < end:
            result_row, block = divide(item, ceil_div(job.inner, job.block))
            outer, segment = divide(result_row, job.segments)
            plane, left = advance(bases, outer_steps, outer), block * job.block
            width, results = (
                least(job.block, job.inner - left),
                operands[0] + result_row * job.inner * size,
            )
            top = first = segment * abi.COLUMN_SEGMENT
            stop = least(first + abi.COLUMN_SEGMENT, job.length)
            # A few rows at a time, from left to right, so that memory is read in long streams.
            while top < stop:
                bottom, done = least(top + height, stop), 0
                while done < width:
                    column = least(left + done, job.inner - lanes)  # the last vector overlaps
                    head, run, row = advance(plane, across, column), neutral(), top
                    if bottom - top == height:  # a fixed count, which LLVM unrolls
                        while row - top != height:
                            run = combine(run, fetch(advance(head, down, row), scalars, row))
                            row += 1
                    while row < bottom:
                        run = combine(run, fetch(advance(head, down, row), scalars, row))
                        row += 1
                    kept = scratch + done * total_size
                    total = carry(start_total() if top == first else load_total(kept), run)
                    if bottom < stop:
                        keep_total(kept, total)
                    else:
                        store(results + column * size, finish(total, job.divisor))
                    done += lanes
                top = bottom
            item += 1

    return object_code(TASK, reduce_columns)
