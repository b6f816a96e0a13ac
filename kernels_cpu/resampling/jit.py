"""The task function of resampling. A float unit is weighted and added, and an integer is moved.

A line of the output is a blend of the image's lines, which is then resampled along its length. If
pixels are wide, that is another blend for each. If not, each vector of outputs picks its lanes out
of whole vectors of the line, since that is several times quicker than a gather.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.addresses import emit_prefetch, moved
from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    Native,
    address_of,
    divide,
    emitted,
    least,
    object_code,
    pointer_to,
    reader,
    stack_words,
)
from kernels_cpu.codegen.ragged import RaggedEmitter, each
from kernels_cpu.resampling.abi import GROUP, ResampleJob
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.layout import round_up
from numbagrad.backend.llvm import Value, call, scalar_type

_read_job, _group = reader(ResampleJob), stack_words(GROUP)
_TAP_BYTES = 16
_UNROLL = 4
_AHEAD_BYTES = 4096
_PERMUTES = {  # by the bytes of a lane, and the lanes
    (1, 64): "avx512.permvar.qi.512",
    (2, 32): "avx512.permvar.hi.512",
    (4, 16): "avx512.permvar.si.512",
    (8, 8): "avx512.permvar.di.512",
    (4, 8): "avx2.permd",
}


class _Resampler(RaggedEmitter):
    def __init__(self, builder: Any, unit: DType, lanes: int) -> None:
        super().__init__(builder, lanes)
        self.unit, self.weighted, self.nbytes = unit, unit.kind is Kind.FLOAT, lanes * unit.itemsize

    def word(self, address: Value) -> Value:
        return self.builder.load(pointer_to(self.builder, address, WORD))

    def entries(self, table: Value, output: Value) -> list[Value]:
        """The addresses of an output's first entry, and of the end."""
        builder = self.builder
        places = (moved(builder, table, (output, 8), (at, 8)) for at in (0, 1))
        return [builder.add(table, self.word(place)) for place in places]

    def zeros(self, count: int) -> list[Value]:
        zero = self.type_of(self.unit)(None)
        return [cgutils.alloca_once_value(self.builder, zero) for _ in range(count)]

    def mask(self, nbytes: Value) -> Value:
        return self.first_lanes(self.builder.udiv(nbytes, WORD(self.unit.itemsize)))

    def joined(self, total: Value, value: Value, weight: Value) -> Value:
        builder = self.builder
        return builder.fadd(total, builder.fmul(value, weight)) if self.weighted else value

    def picked(self, vector: Value, picks: Value) -> Value:
        """Each lane takes the one that the low bits of its pick name."""
        builder, size = self.builder, self.unit.itemsize
        kind = ir.VectorType(ir.IntType(8 * size), self.lanes)
        if name := _PERMUTES.get((size, self.lanes)):
            bits, picks = builder.bitcast(vector, kind), builder.sext(picks, kind)
            return builder.bitcast(
                call(builder, f"llvm.x86.{name}", kind, bits, picks), vector.type
            )
        picks, result = builder.and_(picks, picks.type([self.lanes - 1] * self.lanes)), vector
        for lane in map(WORD, range(self.lanes)):
            value = builder.extract_element(vector, builder.extract_element(picks, lane))
            result = builder.insert_element(result, value, lane)
        return result

    def copy(self, target: Value, source: Value, taps: Sequence[Value], nbytes: Value) -> None:
        """A blend of one tap or none, without a weight."""
        builder, byte = self.builder, ir.IntType(8)
        to = pointer_to(builder, target, byte)
        with builder.if_else(builder.icmp_signed("<", *taps)) as (one, none):
            with one:
                start = pointer_to(builder, builder.add(source, self.word(taps[0])), byte)
                cgutils.raw_memcpy(builder, to, start, nbytes, 1)
            with none:
                cgutils.memset(builder, to, nbytes, 0)

    def blend(self, target: Value, source: Value, taps: Sequence[Value], nbytes: Value) -> None:
        builder, unit, step = self.builder, self.unit, self.nbytes
        if not self.weighted:
            self.copy(target, source, taps, nbytes)
            return

        def vectors(at: Value, count: int, mask: Value = None) -> None:
            totals = self.zeros(count)
            with each(builder, taps[0], taps[1], _TAP_BYTES) as tap:
                start = builder.add(builder.add(source, at), self.word(tap))
                weight = self.read(builder.add(tap, WORD(8)), unit, repeat=True)
                for nth, total in enumerate(totals):
                    if count > 1:  # the processor loses track of so many streams
                        emit_prefetch(builder, moved(builder, start, (nth + 2 * count, step)))
                    value = self.read(moved(builder, start, (nth, step)), unit, mask)
                    builder.store(self.joined(builder.load(total), value, weight), total)
            for nth, total in enumerate(totals):
                address = moved(builder, builder.add(target, at), (nth, step))
                self.write(address, unit, builder.load(total), mask)

        done = WORD(0)
        for count in (_UNROLL, 1):
            start, done = done, builder.and_(nbytes, WORD(-count * step))
            with each(builder, start, done, count * step) as at:
                vectors(at, count)
        with builder.if_then(builder.icmp_signed("<", done, nbytes)):
            vectors(done, 1, self.mask(builder.sub(nbytes, done)))

    def shuffle_lines(
        self, targets: list[Value], sources: list[Value], table: Value, old: Value, new: Value
    ) -> None:
        """Masks are slow on some processors, so only what needs one has one."""
        builder, unit, step = self.builder, self.unit, self.nbytes
        weights_at = 8 + round_up(self.lanes, 8)

        def add_entries(totals: list[Value], entries: list[Value], mask: Value) -> None:
            with each(builder, entries[0], entries[1], weights_at + self.weighted * step) as entry:
                offset, picks = (
                    self.word(entry),
                    self.read(builder.add(entry, WORD(8)), dtypes.int8),
                )
                takes = builder.icmp_signed(">=", picks, picks.type(None))
                weights = self.weighted and self.read(builder.add(entry, WORD(weights_at)), unit)
                for source, slot in zip(sources, totals, strict=True):
                    values = self.picked(self.read(builder.add(source, offset), unit, mask), picks)
                    total = builder.load(slot)
                    joined = self.joined(total, values, weights)
                    builder.store(builder.select(takes, joined, total), slot)

        with each(builder, WORD(0), new, step) as at:
            totals, rest = self.zeros(GROUP), builder.sub(new, at)
            entries = self.entries(table, builder.udiv(at, WORD(step)))
            for line in (*sources, *targets):  # the group's lines are not met in memory's order
                emit_prefetch(builder, moved(builder, builder.add(line, at), (1, _AHEAD_BYTES)))
            with builder.if_else(builder.icmp_signed("<", old, WORD(step))) as branches:
                for branch, mask in zip(branches, (old, None), strict=True):
                    with branch:
                        add_entries(totals, entries, mask and self.mask(mask))
            with builder.if_else(builder.icmp_signed("<", rest, WORD(step))) as branches:
                for branch, nbytes in zip(branches, (rest, None), strict=True):
                    with branch:
                        mask = nbytes and self.mask(nbytes)
                        for target, total in zip(targets, totals, strict=True):
                            self.write(builder.add(target, at), unit, builder.load(total), mask)

    def line(self, spare: Value, plane: Value, table: Value, row: Value, nbytes: Value) -> Value:
        """Where a blended line lies: in ``spare``, unless it is one of the plane's as it is."""
        builder, taps = self.builder, self.entries(table, row)
        found, kind = cgutils.alloca_once_value(builder, spare), scalar_type(self.unit)
        with builder.if_then(
            builder.icmp_signed("==", moved(builder, taps[0], (1, _TAP_BYTES)), taps[1])
        ):
            own = builder.add(plane, self.word(taps[0]))
            if self.weighted:
                weight = builder.load(pointer_to(builder, builder.add(taps[0], WORD(8)), kind))
                own = builder.select(builder.fcmp_ordered("==", weight, kind(1)), own, spare)
            builder.store(own, found)
        with builder.if_then(builder.icmp_signed("==", builder.load(found), spare)):
            self.blend(spare, plane, taps, nbytes)
        return builder.load(found)


def build(unit: DType, lanes: int, shuffles: bool) -> bytes:
    @emitted(types.int64)
    def line_at(builder: Any, *args: Value) -> Value:
        return _Resampler(builder, unit, lanes).line(*args)

    @emitted(types.void)
    def blend(
        builder: Any, to: Value, source: Value, table: Value, nth: Value, size: Value
    ) -> None:
        emitter = _Resampler(builder, unit, lanes)
        emitter.blend(to, source, emitter.entries(table, nth), size)

    @emitted(types.void)
    def shuffle(builder: Any, to: Value, found: Value, count: Value, *args: Value) -> None:
        """A group that is not full repeats its first line."""
        places = [
            builder.select(builder.icmp_signed("<", at, count), at, WORD(0))
            for at in map(WORD, range(GROUP))
        ]
        targets = [moved(builder, to, (at, args[-1])) for at in places]
        sources = [builder.load(builder.gep(found, [at])) for at in places]
        _Resampler(builder, unit, lanes).shuffle_lines(targets, sources, *args)

    def by_shuffles(words: Native, operands: Native, task: int, scratch: int) -> None:
        job, found, tables = _read_job(words), _group(), address_of(words)
        line, end = task * job.task_lines, least((task + 1) * job.task_lines, job.lines)
        (plane, row), output, image = divide(line, job.height), operands[0], operands[1]
        while line < end:
            count, nth = least(GROUP, end - line), 0
            while nth < count:
                spare, source = scratch + nth * job.old_line, image + plane * job.plane
                found[nth] = line_at(spare, source, tables + 8 * job.down, row, job.old_line)
                nth, row = nth + 1, row + 1
                if row == job.height:
                    plane, row = plane + 1, 0
            to = output + line * job.new_line
            shuffle(to, found, count, tables + 8 * job.across, job.old_line, job.new_line)
            line += GROUP

    def by_blends(words: Native, operands: Native, task: int, scratch: int) -> None:
        job, tables = _read_job(words), address_of(words)
        line, end = task * job.task_lines, least((task + 1) * job.task_lines, job.lines)
        plane, row = divide(line, job.height)
        while line < end:
            nth, to = row, operands[0] + line * job.new_line
            source, table = operands[1] + plane * job.plane, tables + 8 * job.down
            size, stop = job.new_line, to + job.new_line
            if job.across:
                source = line_at(scratch, source, table, nth, job.old_line)
                table, nth, size = tables + 8 * job.across, 0, job.pixel
            while to < stop:
                blend(to, source, table, nth, size)
                to, nth = to + size, nth + 1
            line, row = line + 1, row + 1
            if row == job.height:
                plane, row = plane + 1, 0

    return object_code(TASK, by_shuffles if shuffles else by_blends)
