"""Short loops over elements in memory, which the factoring kernels inline.

With several ``lanes``, an element is a vector that has a value for each matrix of a group.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kernels_cpu.codegen.addresses import moved
from kernels_cpu.codegen.native import WORD, Native, emitted, pointer_to
from kernels_cpu.codegen.ragged import RaggedEmitter, each
from kernels_cpu.factoring.abi import LINE
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value, call

_INT = ir.IntType(32)


class Elements(RaggedEmitter):
    """An emitter for one dtype."""

    def __init__(self, builder: Any, dtype: DType, lanes: int) -> None:
        super().__init__(builder, lanes)
        self.dtype, self.bits = dtype, dtypes.int32 if dtype.itemsize == 4 else dtypes.int64
        self.infinity = infinite_key(dtype)

    def get(self, address: Value, *steps: tuple[Any, Any]) -> Value:
        return self.read(moved(self.builder, address, *steps), self.dtype)

    def put(self, value: Value, address: Value, *steps: tuple[Any, Any]) -> None:
        self.write(moved(self.builder, address, *steps), self.dtype, value)

    def number(self, value: float) -> Value:
        return self.constant(value, self.dtype)

    def whole(self, value: int | Value) -> Value:
        """An integer as wide as an element, in each lane."""
        kind = self.type_of(self.bits)
        if isinstance(value, int):
            return kind([value] * self.lanes)
        return self.repeat(self.builder.trunc(value, kind.element))

    def exact(self, name: str, *args: Value) -> Value:
        return self.intrinsic(name, self.dtype, args)

    def pick(self, comparison: str, a: Value, b: Value) -> Value:
        """The lesser or the greater of two integers."""
        return self.builder.select(self.builder.icmp_signed(comparison, a, b), a, b)

    def key(self, value: Value) -> Value:
        """An integer that orders magnitudes. Every nan has the one above that of inf."""
        bits = self.builder.bitcast(self.exact("fabs", value), self.type_of(self.bits))
        return self.pick("<", bits, self.whole(self.infinity + 1))

    def ranking(self) -> tuple[Callable[[Value, Value], None], Callable[[], list[Value]]]:
        """``enter(value, position)``, and what gives each lane's top key and its first position."""
        builder = self.builder
        slots = [cgutils.alloca_once_value(builder, self.whole(0)) for _ in range(2)]

        def enter(value: Value, position: Value) -> None:
            key = self.key(value)
            wins = builder.icmp_signed(">", key, builder.load(slots[0]))
            for slot, new in zip(slots, (key, self.whole(position)), strict=True):
                builder.store(builder.select(wins, new, builder.load(slot)), slot)

        return enter, lambda: [*map(builder.load, slots)]

    def to_word(self, integer: Value) -> Value:
        """Of a vector, its first lane."""
        if isinstance(integer.type, ir.VectorType):
            integer = self.builder.extract_element(integer, _INT(0))
        return self.builder.sext(integer, WORD)


def infinite_key(dtype: DType) -> int:
    return 0xFF << 23 if dtype.itemsize == 4 else 0x7FF << 52


def on_elements(result: Any = types.void) -> Callable[[Callable[..., Any]], Native]:
    """From ``emit(elements, *words)``, what gives an intrinsic for a dtype and lanes."""

    def decorate(emit: Callable[..., Any]) -> Native:
        @functools.cache
        def make(dtype: DType, lanes: int = 1) -> Native:
            def body(builder: Any, *args: Value) -> Any:
                return emit(Elements(builder, dtype, lanes), *args)

            return emitted(result)(body)

        return make

    return decorate


@on_elements()
def subtracter(
    e: Elements, y: Value, y_step: Value, x: Value, x_step: Value, count: Value, factor: Value
) -> None:
    """``y -= x * factor``"""
    negated = e.builder.fneg(e.get(factor))
    with each(e.builder, WORD(0), count) as at:
        total = e.exact("fma", negated, e.get(x, (at, x_step)), e.get(y, (at, y_step)))
        e.put(total, y, (at, y_step))


@on_elements()
def divider(e: Elements, y: Value, step: Value, count: Value, divisor: Value) -> None:
    """``y /= divisor``, unless that is 0."""
    by = e.get(divisor)
    by = e.builder.select(e.builder.fcmp_ordered("==", by, e.number(0)), e.number(1), by)
    with each(e.builder, WORD(0), count) as at:
        e.put(e.builder.fdiv(e.get(y, (at, step)), by), y, (at, step))


@on_elements()
def mover(e: Elements, y: Value, y_step: Value, x: Value, x_step: Value, count: Value) -> None:
    """``y = x``"""
    with each(e.builder, WORD(0), count) as at:
        e.put(e.get(x, (at, x_step)), y, (at, y_step))


@on_elements()
def ones_writer(e: Elements, y: Value, step: Value, count: Value) -> None:
    """``y = 1``"""
    with each(e.builder, WORD(0), count) as at:
        e.put(e.number(1), y, (at, step))


@on_elements()
def exchanger(e: Elements, x: Value, y: Value, step: Value, count: Value) -> None:
    """``x, y = y, x``"""
    with each(e.builder, WORD(0), count) as at:
        first, second = e.get(x, (at, step)), e.get(y, (at, step))
        e.put(second, x, (at, step))
        e.put(first, y, (at, step))


@on_elements()
def row_exchanger(e: Elements, x: Value, y: Value, count: Value) -> None:
    """The same for neighbouring scalars."""
    wide = RaggedEmitter(e.builder, LINE // e.dtype.itemsize)

    def exchange(at: Value, mask: Value) -> None:
        places = [moved(e.builder, row, (at, e.dtype.itemsize)) for row in (x, y)]
        values = [wide.read(place, e.dtype, mask) for place in places]
        for place, value in zip(places, values[::-1], strict=True):
            wide.write(place, e.dtype, value, mask)

    wide.each_vector(WORD(0), count, exchange)


@on_elements(types.int64)
def key_reader(e: Elements, x: Value) -> Value:
    """The key of a scalar's magnitude, which is 0 for a zero."""
    return e.to_word(e.key(e.get(x)))


@on_elements(types.int64)
def largest_finder(e: Elements, x: Value, count: Value) -> Value:
    """The first position of the greatest magnitude, or of a nan, among neighbouring scalars."""
    builder, size = e.builder, e.dtype.itemsize
    wide = Elements(builder, e.dtype, LINE // size)
    enter, results = wide.ranking()

    def look(at: Value, mask: Value) -> None:
        enter(wide.read(moved(builder, x, (at, size)), e.dtype, mask), at)

    def reduced(name: str, vector: Value) -> Value:
        intrinsic = f"llvm.vector.reduce.{name}.v{wide.lanes}i{8 * size}"
        return call(builder, intrinsic, vector.type.element, vector)

    wide.each_vector(WORD(0), count, look)
    keys, starts = results()
    is_top = builder.icmp_signed("==", keys, wide.repeat(reduced("smax", keys)))
    positions = builder.add(starts, starts.type(list(range(wide.lanes))))
    return e.to_word(reduced("umin", builder.select(is_top, positions, wide.whole(-1))))


@on_elements()
def lane_exchanger(
    e: Elements, choices: Value, own: Value, first: Value, step: Value, rows: Value, count: Value
) -> None:
    """Swaps the row ``own`` with that of ``rows`` from ``first`` which each lane's int32 names."""
    builder, flags = e.builder, ir.IntType(e.lanes)
    chosen = e.read(choices, dtypes.int32)
    with each(builder, WORD(0), rows) as i:
        mask = builder.icmp_signed("==", chosen, e.repeat(builder.trunc(i, _INT)))
        is_needed = builder.icmp_unsigned("!=", builder.bitcast(mask, flags), flags(0))
        with builder.if_then(is_needed), each(builder, WORD(0), count) as j:
            mine, other = e.get(own, (j, LINE)), e.get(first, (i, step), (j, LINE))
            e.put(builder.select(mask, other, mine), own, (j, LINE))
            e.put(builder.select(mask, mine, other), first, (i, step), (j, LINE))


@on_elements()
def fault_reporter(
    e: Elements, info: Value, lanes: Value, x: Value, step: Value, count: Value, finite: Value
) -> None:
    """Writes, as an int32, where from 1 the first element is zero or not ``finite``; or else 0."""
    builder = e.builder
    limit = e.whole(builder.sub(WORD(e.infinity + 2), builder.shl(finite, WORD(1))))
    found = cgutils.alloca_once_value(builder, e.whole(0))
    with each(builder, WORD(0), count) as back:
        position = builder.sub(count, back)
        key = e.key(e.get(x, (position, step), (-1, step)))
        fails = builder.or_(
            builder.icmp_signed("==", key, e.whole(0)), builder.icmp_signed(">=", key, limit)
        )
        builder.store(builder.select(fails, e.whole(position), builder.load(found)), found)
    positions = builder.trunc(builder.load(found), e.type_of(dtypes.int32))
    e.write(info, dtypes.int32, positions, e.first_lanes(lanes))


@emitted(types.void)
def clear(builder: Any, address: Value, nbytes: Value) -> None:
    cgutils.memset(builder, pointer_to(builder, address, ir.IntType(8)), nbytes, 0)


@emitted(types.int64)
def read_int32(builder: Any, address: Value) -> Value:
    return builder.sext(builder.load(pointer_to(builder, address, _INT), align=1), WORD)


@emitted(types.void)
def write_int32(builder: Any, address: Value, value: Value) -> None:
    builder.store(builder.trunc(value, _INT), pointer_to(builder, address, _INT), align=1)
