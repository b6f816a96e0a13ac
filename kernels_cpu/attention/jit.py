"""Attention, one block of queries against one block of keys at a time.

Scores are held transposed, with a query in each lane. So softmax needs no sum across lanes, keys
and values are read where they lie, and the weights are already packed for the next product. A half
type's are widened a block at a time.
"""

from __future__ import annotations

from typing import Any

from numba import types
from numba.core import cgutils

from kernels_cpu.attention import abi
from kernels_cpu.attention.abi import BLOCK, AttentionJob
from kernels_cpu.codegen.addresses import moved
from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    Native,
    address_of,
    ceil_div,
    divide,
    emitted,
    keep_small,
    least,
    object_code,
    reader,
    skip,
)
from kernels_cpu.codegen.parts import call_part, emit_call_part, holds
from kernels_cpu.codegen.ragged import each, lesser
from kernels_cpu.matmul.abi import TILE_ROWS
from numbagrad.backend.attention import DRAWS
from numbagrad.backend.llvm import Value

_read_job, _read_strides = reader(AttentionJob), reader(16)
_JOB_WORDS = len(AttentionJob._fields)
_QUERY, _KEY, _VALUE, _MASK = range(0, 16, 4)  # among the strides
_TRIPLE, _HEAD = types.UniTuple(types.int64, 3), types.UniTuple(types.int64, 4)

# The steps that follow are written as LLVM: Numba would compile each as a function of its own.


def _job(builder: Any, job: Value) -> AttentionJob:
    return AttentionJob(*cgutils.unpack_tuple(builder, job))


def _emit_product(
    builder: Any, job: AttentionJob, c: Value, a: Value, b: Value, sizes: Value, adds: Value
) -> None:
    (target, c_row), (left, a_row, a_step), (right, b_row), (rows, columns, depth) = (
        cgutils.unpack_tuple(builder, x) for x in (c, a, b, sizes)
    )
    addend = builder.select(holds(builder, adds, "!=", 0), target, WORD(0))
    strips = left, a_row, a_step, builder.mul(a_row, WORD(TILE_ROWS))
    operands = *strips, right, b_row, job.tile, depth, target, c_row, addend, c_row
    emit_call_part(
        builder, job.multiply, *operands, rows, columns, right, right
    )  # any word will do for a queue


@emitted(types.void)
def _product(builder: Any, job: Value, *args: Value) -> None:
    """``(c, a, b, sizes, adds)`` sets C to ``A @ B``, or adds that. Only A has a column stride."""
    _emit_product(builder, _job(builder, job), *args)


@emitted(types.void)
def _fetch(
    builder: Any,
    job: Value,
    part: Value,
    scratch: Value,
    block: Value,
    pitch: Value,
    *source: Value,
) -> None:
    """Fill a block from ``(address, down, across, rows, columns)``."""
    target, report = builder.add(scratch, block), builder.add(scratch, WORD(abi.REPORT))
    emit_call_part(builder, part, target, pitch, _job(builder, job).tile, *source, report)


@emitted(_TRIPLE)
def _widened(
    builder: Any,
    words: Value,
    scratch: Value,
    block: Value,
    pitch: Value,
    start: Value,
    step: Value,
    *sizes: Value,
) -> list[Value]:
    """Where these rows of keys or values can be read as words, and their two strides."""
    job = _job(builder, words)
    target, is_half = builder.add(scratch, block), holds(builder, job.size, "!=", job.word)
    with builder.if_then(is_half):
        report = builder.add(scratch, WORD(abi.REPORT))
        emit_call_part(
            builder, job.fetch, target, pitch, job.tile, start, step, job.size, *sizes, report
        )
    return [builder.select(is_half, target, start), builder.select(is_half, pitch, step), job.word]


@emitted(_HEAD)
def _locate(
    builder: Any, words: Value, strides: Value, inputs: Value, number: Value
) -> list[Value]:
    """Where a head starts in the query, the key, the value and the mask."""
    job, steps = _job(builder, words), cgutils.unpack_tuple(builder, strides)
    batch, head = builder.udiv(number, job.heads), builder.urem(number, job.heads)
    shared = builder.udiv(head, job.group)
    heads = (head, _QUERY + 2), (shared, _KEY + 2), (shared, _VALUE + 2), (head, _MASK + 1)
    return [
        moved(
            builder,
            builder.load(builder.gep(inputs, [WORD(i)])),
            (batch, steps[4 * i]),
            (own, steps[at]),
        )
        for i, (own, at) in enumerate(heads)
    ]


@emitted(types.int64)
def _keys_seen(builder: Any, words: Value, queries: Value) -> Value:
    """By the first so many queries; at least one, so that their sums get a value."""
    job = _job(builder, words)
    seen = lesser(builder, job.keys, builder.add(queries, job.reach))
    return builder.select(holds(builder, seen, "<", 1), WORD(1), seen)


@emitted(types.void)
def _score(
    builder: Any,
    words: Value,
    strides: Value,
    scratch: Value,
    scalars: Value,
    keys: Value,
    head: Value,
    span: Value,
) -> None:
    """Fill the block of scores, and that of dropout's factors."""
    job, (number, mask), (first, count, top, height) = (
        _job(builder, words),
        cgutils.unpack_tuple(builder, head),
        cgutils.unpack_tuple(builder, span),
    )
    scores, queries, report = (
        builder.add(scratch, WORD(x)) for x in (abi.SCORES, abi.QUERIES, abi.REPORT)
    )
    row, (across, down) = (
        builder.mul(job.word, WORD(BLOCK)),
        cgutils.unpack_tuple(builder, strides)[-2:],
    )
    with builder.if_then(holds(builder, job.fetch_mask, "!=", 0)):
        corner = moved(builder, mask, (first, across), (top, down))
        emit_call_part(
            builder,
            job.fetch_mask,
            scores,
            row,
            job.tile,
            corner,
            down,
            across,
            height,
            count,
            report,
        )
    c, b, sizes = (
        cgutils.pack_array(builder, x)
        for x in ([scores, row], [queries, row], [height, count, job.width])
    )
    _emit_product(builder, job, c, keys, b, sizes, job.fetch_mask)
    reach = builder.sub(builder.add(first, job.reach), top)
    with builder.if_then(holds(builder, builder.sub(height, WORD(1)), ">", reach)):
        emit_call_part(builder, job.hide, scratch, height, count, reach)
    with builder.if_then(holds(builder, job.draw, "!=", 0)):
        draws = builder.udiv(builder.add(job.keys, WORD(DRAWS - 1)), WORD(DRAWS))
        line = moved(builder, builder.udiv(top, WORD(DRAWS)), (number, draws))
        counter = moved(builder, first, (line, job.queries))
        emit_call_part(builder, job.draw, scratch, height, count, scalars, counter, job.queries)


@emitted(types.void)
def _clear(builder: Any, start: Value, step: Value, rows: Value, nbytes: Value) -> None:
    with each(builder, WORD(0), rows) as row:
        pointer = builder.inttoptr(moved(builder, start, (row, step)), cgutils.voidptr_t)
        cgutils.memset(builder, pointer, nbytes, 0)


def build_forward() -> bytes:
    def attend(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, strides = _read_job(words), _read_strides(skip(words, _JOB_WORDS))
        query_step, key_step, value_step = (
            strides[_QUERY + 1],
            strides[_KEY + 1],
            strides[_VALUE + 1],
        )
        size, word, width, row = job.size, job.word, job.value_width, BLOCK * job.word
        scalars, sums = skip(operands, job.scalars), (scratch + abi.SUMS, row)
        for item in range(task * job.task_items, least((task + 1) * job.task_items, job.items)):
            number, block = divide(item, ceil_div(job.queries, BLOCK))
            queries, keys, values, mask = _locate(job, strides, skip(operands, 2), number)
            first = block * BLOCK
            count = least(BLOCK, job.queries - first)
            source = queries + first * query_step
            _fetch(
                job,
                job.fetch_turned,
                scratch,
                abi.QUERIES,
                row,
                source,
                size,
                query_step,
                job.width,
                count,
            )
            call_part(job.scale, scratch + abi.QUERIES, row, job.width, count, scalars[0])
            seen = _keys_seen(job, first + count)
            for top in range(0, seen, BLOCK):
                height = least(BLOCK, seen - top)
                source = keys + top * key_step
                left = _widened(
                    job, scratch, abi.KEY_ROWS, job.key_pitch, source, key_step, height, job.width
                )
                _score(
                    job,
                    strides,
                    scratch,
                    address_of(scalars),
                    left,
                    (number, mask),
                    (first, count, top, height),
                )
                call_part(job.weigh, scratch, height, count, width * (top > 0))
                source = values + top * value_step
                start, pitch, _ = _widened(
                    job, scratch, abi.VALUE_ROWS, job.value_pitch, source, value_step, height, width
                )
                _product(
                    job,
                    sums,
                    (start, word, pitch),
                    (scratch + abi.SCORES, row),
                    (width, count, height),
                    top,
                )
            call_part(job.normalise, scratch, width, count)
            _fetch(
                job, job.turn, scratch, abi.SPARE, job.value_pitch, sums[0], word, row, count, width
            )
            (batch, head), step = divide(number, job.heads), job.heads * width * size
            output = operands[0] + (batch * job.queries + first) * step + head * width * size
            call_part(
                job.narrow,
                output,
                step,
                size,
                scratch + abi.SPARE,
                job.value_pitch,
                word,
                count,
                width,
            )
            statistics = operands[1] + (2 * number * job.queries + first) * word
            call_part(
                job.copy, statistics, job.queries * word, word, scratch, abi.TOTALS, word, 2, count
            )

    return object_code(TASK, attend, tuned=False)


@emitted(types.void)
def _prepare(
    builder: Any,
    words: Value,
    operands: Value,
    scratch: Value,
    queries: Value,
    step: Value,
    span: Value,
) -> None:
    """Fetch all that backward needs of one block of queries."""
    job, (number, first, count) = _job(builder, words), cgutils.unpack_tuple(builder, span)
    grad, result, statistics, scale = (
        builder.load(builder.gep(operands, [at])) for at in (WORD(3), WORD(4), WORD(5), job.scalars)
    )
    row, report = builder.mul(job.word, WORD(BLOCK)), builder.add(scratch, WORD(abi.REPORT))

    def fetch(
        block: int, start: Value, stride: Value, width: Value, pitch: Value = None
    ) -> list[Value]:
        """As rows of this ``pitch``, or else with a query in each lane. It gives what it filled."""
        target, sizes = (
            builder.add(scratch, WORD(block)),
            [count, width] if pitch else [width, count],
        )
        part, steps = (
            (job.fetch, (stride, job.size)) if pitch else (job.fetch_turned, (job.size, stride))
        )
        emit_call_part(builder, part, target, pitch or row, job.tile, start, *steps, *sizes, report)
        return [target, pitch or row, *sizes]

    for block, pitch in (abi.QUERIES, None), (abi.QUERY_ROWS, job.key_pitch):
        emit_call_part(builder, job.scale, *fetch(block, queries, step, job.width, pitch), scale)
    head_bytes = builder.mul(job.value_width, job.size)
    stride, batch = builder.mul(job.heads, head_bytes), builder.udiv(number, job.heads)
    position, head = moved(builder, first, (batch, job.queries)), builder.urem(number, job.heads)
    grad, result = (
        moved(builder, x, (position, stride), (head, head_bytes)) for x in (grad, result)
    )
    fetch(abi.GRADS, grad, stride, job.value_width)
    fetch(abi.GRAD_ROWS, grad, stride, job.value_width, job.value_pitch)
    fetch(abi.SPARE, result, stride, job.value_width)
    line = builder.mul(job.queries, job.word)
    source = (
        moved(builder, statistics, (builder.add(number, number), line), (first, job.word)),
        line,
        job.word,
    )
    emit_call_part(builder, job.copy, scratch, WORD(abi.TOTALS), job.word, *source, WORD(2), count)
    emit_call_part(builder, job.normalise, scratch, job.value_width, count)


def build_backward() -> bytes:
    """A key head's blocks of keys and of queries are dealt out in turn to its parts.

    A part alone adds to the gradients of its blocks, in an order that no dealing changes. Where
    the keys and the queries belong to two parts, both work out their scores.
    """

    def pull_back(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, strides = _read_job(words), _read_strides(skip(words, _JOB_WORDS))
        query_step, key_step, value_step = (
            strides[_QUERY + 1],
            strides[_KEY + 1],
            strides[_VALUE + 1],
        )
        word, width, value_width, row = job.word, job.width, job.value_width, BLOCK * job.word
        key_heads, blocks = divide(job.heads, job.group)[0], ceil_div(job.queries, BLOCK)
        key_row, value_row = key_heads * width * word, key_heads * value_width * word
        scalars, sums, grads = (
            skip(operands, job.scalars),
            scratch + abi.SUMS,
            scratch + abi.SCORE_GRADS,
        )
        for item in range(task * job.task_items, least((task + 1) * job.task_items, job.items)):
            key_head, part = divide(item, job.parts)
            batch, shared = divide(key_head, key_heads)
            start = (batch * job.keys * key_heads + shared) * word
            for_keys, for_values = operands[1] + start * width, operands[2] + start * value_width
            for top in range(part * BLOCK, job.keys, job.parts * BLOCK):
                height = least(BLOCK, job.keys - top)
                _clear(for_keys + top * key_row, key_row, height, width * word)
                _clear(for_values + top * value_row, value_row, height, value_width * word)
            for at in range(job.group * blocks):
                head, block = divide(at, blocks)
                number, first = key_head * job.group + head, block * BLOCK
                queries, keys, values, mask = _locate(job, strides, skip(operands, 6), number)
                count, own_queries = (
                    least(BLOCK, job.queries - first),
                    divide(at, job.parts)[1] == part,
                )
                seen = _keys_seen(job, first + count)
                # Its own queries meet all the keys, and others only its own.
                start, step = (0, BLOCK) if own_queries else (part * BLOCK, job.parts * BLOCK)
                if start < seen:
                    _prepare(
                        job,
                        operands,
                        scratch,
                        queries + first * query_step,
                        query_step,
                        (number, first, count),
                    )
                for top in range(start, seen, step):
                    height, source = least(BLOCK, seen - top), keys + top * key_step
                    key = _widened(
                        job, scratch, abi.KEY_ROWS, job.key_pitch, source, key_step, height, width
                    )
                    _score(
                        job,
                        strides,
                        scratch,
                        address_of(scalars),
                        key,
                        (number, mask),
                        (first, count, top, height),
                    )
                    source = values + top * value_step
                    value = _widened(
                        job,
                        scratch,
                        abi.VALUE_ROWS,
                        job.value_pitch,
                        source,
                        value_step,
                        height,
                        value_width,
                    )
                    _product(
                        job,
                        (grads, row),
                        value,
                        (scratch + abi.GRADS, row),
                        (height, count, value_width),
                        0,
                    )
                    call_part(job.weigh, scratch, height, count)
                    if divide(divide(top, BLOCK)[0], job.parts)[1] == part:
                        c, b = (
                            (for_values + top * value_row, value_row),
                            (scratch + abi.GRAD_ROWS, job.value_pitch),
                        )
                        _product(
                            job,
                            c,
                            (scratch + abi.SCORES, row, word),
                            b,
                            (height, value_width, count),
                            1,
                        )
                        c, b = (
                            (for_keys + top * key_row, key_row),
                            (scratch + abi.QUERY_ROWS, job.key_pitch),
                        )
                        _product(job, c, (grads, row, word), b, (height, width, count), 1)
                    if own_queries:
                        _product(
                            job,
                            (sums, row),
                            (key[0], word, key[1]),
                            (grads, row),
                            (width, count, height),
                            top,
                        )
                if own_queries:
                    call_part(job.scale, sums, row, width, count, scalars[0])
                    _fetch(
                        job,
                        job.turn,
                        scratch,
                        abi.SPARE,
                        job.key_pitch,
                        sums,
                        word,
                        row,
                        count,
                        width,
                    )
                    step = job.heads * width * word
                    target = operands[0] + (batch * job.queries + first) * step
                    target += divide(number, job.heads)[1] * width * word
                    call_part(
                        job.copy,
                        target,
                        step,
                        word,
                        scratch + abi.SPARE,
                        job.key_pitch,
                        word,
                        count,
                        width,
                    )

    return object_code(TASK, pull_back, tuned=False)
