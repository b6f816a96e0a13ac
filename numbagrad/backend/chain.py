"""One kernel of a target and its sources, made of launches that use temporaries and tables."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from numbagrad.backend.device import Kernel, Storage
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import cast
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout


class Operand(NamedTuple):
    """Elements of one of a chain's buffers."""

    buffer: int
    layout: Layout
    offset: int = 0

    def seen_as(self, layout: Layout) -> Operand:
        return Operand(self.buffer, layout, self.offset)

    def at(self, positions: range, axis: int = -1) -> Operand:
        shape, strides = list(self.layout.shape), list(self.layout.strides)
        offset = self.offset + positions.start * strides[axis] * self.layout.dtype.itemsize
        shape[axis], strides[axis] = len(positions), strides[axis] * positions.step
        return Operand(self.buffer, self.layout.strided(shape, strides), offset)

    def in_rows(self, count: int, size: int, hop: int) -> Operand:
        """The last axis as ``count`` rows of ``size`` elements, which start ``hop`` apart."""
        *batch, step = self.layout.strides
        shape = (*self.layout.shape[:-1], count, size)
        return self.seen_as(self.layout.strided(shape, (*batch, hop * step, step)))


class Chain:
    """Collects launches in order. A temporary lives from its first use to its last."""

    def __init__(self, target: Layout, *sources: Layout) -> None:
        self.operands = [Operand(*numbered) for numbered in enumerate((target, *sources))]
        self.target, self.source = self.operands[:2]
        self._tables: list[Storage | None] = [None] * len(self.operands)  # by buffer
        self._sizes: dict[int, int] = {}  # of the temporaries
        self._launches: list[tuple[Kernel, Sequence[Operand], Sequence[float]]] = []

    def table(self, storage: Storage | None, layout: Layout) -> Operand:
        self._tables.append(storage)
        return Operand(len(self._tables) - 1, layout)

    def temporary(self, layout: Layout) -> Operand:
        """The layout must have no gaps."""
        self._sizes[len(self._tables)] = layout.nbytes
        return self.table(None, layout)

    def launch(self, kernel: Kernel, *operands: Operand) -> None:
        self._launches.append((kernel, operands, ()))

    def map(self, formula: Formula, operands: Sequence[Operand], *scalars: float) -> None:
        """``operands`` is the outputs, which may be empty, then inputs that broadcast to them."""
        first, count = operands[0].layout, len(formula.outputs)
        if first.size:
            layouts = [x.layout.broadcast_to(first.shape) for x in operands]
            kernel = first.device.plan_map(formula, layouts[:count], layouts[count:])
            self._launches.append((kernel, operands, scalars))

    def copy(self, target: Operand, source: Operand) -> None:
        self.map(conversion(source.layout.dtype, target.layout.dtype), [target, source])

    def clear(self, target: Operand) -> None:
        self.map(_zero(target.layout.dtype), [target])

    def kernel(self) -> Kernel:
        whole = [(x.buffer, 0) for x in self.operands]
        used = [[(x.buffer, x.offset) for x in operands] for _, operands, _ in self._launches]
        if used == [whole] and not self._launches[0][2]:
            return self._launches[0][0]
        last_use = {buffer: at for at, places in enumerate(used) for buffer, _ in places}
        steps = [
            (kernel, used[at], scalars, [x for x in self._sizes if last_use[x] == at])
            for at, (kernel, _, scalars) in enumerate(self._launches)
        ]
        tables, sizes = self._tables[len(whole) :], self._sizes
        zeros, allocate = [0] * len(tables), self.target.layout.device.allocate

        def launch_each(*memory: Any) -> None:
            storages, starts = [*memory[::2], *tables], [*memory[1::2], *zeros]
            for kernel, places, scalars, spent in steps:
                arguments: list[Any] = []
                for buffer, offset in places:
                    if storages[buffer] is None:
                        storages[buffer] = allocate(sizes[buffer])
                    arguments += storages[buffer], starts[buffer] + offset
                kernel(*arguments, *scalars)
                for buffer in spent:
                    storages[buffer] = None

        return launch_each


@functools.cache
def _zero(dtype: DType) -> Formula:
    return Formula.trace(lambda: cast(0, dtype), [])
