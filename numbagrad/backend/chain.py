"""One kernel from a target and a source, made of launches that also use temporaries and tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from numbagrad.backend.device import Kernel, Storage
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout


class Operand(NamedTuple):
    """Elements of one of a chain's buffers."""

    buffer: int
    layout: Layout
    offset: int = 0

    def seen_as(self, layout: Layout) -> Operand:
        return Operand(self.buffer, layout, self.offset)

    def at(self, positions: range) -> Operand:
        """These positions on the last axis."""
        *batch, step = self.layout.strides
        shape = (*self.layout.shape[:-1], len(positions))
        offset = self.offset + positions.start * step * self.layout.dtype.itemsize
        layout = self.layout.strided(shape, (*batch, step * positions.step))
        return Operand(self.buffer, layout, offset)


class Chain:
    """Collects launches in order. A temporary lives from its first use to its last."""

    def __init__(self, target: Layout, source: Layout) -> None:
        self.target, self.source = Operand(0, target), Operand(1, source)
        self._tables: list[Storage | None] = [None, None]  # by buffer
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

    def kernel(self) -> Kernel:
        whole = [(0, 0), (1, 0)]
        used = [[(x.buffer, x.offset) for x in operands] for _, operands, _ in self._launches]
        if used == [whole] and not self._launches[0][2]:
            return self._launches[0][0]
        last_use = {buffer: at for at, places in enumerate(used) for buffer, _ in places}
        steps = [
            (kernel, used[at], scalars, [x for x in self._sizes if last_use[x] == at])
            for at, (kernel, _, scalars) in enumerate(self._launches)
        ]
        tables, sizes, allocate = self._tables[2:], self._sizes, self.target.layout.device.allocate
        zeros = [0] * len(tables)

        def launch_each(target: Storage, target_at: int, source: Storage, source_at: int) -> None:
            storages, starts = [target, source, *tables], [target_at, source_at, *zeros]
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
