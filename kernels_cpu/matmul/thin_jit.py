"""A product with very few rows, which reads the large matrix once, where it lies.

Each element is the same chain of fused multiply-adds as in the tiled kernel, so a row's result does
not depend on how many rows are multiplied with it.
"""

from __future__ import annotations

import operator
from typing import Any

from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.addresses import emit_prefetch, moved
from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    Native,
    ceil_div,
    divide,
    emitted,
    keep_small,
    least,
    locate,
    object_code,
    reader,
    skip,
    stack_words,
)
from kernels_cpu.codegen.vectors import VectorEmitter, function_of, loader, storer
from kernels_cpu.matmul.thin_abi import MAX_SPAN_BYTES, ThinJob
from kernels_cpu.matmul.tiles_jit import transposed_square
from kernels_cpu.runtime.abi import DEPTH_BLOCK
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.llvm import Value

_read_job = reader(ThinJob)
_JOB_WORDS = len(ThinJob._fields)
_two_words = stack_words(2)

_STREAMS = 8  # rows of B that are read side by side
_AHEAD = 512  # bytes to prefetch along a stream
_SKEW = 320  # bytes, so that at a power-of-two stride a prefetch evicts no line that is in use


def _accumulator(dtype: DType, rows: int, lanes: int, transposed: bool) -> Native:
    """``accumulate(sums, a, b, depth)`` adds to two vectors of sums for each row."""
    size = dtype.itemsize

    @emitted(types.void)
    def accumulate(builder: Any, sums: Value, left: Value, right: Value, depth: Value) -> None:
        emitter, one = VectorEmitter(builder, lanes), VectorEmitter(builder, 1)
        a, a_row, a_depth = cgutils.unpack_tuple(builder, left)
        b, b_depth, b_column = cgutils.unpack_tuple(builder, right)
        places = [moved(builder, sums, (at, lanes * size)) for at in range(2 * rows)]
        totals = [cgutils.alloca_once_value(builder, emitter.load(x, dtype)[0]) for x in places]

        def multiply(k: Value, half: int, values: Value) -> None:
            for row, total in enumerate(totals[half::2]):
                (factor,) = emitter.load(moved(builder, a, (k, a_depth), (row, a_row)), dtype, True)
                operands = [factor, values, builder.load(total)]
                builder.store(emitter.intrinsic("fma", dtype, operands), total)

        def fetched(address: Value, ahead: Value) -> Value:
            emit_prefetch(builder, builder.add(address, ahead))
            return emitter.load(address, dtype)[0]

        def gathered(address: Value) -> Value:
            values = emitter.constant(0, dtype)
            for lane in range(lanes):
                (value,) = one.load(moved(builder, address, (lane, b_column)), dtype)
                element = builder.extract_element(value, WORD(0))
                values = builder.insert_element(values, element, WORD(lane))
            return values

        squares = builder.and_(depth, WORD(-lanes)) if transposed else WORD(0)
        halves = [b, moved(builder, b, (lanes, b_column))]
        if transposed:
            next_slot = moved(builder, WORD(_SKEW), (2 * lanes, b_column))
            with cgutils.for_range_slice(builder, WORD(0), squares, WORD(lanes)) as (k, _):
                for half, start in enumerate(halves):
                    lines = [moved(builder, start, (k, size), (i, b_column)) for i in range(lanes)]
                    square = [fetched(line, next_slot) for line in lines]
                    for step, values in enumerate(transposed_square(emitter, square)):
                        multiply(builder.add(k, WORD(step)), half, values)
        with cgutils.for_range(builder, depth, start=squares) as loop:
            for half, start in enumerate(halves):
                address = moved(builder, start, (loop.index, b_depth))
                values = gathered(address) if transposed else fetched(address, WORD(_AHEAD))
                multiply(loop.index, half, values)
        for place, total in zip(places, totals, strict=True):
            emitter.store(place, dtype, [builder.load(total)])

    return accumulate


def build(dtype: DType, rows: int, lanes: int, transposed: bool) -> bytes:
    """If ``transposed``, the neighbours in B lie along its depth; otherwise along its rows."""
    size, width = dtype.itemsize, 2 * lanes
    accumulate = _accumulator(dtype, rows, lanes, transposed)
    load, store = loader(dtype, width), storer(dtype, width)
    load_one, store_one = loader(dtype, 1), storer(dtype, 1)
    add = function_of(Formula.trace(operator.add, [dtype, dtype]).lower(), width)
    zeros = function_of(Formula.trace(lambda: cast(0, dtype), []).lower(), width)
    line, step = width * size, DEPTH_BLOCK if transposed else _STREAMS

    def multiply(words: Native, operands: Native, task: int, sums: int) -> None:
        keep_small()
        job, matrices, totals = _read_job(words), _two_words(), sums + MAX_SPAN_BYTES
        batch_block, column_block = divide(task, ceil_div(job.columns, job.task_columns))
        first, start = batch_block * job.task_batches, column_block * job.task_columns
        stop = least(start + job.task_columns, job.columns)
        for batch in range(first, least(first + job.task_batches, job.batches)):
            locate(skip(words, _JOB_WORDS), job.axes, 2, batch, skip(operands, 1), matrices)
            c = operands[0] + batch * rows * job.columns * size
            for left in range(start, stop, job.span):
                slots = ceil_div(least(job.span, stop - left), width)
                for at in range(slots * rows):
                    slot, row = divide(at, rows)
                    # The last slot moves left, until it lies inside the matrix.
                    column = least(left + slot * width, job.columns - width)
                    store(sums + at * line, zeros())
                    store(totals + at * line, zeros())
                    for j in range(width if job.has_bias else 0):
                        bias = operands[3] + row * job.bias_row + (column + j) * job.bias_column
                        store_one(totals + at * line + j * size, load_one(bias))
                for k in range(0, job.depth, step):
                    a = (matrices[job.thin] + k * job.a_depth, job.a_row, job.a_depth)
                    for slot in range(slots):
                        column = least(left + slot * width, job.columns - width)
                        b = matrices[1 - job.thin] + k * job.b_depth + column * job.b_column
                        right = (b, job.b_depth, job.b_column)
                        accumulate(sums + slot * rows * line, a, right, least(step, job.depth - k))
                    if (k + step) % DEPTH_BLOCK == 0 or k + step >= job.depth:
                        for at in range(0, slots * rows * line, line):
                            store(totals + at, add(load(sums + at), load(totals + at)))
                            store(sums + at, zeros())
                for at in range(slots * rows):
                    slot, row = divide(at, rows)
                    column = least(left + slot * width, job.columns - width)
                    target = c + row * job.c_row + column * job.c_column
                    for j in range(left + slot * width - column, width):
                        store_one(
                            target + j * job.c_column, load_one(totals + at * line + j * size)
                        )

    return object_code(TASK, multiply)
