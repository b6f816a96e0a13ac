"""Where a tensor's elements lie, and the arithmetic on shapes and strides that plans need."""

from __future__ import annotations

import functools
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
_RECENT = 1024  # layouts that outlive their tensors, since those of temporaries soon come again


class Layout:
    """A device, a dtype, a shape and strides (in elements).

    Layouts are immutable and interned, so a plan is found by the identity of its operands'
    layouts, without hashing a shape.
    """

    __slots__ = (
        "__weakref__",
        "_span",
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
    _span: tuple[int, int] | None

    def __new__(
        cls, device: Device, dtype: DType, shape: Shape, strides: Shape | None = None
    ) -> Layout:
        return _intern(device, dtype, shape, strides)

    def __repr__(self) -> str:
        return f"Layout({self.device}, {self.dtype.name}, {self.shape}, {self.strides})"

    def dense(self, shape: Shape | None = None, dtype: DType | None = None) -> Layout:
        """A contiguous layout on the same device; by default of the same shape and dtype."""
        if shape is None and dtype is None and self.contiguous:
            return self
        sizes = self.shape if shape is None else shape
        return _intern(self.device, dtype or self.dtype, sizes, None)

    def strided(self, shape: Sequence[int], strides: Sequence[int]) -> Layout:
        """Another way to look at the same memory."""
        return _intern(self.device, self.dtype, tuple(shape), tuple(strides))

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
        if self._span is None:
            low, high = 0, 1
            for size, stride in zip(self.shape, self.strides, strict=True):
                if stride < 0:
                    low += (size - 1) * stride
                else:
                    high += (size - 1) * stride
            self._span = low * self.dtype.itemsize, high * self.dtype.itemsize
        return self._span


_interned = WeakValues[object, Layout]()


@functools.lru_cache(_RECENT)
def _intern(device: Device, dtype: DType, shape: Shape, strides: Shape | None) -> Layout:
    dense = dense_strides(shape)
    if strides is None or 0 in shape:
        strides = dense
    elif 1 in shape:  # such a stride is never used, and must not tell layouts apart
        strides = tuple([d if n == 1 else s for n, s, d in zip(shape, strides, dense, strict=True)])
    key = (device, dtype, shape, strides)
    layout = _interned.get(key)
    if layout is not None:
        return layout
    if len(shape) > MAX_RANK:
        raise ValueError(f"a tensor has at most {MAX_RANK} axes, but this one has {len(shape)}")
    layout = object.__new__(Layout)
    # Equal sizes of any integer type share this layout, so the first must leave no trace.
    layout.device, layout.dtype = device, dtype
    layout.shape, layout.strides = tuple(map(int, shape)), tuple(map(int, strides))
    layout.size = size = math.prod(layout.shape)
    if (size or math.prod(filter(None, layout.shape))) * dtype.itemsize > MAX_BYTES:
        raise MemoryError(f"a {dtype.name} tensor of shape {list(shape)} cannot be addressed")
    layout.nbytes, layout.contiguous = size * dtype.itemsize, strides == dense
    layout._span = (0, layout.nbytes) if layout.contiguous else None
    return _interned.setdefault(key, layout)


def dense_strides(shape: Sequence[int]) -> Shape:
    """Row-major strides."""
    strides, step = [], 1
    for size in shape[::-1]:
        strides.append(step)
        step *= size or 1
    return tuple(strides[::-1])


def merge_axes(
    shape: Sequence[int], strides: Sequence[Sequence[int]]
) -> tuple[list[int], list[list[int]]]:
    """Join the neighbouring axes that every operand walks evenly, and drop those of size 1.

    The order of the elements is unchanged, and at least one axis remains.
    """
    sizes: list[int] = []
    innermost: list[int] = []  # of the axes in each run, which gives it its strides
    for axis, size in enumerate(shape):
        if size == 1:
            continue
        if sizes:
            before = innermost[-1]
            for each in strides:
                if each[before] != each[axis] * size:
                    break
            else:
                sizes[-1], innermost[-1] = sizes[-1] * size, axis
                continue
        sizes.append(size)
        innermost.append(axis)
    if not sizes:
        return [1], [[1] for _ in strides]
    return sizes, [[each[axis] for axis in innermost] for each in strides]


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def round_up(a: int, multiple: int) -> int:
    return -(-a // multiple) * multiple


def byte_strides(layout: Layout) -> list[int]:
    itemsize = layout.dtype.itemsize
    return [stride * itemsize for stride in layout.strides]
