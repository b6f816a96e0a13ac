"""Vectors as Numba values, and formulas as functions of them.

Kernels state their lanes and do not rely on LLVM's loop vectoriser, which gives up on in-place
operands and cannot reorder a sum. LLVM maps the lanes onto whatever registers the CPU has, and
the results are the same.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from kernels_cpu.codegen.native import WORD, Native, emitted, pointer_to
from kernels_cpu.codegen.soft_fma import lacks_fma, soft_fma
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import (
    Emitter,
    Parts,
    Value,
    call,
    part_count,
    scalar_constant,
    scalar_type,
)
from numbagrad.backend.lowering import Program

_INT = ir.IntType(32)


class Vector(types.Type):
    """``lanes`` values of one dtype. A complex vector is two real ones."""

    def __init__(self, dtype: DType, lanes: int) -> None:
        self.element, self.lanes = dtype, lanes
        super().__init__(f"{dtype.name}x{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        part = ir.VectorType(scalar_type(vector.element), vector.lanes)
        super().__init__(manager, vector, ir.ArrayType(part, part_count(vector.element)))


class _Splat(ir.Constant):
    """A constant that is written once, and not for each lane."""

    def __init__(self, kind: Any, element: Value) -> None:
        self.type, self.constant = kind, [element] * kind.count

    def _get_reference(self) -> str:
        return f"splat ({self.constant[0]})"


@functools.cache
def _mask(picks: tuple[int, ...]) -> Value:
    return ir.Constant(ir.VectorType(_INT, len(picks)), list(picks))


class VectorEmitter(Emitter):
    """Formulas, loads and stores on a fixed number of lanes."""

    def __init__(self, builder: Any, lanes: int) -> None:
        super().__init__(builder)
        self.lanes = lanes

    def type_of(self, dtype: DType) -> Any:
        return ir.VectorType(scalar_type(dtype), self.lanes)

    def constant(self, value: float, dtype: DType) -> Value:
        return _Splat(self.type_of(dtype), scalar_constant(value, dtype))

    def intrinsic(self, name: str, dtype: DType, args: Parts) -> Value:
        if name == "fma" and dtype is dtypes.float32 and lacks_fma():
            return soft_fma(self.builder, args)
        suffix = f"v{self.lanes}f{8 * dtype.itemsize}"
        return call(self.builder, f"llvm.{name}.{suffix}", args[0].type, *args)

    def library(self, name: str, dtype: DType, needed: Value, default: Value, args: Parts) -> Value:
        builder, flags = self.builder, ir.IntType(self.lanes)
        result = cgutils.alloca_once_value(builder, default)
        any_needed = builder.icmp_unsigned("!=", builder.bitcast(needed, flags), flags(0))
        routine = name + "f" * (dtype is dtypes.float32)
        with (
            builder.if_then(any_needed, likely=False),
            cgutils.for_range(builder, WORD(self.lanes)) as lane,
        ):
            values = [builder.extract_element(arg, lane.index) for arg in args]
            value = call(builder, routine, values[0].type, *values)
            builder.store(builder.insert_element(builder.load(result), value, lane.index), result)
        return builder.select(needed, builder.load(result), default)

    def convert_half(self, value: Value, widen: bool) -> Value:
        builder, halves = self.builder, ir.VectorType(ir.HalfType(), self.lanes)
        if widen:
            return builder.fpext(builder.bitcast(value, halves), self.type_of(dtypes.float32))
        return builder.bitcast(builder.fptrunc(value, halves), self.type_of(dtypes.float16))

    def shuffle(self, a: Value, b: Value, picks: Sequence[int]) -> Value:
        return self.builder.shuffle_vector(a, b, _mask(tuple(picks)))

    def repeat(self, value: Value) -> Value:
        """A scalar in every lane."""
        single = self.builder.insert_element(ir.VectorType(value.type, 1)(None), value, _INT(0))
        return self.shuffle(single, single, [0] * self.lanes)

    def count_from(self, start: Value) -> Value:
        steps = ir.Constant(self.type_of(dtypes.int64), list(range(self.lanes)))
        return self.builder.add(self.repeat(start), steps)

    def load(self, address: Value, dtype: DType, repeat: bool = False) -> list[Value]:
        """Neighbouring elements; or with ``repeat``, the one at ``address`` in every lane."""
        count, lanes = part_count(dtype), 1 if repeat else self.lanes
        stored = ir.VectorType(_stored_type(dtype), count * lanes)
        raw = self.builder.load(pointer_to(self.builder, address, stored), align=1)
        if dtype is dtypes.bool_:
            raw = self.builder.icmp_unsigned("!=", raw, stored(None))
        if count == 1 and not repeat:
            return [raw]
        lane_starts = [count * (lane % lanes) for lane in range(self.lanes)]
        return [self.shuffle(raw, raw, [at + part for at in lane_starts]) for part in range(count)]

    def store(self, address: Value, dtype: DType, parts: Parts) -> None:
        raw, lanes = parts[0], self.lanes
        if dtype is dtypes.bool_:
            raw = self.builder.zext(raw, self.type_of(dtypes.uint8))
        elif len(parts) == 2:
            raw = self.shuffle(raw, parts[1], [i // 2 + i % 2 * lanes for i in range(2 * lanes)])
        self.builder.store(raw, pointer_to(self.builder, address, raw.type), align=1)

    def run(
        self, program: Program, addresses: Parts, repeats: Sequence[bool], scalars: Value, at: Value
    ) -> list[list[Value]]:
        """Evaluate on operands in memory. ``scalars`` is a tuple or list of two words for each."""
        tensors = list(map(self.load, addresses, program.tensors, repeats))
        words = (
            scalars if isinstance(scalars, list) else cgutils.unpack_tuple(self.builder, scalars)
        )
        values = [
            [
                self.repeat(self.builder.bitcast(word, scalar_type(dtype)))
                for word in words[2 * i :][:2]
            ]
            for i, dtype in enumerate(program.scalars)
        ]
        return self.evaluate(program, tensors, values, at)


def _stored_type(dtype: DType) -> Any:
    return scalar_type(dtypes.uint8 if dtype is dtypes.bool_ else dtype)


@functools.cache
def loader(dtype: DType, lanes: int) -> Native:
    """``load(address)``"""

    @emitted(Vector(dtype, lanes))
    def load(builder: Any, address: Value) -> Value:
        return VectorEmitter(builder, lanes).load(address, dtype)

    return load


@functools.cache
def storer(dtype: DType, lanes: int) -> Native:
    """``store(address, vector)``"""

    @emitted(types.void)
    def store(builder: Any, address: Value, vector: Value) -> None:
        VectorEmitter(builder, lanes).store(address, dtype, cgutils.unpack_tuple(builder, vector))

    return store


@functools.cache
def function_of(program: Program, lanes: int) -> Native:
    """The program as a function of a vector for each tensor, then an int for each scalar."""

    @emitted(Vector(program.outputs[0], lanes))
    def apply(builder: Any, *args: Value) -> Value:
        emitter, count = VectorEmitter(builder, lanes), len(program.tensors)
        tensors = [cgutils.unpack_tuple(builder, arg) for arg in args[:count]]
        return emitter.evaluate(program, tensors, [[emitter.repeat(x)] for x in args[count:]])[0]

    return apply
