"""Attention, one block of queries against one block of keys at a time.

Scores are held transposed, with a query in each lane. So softmax needs no sum across lanes, keys
and values are read where they lie, and the weights are already packed for the next product.
"""

from __future__ import annotations

from typing import Any

from numba import types

from kernels_cpu.attention.abi import BLOCK, MAX_WIDTH, AttentionJob
from kernels_cpu.attention.blocks_jit import LINE, block_copier, block_multiplier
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
    reader,
    skip,
)
from kernels_cpu.codegen.routines import routine
from kernels_cpu.codegen.vectors import VectorEmitter, function_of, loader, storer
from numbagrad.backend.attention import DRAWS, SCALARS, AttentionPrograms
from numbagrad.backend.llvm import Value
from numbagrad.backend.lowering import Program

_read_job, _read_strides, _read_scalars = reader(AttentionJob), reader(4), reader(2 * len(SCALARS))
_QUERY, _KEY, _VALUE, _MASK = range(len(AttentionJob._fields), len(AttentionJob._fields) + 16, 4)

# Scratch: some lines of statistics, three blocks of scores, and six of a head's width.
_SCORE_BYTES, _HEAD_BYTES = 8 * BLOCK * BLOCK, 8 * BLOCK * MAX_WIDTH
_PEAKS, _TOTALS, _MEANS = range(0, 3 * 8 * BLOCK, 8 * BLOCK)
_SCORES, _FACTORS, _SCORE_GRADS, _HEADS = range(1 << 12, (1 << 12) + 4 * _SCORE_BYTES, _SCORE_BYTES)
_QUERIES, _SUMS, _GRADS, _QUERY_ROWS, _GRAD_ROWS, _SPARE = (
    _HEADS + i * _HEAD_BYTES for i in range(6)
)


def _indexed(program: Program, lanes: int, row: int) -> Native:
    """``run(address, scalars, index)`` in place; each output goes one ``row`` further."""

    @emitted(types.void)
    def run(builder: Any, address: Value, scalars: Value, start: Value) -> None:
        emitter, count = VectorEmitter(builder, lanes), len(program.tensors)
        at = emitter.count_from(start)
        results = emitter.run(program, [address] * count, [False] * count, scalars, at)
        for i, (result, dtype) in enumerate(zip(results, program.outputs, strict=True)):
            emitter.store(builder.add(address, WORD(i * row)), dtype, result)

    return run


class _Parts:
    """What the two directions share. A block in scratch has ``row`` bytes to a row."""

    def __init__(self, programs: AttentionPrograms, tile_bytes: int) -> None:
        dtype = programs.dtype
        self.size = size = dtype.itemsize
        self.row = row = BLOCK * size
        self.lanes = lanes = LINE // size
        self.load, self.store = load, store = loader(dtype, lanes), storer(dtype, lanes)
        self.copy = copy = block_copier(dtype, (LINE if tile_bytes > LINE else LINE // 2) // size)
        self.product = product = block_multiplier(dtype, tile_bytes)
        zero, multiply, number = self.functions(programs.zero, programs.multiply, programs.number)
        hide, draw = _indexed(programs.hide, lanes, row), _indexed(programs.factors, lanes, row)

        @routine
        def fetch(block: int, source: Native, rows: int, columns: int, stride: int) -> None:
            """Copy into a block, padded with zeros to whole lines."""
            keep_small()
            for i in range(rows if columns % lanes else 0):
                store(block + i * stride + (columns & -lanes) * size, zero())
            copy((block, stride), source, rows, columns)

        @routine
        def rescale(block: int, rows: int, columns: int, bits: int) -> None:
            keep_small()
            for at in range(block, block + rows * row, row):
                for j in range(at, at + columns * size, LINE):
                    store(j, multiply(load(j), number(bits)))

        @routine
        def score(
            words: Native, operands: Native, scratch: int, head: Native, span: Native
        ) -> None:
            """Fill the block of scores, and that of dropout's factors."""
            keep_small()
            job, (number, keys, mask), (first, count, top, height) = _read_job(words), head, span
            scores, scalars = scratch + _SCORES, _read_scalars(skip(operands, job.scalars))
            if job.has_mask:
                _, _, across, down = _read_strides(skip(words, _MASK))
                fetch(
                    scores, (mask + first * across + top * down, down, across), height, count, row
                )
            step = words[_KEY + 1]
            left, right = (keys + top * step, step, size), (scratch + _QUERIES, row)
            product((scores, row), left, right, height, count, job.width, job.has_mask)
            for i in range(height if top + height - 1 > first + job.reach else 0):
                for j in range(0, count, lanes):
                    hide(scores + i * row + j * size, scalars, first + j + job.reach - top - i)
            for i in range(0, height if job.drops else 0, DRAWS):
                counter = (number * ceil_div(job.keys, DRAWS) + (top + i) // DRAWS) * job.queries
                for j in range(0, count, lanes):
                    draw(scratch + _FACTORS + i * row + j * size, scalars, counter + first + j)

        self.fetch, self.rescale, self.score = fetch, rescale, score

    def functions(self, *programs: Program) -> list[Native]:
        return [function_of(program, self.lanes) for program in programs]


@inlined
def _keys_seen(job: Native, queries: int) -> int:
    """By the first so many queries; at least one, so that their sums get a value."""
    return 1 if queries + job.reach < 1 else least(job.keys, queries + job.reach)


@routine
def _locate(words: Native, inputs: Native, number: int) -> Native:
    """Where a head starts in the query, the key, the value and the mask."""
    job = _read_job(words)
    batch, head = divide(number, job.heads)
    shared, _ = divide(head, job.group)
    return (
        inputs[0] + batch * words[_QUERY] + head * words[_QUERY + 2],
        inputs[1] + batch * words[_KEY] + shared * words[_KEY + 2],
        inputs[2] + batch * words[_VALUE] + shared * words[_VALUE + 2],
        inputs[3] + batch * words[_MASK] + head * words[_MASK + 1],
    )


def build_forward(programs: AttentionPrograms, tile_bytes: int) -> bytes:
    p, parts = programs, _Parts(programs, tile_bytes)
    size, row, load, store = parts.size, parts.row, parts.load, parts.store
    copy, product, fetch = parts.copy, parts.product, parts.fetch
    rescale, score = parts.rescale, parts.score
    zero, lowest, add, multiply = parts.functions(p.zero, p.lowest, p.add, p.multiply)
    higher, weight, reciprocal = parts.functions(p.higher, p.weight, p.reciprocal)

    @routine
    def scale_sums(sums: int, rows: int, factor: Native) -> None:
        for at in range(sums, sums + rows * row, row):
            store(at, multiply(load(at), factor))

    @routine
    def weigh(lines: int, height: int, sums: int, drops: int) -> None:
        """Turn one line of queries' scores into weights under their new peak."""
        keep_small()
        peak = before = load(lines + _PEAKS)
        for at in range(lines + _SCORES, lines + _SCORES + height * row, row):
            peak = higher(load(at), peak)
        total, fading = zero(), weight(before, peak)
        for at in range(lines, lines + height * row, row):
            value = weight(load(at + _SCORES), peak)
            total = add(total, value)
            store(at + _SCORES, multiply(value, load(at + _FACTORS)) if drops else value)
        store(lines + _PEAKS, peak)
        store(lines + _TOTALS, add(multiply(load(lines + _TOTALS), fading), total))
        scale_sums(lines + _SUMS, sums, fading)

    def attend(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job = _read_job(words)
        query_step, value_step, width = words[_QUERY + 1], words[_VALUE + 1], job.value_width
        for item in range(task * job.task_items, least((task + 1) * job.task_items, job.items)):
            number, block = divide(item, ceil_div(job.queries, BLOCK))
            queries, keys, values, mask = _locate(words, skip(operands, 2), number)
            first, count = block * BLOCK, least(BLOCK, job.queries - block * BLOCK)
            source = (queries + first * query_step, size, query_step)
            fetch(scratch + _QUERIES, source, job.width, count, row)
            rescale(scratch + _QUERIES, job.width, count, operands[job.scalars])
            for lines in range(scratch, scratch + count * size, LINE):
                store(lines + _PEAKS, lowest())
                store(lines + _TOTALS, zero())
            seen = _keys_seen(job, first + count)
            for top in range(0, seen, BLOCK):
                height = least(BLOCK, seen - top)
                score(words, operands, scratch, (number, keys, mask), (first, count, top, height))
                for lines in range(scratch, scratch + count * size, LINE):
                    weigh(lines, height, width if top else 0, job.drops)
                left, right = (
                    (values + top * value_step, size, value_step),
                    (scratch + _SCORES, row),
                )
                product((scratch + _SUMS, row), left, right, width, count, height, top)
            for lines in range(scratch, scratch + count * size, LINE):
                store(lines + _TOTALS, reciprocal(load(lines + _TOTALS)))
                scale_sums(lines + _SUMS, width, load(lines + _TOTALS))
            (batch, head), step = divide(number, job.heads), job.heads * width * size
            output = operands[0] + (batch * job.queries + first) * step + head * width * size
            copy((output, step), (scratch + _SUMS, size, row), count, width)
            statistics = operands[1] + (2 * number * job.queries + first) * size
            copy((statistics, job.queries * size), (scratch, _TOTALS, size), 2, count)

    return object_code(TASK, attend)


def build_backward(programs: AttentionPrograms, tile_bytes: int) -> bytes:
    """A key head's blocks of keys and of queries are dealt out in turn to its parts.

    A part alone adds to the gradients of its blocks, in an order that no dealing changes. Where
    the keys and the queries belong to two parts, both work out their scores.
    """
    p, parts = programs, _Parts(programs, tile_bytes)
    size, row, lanes, load, store = parts.size, parts.row, parts.lanes, parts.load, parts.store
    copy, product, fetch = parts.copy, parts.product, parts.fetch
    rescale, score = parts.rescale, parts.score
    zero, multiply, multiply_add = parts.functions(p.zero, p.multiply, p.multiply_add)
    weight, score_gradient = parts.functions(p.weight, p.score_gradient)

    @routine
    def differentiate(lines: int, height: int, drops: int) -> None:
        """Turn one line of scores into weights, and their gradients into those of the scores."""
        keep_small()
        peak, share, mean = load(lines + _PEAKS), load(lines + _TOTALS), load(lines + _MEANS)
        for at in range(lines, lines + height * row, row):
            value = kept = multiply(weight(load(at + _SCORES), peak), share)
            grad = load(at + _SCORE_GRADS)
            if drops:
                kept, grad = (
                    multiply(value, load(at + _FACTORS)),
                    multiply(grad, load(at + _FACTORS)),
                )
            store(at + _SCORES, kept)
            store(at + _SCORE_GRADS, score_gradient(value, grad, mean))

    @routine
    def add_product(
        target: Native, block: int, right: int, span: Native, width: int, spare: int
    ) -> None:
        (_, count, top, height), padded = span, (width * size + LINE - 1) & -LINE
        into = place = (target[0] + top * target[1], target[1])
        if width % lanes:
            place = (spare, padded)
            fetch(spare, (into[0], into[1], size), height, width, padded)
        product(place, (block, row, size), (right, padded), height, width, count, 1)
        if width % lanes:
            copy(into, (spare, padded, size), height, width)

    @routine
    def prepare(words: Native, operands: Native, scratch: int, number: int, first: int) -> None:
        """Fetch all that belongs to one block of queries."""
        keep_small()
        job, step = _read_job(words), words[_QUERY + 1]
        count, width = least(BLOCK, job.queries - first), job.value_width
        queries = _locate(words, skip(operands, 6), number)[0] + first * step
        fetch(scratch + _QUERIES, (queries, size, step), job.width, count, row)
        rescale(scratch + _QUERIES, job.width, count, operands[job.scalars])
        source, padded = (scratch + _QUERIES, size, row), (job.width * size + LINE - 1) & -LINE
        fetch(scratch + _QUERY_ROWS, source, count, job.width, padded)
        (batch, head), step = divide(number, job.heads), job.heads * width * size
        at, padded = (
            (batch * job.queries + first) * step + head * width * size,
            (width * size + LINE - 1) & -LINE,
        )
        fetch(scratch + _GRADS, (operands[3] + at, size, step), width, count, row)
        fetch(scratch + _GRAD_ROWS, (operands[3] + at, step, size), count, width, padded)
        fetch(scratch + _SPARE, (operands[4] + at, size, step), width, count, row)
        statistics = operands[5] + (2 * number * job.queries + first) * size
        fetch(scratch, (statistics, job.queries * size, size), 2, count, _TOTALS)
        for lines in range(scratch, scratch + count * size, LINE):
            mean = zero()
            for at in range(lines, lines + width * row, row):
                mean = multiply_add(load(at + _GRADS), load(at + _SPARE), mean)
            store(lines + _MEANS, mean)

    @inlined
    def pull_block(
        words: Native, operands: Native, scratch: int, head: Native, targets: Native, share: Native
    ) -> None:
        """One block of queries against the part's keys, or against all if they are its queries."""
        job, key_step, value_step = _read_job(words), words[_KEY + 1], words[_VALUE + 1]
        (number, first), (for_keys, for_values), (part, own_queries) = head, targets, share
        scores, grads, spare = scratch + _SCORES, scratch + _SCORE_GRADS, scratch + _SPARE
        _, keys, values, mask = _locate(words, skip(operands, 6), number)
        count = least(BLOCK, job.queries - first)
        seen = _keys_seen(job, first + count)
        start, step = (0, BLOCK) if own_queries else (part * BLOCK, job.parts * BLOCK)
        if start < seen:
            prepare(words, operands, scratch, number, first)
        for top in range(start, seen, step):
            height = least(BLOCK, seen - top)
            span = (first, count, top, height)
            score(words, operands, scratch, (number, keys, mask), span)
            left, right = (values + top * value_step, value_step, size), (scratch + _GRADS, row)
            product((grads, row), left, right, height, count, job.value_width, 0)
            for lines in range(scratch, scratch + count * size, LINE):
                differentiate(lines, height, job.drops)
            if divide(top // BLOCK, job.parts)[1] == part:
                add_product(for_values, scores, scratch + _GRAD_ROWS, span, job.value_width, spare)
                add_product(for_keys, grads, scratch + _QUERY_ROWS, span, job.width, spare)
            if own_queries:
                left = (keys + top * key_step, size, key_step)
                product((scratch + _SUMS, row), left, (grads, row), job.width, count, height, top)
        if own_queries:
            rescale(scratch + _SUMS, job.width, count, operands[job.scalars])
            (batch, own), step = divide(number, job.heads), job.heads * job.width * size
            target = operands[0] + (batch * job.queries + first) * step + own * job.width * size
            copy((target, step), (scratch + _SUMS, size, row), count, job.width)

    def pull_back(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, zeros = _read_job(words), (scratch + _SPARE, 0, 0)
        key_heads, blocks = divide(job.heads, job.group)[0], ceil_div(job.queries, BLOCK)
        key_bytes, value_bytes = job.width * size, job.value_width * size
        key_row, value_row = key_heads * key_bytes, key_heads * value_bytes
        for item in range(task * job.task_items, least((task + 1) * job.task_items, job.items)):
            key_head, part = divide(item, job.parts)
            batch, shared = divide(key_head, key_heads)
            start = batch * job.keys * key_heads + shared
            for_keys = operands[1] + start * key_bytes
            for_values = operands[2] + start * value_bytes
            store(zeros[0], zero())
            for top in range(part * BLOCK, job.keys, job.parts * BLOCK):
                height = least(BLOCK, job.keys - top)
                copy((for_keys + top * key_row, key_row), zeros, height, job.width)
                copy((for_values + top * value_row, value_row), zeros, height, job.value_width)
            targets = (for_keys, key_row), (for_values, value_row)
            for at in range(job.group * blocks):
                head, block = divide(at, blocks)
                queries = key_head * job.group + head, block * BLOCK
                share = part, divide(at, job.parts)[1] == part
                pull_block(words, operands, scratch, queries, targets, share)

    return object_code(TASK, pull_back)
