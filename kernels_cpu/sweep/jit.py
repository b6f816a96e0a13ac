"""The task function of a sweep: a tile of groups goes through one step, then through the next.

The groups of a tile are independent, so the CPU overlaps their chains of additions. What a group
shares lies in a slot in scratch memory, and is computed for a vector of groups at a time.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from numba.core import cgutils

from kernels_cpu.codegen.addresses import emit_prefetch, moved
from kernels_cpu.codegen.formula_code import call_body, task_code
from kernels_cpu.codegen.native import WORD, Native, divide, helper, keep_small, least, reader
from kernels_cpu.codegen.ragged import RaggedEmitter, each, each_run
from kernels_cpu.sweep import abi as sweep_abi
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value, scalar_type
from numbagrad.backend.reducers import Reduction
from numbagrad.backend.sweep import LoweredStep

_read_job = reader(sweep_abi.SweepJob)
_JOB_WORDS = len(sweep_abi.SweepJob._fields)
_LINE = 64
_SLOT_BYTES = 8 * sweep_abi.MAX_TILE + 192  # the odd size spreads slots over the cache's sets

Values = dict[int, Value]  # by place


class _Tile:
    """Writes the code that visits ``count`` groups. ``done`` of their item come before them."""

    def __init__(self, builder: Any, form: sweep_abi.SweepForm, arguments: Sequence[Value]) -> None:
        words, self.operands, self.scratch, item, outer, first, self.count, done = arguments
        self.opens = builder.icmp_signed("==", done, WORD(0))
        self.builder, self.form, self.places = builder, form, form.places
        self.dtypes, self.grouped = form.places.dtypes, form.places.grouped
        self.vectors, self.single = RaggedEmitter(builder, form.lanes), RaggedEmitter(builder, 1)
        self.job = sweep_abi.SweepJob(*(self.word(words, at) for at in range(_JOB_WORDS)))
        self.slots = builder.mul(self.count, self.job.length) if form.joins else self.count
        self.starts, self.between_groups, self.between_segments, self.ahead = [], [], [], []
        for place in range(self.places.operands):
            strides = [self.word(words, _JOB_WORDS + 5 * place + at) for at in range(5)]
            start = self.word(self.operands, place)
            for count, stride in zip((item, outer, first), strides, strict=False):
                start = self.moved(start, count, stride)
            self.starts.append(start)
            self.between_groups.append(strides[2])
            self.between_segments.append(strides[3])
            self.ahead.append(strides[4])

    def word(self, words: Value, position: int) -> Value:
        return self.builder.load(self.builder.gep(words, [WORD(position)]))

    def moved(self, address: Value, count: Value, stride: Value) -> Value:
        return moved(self.builder, address, (count, stride))

    def slot(self, place: int, group: Value, dtype: DType | None = None) -> Value:
        start = self.builder.add(self.scratch, WORD(place * _SLOT_BYTES))
        return self.moved(start, group, WORD((dtype or self.dtypes[place]).itemsize))

    def element(self, group: Value, segment: Value, position: Value, place: int) -> Value:
        size = 0 if self.form.repeats[place] else self.dtypes[place].itemsize
        address = self.moved(self.starts[place], group, self.between_groups[place])
        address = self.moved(address, segment, self.between_segments[place])
        return self.moved(address, position, WORD(size))

    @contextlib.contextmanager
    def each_slot(self, group: Value) -> Iterator[Value]:
        """A group of several columns has a slot for each."""
        if not self.form.joins:
            yield group
            return
        with each(self.builder, WORD(0), self.job.length) as column:
            yield self.moved(column, group, self.job.length)

    def visit(self) -> None:
        self.exchange(range(self.places.outputs, self.places.operands))
        for step, fetched in zip(self.form.steps, self.form.fetched, strict=True):
            if self.places.once(step):
                self.once(step)
            elif self.form.rows:
                with each(self.builder, WORD(0), self.count) as group:
                    self.along_row(step, fetched, group)
            else:
                self.down_columns(step, fetched)
        self.exchange(range(self.places.outputs))

    def exchange(self, places: range) -> None:
        """Copy the grouped inputs among these into their slots, and such outputs from theirs."""
        with each(self.builder, WORD(0), self.count) as group:
            for place in filter(self.grouped.__getitem__, places):
                dtype, element = self.dtypes[place], self.element(group, WORD(0), WORD(0), place)
                with self.each_slot(group) as slot:
                    ends = self.slot(place, slot), element
                    source, target = ends if place < self.places.outputs else ends[::-1]
                    self.single.write(target, dtype, self.single.read(source, dtype))

    def once(self, step: LoweredStep) -> None:
        builder, vectors, scalars = self.builder, self.vectors, []
        for at, dtype in enumerate(step.program.scalars):
            word = self.word(self.operands, self.places.operands + 2 * at)
            scalars.append([vectors.repeat(builder.bitcast(word, scalar_type(dtype)))])
        with each(builder, WORD(0), self.slots, vectors.lanes) as group:
            mask = vectors.first_lanes(builder.sub(self.slots, group))  # stale values may be slow
            tensors = [
                [vectors.read(self.slot(x, group), self.dtypes[x], mask)] for x in step.reads
            ]
            results = vectors.evaluate(step.program, tensors, scalars)
            for place, (value,) in zip(step.writes, results, strict=True):
                vectors.write(self.slot(place, group), self.dtypes[place], value)

    def shared(self, step: LoweredStep, group: Value) -> Values:
        return {
            x: self.vectors.read(self.slot(x, group), self.dtypes[x], None, self.form.rows)
            for x in filter(self.grouped.__getitem__, step.reads)
        }

    def accumulators(self, step: LoweredStep, whole: bool = False) -> Values:
        """For each total of the step: a variable for a run, or for the ``whole`` of a row."""
        if step.reduction is None:
            return {}
        if whole:
            start = self.single.apply(step.reduction.start_total)
        else:
            start = self.vectors.apply(step.reduction.start_run)
        totals = filter(self.grouped.__getitem__, step.writes)
        return {place: cgutils.alloca_once_value(self.builder, start) for place in totals}

    def evaluate(
        self,
        step: LoweredStep,
        shared: Values,
        runs: Values,
        address: Callable[[int], Value],
        mask: Value,
        is_first: Value = None,
    ) -> None:
        """The step on one vector of elements. ``is_first`` starts the sums across groups."""
        builder, vectors, dtypes = self.builder, self.vectors, self.dtypes
        values = shared | {
            place: vectors.read(address(place), dtypes[place], mask, self.form.repeats[place])
            for place in step.reads
            if place not in shared
        }
        results = vectors.evaluate(step.program, [[values[place]] for place in step.reads])
        for place, (value,) in zip(step.writes, results, strict=True):
            if step.reduction and place in runs:
                run = builder.load(runs[place])
                new = vectors.apply(step.reduction.combine, run, value)
                builder.store(new if mask is None else builder.select(mask, new, run), runs[place])
                continue
            if place in self.places.summed:
                joined = builder.fadd(vectors.read(address(place), dtypes[place], mask), value)
                value = builder.select(is_first, value, joined)
            vectors.write(address(place), dtypes[place], value, mask)

    def fetch(self, places: Sequence[int], address: Callable[[int], Value]) -> None:
        """So that memory works during every step, not only when an operand is first touched."""
        for place in places:
            ahead = self.builder.add(address(place), self.ahead[place])
            for line in range(0, self.form.lanes * self.dtypes[place].itemsize, _LINE):
                emit_prefetch(self.builder, self.builder.add(ahead, WORD(line)))

    def along_row(self, step: LoweredStep, fetched: Sequence[int], group: Value) -> None:
        builder, job, reduction, single = self.builder, self.job, step.reduction, self.single
        shared, totals = self.shared(step, group), self.accumulators(step, whole=True)
        is_first = builder.and_(self.opens, builder.icmp_signed("==", group, WORD(0)))

        def visit_run(segments: Sequence[Value], positions: Sequence[Value]) -> None:
            runs = self.accumulators(step)

            def body(position: Value, mask: Value) -> None:
                address = functools.partial(self.element, group, segment, position)
                self.fetch(fetched, address)
                self.evaluate(step, shared, runs, address, mask, is_first)

            with each(builder, *segments) as segment:
                self.vectors.each_vector(positions[0], positions[1], body)
            for place, total in totals.items():
                assert reduction is not None
                run = self.vectors.fold(reduction.combine, builder.load(runs[place]))
                builder.store(single.apply(reduction.carry, builder.load(total), run), total)

        if self.form.brief:
            visit_run((WORD(0), WORD(1)), (WORD(0), job.length))
        else:
            with (
                each_run(builder, job.segments, job.run_segments) as segments,
                each_run(builder, job.length, WORD(sweep_abi.ROW_RUN * self.form.lanes)) as span,
            ):
                visit_run(segments, span)
        for place, total in totals.items():
            assert reduction is not None
            result = single.apply(reduction.finish, builder.load(total))
            single.write(self.slot(place, group), self.dtypes[place], result)

    def down_columns(self, step: LoweredStep, fetched: Sequence[int]) -> None:
        """A few rows at a time, from left to right, so that memory is read in long streams."""
        builder, vectors, reduction = self.builder, self.vectors, step.reduction

        def body(group: Value, mask: Value) -> None:
            shared, runs = self.shared(step, group), self.accumulators(step)
            with each(builder, top, bottom) as segment:
                address = functools.partial(self.element, WORD(0), segment, group)
                self.fetch(fetched, address)
                self.evaluate(step, shared, runs, address, mask)
            for place, run in runs.items():
                assert reduction is not None
                (wide,) = reduction.carry.outputs
                kept = self.slot(len(self.dtypes) + place, group, wide)
                is_top, start = builder.icmp_signed("==", top, WORD(0)), reduction.start_total
                total = builder.select(is_top, vectors.apply(start), vectors.read(kept, wide))
                total = vectors.apply(reduction.carry, total, builder.load(run))
                vectors.write(kept, wide, total)
                result = vectors.apply(reduction.finish, total)
                vectors.write(self.slot(place, group), self.dtypes[place], result)

        with each_run(builder, self.job.segments, self.job.run_segments) as (top, bottom):
            vectors.each_vector(WORD(0), self.slots, body)
        if reduction and self.form.joins:
            for place in filter(self.grouped.__getitem__, step.writes):
                self.join(reduction, place)

    def join(self, reduction: Reduction, place: int) -> None:
        """From the total of each column to that of its group."""
        builder, single, dtype = self.builder, self.single, self.dtypes[place]
        with each(builder, WORD(0), self.count) as group:
            total = cgutils.alloca_once_value(builder, single.apply(reduction.start_total))
            with self.each_slot(group) as slot:
                column = single.read(self.slot(place, slot), dtype)
                builder.store(single.apply(reduction.carry, builder.load(total), column), total)
            result = single.apply(reduction.finish, builder.load(total))
            with self.each_slot(group) as slot:
                single.write(self.slot(place, slot), dtype, result)


@helper
def _sweep(words: Native, operands: Native, task: int, scratch: int) -> None:
    keep_small()
    job = _read_job(words)
    for item in range(task * job.task_items, least((task + 1) * job.task_items, job.items)):
        outer, block = divide(item, job.blocks)
        first = start = block * job.block
        stop = least(start + job.block, job.groups)
        while first < stop:
            count = least(job.tile, stop - first)
            call_body(words, operands, scratch, item, outer, first, count, first - start)
            first += count


def build(form: sweep_abi.SweepForm) -> bytes:
    return task_code(_sweep, lambda builder, *args: _Tile(builder, form, args).visit(), numbers=6)
