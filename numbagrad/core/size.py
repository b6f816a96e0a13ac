"""What ``Tensor.shape`` and ``Tensor.size`` give."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, SupportsIndex, overload

from numbagrad.backend.dtypes import Kind
from numbagrad.backend.layout import Shape
from numbagrad.core.dtype import SCALAR_KINDS


class Size(list[int]):
    """A shape: a list that also equals, and can be joined to, a tuple of sizes."""

    def __eq__(self, other: object) -> bool:
        return list.__eq__(self, list(other) if isinstance(other, tuple) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    @overload
    def __getitem__(self, index: SupportsIndex) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> Size: ...
    def __getitem__(self, index: Any) -> int | Size:
        found: Any = list.__getitem__(self, index)
        return Size(found) if type(index) is slice else found

    def __add__(self, other: Sequence[int]) -> Size:  # type: ignore[override]
        return Size([*self, *other]) if isinstance(other, list | tuple) else NotImplemented

    def __radd__(self, other: Sequence[int]) -> Size:
        return Size([*other, *self]) if isinstance(other, list | tuple) else NotImplemented

    def numel(self) -> int:
        """The product of the sizes."""
        return math.prod(self)


class ElementCount(int):
    """An integer that can also be called like PyTorch's ``size``."""

    _shape: Shape

    @overload
    def __call__(self) -> Size: ...
    @overload
    def __call__(self, dim: int) -> int: ...
    def __call__(self, dim: int | None = None) -> Size | int:
        if dim is None:
            return Size(self._shape)
        if not -len(self._shape) <= dim < len(self._shape):
            raise IndexError(f"size: shape {list(self._shape)} has no axis {dim}")
        return self._shape[dim]

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


SCALAR_KINDS[ElementCount] = Kind.INTEGER


@functools.lru_cache(1024)
def element_count(shape: Shape) -> ElementCount:
    count = ElementCount(math.prod(shape))
    count._shape = shape
    return count
