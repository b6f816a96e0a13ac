"""Packs as Numba values, and formulas as functions of them.

A pack is the few values of one dtype that a thread works on together: a tuple that holds the
parts of each lane in turn. Kernels only hand packs on, so one kernel source serves every dtype.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.cuda import types

from kernels_cuda.codegen.emitter import Chunk, ScalarEmitter
from kernels_cuda.codegen.geometry import WIDE_BYTES
from kernels_cuda.codegen.native import WORD, Native, emitted
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Parts, Value, call, part_count, scalar_type
from numbagrad.backend.lowering import Program

_SHARED_ADDRESS_SPACE = 3
_INT = ir.IntType(32)
_WHOLE_WARP, _BUTTERFLY, _LAST_LANE = _INT(-1), _INT(3), _INT(31)


def pack_type(dtype: DType, lanes: int) -> Any:
    """The Numba type of a pack. Half types are held as their bits."""
    name = "uint16" if dtype in dtypes.HALVES else dtypes.real_part(dtype).name
    return types.UniTuple(getattr(types, name.replace("bool", "bool_")), lanes * part_count(dtype))


def scalars_type(program: Program) -> Any:
    """The Numba type of a program's run-time scalars."""
    return types.Tuple([pack_type(dtype, 1) for dtype in program.scalars])


def _lane(pack: Parts, dtype: DType, lane: int) -> Parts:
    """One lane's parts. A pack of one lane stands for that value in every lane."""
    count = part_count(dtype)
    return pack if len(pack) == count else pack[lane * count :][:count]


def _run(
    builder: Any, program: Program, packs: Sequence[Parts], scalars: Any, indices: Parts
) -> list[list[Value]]:
    """A pack for each output, with a lane for each of ``indices``."""
    results: list[list[Value]] = [[] for _ in program.outputs]
    for lane, index in enumerate(indices):
        tensors = [_lane(x, dtype, lane) for x, dtype in zip(packs, program.tensors, strict=False)]
        values = ScalarEmitter(builder).evaluate(program, tensors, scalars, index)
        for result, parts in zip(results, values, strict=True):
            result += parts
    return results


def function_of(program: Program, lanes: int) -> Native:
    """The program as a function of a pack for each tensor, then an int for each scalar."""

    @emitted(pack_type(program.outputs[0], lanes))
    def apply(builder: Any, *args: Any) -> Parts:
        scalars = [[scalar] for scalar in args[len(program.tensors) :]]
        return _run(builder, program, args, scalars, [None] * lanes)[0]

    return apply


def fetcher(program: Program, lanes: int, first: int = 0) -> Native:
    """``fetch(addresses, steps, count)`` loads the tensors, which come from ``first`` on."""
    chunks = [Chunk(dtype, lanes) for dtype in program.tensors]
    kinds = [types.UniTuple(getattr(types, f"uint{x.word.width}"), x.word_count) for x in chunks]

    @emitted(types.Tuple(kinds))
    def fetch(builder: Any, addresses: Parts, steps: Parts, count: Value) -> list[Parts]:
        operands = zip(chunks, addresses[first:], steps[first:], strict=False)
        return [chunk.load(builder, address, step, count) for chunk, address, step in operands]

    return fetch


def evaluator(program: Program, lanes: int) -> Native:
    """``evaluate(fetched, scalars, index, index_step)`` gives a pack for each output."""

    @emitted(types.Tuple([pack_type(dtype, lanes) for dtype in program.outputs]))
    def evaluate(builder: Any, fetched: Any, scalars: Any, index: Value, step: Value) -> Any:
        tensors = zip(program.tensors, fetched, strict=True)
        packs = [Chunk(dtype, lanes).values(builder, words) for dtype, words in tensors]
        indices = [builder.add(index, builder.mul(step, WORD(lane))) for lane in range(lanes)]
        return _run(builder, program, packs, scalars, indices)

    return evaluate


def scatterer(program: Program, lanes: int) -> Native:
    """``scatter(addresses, steps, count, packs)`` stores the outputs."""

    @emitted(types.void)
    def scatter(builder: Any, addresses: Parts, steps: Parts, count: Value, packs: Any) -> None:
        for dtype, at, step, pack in zip(program.outputs, addresses, steps, packs, strict=False):
            Chunk(dtype, lanes).store(builder, at, step, count, pack)

    return scatter


def loader(dtype: DType, lanes: int) -> Native:
    """``load(address, count)`` reads up to ``lanes`` adjacent elements."""
    chunk = Chunk(dtype, lanes)

    @emitted(pack_type(dtype, lanes))
    def load(builder: Any, address: Value, count: Value) -> Parts:
        return chunk.values(builder, chunk.load(builder, address, WORD(dtype.itemsize), count))

    return load


def storer(dtype: DType, lanes: int) -> Native:
    """``store(address, count, pack)`` writes up to ``lanes`` adjacent elements."""

    @emitted(types.void)
    def store(builder: Any, address: Value, count: Value, pack: Parts) -> None:
        Chunk(dtype, lanes).store(builder, address, WORD(dtype.itemsize), count, pack)

    return store


def strided_loader(dtype: DType, lanes: int) -> Native:
    """``load(address, step, count)`` reads up to ``lanes`` elements, ``step`` bytes apart."""
    chunk = Chunk(dtype, lanes)

    @emitted(pack_type(dtype, lanes))
    def load(builder: Any, address: Value, step: Value, count: Value) -> Parts:
        return chunk.values(builder, chunk.load(builder, address, step, count))

    return load


def strided_storer(dtype: DType, lanes: int) -> Native:
    """``store(address, step, count, pack)`` writes what ``strided_loader`` would read."""

    @emitted(types.void)
    def store(builder: Any, address: Value, step: Value, count: Value, pack: Parts) -> None:
        Chunk(dtype, lanes).store(builder, address, step, count, pack)

    return store


def masker(dtype: DType) -> Native:
    """``mask(pack, count, filler)`` takes the lanes from ``count`` on from another pack."""

    @emitted(lambda pack, count, filler: pack)
    def mask(builder: Any, pack: Parts, count: Value, filler: Parts) -> Parts:
        lanes = [WORD(at // part_count(dtype)) for at in range(len(pack))]
        kept = [builder.icmp_signed("<", lane, count) for lane in lanes]
        return list(map(builder.select, kept, pack, filler))

    return mask


def folder(combine: Program, lanes: int) -> Native:
    """``fold(pack)`` combines halves of a pack until it has only ``lanes``."""
    [dtype] = combine.outputs

    @emitted(pack_type(dtype, lanes))
    def fold(builder: Any, pack: Parts) -> Parts:
        while (half := len(pack) // 2) >= lanes * part_count(dtype):
            indices = [None] * (half // part_count(dtype))
            [pack] = _run(builder, combine, [pack[:half], pack[half:]], (), indices)
        return pack

    return fold


@emitted(lambda pack, distance: pack)
def shuffle_xor(builder: Any, pack: Parts, distance: Value) -> Parts:
    """The pack of the thread whose number differs by ``distance``. The whole warp must call it."""
    result = ir.LiteralStructType([_INT, ir.IntType(1)])
    partner = builder.trunc(distance, _INT)

    def exchange(word: Value) -> Value:
        args = _WHOLE_WARP, _BUTTERFLY, builder.trunc(word, _INT), partner, _LAST_LANE
        both = call(builder, "llvm.nvvm.shfl.sync.i32", result, *args)
        return builder.zext(builder.extract_value(both, 0), WORD)

    def shuffle(value: Value) -> Value:
        bits = {ir.FloatType(): _INT, ir.DoubleType(): WORD}.get(value.type, value.type)
        word = builder.zext(builder.bitcast(value, bits), WORD)
        other = exchange(word)
        if bits == WORD:
            high = exchange(builder.lshr(word, WORD(32)))
            other = builder.or_(other, builder.shl(high, WORD(32)))
        return builder.bitcast(builder.trunc(other, bits), value.type)

    return list(map(shuffle, pack))


class SharedArray:
    """Elements in a block's shared memory. Only one function may use each array."""

    def __init__(self, name: str, dtype: DType, count: int) -> None:
        self._name, self._dtype, self._count = name, dtype, count
        self._stored = scalar_type(dtypes.uint8 if dtype is dtypes.bool_ else dtype)

    def reader(self, lanes: int) -> Native:
        """``read(position)``"""

        @emitted(pack_type(self._dtype, lanes))
        def read(builder: Any, position: Value) -> Parts:
            cells = self._cells(builder, position, lanes * part_count(self._dtype))
            return [builder.trunc(builder.load(x), scalar_type(self._dtype)) for x in cells]

        return read

    def writer(self) -> Native:
        """``write(position, pack)``"""

        @emitted(types.void)
        def write(builder: Any, position: Value, pack: Parts) -> None:
            for part, cell in zip(pack, self._cells(builder, position, len(pack)), strict=True):
                builder.store(builder.zext(part, self._stored), cell)

        return write

    def _cells(self, builder: Any, position: Value, count: int) -> list[Value]:
        parts, array = part_count(self._dtype), builder.module.globals.get(self._name)
        if array is None:
            kind = ir.ArrayType(self._stored, self._count * parts)
            array = ir.GlobalVariable(builder.module, kind, self._name, _SHARED_ADDRESS_SPACE)
            array.linkage, array.align = "internal", WIDE_BYTES
            array.initializer = ir.Constant(kind, ir.Undefined)
        first = builder.mul(position, WORD(parts))
        return [builder.gep(array, [WORD(0), builder.add(first, WORD(i))]) for i in range(count)]
