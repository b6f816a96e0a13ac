"""The task function of a transfer along an axis. Every position is checked where it is used."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.addresses import moved
from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    Native,
    ceil_div,
    divide,
    emitted,
    least,
    locate,
    object_code,
    pointer_to,
    reader,
    skip,
    stack_words,
)
from kernels_cpu.codegen.ragged import each
from kernels_cpu.codegen.vectors import VectorEmitter
from kernels_cpu.rows.along_abi import LANES, AlongJob
from numbagrad.backend.along import Transfer
from numbagrad.backend.dtypes import int64
from numbagrad.backend.llvm import Value
from numbagrad.backend.lowering import Program

_read_job, _three_words = reader(AlongJob), stack_words(3)
_JOB_WORDS = len(AlongJob._fields)
_BYTE = ir.IntType(8)


@emitted(types.void)
def _set_byte(builder: Any, address: Value, value: Value) -> None:
    builder.store(builder.trunc(value, _BYTE), pointer_to(builder, address, _BYTE))


def _all_equal(builder: Any, address: Value) -> Value:
    """Whether a vector of neighbouring positions are."""
    emitter, flags = VectorEmitter(builder, LANES), ir.IntType(LANES)
    (found,), (first,) = (emitter.load(address, int64, repeat) for repeat in (False, True))
    differ = builder.bitcast(builder.icmp_signed("!=", found, first), flags)
    return builder.icmp_signed("==", differ, flags(0))


def build(transfer: int, size: int, combine: Program | None) -> bytes:
    def items(lanes: int) -> Any:
        return ir.VectorType(ir.IntType(8 * min(size, 8)), lanes * max(size // 8, 1))

    def meet(builder: Any, element: Value, listed: Value, lanes: int) -> None:
        if combine:
            emitter, (dtype,) = VectorEmitter(builder, lanes), combine.outputs
            operands = [emitter.load(address, dtype) for address in (element, listed)]
            emitter.store(element, dtype, emitter.evaluate(combine, operands)[0])
            return
        kind = items(lanes)
        source, target = (pointer_to(builder, address, kind) for address in (element, listed))
        builder.store(builder.load(source, align=1), target, align=1)
        if transfer == Transfer.DRAIN:
            builder.store(kind(None), source, align=1)

    @emitted(types.int64)
    def visit(builder: Any, words: Value, corners: Value, *block: Value) -> Value:
        """1 if a position in the block was out of range."""
        job, (top, bottom, left, right) = AlongJob(*cgutils.unpack_tuple(builder, words)), block
        downs, acrosses = job[-6:-3], job[-3:]
        origins = [
            builder.add(builder.load(builder.gep(corners, [WORD(at)])), start)
            for at, start in enumerate((WORD(0), job.list_start, job.index_start))
        ]
        fault, done = (
            cgutils.alloca_once_value(builder, WORD(0)),
            cgutils.alloca_once(builder, WORD),
        )

        def addresses(row: Value, column: Value, acrosses: Any = acrosses) -> list[Value]:
            steps = zip(origins, downs, acrosses, strict=True)
            return [moved(builder, at, (row, down), (column, across)) for at, down, across in steps]

        def step(places: list[Value], lanes: int, pitch: Any) -> None:
            table, listed, index = places
            given = builder.load(pointer_to(builder, index, WORD), align=1)
            usual = builder.icmp_unsigned("<", given, job.height)
            with builder.if_else(usual, likely=True) as (then, otherwise):
                with then:
                    meet(builder, moved(builder, table, (given, pitch)), listed, lanes)
                with otherwise:
                    wrapped = builder.add(given, job.height)
                    inside = builder.icmp_unsigned("<", wrapped, job.height)
                    if not combine:
                        builder.store(
                            items(lanes)(None), pointer_to(builder, listed, items(lanes)), 1
                        )
                    with builder.if_then(inside):
                        meet(builder, moved(builder, table, (wrapped, pitch)), listed, lanes)
                    builder.store(builder.select(inside, builder.load(fault), WORD(1)), fault)

        spare = builder.and_(builder.sub(right, left), WORD(LANES - 1))
        whole = builder.select(
            cgutils.is_true(builder, job.vectors), builder.sub(right, spare), left
        )
        with each(builder, top, bottom) as row:
            builder.store(left, done)
            singly = builder.append_basic_block()
            with each(builder, left, whole, LANES) as column:
                places = addresses(row, column)
                with (
                    builder.if_then(cgutils.is_true(builder, job.index_across)),
                    builder.if_then(builder.not_(_all_equal(builder, places[2]))),
                ):
                    builder.branch(singly)
                step(places, LANES, job.pitch)
                builder.store(builder.add(column, WORD(LANES)), done)
            builder.branch(singly)
            builder.position_at_end(singly)
            with builder.if_else(cgutils.is_true(builder, job.dense)) as (dense, strided):
                with dense, each(builder, left, right) as column:
                    step(addresses(row, column, (0, size, 8)), 1, size)
                with strided, each(builder, builder.load(done), right) as column:
                    step(addresses(row, column), 1, job.pitch)
        return builder.load(fault)

    def along(words: Native, operands: Native, task: int, scratch: int) -> None:
        job, corners, fault = _read_job(words), _three_words(), 0
        rest, column_block = divide(task, ceil_div(job.columns, job.task_columns))
        plane_block, row_block = divide(rest, ceil_div(job.rows, job.task_rows))
        plane, top = plane_block * job.task_planes, row_block * job.task_rows
        left, end = column_block * job.task_columns, least(plane + job.task_planes, job.planes)
        bottom = least(top + job.task_rows, job.rows)
        right = least(left + job.task_columns, job.columns)
        while plane < end:
            locate(skip(words, _JOB_WORDS), job.axes, 3, plane, operands, corners)
            fault |= visit(job, corners, top, bottom, left, right)
            plane += 1
        _set_byte(operands[3] + task, fault)

    return object_code(TASK, along)
