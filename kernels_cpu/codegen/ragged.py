"""Loops over vectors in which the last may be incomplete, for kernels that are written as LLVM."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from kernels_cpu.codegen.native import WORD, pointer_to
from kernels_cpu.codegen.vectors import VectorEmitter
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value, call, scalar_type
from numbagrad.backend.lowering import Program

_INT = ir.IntType(32)


def lesser(builder: Any, a: Value | int, b: Value | int) -> Value:
    a, b = (WORD(x) if isinstance(x, int) else x for x in (a, b))
    return builder.select(builder.icmp_signed("<", a, b), a, b)


@contextlib.contextmanager
def each(builder: Any, start: Value, stop: Value, step: int = 1) -> Iterator[Value]:
    with cgutils.for_range_slice(builder, start, stop, WORD(step)) as (position, _):
        yield position


@contextlib.contextmanager
def each_run(builder: Any, stop: Value, size: Value) -> Iterator[tuple[Value, Value]]:
    """The start and the end of each piece of ``range(stop)``."""
    with cgutils.for_range_slice(builder, WORD(0), stop, size) as (start, _):
        yield start, lesser(builder, builder.add(start, size), stop)


class RaggedEmitter(VectorEmitter):
    """For real dtypes. A mask says which lanes touch memory; None means all."""

    def first_lanes(self, count: Value) -> Value:
        limit = self.repeat(self.builder.trunc(count, _INT))
        return self.builder.icmp_signed("<", limit.type(list(range(self.lanes))), limit)

    def each_vector(self, start: Value, stop: Value, body: Callable[[Value, Value], None]) -> None:
        """``body(position, mask)``, from a ``start`` that is a multiple of the lanes."""
        builder, whole = self.builder, self.builder.and_(stop, WORD(-self.lanes))
        with each(builder, start, whole, self.lanes) as position:
            body(position, None)
        with builder.if_then(builder.icmp_signed("<", whole, stop)):
            body(whole, self.first_lanes(builder.sub(stop, whole)))

    def read(self, address: Value, dtype: DType, mask: Value = None, repeat: bool = False) -> Value:
        if mask is None or repeat:
            return self.load(address, dtype, repeat)[0]
        kind = self.type_of(dtype)
        pointer, name = pointer_to(self.builder, address, kind), self._masked("load", dtype)
        return call(self.builder, name, kind, pointer, _INT(1), mask, kind(None))

    def write(self, address: Value, dtype: DType, value: Value, mask: Value = None) -> None:
        if mask is None:
            self.store(address, dtype, [value])
            return
        pointer, name = pointer_to(self.builder, address, value.type), self._masked("store", dtype)
        call(self.builder, name, ir.VoidType(), value, pointer, _INT(1), mask)

    def _masked(self, access: str, dtype: DType) -> str:
        return f"llvm.masked.{access}.v{self.lanes}{scalar_type(dtype).intrinsic_name}.p0"

    def apply(self, program: Program, *values: Value) -> Value:
        """Of a program with one output, which reads no scalar."""
        return self.evaluate(program, [[value] for value in values])[0][0]

    def fold(self, combine: Program, vector: Value) -> Value:
        """A vector of one lane, from combining the lanes by halves."""
        if self.lanes == 1:
            return vector
        half = RaggedEmitter(self.builder, self.lanes // 2)
        parts = [half.shuffle(vector, vector, range(at, at + half.lanes)) for at in (0, half.lanes)]
        return half.fold(combine, half.apply(combine, *parts))
