"""Where a tensor's elements lie, and the arithmetic on shapes and strides that plans need."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from numbagrad.backend.dtypes import DType
from numbagrad.backend.weak import WeakValues

if TYPE_CHECKING:
    from numbagrad.backend.device import Device

Shape = tuple[int, ...]

MAX_RANK = 32
MAX_BYTES = 1 << 62


class Layout:
    """A device, a dtype, a shape and strides (in elements).

    Layouts are immutable and interned, so a plan is found by the identity of its operands'
    layouts, without hashing a shape.
    """

    __slots__ = (
        "__weakref__",
        "contiguous",
        "device",
        "dtype",
        "nbytes",
        "shape",
        "size",
        "strides",
    )
    device: Device
    dtype: DType
    shape: Shape
    strides: Shape
    size: int
    nbytes: int
    contiguous: bool

    def __new__(
        cls, device: Device, dtype: DType, shape: Shape, strides: Shape | None = None
    ) -> Layout:
        dense = dense_strides(shape)
        if strides is None or 0 in shape:
            strides = dense
        elif 1 in shape:  # such a stride is never used, and must not tell layouts apart
            strides = tuple(
                d if n == 1 else s for n, s, d in zip(shape, strides, dense, strict=True)
            )
        key = (device, dtype, shape, strides)
        self = _interned.get(key)
        if self is not None:
            return self
        if len(shape) > MAX_RANK:
            raise ValueError(f"a tensor has at most {MAX_RANK} axes, but this one has {len(shape)}")
        if math.prod(n or 1 for n in shape) * dtype.itemsize > MAX_BYTES:
            raise MemoryError(f"a {dtype.name} tensor of shape {list(shape)} cannot be addressed")
        self = super().__new__(cls)
        # Equal sizes of any integer type share this layout, so the first must leave no trace.
        self.device, self.dtype = device, dtype
        self.shape, self.strides = tuple(map(int, shape)), tuple(map(int, strides))
        self.size = math.prod(self.shape)
        self.nbytes = self.size * dtype.itemsize
        self.contiguous = strides == dense
        return _interned.setdefault(key, self)

    def __repr__(self) -> str:
        return f"Layout({self.device}, {self.dtype.name}, {self.shape}, {self.strides})"

    def dense(self, shape: Shape | None = None, dtype: DType | None = None) -> Layout:
        """A contiguous layout on the same device; by default of the same shape and dtype."""
        return Layout(self.device, dtype or self.dtype, self.shape if shape is None else shape)

    def strided(self, shape: Sequence[int], strides: Sequence[int]) -> Layout:
        """Another way to look at the same memory."""
        return Layout(self.device, self.dtype, tuple(shape), tuple(strides))

    def broadcast_to(self, shape: Shape) -> Layout:
        """This layout repeated to ``shape``, which the caller has checked, by zero strides."""
        if shape == self.shape:
            return self
        kept = [0 if n == 1 else s for n, s in zip(self.shape, self.strides, strict=True)]
        return self.strided(shape, [0] * (len(shape) - len(kept)) + kept)

    def unbroadcast(self) -> Layout:
        """This layout with each axis that only repeats its values cut to size 1."""
        shape = [n if s else 1 for n, s in zip(self.shape, self.strides, strict=True)]
        return self.strided(shape, self.strides)

    def permuted(self, axes: Sequence[int]) -> Layout:
        """This layout with its axes in another order."""
        return self.strided([self.shape[a] for a in axes], [self.strides[a] for a in axes])

    def span(self) -> tuple[int, int]:
        """The half-open range of bytes that holds the elements, relative to the first one."""
        if not self.size:
            return 0, 0
        ends = [(n - 1) * s for n, s in zip(self.shape, self.strides, strict=True)]
        low, high = sum(e for e in ends if e < 0), sum(e for e in ends if e > 0) + 1
        return low * self.dtype.itemsize, high * self.dtype.itemsize


_interned = WeakValues[object, Layout]()


def dense_strides(shape: Sequence[int]) -> Shape:
    """Row-major strides."""
    strides, step = [], 1
    for size in reversed(shape):
        strides.append(step)
        step *= size or 1
    return tuple(reversed(strides))


def merge_axes(
    shape: Sequence[int], strides: Sequence[Sequence[int]]
) -> tuple[list[int], list[list[int]]]:
    """Join the neighbouring axes that every operand walks evenly, and drop those of size 1.

    The order of the elements is unchanged, and at least one axis remains.
    """
    sizes: list[int] = []
    merged: list[list[int]] = [[] for _ in strides]
    for axis, size in enumerate(shape):
        if size == 1:
            continue
        pairs = list(zip(merged, strides, strict=True))
        joins = bool(sizes) and all(new[-1] == old[axis] * size for new, old in pairs)
        if joins:
            size *= sizes.pop()
        sizes.append(size)
        for new, old in pairs:
            new[len(sizes) - 1 :] = [old[axis]]
    return (sizes, merged) if sizes else ([1], [[1] for _ in strides])


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def round_up(a: int, multiple: int) -> int:
    return ceil_div(a, multiple) * multiple


def byte_strides(layout: Layout) -> list[int]:
    return [stride * layout.dtype.itemsize for stride in layout.strides]
