"""Emits the arithmetic on a tile's rows, and the loops that the steps of a program share."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from llvmlite import ir

from kernels_cpu.codegen.addresses import moved
from kernels_cpu.codegen.native import WORD, pointer_to
from kernels_cpu.codegen.ragged import RaggedEmitter, each
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value


class Row(NamedTuple):
    re: Value
    im: Value


class Tile:
    """``start`` is its address, and ``tables`` that of the program's tables."""

    def __init__(self, builder: Any, dtype: DType, lanes: int, start: Value, tables: Value) -> None:
        self.builder, self.emitter = builder, RaggedEmitter(builder, lanes)
        self.dtype, self.lanes, self.start, self.tables = dtype, lanes, start, tables
        self.vector_bytes, self.row_bytes = lanes * dtype.itemsize, 2 * lanes * dtype.itemsize

    def at(self, address: Value, count: Value | int, stride: Value | int) -> Value:
        return moved(self.builder, address, (count, stride))

    @contextlib.contextmanager
    def each(self, stop: Value, start: int = 0, step: int = 1) -> Iterator[Value]:
        with each(self.builder, WORD(start), stop, step) as position:
            yield position

    def table(self, offset: Value) -> Value:
        return self.builder.add(self.tables, offset)

    def listed(self, table: Value, index: Value | int) -> Value:
        """The address in the tile that a table of offsets names."""
        entry = pointer_to(self.builder, self.at(table, index, 4), ir.IntType(32))
        return self.builder.add(self.start, self.builder.zext(self.builder.load(entry), WORD))

    def number(self, table: Value, index: Value | int) -> Value:
        """A real number of a table, in every lane."""
        return self.emitter.read(self.at(table, index, self.dtype.itemsize), self.dtype, None, True)

    def factor(self, table: Value, index: Value | int) -> Row:
        """A complex one."""
        address = self.at(table, index, 2 * self.dtype.itemsize)
        return Row(self.number(address, 0), self.number(address, 1))

    def constant(self, value: float) -> Value:
        return self.emitter.constant(value, self.dtype)

    def read(self, address: Value) -> Value:
        return self.emitter.read(address, self.dtype)

    def write(self, address: Value, vector: Value) -> None:
        self.emitter.write(address, self.dtype, vector)

    def load(self, address: Value) -> Row:
        return Row(self.read(address), self.read(self.at(address, 1, self.vector_bytes)))

    def store(self, address: Value, row: Row) -> None:
        self.write(address, row.re)
        self.write(self.at(address, 1, self.vector_bytes), row.im)

    def fma(self, a: Value, b: Value, c: Value) -> Value:
        return self.emitter.intrinsic("fma", self.dtype, [a, b, c])

    def plus(self, a: Row, b: Row) -> Row:
        return Row(*map(self.builder.fadd, a, b))

    def minus(self, a: Row, b: Row) -> Row:
        return Row(*map(self.builder.fsub, a, b))

    def both(self, a: Row, b: Row) -> tuple[Row, Row]:
        """``a + b`` and ``a - b``"""
        return self.plus(a, b), self.minus(a, b)

    def both_turned(self, a: Row, b: Row) -> tuple[Row, Row]:
        """``a + i b`` and ``a - i b``"""
        add, subtract = self.builder.fadd, self.builder.fsub
        return Row(subtract(a.re, b.im), add(a.im, b.re)), Row(
            add(a.re, b.im), subtract(a.im, b.re)
        )

    def scaled(self, real: Value, a: Row, onto: Row | None = None) -> Row:
        if onto is None:
            return Row(self.builder.fmul(real, a.re), self.builder.fmul(real, a.im))
        return Row(self.fma(real, a.re, onto.re), self.fma(real, a.im, onto.im))

    def times(self, a: Row, b: Row) -> Row:
        re, im = self.builder.fmul(a.re, b.re), self.builder.fmul(a.im, b.re)
        return Row(self.fma(self.builder.fneg(a.im), b.im, re), self.fma(a.re, b.im, im))
