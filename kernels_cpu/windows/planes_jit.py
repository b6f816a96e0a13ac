"""Depthwise convolution with the channels first, a plane at a time, with the taps unrolled."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.addresses import moved
from kernels_cpu.codegen.elements import Elements
from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    Native,
    address_of,
    copy_bytes,
    divide,
    emitted,
    keep_small,
    least,
    object_code,
    pointer_to,
    reader,
)
from kernels_cpu.codegen.ragged import RaggedEmitter, each
from kernels_cpu.windows.abi import PLANE_VECTOR_BYTES, PlaneAxis, PlanesJob, plane_lanes
from numbagrad.backend.dtypes import DType, computed_in
from numbagrad.backend.llvm import Value

_read_job = reader(PlanesJob)

# For each pixel of a cell along the row, for each row of taps: a tap's number, and its vector.
_Terms = list[list[list[tuple[int, Value]]]]


class _Plane(Elements):
    """Writes the code for one plane. Nothing from ``end`` on may be touched in the target."""

    def __init__(
        self, builder: Any, dtype: DType, axes: Sequence[PlaneAxis], arguments: Sequence[Value]
    ) -> None:
        super().__init__(builder, dtype, PLANE_VECTOR_BYTES // computed_in(dtype).itemsize)
        job, self.words, self.source, self.target, self.end = arguments
        self.span, (self.down, self.across) = (
            self.lanes * self.size,
            axes,
        )  # a vector's bytes in memory
        self.job = PlanesJob(*cgutils.unpack_tuple(builder, job))
        self.order = plane_lanes(self.lanes, self.across.in_step)  # its own inverse

    def rows(self) -> Iterator[tuple[Value, list[tuple[int, Value]]]]:
        """Inside their loop: each row of the target, with its taps and their rows of the source."""
        builder, job, down = self.builder, self.job, self.down
        zeros = moved(builder, self.words, (job.zeros_at, 8))
        with each(builder, WORD(0), job.target_height, len(down.phases)) as first:
            cell = builder.udiv(first, WORD(len(down.phases)))
            for phase, terms in enumerate(down.phases):
                row, lines = builder.add(first, WORD(phase)), []
                for position, tap in terms:
                    y = builder.sub(moved(builder, WORD(position), (cell, down.in_step)), job.top)
                    line = builder.sub(moved(builder, self.source, (y, job.source_row)), job.left)
                    inside = builder.icmp_unsigned("<", y, job.source_height)
                    lines.append((tap, builder.select(inside, line, zeros)))
                with builder.if_then(builder.icmp_signed("<", row, job.target_height)):
                    yield moved(builder, self.target, (row, job.target_row)), lines

    def vectors(self) -> Iterator[tuple[Value, Value, _Terms]]:
        """In their loops, each vector of cells: its place in the target, its number, its terms."""
        builder, across = self.builder, self.across
        step = len(across.phases) * self.span
        for row, lines in self.rows():
            with each(builder, WORD(0), self.job.target_row, step) as offset:
                number = builder.udiv(offset, WORD(step))
                terms = [
                    [
                        [(y * across.taps + x, self.cells(line, number, at)) for at, x in phase]
                        for y, line in lines
                    ]
                    for phase in across.phases
                ]
                yield builder.add(row, offset), number, terms

    def cells(self, line: Value, number: Value, position: int) -> Value:
        """The pixel at ``position`` in each cell of a row's vector."""
        builder, step = self.builder, self.across.in_step
        first, parity = divmod(position, step)
        start = moved(builder, line, (number, step * self.span), (first * step, self.size))
        parts = [self.value_at(moved(builder, start, (i, self.span))) for i in range(step)]
        values = self.shuffle(parts[0], parts[-1], [cell * step + parity for cell in self.order])
        return self.masked(values, number, position)

    def value_at(self, address: Value, mask: Value = None, repeat: bool = False) -> Value:
        return self.widened(self.read(address, self.stored, mask, repeat))

    def masked(self, values: Value, number: Value, position: int) -> Value:
        builder, dtype = self.builder, self.wide
        index = moved(builder, WORD(position), (number, self.across.extent + 1))
        address = moved(
            builder, self.words, (len(PlanesJob._fields), 8), (index, PLANE_VECTOR_BYTES)
        )
        bits = ir.VectorType(ir.IntType(8 * dtype.itemsize), self.lanes)
        mask = builder.load(pointer_to(builder, address, bits), align=1)
        return builder.bitcast(builder.and_(builder.bitcast(values, bits), mask), values.type)

    def before_end(self, address: Value, access: Callable[[Value], None]) -> None:
        """``access(mask)``. Masks are slow on some CPUs, so a vector may run into the next row."""
        builder, room = self.builder, self.builder.sub(self.end, address)
        whole = builder.icmp_signed(">=", room, WORD(self.span))
        with builder.if_else(whole, likely=True) as (usual, last):
            with usual:
                access(None)
            with last:
                access(self.first_lanes(builder.sdiv(room, WORD(self.size))))

    def fma(self, *args: Value) -> Value:
        return self.intrinsic("fma", self.wide, args)

    def filter(self, weight: Value, bias: Value) -> None:
        """The rows are written in order, so each repairs what the one before has overrun."""
        builder, zero = self.builder, self.constant(0, self.wide)
        factors = [
            self.value_at(moved(builder, weight, (tap, self.size)), repeat=True)
            for tap in range(self.down.taps * self.across.taps)
        ]
        added = self.value_at(bias, repeat=True)
        for target, _, terms in self.vectors():
            totals = []
            for phase in terms:  # a chain for each row of taps, so that they overlap
                chains = [added if not i else zero for i in range(max(len(phase), 1))]
                for i, line in enumerate(phase):
                    for tap, x in line:
                        chains[i] = self.fma(x, factors[tap], chains[i])
                totals.append(functools.reduce(builder.fadd, chains))
            picks = [at + i * self.lanes for at in self.order for i in range(len(totals))]
            for i in range(len(totals)):
                value = self.shuffle(totals[0], totals[-1], picks[i * self.lanes :][: self.lanes])
                address = moved(builder, target, (i, self.span))
                write = functools.partial(self.write, address, self.stored, self.narrowed(value))
                self.before_end(address, write)

    def weight_grad(self, weight: Value) -> None:
        """The target is read: it is the gradient of the features."""
        builder, dtype, zero = self.builder, self.wide, self.constant(0, self.wide)
        taps = range(self.down.taps * self.across.taps)
        totals = [cgutils.alloca_once_value(builder, zero) for _ in taps]
        loaded = cgutils.alloca_once(builder, zero.type)

        def load(mask: Value) -> None:
            builder.store(self.value_at(target, mask), loaded)

        for target, number, (lines,) in self.vectors():
            self.before_end(target, load)
            grad = builder.load(loaded)
            grad = self.masked(self.shuffle(grad, grad, self.order), number, self.across.extent)
            for tap, x in itertools.chain(*lines):
                builder.store(self.fma(x, grad, builder.load(totals[tap])), totals[tap])
        for tap, total in enumerate(map(builder.load, totals)):
            for half in (self.lanes >> power for power in range(1, self.lanes.bit_length())):
                others = [lane ^ half for lane in range(self.lanes)]
                total = builder.fadd(total, self.shuffle(total, total, others))
            address = moved(builder, weight, (tap, dtype.itemsize))
            RaggedEmitter(builder, 1).write(address, dtype, self.shuffle(total, total, [0]))


def build(dtype: DType, places: tuple[int, int, int], down: PlaneAxis, across: PlaneAxis) -> bytes:
    """``places`` has the positions of the target, the source and the weight among the operands.

    The first operand is the one that is computed, and any fourth is a bias.
    """
    (target_at, source_at, weight_at), size = places, dtype.itemsize
    weight_bytes = down.taps * across.taps * (size if weight_at else computed_in(dtype).itemsize)

    @emitted(types.void)
    def visit(builder: Any, weight: Value, bias: Value, *args: Value) -> None:
        plane = _Plane(builder, dtype, (down, across), args)
        if weight_at:
            plane.filter(weight, bias)
        else:
            plane.weight_grad(weight)

    def planes(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, start = _read_job(words), address_of(words)
        read, made = job.source_height * job.source_row, job.target_height * job.target_row
        first, stop = task * job.task_items, least((task + 1) * job.task_items, job.items)
        end, channel = operands[target_at] + stop * made, divide(first, job.channels)[1]
        for item in range(first, stop):
            source, target = operands[source_at] + item * read, operands[target_at] + item * made
            if least(item, job.items - 1 - item) * read < job.margin:  # loads would leave the image
                copy_bytes(scratch + job.margin, source, read)
                source = scratch + job.margin
            weight = operands[weight_at] + (channel if weight_at else item) * weight_bytes
            bias = operands[3] + channel * size if job.has_bias else start + 8 * job.zeros_at
            visit(weight, bias, job, start, source, target, end)
            channel = channel + 1 if channel + 1 < job.channels else 0

    return object_code(TASK, planes)
