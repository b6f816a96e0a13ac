"""The register tile under every product: matmul, attention and convolution."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

from numba.core import cgutils

from kernels_cpu.codegen.vectors import VectorEmitter
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Value

# A row's new totals, from the old ones, the address of its value of A, and the vectors of B.
Rule = Callable[[list[Value], Value, list[Value]], list[Value]]


def multiply_add(
    emitter: VectorEmitter,
    dtype: DType,
    totals: list[Value],
    a: Value,
    factors: list[Value],
    lanewise: bool = False,
) -> list[Value]:
    """The usual rule. With ``lanewise``, A has a value for each lane, and not one for all."""
    (x,) = emitter.load(a, dtype, not lanewise)
    pairs = zip(factors, totals, strict=True)
    return [emitter.intrinsic("fma", dtype, [x, factor, total]) for factor, total in pairs]


class RegisterTile:
    """Emits code on ``height`` rows of vectors of totals, which begin as ``start`` or as one of 0.

    Addresses are given for each vector, row by row.
    """

    def __init__(
        self, emitter: VectorEmitter, dtype: DType, height: int, start: Sequence[Value] = ()
    ) -> None:
        self.emitter, self.builder, self.dtype = emitter, emitter.builder, dtype
        row = start or [emitter.constant(0, dtype)]
        self._rows = [
            [cgutils.alloca_once_value(self.builder, x) for x in row] for _ in range(height)
        ]

    def step(self, lefts: Iterable[Value], factors: list[Value], rule: Rule | None = None) -> None:
        """One more term for every total. ``lefts`` has each row's address in A."""
        rule = rule or functools.partial(multiply_add, self.emitter, self.dtype)
        for row, a in zip(self._rows, lefts, strict=True):
            totals = rule([*map(self.builder.load, row)], a, factors)
            for total, slot in zip(totals, row, strict=True):
                self.builder.store(total, slot)

    def _each(self, addresses: Iterable[Value]) -> Iterator[tuple[Value, Value]]:
        return zip((slot for row in self._rows for slot in row), addresses, strict=True)

    def load(self, addresses: Iterable[Value]) -> None:
        for slot, address in self._each(addresses):
            self.builder.store(self.emitter.load(address, self.dtype)[0], slot)

    def add(self, addresses: Iterable[Value]) -> None:
        self.add_values(self.emitter.load(address, self.dtype)[0] for address in addresses)

    def add_values(self, values: Iterable[Value]) -> None:
        for slot, value in self._each(values):
            self.builder.store(self.builder.fadd(self.builder.load(slot), value), slot)

    def values(self) -> list[Value]:
        return [self.builder.load(slot) for row in self._rows for slot in row]

    def store(self, addresses: Iterable[Value]) -> None:
        for slot, address in self._each(addresses):
            self.emitter.store(address, self.dtype, [self.builder.load(slot)])
