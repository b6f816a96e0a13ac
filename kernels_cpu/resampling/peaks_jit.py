"""The maxima of uneven windows, with a plane in each lane, so that no comparison branches."""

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
    emitted,
    least,
    object_code,
    pointer_to,
    reader,
)
from kernels_cpu.codegen.ragged import RaggedEmitter, each
from kernels_cpu.resampling.abi import PeakJob
from numbagrad.backend import dtypes
from numbagrad.backend.llvm import Value, scalar_type
from numbagrad.backend.lowering import Program

_read_job = reader(PeakJob)


def build(widen: Program, lanes: int) -> bytes:
    (dtype,), (wide,) = widen.tensors, widen.outputs
    size = dtype.itemsize

    def search(builder: Any, job: PeakJob, planes: list[Value], spans: list[list[Value]]) -> Value:
        """For each plane, the first position in one window that holds its maximum or a nan."""
        emitter, (layers, rows, columns) = RaggedEmitter(builder, lanes), spans

        def line_at(layer: Value, row: Value) -> Value:
            return builder.mul(moved(builder, row, (layer, job.height)), job.width)

        first = emitter.repeat(builder.add(line_at(layers[0], rows[0]), columns[0]))
        best = cgutils.alloca_once_value(builder, emitter.repeat(scalar_type(wide)(float("-inf"))))
        place = cgutils.alloca_once_value(builder, first)
        with each(builder, *layers) as layer, each(builder, *rows) as row:
            start, stop = (builder.add(line_at(layer, row), column) for column in columns)
            with each(builder, start, stop) as at:
                values = emitter.type_of(dtype)(ir.Undefined)
                for lane, plane in enumerate(planes):
                    item = pointer_to(
                        builder, moved(builder, plane, (at, size)), values.type.element
                    )
                    values = builder.insert_element(values, builder.load(item, align=1), WORD(lane))
                values, old = emitter.apply(widen, values), builder.load(best)
                wins = builder.and_(
                    builder.fcmp_unordered(">", values, old), builder.fcmp_ordered("==", old, old)
                )
                builder.store(builder.select(wins, values, old), best)
                builder.store(builder.select(wins, emitter.repeat(at), builder.load(place)), place)
        return builder.load(place)

    @emitted(types.void)
    def pool(builder: Any, words: Value, operands: Value, first: Value, count: Value) -> None:
        """Spare lanes repeat the first plane."""

        def word(memory: Value, at: Value) -> Value:
            return builder.load(builder.gep(memory, [at]))

        job = PeakJob(*(word(words, WORD(at)) for at in range(len(PeakJob._fields))))
        pooled, places, image = (word(operands, WORD(at)) for at in range(3))
        numbers = [
            builder.select(builder.icmp_signed("<", at, count), builder.add(first, at), first)
            for at in map(WORD, range(lanes))
        ]
        planes = [moved(builder, image, (builder.mul(n, job.pixels), size)) for n in numbers]
        windows = builder.mul(builder.mul(job.layers, job.rows), job.columns)
        kind, found = scalar_type(dtype), cgutils.alloca_once(builder, WORD, size=lanes)
        with (
            each(builder, WORD(0), job.layers) as layer,
            each(builder, WORD(0), job.rows) as row,
            each(builder, WORD(0), job.columns) as column,
        ):
            later = builder.add(builder.add(job.layers, job.rows), column)
            spans = [
                [word(words, moved(builder, WORD(len(job) + end), (at, 2))) for end in (0, 1)]
                for at in (layer, builder.add(job.layers, row), later)
            ]
            winners = search(builder, job, planes, spans)
            RaggedEmitter(builder, lanes).write(
                builder.ptrtoint(found, WORD), dtypes.int64, winners
            )
            window = moved(builder, column, (moved(builder, row, (layer, job.rows)), job.columns))
            with each(builder, WORD(0), count) as lane:
                plane, place = builder.add(first, lane), word(found, lane)
                to = moved(builder, window, (plane, windows))
                source = moved(builder, image, (moved(builder, place, (plane, job.pixels)), size))
                value = builder.load(pointer_to(builder, source, kind), align=1)
                builder.store(value, pointer_to(builder, moved(builder, pooled, (to, size)), kind))
                builder.store(place, pointer_to(builder, moved(builder, places, (to, 8)), WORD))

    def peaks(words: Native, operands: Native, task: int, scratch: int) -> None:
        job = _read_job(words)
        plane, end = task * job.task_planes, least((task + 1) * job.task_planes, job.planes)
        while plane < end:
            pool(words, operands, plane, least(lanes, end - plane))
            plane += lanes

    return object_code(TASK, peaks)
