"""The task functions of a reduction. The constants in ``abi`` fix the order of every sum."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numba.core import cgutils

from kernels_cpu.codegen.addresses import moved
from kernels_cpu.codegen.formula_code import call_body, load_words, task_code
from kernels_cpu.codegen.native import (
    WORD,
    Native,
    ceil_div,
    divide,
    helper,
    keep_small,
    least,
    reader,
)
from kernels_cpu.codegen.ragged import RaggedEmitter, each, lesser
from kernels_cpu.codegen.vectors import VectorEmitter
from kernels_cpu.runtime import abi
from numbagrad.backend.llvm import Parts, Value
from numbagrad.backend.lowering import Program
from numbagrad.backend.reducers import Reduction

_read_job = reader(abi.ReduceJob)
_JOB_WORDS = len(abi.ReduceJob._fields)
_MOST_UNROLLED = 256  # instructions of the formula, in all the rows of a run


class _Variable:
    """A vector that changes in a loop."""

    def __init__(self, builder: Any, parts: Parts) -> None:
        self._builder, self._slots = builder, [cgutils.alloca_once_value(builder, x) for x in parts]

    def get(self) -> Parts:
        return [self._builder.load(slot) for slot in self._slots]

    def set(self, parts: Parts) -> None:
        for part, slot in zip(parts, self._slots, strict=True):
            self._builder.store(part, slot)


def _apply(emitter: VectorEmitter, program: Program, *args: Parts) -> Parts:
    return emitter.evaluate(program, args)[0]


class _Item:
    """Writes the code that reduces one segment at an ``outer`` position."""

    def __init__(
        self,
        vectors: RaggedEmitter,
        reduction: Reduction,
        repeats: Sequence[bool],
        words: Value,
        operands: Value,
        outer: Value,
    ) -> None:
        builder, inputs = vectors.builder, len(repeats)
        self.builder, self.vectors = builder, vectors
        self.reduction, self.repeats = reduction, repeats
        self.job = abi.ReduceJob(*load_words(builder, words, 0, _JOB_WORDS))
        between, self.down, self.across = (
            load_words(builder, words, _JOB_WORDS + axis * inputs, inputs) for axis in range(3)
        )
        self.results, *bases = load_words(builder, operands, 0, 1 + inputs)
        self.starts = self.advance(bases, between, outer)
        self.scalars = load_words(builder, operands, 1 + inputs, 2 * len(reduction.value.scalars))

    def advance(self, addresses: Parts, strides: Parts, count: Value) -> Parts:
        pairs = zip(addresses, strides, strict=True)
        return [moved(self.builder, address, (count, stride)) for address, stride in pairs]

    def fetch(self, starts: Parts, at: Value, along: bool) -> Parts:
        """The formula's values. The lanes lie ``along`` the reduced axis, or across it."""
        vectors, program, index = self.vectors, self.reduction.value, None
        if program.uses_index:
            index = vectors.count_from(at) if along else vectors.repeat(at)
        addresses = self.advance(starts, self.down, at)
        return vectors.run(program, addresses, self.repeats, self.scalars, index)[0]

    def combine(self, run: _Variable, values: Parts) -> None:
        run.set(_apply(self.vectors, self.reduction.combine, run.get(), values))

    def fold(self, parts: Parts) -> Parts:
        """One lane, from combining the lanes by halves."""
        width = self.vectors.lanes
        while width := width // 2:
            half = VectorEmitter(self.builder, width)
            halves = [
                [half.shuffle(x, x, range(at, at + width)) for x in parts] for at in (0, width)
            ]
            parts = _apply(half, self.reduction.combine, *halves)
        return parts

    def finish(self, emitter: VectorEmitter, total: Parts, position: Value) -> None:
        program, divisor = self.reduction.finish, emitter.repeat(self.job.divisor)
        (dtype,), (result,) = program.outputs, emitter.evaluate(program, [total], [[divisor]])
        emitter.store(moved(self.builder, self.results, (position, dtype.itemsize)), dtype, result)

    def along_row(self, item: Value, start: Value, stop: Value) -> None:
        """``stop`` is at least the number of lanes."""
        builder, vectors, reduction = self.builder, self.vectors, self.reduction
        single, lanes = VectorEmitter(builder, 1), vectors.lanes
        neutral = _apply(vectors, reduction.start_run)
        total = _Variable(builder, _apply(single, reduction.start_total))
        with each(builder, start, stop, abi.RUN * lanes) as first:
            run = _Variable(builder, neutral)
            end = lesser(builder, builder.add(first, WORD(abi.RUN * lanes)), stop)
            whole = builder.and_(end, WORD(-lanes))
            with each(builder, first, whole, lanes) as at:
                self.combine(run, self.fetch(self.starts, at, along=True))
            with builder.if_then(builder.icmp_signed("<", whole, end)):
                # The last vector overlaps values that are already counted.
                last = builder.sub(end, WORD(lanes))
                counted = vectors.first_lanes(builder.sub(whole, last))
                pairs = zip(neutral, self.fetch(self.starts, last, along=True), strict=True)
                self.combine(run, [builder.select(counted, *pair) for pair in pairs])
            total.set(_apply(single, reduction.carry, total.get(), self.fold(run.get())))
        self.finish(single, total.get(), item)

    def run_down(self, heads: Parts, top: Value, bottom: Value, height: int) -> Parts:
        """The combination of at most ``height`` rows of one vector of columns."""
        builder = self.builder
        run = _Variable(builder, _apply(self.vectors, self.reduction.start_run))
        if height * len(self.reduction.value.instructions) <= _MOST_UNROLLED:
            is_full = builder.icmp_signed("==", builder.sub(bottom, top), WORD(height))
            with builder.if_then(is_full):
                for row in range(height):
                    self.combine(run, self.fetch(heads, builder.add(top, WORD(row)), along=False))
            top = builder.select(is_full, bottom, top)
        with each(builder, top, bottom) as at:
            self.combine(run, self.fetch(heads, at, along=False))
        return run.get()

    def down_columns(self, height: int, *place: Value) -> None:
        """A few rows at a time, from left to right, so that memory is read in long streams."""
        scratch, position, first, stop, left, width = place
        builder, vectors, reduction = self.builder, self.vectors, self.reduction
        (wide,), last = reduction.carry.outputs, builder.sub(self.job.inner, WORD(vectors.lanes))
        with (
            each(builder, first, stop, height) as top,
            each(builder, WORD(0), width, vectors.lanes) as done,
        ):
            bottom = lesser(builder, builder.add(top, WORD(height)), stop)
            column = lesser(builder, builder.add(left, done), last)  # the last vector overlaps
            run = self.run_down(self.advance(self.starts, self.across, column), top, bottom, height)
            kept = moved(builder, scratch, (done, wide.itemsize))
            before = _Variable(builder, _apply(vectors, reduction.start_total))
            with builder.if_then(builder.icmp_signed("!=", top, first)):
                before.set(vectors.load(kept, wide))
            total = _apply(vectors, reduction.carry, before.get(), run)
            with builder.if_else(builder.icmp_signed("<", bottom, stop)) as (goes_on, ends):
                with goes_on:
                    vectors.store(kept, wide, total)
                with ends:
                    self.finish(vectors, total, builder.add(position, column))


@helper
def _reduce_rows(words: Native, operands: Native, task: int, scratch: int) -> None:
    job = _read_job(words)
    for item in range(task * job.task_items, least((task + 1) * job.task_items, job.items)):
        outer, segment = divide(item, job.segments)
        start = segment * abi.ROW_SEGMENT
        call_body(words, operands, outer, item, start, least(start + abi.ROW_SEGMENT, job.length))


@helper
def _reduce_columns(words: Native, operands: Native, task: int, scratch: int) -> None:
    keep_small()
    job = _read_job(words)
    for item in range(task * job.task_items, least((task + 1) * job.task_items, job.items)):
        result_row, block = divide(item, ceil_div(job.inner, job.block))
        outer, segment = divide(result_row, job.segments)
        first, left = segment * abi.COLUMN_SEGMENT, block * job.block
        stop, width = (
            least(first + abi.COLUMN_SEGMENT, job.length),
            least(job.block, job.inner - left),
        )
        call_body(words, operands, outer, scratch, result_row * job.inner, first, stop, left, width)


def build_rows(reduction: Reduction, lanes: int, repeats: tuple[bool, ...]) -> bytes:
    def body(builder: Any, words: Value, operands: Value, outer: Value, *place: Value) -> None:
        item = _Item(RaggedEmitter(builder, lanes), reduction, repeats, words, operands, outer)
        item.along_row(*place)

    return task_code(_reduce_rows, body, numbers=4)


def build_columns(
    reduction: Reduction, lanes: int, repeats: tuple[bool, ...], height: int
) -> bytes:
    def body(builder: Any, words: Value, operands: Value, outer: Value, *place: Value) -> None:
        item = _Item(RaggedEmitter(builder, lanes), reduction, repeats, words, operands, outer)
        item.down_columns(height, *place)

    # Only single columns, whose loops are most of their work, are any faster when tuned.
    return task_code(_reduce_columns, body, numbers=7, tuned=lanes == 1)
