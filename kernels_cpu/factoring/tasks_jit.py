"""The two task functions around a factoring kernel: for single matrices, and for groups.

A group of small matrices is interleaved in scratch, so that each has a lane of every vector.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numba import types

from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    Native,
    call_kernel,
    ceil_div,
    divide,
    emitted,
    inlined,
    keep_small,
    least,
    locate,
    object_code,
    reader,
    skip,
    stack_words,
)
from kernels_cpu.codegen.routines import routine
from kernels_cpu.factoring.abi import LINE, PACKING_BYTES, Problem, Schedule
from kernels_cpu.factoring.elements_jit import clear
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

read_problem = reader(Problem)
_read_schedule = reader(Schedule)
_PROBLEM, _STACK = len(Schedule._fields), len(Schedule._fields) + len(Problem._fields)
_addresses = stack_words(8)


def by_steps(work: Callable[..., None]) -> bytes:
    """Compile ``work(problem, addresses, step, part, parts, workspace, scratch)``."""
    do = routine(work)

    def factor(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, found = _read_schedule(words), _addresses()
        workspace = scratch + PACKING_BYTES
        if job.slot:
            workspace = operands[job.operands] + divide(task, job.sharers)[0] * job.slot
        first, start, stop = task * job.task_items, 0, job.steps * job.parts
        if job.spread:
            first, part = divide(task, job.parts)
            start = operands[job.operands + (job.slot != 0)] * job.parts + part
            stop = start + 1
        for item in range(first, least(first + job.task_items, job.items)):
            locate(skip(words, _STACK), job.axes, job.operands, item, operands, found)
            for piece in range(start, stop):
                step, part = divide(piece, job.parts)
                do(skip(words, _PROBLEM), found, step, part, job.parts, workspace, scratch)

    return object_code(TASK, factor)


def by_groups(dtype: DType, work: Callable[..., None]) -> bytes:
    """Compile ``work(problem, addresses, gaps, count, scratch)``, for matrices ``gaps`` apart."""
    do, lanes = routine(work), LINE // dtype.itemsize

    def factor(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, found, stack = _read_schedule(words), _addresses(), skip(words, _STACK)
        for item in range(task * job.task_items, least((task + 1) * job.task_items, job.items)):
            outer, group = divide(item, ceil_div(stack[0], lanes))
            locate(stack, job.axes, job.operands, outer * stack[0] + group * lanes, operands, found)
            count = least(lanes, stack[0] - group * lanes)
            do(skip(words, _PROBLEM), found, skip(stack, 1), count, scratch)

    return object_code(TASK, factor)


@emitted(types.UniTuple(types.int64, 2))
def share(builder: Any, start: Value, stop: Value, part: Value, parts: Value) -> list[Value]:
    """The range for a ``part`` from 1. Part 0 has the next panel, and is not counted."""
    others, grain = builder.sub(parts, WORD(1)), 32
    grains = builder.udiv(builder.add(builder.sub(stop, start), WORD(grain - 1)), WORD(grain))

    def end(at: Value) -> Value:
        found = builder.add(
            start, builder.mul(builder.udiv(builder.mul(grains, at), others), WORD(grain))
        )
        return builder.select(builder.icmp_signed("<", found, stop), found, stop)

    return [end(builder.sub(part, WORD(1))), end(part)]


def interleaver(dtype: DType) -> Native:
    """``interleave(copy, group, matrices, gap, count, down, across, rows, columns)``"""
    size = dtype.itemsize

    @inlined
    def interleave(
        copy: int,
        group: int,
        matrices: int,
        gap: int,
        count: int,
        down: int,
        across: int,
        rows: int,
        columns: int,
    ) -> None:
        if count * size < LINE:  # what idle lanes held before may be subnormal, and so slow
            clear(group, rows * columns * LINE)
        runs, length, near, far, step, jump = rows, columns, across, down, LINE, columns * LINE
        if down == columns * across:
            runs, length = 1, rows * columns
        elif down == size:
            runs, length, near, far, step, jump = columns, rows, down, across, jump, step
        for at in range(runs):
            call_kernel(
                copy, group + at * jump, step, matrices + at * far, near, gap, length, count
            )

    return interleave
