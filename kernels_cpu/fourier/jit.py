"""The task function of a pass: it loads each of its tiles, runs the program, and stores it.

The operands are the program, the twiddle factors, the target and the source.
"""

from __future__ import annotations

from typing import Any

from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.native import (
    TASK,
    WORD,
    Native,
    divide,
    emitted,
    keep_small,
    least,
    object_code,
    pointer_to,
    reader,
    skip,
)
from kernels_cpu.fourier.abi import FourierJob, Moves, Step
from kernels_cpu.fourier.moves_jit import Mover
from kernels_cpu.fourier.steps_jit import emit_step
from kernels_cpu.fourier.tiles_jit import Tile
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

_read_job, _read_axis = reader(FourierJob), reader(4)
_JOB_WORDS, _MOVES_WORDS, _STEP_WORDS = (len(x._fields) for x in (FourierJob, Moves, Step))


def _words(builder: Any, address: Value, count: int) -> list[Value]:
    first = pointer_to(builder, address, WORD)
    return [builder.load(builder.gep(first, [WORD(i)])) for i in range(count)]


def build(dtype: DType, lanes: int) -> bytes:
    @emitted(types.void)
    def transform(
        builder: Any, fields: Value, program: Value, places: Value, lines: Value, scratch: Value
    ) -> None:
        job = FourierJob(*cgutils.unpack_tuple(builder, fields))
        target, source, twiddles = cgutils.unpack_tuple(builder, places)
        *moves, count = _words(builder, program, 2 * _MOVES_WORDS + 1)
        stores, loads = Moves(*moves[:_MOVES_WORDS]), Moves(*moves[_MOVES_WORDS:])
        steps = builder.add(program, WORD(8 * (len(moves) + 1)))
        tables = builder.add(steps, builder.mul(count, WORD(8 * _STEP_WORDS)))
        tile = Tile(builder, dtype, lanes, scratch, tables)

        loader = Mover(tile, loads, source, job.source_lane, job.source_step, lines)
        loader.emit(job.source_mode, stores=False)
        with tile.each(count) as number:
            step = _words(builder, tile.at(steps, number, 8 * _STEP_WORDS), _STEP_WORDS)
            emit_step(tile, Step(*step), twiddles)
        storer = Mover(tile, stores, target, job.target_lane, job.target_step, lines)
        storer.emit(job.target_mode, stores=True)

    def transform_tiles(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job = _read_job(words)
        first = task * job.task_tiles
        for tile in range(first, least(first + job.task_tiles, job.tiles)):
            twiddles, target, source = operands[1], operands[2], operands[3]
            lines = least(lanes, job.width - lanes * divide(tile, words[_JOB_WORDS])[1])
            position = tile
            for axis in range(job.axes):
                size, to_target, to_source, to_twiddles = _read_axis(
                    skip(words, _JOB_WORDS + 4 * axis)
                )
                position, along = divide(position, size)
                target, source = target + along * to_target, source + along * to_source
                twiddles += along * to_twiddles
            transform(job, operands[0], (target, source, twiddles), lines, scratch)

    return object_code(TASK, transform_tiles)
