"""Depthwise convolution and pooling with the channels last, a run of pixels at a time."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.addresses import SECOND_CACHE, emit_prefetch, moved
from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    Native,
    divide,
    emitted,
    keep_small,
    least,
    object_code,
    reader,
    skip,
)
from kernels_cpu.codegen.ragged import RaggedEmitter, each
from kernels_cpu.codegen.register_tile import RegisterTile
from kernels_cpu.windows import abi
from kernels_cpu.windows.abi import VECTOR_BYTES
from kernels_cpu.windows.products_jit import TILES
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

_read_job, _read_run = reader(abi.RunsJob), reader(abi.Run)
_JOB_WORDS, _RUN_WORDS = len(abi.RunsJob._fields), len(abi.Run._fields)

# Of the register tiles, which change no result. A maximum keeps two vectors for each row.
_HEIGHTS = {
    "depthwise": (4, 2, 1),
    "maximum": (2, 1),
    "spread": (2, 1),
    "weight_grad": (5, 3, 2, 1),
}


class _Run:
    """Writes the code for one run, whose first pixels are at ``source`` and ``target``."""

    def __init__(self, builder: Any, dtype: DType, kind: str, arguments: Sequence[Value]) -> None:
        job, run, self.terms, self.source, self.target = arguments
        self.builder, self.dtype, self.kind = builder, dtype, kind
        self.job = abi.RunsJob(*cgutils.unpack_tuple(builder, job))
        self.run = abi.Run(*cgutils.unpack_tuple(builder, run))
        self.vectors = RaggedEmitter(builder, VECTOR_BYTES // dtype.itemsize)
        starts = (self.source, self.run.source_ahead), (self.target, self.run.target_ahead)
        self.cursors = [cgutils.alloca_once_value(builder, builder.add(*x)) for x in starts]

    def fetch(self, pixels: Value) -> None:
        """Both images in order, at the pace at which a vector of so many pixels uses them.

        The tiles hop between rows and pixels, which the CPU's own prefetcher cannot follow.
        """
        builder, paces = self.builder, (self.job.source_pace, WORD(VECTOR_BYTES))
        for cursor, pace in zip(self.cursors, paces, strict=True):
            start = builder.load(cursor)
            stop = moved(builder, start, (pixels, pace))
            builder.store(stop, cursor)
            with each(builder, start, stop, VECTOR_BYTES) as line:
                emit_prefetch(builder, line, SECOND_CACHE)

    def term(self, number: Value) -> list[Value]:
        words = (moved(self.builder, WORD(part), (number, 2)) for part in range(2))
        return [self.builder.load(self.builder.gep(self.terms, [word])) for word in words]

    def tiles(self, rows: Value) -> Iterator[list[Value]]:
        """For each height, the rows of a tile, inside the loop over such tiles."""
        builder, row = self.builder, WORD(0)
        for height in _HEIGHTS[self.kind]:
            stop = builder.sub(rows, builder.urem(builder.sub(rows, row), WORD(height)))
            with each(builder, row, stop, height) as first:
                yield [builder.add(first, WORD(i)) for i in range(height)]
            row = stop

    @contextlib.contextmanager
    def each_vector(self) -> Iterator[tuple[Value, Value]]:
        """Its offset in a pixel, and how many bytes it shares with the one before.

        The last vector ends with the pixel, since masks are slow on some CPUs.
        """
        builder = self.builder
        last = builder.sub(self.job.pixel_bytes, WORD(VECTOR_BYTES))
        with each(builder, WORD(0), self.job.pixel_bytes, VECTOR_BYTES) as due:
            offset = builder.select(builder.icmp_signed("<", due, last), due, last)
            yield offset, builder.sub(due, offset)

    def slide(self, weight: Value, bias: Value, second: Value) -> None:
        """The winners of a max pooling lie ``second`` bytes after their target or source."""
        builder, job, add = self.builder, self.job, self.builder.add
        for pixels in self.tiles(self.run.pixels):
            sources = [moved(builder, self.source, (x, job.source_step)) for x in pixels]
            targets = [moved(builder, self.target, (x, job.target_step)) for x in pixels]
            with self.each_vector() as (channel, _):
                self.fetch(WORD(len(pixels)))
                tile = TILES[self.kind](builder, self.dtype, add(weight, channel), second)
                start = tile.start(1)
                totals = RegisterTile(tile, self.dtype, len(pixels), start)
                with each(builder, WORD(0), self.run.terms) as number:
                    offset, tap = self.term(number)
                    factors, offset = tile.factors(tap, 1), add(offset, channel)
                    totals.step((add(source, offset) for source in sources), factors, tile.step)
                if len(start) == 1:  # or else it is a maximum and its winner, which have no bias
                    with builder.if_then(builder.icmp_unsigned("!=", bias, WORD(0))):
                        totals.add([add(bias, channel)] * len(pixels))
                totals.store(
                    moved(builder, add(target, channel), (i, second))
                    for target in targets
                    for i in range(len(start))
                )

    def add_to_weight(self, weight: Value) -> None:
        """The target is read: it is the gradient of the features."""
        builder, job, dtype, vectors = self.builder, self.job, self.dtype, self.vectors
        with self.each_vector() as (channel, shared):
            source, target, totals = (
                builder.add(x, channel) for x in (self.source, self.target, weight)
            )
            self.fetch(self.run.pixels)
            done = vectors.first_lanes(builder.udiv(shared, WORD(dtype.itemsize)))
            for numbers in self.tiles(self.run.terms):
                terms, zero = list(map(self.term, numbers)), vectors.constant(0, dtype)
                slots = [cgutils.alloca_once_value(builder, zero) for _ in terms]
                with each(builder, WORD(0), self.run.pixels) as pixel:
                    grad = vectors.read(moved(builder, target, (pixel, job.target_step)), dtype)
                    start = moved(builder, source, (pixel, job.source_step))
                    for (offset, _), slot in zip(terms, slots, strict=True):
                        x = vectors.read(builder.add(start, offset), dtype)
                        total = vectors.intrinsic("fma", dtype, [x, grad, builder.load(slot)])
                        builder.store(total, slot)
                for (_, tap), slot in zip(terms, slots, strict=True):
                    address = builder.add(totals, tap)
                    old = vectors.read(address, dtype)
                    new = builder.fadd(old, builder.load(slot))
                    vectors.write(address, dtype, builder.select(done, old, new))


def build(dtype: DType, kind: str) -> bytes:
    """The operands are those of ``window_runs``'s planner for this kind."""
    source_at, target_at = {"maximum": (2, 0), "weight_grad": (1, 2)}.get(kind, (1, 0))

    @emitted(types.void)
    def visit(builder: Any, operands: Value, task: Value, opens: Value, *args: Value) -> None:
        def operand(at: int) -> Value:
            return builder.load(builder.gep(operands, [WORD(at)]))

        run = _Run(builder, dtype, kind, args)
        if kind == "weight_grad":
            weight = moved(builder, operand(0), (task, run.job.weight_bytes))
            with builder.if_then(opens):
                start = builder.inttoptr(weight, cgutils.voidptr_t)
                cgutils.memset(builder, start, run.job.weight_bytes, 0)
            run.add_to_weight(weight)
        elif kind == "depthwise":
            biased = builder.icmp_signed("!=", run.job.has_bias, WORD(0))
            run.slide(operand(2), builder.select(biased, operand(3), WORD(0)), WORD(0))
        else:
            first = int(kind == "spread")
            run.slide(WORD(0), WORD(0), builder.sub(operand(first + 1), operand(first)))

    def runs(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job = _read_job(words)
        first = task * job.task_items
        for item in range(first, least(first + job.task_items, job.items)):
            sample, number = divide(item, job.runs)
            run = _read_run(skip(words, _JOB_WORDS + number * _RUN_WORDS))
            source = operands[source_at] + sample * job.source_sample + run.source
            target = operands[target_at] + sample * job.target_sample + run.target
            terms = skip(words, run.terms_at)
            visit(operands, task, item == first, job, run, terms, source, target)

    return object_code(TASK, runs)
