"""Floats of any type at any stride, as vectors of the type that they are computed in."""

from __future__ import annotations

import functools
from typing import Any

from llvmlite import ir

from kernels_cpu.codegen.addresses import emit_prefetch, moved
from kernels_cpu.codegen.native import WORD, pointer_to
from kernels_cpu.codegen.parts import holds
from kernels_cpu.codegen.ragged import RaggedEmitter, each, lesser
from kernels_cpu.codegen.vectors import VectorEmitter
from kernels_cpu.runtime.processor import converts_float16
from numbagrad.backend.dtypes import DType, computed_in
from numbagrad.backend.formula import conversion
from numbagrad.backend.llvm import Value, either, scalar_type


def transposed_square(emitter: VectorEmitter, rows: list[Value]) -> list[Value]:
    """The columns of as many vectors as each has lanes.

    It swaps ever larger off-diagonal blocks, which suits registers of any width.
    """
    n, rows = len(rows), list(rows)
    for bit in (1 << at for at in range(n.bit_length() - 1)):
        low = [n + j - bit if j & bit else j for j in range(n)]
        high = [pick + bit for pick in low]
        for i in (i for i in range(n) if not i & bit):
            pair = rows[i], rows[i + bit]
            rows[i], rows[i + bit] = emitter.shuffle(*pair, low), emitter.shuffle(*pair, high)
    return rows


class Elements(RaggedEmitter):
    """Of the ``stored`` type. A count of them may be negative, or more than the lanes."""

    def __init__(self, builder: Any, stored: DType, lanes: int) -> None:
        super().__init__(builder, lanes)
        self.stored, self.wide, self.size = stored, computed_in(stored), stored.itemsize

    def converted(self, value: Value, source: DType, target: DType) -> Value:
        return self.apply(conversion(source, target).lower(converts_float16()), value)

    def widened(self, raw: Value) -> Value:
        return self.converted(raw, self.stored, self.wide)

    def narrowed(self, value: Value) -> Value:
        return self.converted(value, self.wide, self.stored)

    def lines(self, addresses: list[Value], count: Value) -> list[Value]:
        """The first ``count`` neighbours from each address, as they are stored, and then zeros."""

        def read(mask: Value) -> list[Value]:
            return [self.read(address, self.stored, mask) for address in addresses]

        whole = holds(self.builder, count, ">=", self.lanes)
        return either(
            self.builder,
            whole,
            lambda: read(None),
            lambda: read(self.first_lanes(count)),
            likely=True,
        )

    def fetch(self, address: Value, stride: Value, count: Value) -> Value:
        """The same for one line, at any stride."""

        def gather() -> list[Value]:
            self.builder.store(self.type_of(self.stored)(None), self._spare)
            self._copy_singly(address, stride, count, inward=True)
            return [self.builder.load(self._spare)]

        def apart() -> list[Value]:
            repeats = self.builder.and_(
                holds(self.builder, stride, "==", 0), holds(self.builder, count, ">=", self.lanes)
            )
            return either(
                self.builder,
                repeats,
                lambda: self.load(address, self.stored, True),
                gather,
                likely=True,
            )

        together = holds(self.builder, stride, "==", self.size)
        return either(
            self.builder, together, lambda: self.lines([address], count), apart, likely=True
        )[0]

    def put(self, address: Value, stride: Value, count: Value, raw: Value) -> None:
        builder = self.builder
        with builder.if_else(holds(builder, stride, "==", self.size), likely=True) as ways:
            with ways[0], builder.if_else(holds(builder, count, ">=", self.lanes), True) as parts:
                with parts[0]:
                    self.write(address, self.stored, raw)
                with parts[1]:
                    self.write(address, self.stored, raw, self.first_lanes(count))
            with ways[1]:
                builder.store(raw, self._spare)
                self._copy_singly(address, stride, count, inward=False)

    @functools.cached_property
    def _spare(self) -> Value:
        with self.builder.goto_entry_block():
            return self.builder.alloca(self.type_of(self.stored))

    def _copy_singly(self, address: Value, stride: Value, count: Value, inward: bool) -> None:
        builder, element = self.builder, scalar_type(self.stored)
        lanes = builder.bitcast(self._spare, element.as_pointer())
        with each(builder, WORD(0), lesser(builder, count, self.lanes)) as lane:
            far = pointer_to(builder, moved(builder, address, (lane, stride)), element)
            source, target = (far, builder.gep(lanes, [lane]))[:: 1 if inward else -1]
            builder.store(builder.load(source, align=1), target, align=1)

    def square(
        self, start: Value, stride: Value, lines: Value, count: Value, ahead: Value
    ) -> list[Value]:
        """``count`` neighbours from each of the ``lines``, with a line in each lane, as words.

        A word holds two neighbours of a half type. Lanes beyond the last line repeat it. What lies
        so many bytes ``ahead`` is prefetched.
        """
        builder, last = self.builder, self.builder.sub(lines, WORD(1))
        starts = [
            moved(builder, start, (lesser(builder, i, last), stride)) for i in range(self.lanes)
        ]
        for address in starts:
            emit_prefetch(builder, builder.add(address, ahead))
        line = Elements(builder, self.stored, self.lanes * self.per_word)
        words = ir.VectorType(ir.IntType(8 * self.wide.itemsize), self.lanes)
        return transposed_square(
            self, [builder.bitcast(x, words) for x in line.lines(starts, count)]
        )

    @property
    def per_word(self) -> int:
        return self.wide.itemsize // self.size

    def in_word(self, word: Value) -> list[Value]:
        """Its one or two elements, widened."""
        builder, raw = self.builder, self.type_of(self.stored)
        if self.per_word == 1:
            return [builder.bitcast(word, raw)]
        high = builder.lshr(word, word.type([16] * self.lanes))
        return [self.widened(builder.trunc(x, raw)) for x in (word, high)]
