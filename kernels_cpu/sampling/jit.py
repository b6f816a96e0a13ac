"""Sampling with a point in each lane. A vector's taps are found once, and serve every channel."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.addresses import moved
from kernels_cpu.codegen.native import TASK, WORD, Native, emitted, object_code, pointer_to
from kernels_cpu.codegen.ragged import RaggedEmitter, each, lesser
from kernels_cpu.sampling.abi import LANES, SampleJob
from numbagrad.backend.llvm import Value, scalar_type
from numbagrad.backend.lowering import Program

_INT = ir.IntType(32)


class _Points:
    """Up to a vector of one sample's points, and their taps."""

    def __init__(
        self,
        builder: Any,
        taps: Program,
        rank: int,
        job: SampleJob,
        settings: list[Value],
        grid: Value,
        count: Value,
    ) -> None:
        self.builder, self.job, self.count, self.rank = builder, job, count, rank
        self.dtype, self.emitter = taps.tensors[0], RaggedEmitter(builder, LANES)
        self.mask, self.wide = self.emitter.first_lanes(count), RaggedEmitter(builder, LANES * rank)
        self.wide_mask = self.wide.first_lanes(builder.mul(count, WORD(rank)))
        mixed = self.wide.read(grid, self.dtype, self.wide_mask)
        self.operands = [
            self.emitter.shuffle(mixed, mixed, range(at, LANES * rank, rank)) for at in range(rank)
        ]
        self.operands += map(self.emitter.repeat, settings)
        found = [x for (x,) in self.emitter.evaluate(taps, [[x] for x in self.operands])]
        self.taps, self.weights = found[: len(found) // 2], found[len(found) // 2 :]
        self.pixels = builder.trunc(job.pixels, _INT)
        self.inside = [
            builder.icmp_unsigned("<", x, self.emitter.repeat(self.pixels)) for x in self.taps
        ]
        pairs = zip(self.inside, self.taps, strict=True)
        self.places = [self._held(builder.select(inside, x, x.type(None))) for inside, x in pairs]

    def gather(self, plane: Value) -> list[Value]:
        """By single loads, which are quicker than the gather instruction of many CPUs."""
        builder, zeros = self.builder, self.weights[0].type(None)
        start, found = pointer_to(builder, plane, scalar_type(self.dtype)), []
        for inside, places in zip(self.inside, self.places, strict=True):
            pixels = zeros
            for lane in map(WORD, range(LANES)):
                pixel = builder.gep(start, [builder.load(builder.gep(places, [lane]))])
                pixels = builder.insert_element(pixels, builder.load(pixel, align=1), lane)
            found.append(builder.select(inside, pixels, zeros))
        return found

    def _held(self, vector: Value) -> Value:
        slot = cgutils.alloca_once(self.builder, vector.type)
        self.builder.store(vector, slot)
        return self.builder.bitcast(slot, vector.type.element.as_pointer())

    @contextlib.contextmanager
    def channels(
        self, first: Value, stop: Value, image: Value, values: Value
    ) -> Iterator[tuple[Value, Value]]:
        """A loop that gives the addresses of each channel's plane, and of the points' values."""
        builder, size = self.builder, self.dtype.itemsize
        with each(builder, first, stop) as channel:
            yield (
                moved(builder, image, (builder.mul(channel, self.job.pixels), size)),
                moved(builder, values, (builder.mul(channel, self.job.points), size)),
            )

    def blend(self, image: Value, values: Value) -> None:
        builder = self.builder
        with self.channels(WORD(0), self.job.channels, image, values) as (plane, target):
            total = self.weights[0].type(None)
            for pixel, weight in zip(self.gather(plane), self.weights, strict=True):
                total = builder.fadd(total, builder.fmul(pixel, weight))
            self.emitter.write(target, self.dtype, total, self.mask)

    def spread(self, first: Value, stop: Value, image: Value, values: Value) -> None:
        """A point at a time, since two may share a pixel."""
        builder, element = self.builder, scalar_type(self.dtype)
        held = [*map(self._held, self.taps + self.weights)]
        with (
            self.channels(first, stop, image, values) as (plane, source),
            each(builder, WORD(0), self.count) as lane,
        ):
            grad = builder.load(builder.gep(pointer_to(builder, source, element), [lane]), align=1)
            found = [builder.load(builder.gep(slot, [lane])) for slot in held]
            for place, weight in zip(found, found[len(self.places) :], strict=False):
                with builder.if_then(builder.icmp_unsigned("<", place, self.pixels), likely=True):
                    pixel = builder.gep(pointer_to(builder, plane, element), [place])
                    total = builder.fadd(builder.load(pixel, align=1), builder.fmul(grad, weight))
                    builder.store(total, pixel, align=1)

    def steer(
        self, slopes: Program, reads: tuple[int, ...], image: Value, values: Value, target: Value
    ) -> None:
        """The gradient of the points, from that of their weights."""
        builder, emitter = self.builder, self.emitter
        sums = [cgutils.alloca_once_value(builder, x.type(None)) for x in self.weights]
        with self.channels(WORD(0), self.job.channels, image, values) as (plane, source):
            grad = emitter.read(source, self.dtype, self.mask)
            for pixel, total in zip(self.gather(plane), sums, strict=True):
                builder.store(builder.fadd(builder.load(total), builder.fmul(grad, pixel)), total)
        operands = [*map(builder.load, sums), *(self.operands[at] for at in reads)]
        lanes, mixed = range(LANES * self.rank), self.wide.type_of(self.dtype)(None)
        for axis, (slope,) in enumerate(emitter.evaluate(slopes, [[x] for x in operands])):
            repeated = self.wide.shuffle(slope, slope, [at // self.rank for at in lanes])
            picks = [at + len(lanes) * (at % self.rank == axis) for at in lanes]
            mixed = self.wide.shuffle(mixed, repeated, picks)
        self.wide.write(target, self.dtype, mixed, self.wide_mask)


def build(
    taps: Program, rank: int, spreads: bool, slopes: Program | None, reads: tuple[int, ...]
) -> bytes:
    """The image's gradient if it ``spreads``, the grid's with ``slopes``, or else the values."""
    size, fields = taps.tensors[0].itemsize, len(SampleJob._fields)

    @emitted(types.void)
    def work(builder: Any, words: Value, operands: Value, task: Value) -> None:
        def word(memory: Value, at: int) -> Value:
            return builder.load(builder.gep(memory, [WORD(at)]))

        def at(base: Value, *counts: Value) -> Value:
            return moved(builder, base, (functools.reduce(builder.mul, counts), size))

        job = SampleJob(*(word(words, n) for n in range(fields)))
        settings = [
            builder.trunc(word(words, fields + n), _INT) for n in range(len(taps.tensors) - rank)
        ]
        output, shift = word(operands, 0), int(spreads or slopes is not None)
        values, image, grid = (word(operands, shift + n) for n in range(3))
        first_item = builder.mul(task, job.task_items)
        with each(
            builder, first_item, lesser(builder, builder.add(first_item, job.task_items), job.items)
        ) as item:
            sample = builder.udiv(item, job.blocks)
            first = builder.mul(builder.urem(item, job.blocks), job.block)
            stop = lesser(
                builder, builder.add(first, job.block), job.channels if spreads else job.points
            )
            planes = at(output if spreads else image, sample, job.channels, job.pixels)
            if spreads:
                cleared = pointer_to(builder, at(planes, first, job.pixels), ir.IntType(8))
                cgutils.memset(
                    builder, cleared, at(WORD(0), builder.sub(stop, first), job.pixels), 0
                )
            start, end = (WORD(0), job.points) if spreads else (first, stop)
            with each(builder, start, end, LANES) as point:
                position = moved(builder, point, (sample, job.points))
                count = lesser(builder, builder.sub(end, point), WORD(LANES))
                points = _Points(
                    builder, taps, rank, job, settings, at(grid, position, WORD(rank)), count
                )
                line = at(at(values, sample, job.channels, job.points), point)
                if spreads:
                    points.spread(first, stop, planes, line)
                elif slopes is None:
                    points.blend(planes, line)
                else:
                    points.steer(slopes, reads, planes, line, at(output, position, WORD(rank)))

    def sample(words: Native, operands: Native, task: int, scratch: int) -> None:
        work(words, operands, task)

    return object_code(TASK, sample, tuned=False)
