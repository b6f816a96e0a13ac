"""Scans along the middle of three axes, strictly in order: a line at a time, or side by side."""

from __future__ import annotations

from typing import Any

from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.native import (
    TASK,
    Native,
    ceil_div,
    divide,
    emitted,
    inlined,
    least,
    object_code,
    pointer_to,
    reader,
)
from kernels_cpu.codegen.vectors import Vector, VectorEmitter
from kernels_cpu.order.lines_abi import RunningJob
from numbagrad.backend.llvm import Value, part_count
from numbagrad.backend.lowering import Program

_read_job = reader(RunningJob)


def _stepper(start: Program, combine: Program, finish: Program, lanes: int) -> Native:
    """``step(operands, position[, total])`` writes the outputs there, and gives the new total."""

    @emitted(types.Tuple([Vector(dtype, lanes) for dtype in start.outputs]))
    def step(builder: Any, operands: Value, position: Value, *earlier: Value) -> Value:
        emitter, dtypes = VectorEmitter(builder, lanes), finish.outputs + start.tensors
        places = [
            builder.add(base, builder.mul(position, position.type(dtype.itemsize)))
            for base, dtype in zip(cgutils.unpack_tuple(builder, operands), dtypes, strict=True)
        ]
        sources = places[len(finish.outputs) :]
        total = emitter.evaluate(start, list(map(emitter.load, sources, start.tensors)))
        for before in earlier:
            parts = [
                cgutils.unpack_tuple(builder, x) for x in cgutils.unpack_tuple(builder, before)
            ]
            total = emitter.evaluate(combine, parts + total)
        for output in zip(places, dtypes, emitter.evaluate(finish, total), strict=False):
            emitter.store(*output)
        return [cgutils.pack_array(builder, parts) for parts in total]

    return step


def _keepers(start: Program, lanes: int) -> tuple[Native, Native]:
    """``keep(memory, slot, total)`` and ``recall(memory, slot)``, for totals in memory."""
    kind = types.Tuple([Vector(dtype, lanes) for dtype in start.outputs])

    def cells(builder: Any, memory: Value, slot: Value) -> list[list[Value]]:
        emitter = VectorEmitter(builder, lanes)
        size = sum(dtype.itemsize for dtype in start.outputs) * lanes
        address, found = builder.add(memory, builder.mul(slot, slot.type(size))), []
        for dtype in start.outputs:
            first = pointer_to(builder, address, emitter.type_of(dtype))
            found.append([builder.gep(first, [slot.type(at)]) for at in range(part_count(dtype))])
            address = builder.add(address, slot.type(dtype.itemsize * lanes))
        return found

    @emitted(types.void)
    def keep(builder: Any, memory: Value, slot: Value, total: Value) -> None:
        for at, pointers in enumerate(cells(builder, memory, slot)):
            for part, pointer in enumerate(pointers):
                builder.store(builder.extract_value(total, [at, part]), pointer, align=1)

    @emitted(kind)
    def recall(builder: Any, memory: Value, slot: Value) -> Value:
        return [
            cgutils.pack_array(builder, [builder.load(pointer, align=1) for pointer in pointers])
            for pointers in cells(builder, memory, slot)
        ]

    return keep, recall


def build(start: Program, combine: Program, finish: Program, lanes: int) -> bytes:
    step, (keep, recall) = _stepper(start, combine, finish, lanes), _keepers(start, lanes)
    read_operands = reader(len(finish.outputs) + len(start.tensors))

    def one_line(operands: Native, at: int, down: int, length: int, width: int, _: int) -> None:
        total = step(operands, at)
        for row in range(1, length):
            total = step(operands, at + row * down, total)

    def side_by_side(
        operands: Native, at: int, down: int, length: int, width: int, totals: int
    ) -> None:
        # The last vector may repeat some columns of the one before, with a total of its own.
        slots, last = ceil_div(width, lanes), width - lanes
        for slot in range(slots):
            keep(totals, slot, step(operands, at + least(slot * lanes, last)))
        for row in range(1, length):
            for slot in range(slots):
                position = at + row * down + least(slot * lanes, last)
                keep(totals, slot, step(operands, position, recall(totals, slot)))

    walk = inlined(one_line if lanes == 1 else side_by_side)

    def scan(words: Native, addresses: Native, task: int, scratch: int) -> None:
        job, operands = _read_job(words), read_operands(addresses)
        top, down = (job.length - 1, -job.inner) if job.reverse else (0, job.inner)
        for item in range(task * job.task_items, least((task + 1) * job.task_items, job.items)):
            outer, block = divide(item, job.blocks)
            column = block * job.block
            width = job.block if block + 1 < job.blocks else job.inner - column
            at = (outer * job.length + top) * job.inner + column
            walk(operands, at, down, job.length, width, scratch)

    return object_code(TASK, scan)
