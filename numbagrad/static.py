"""``InputSpec``, where Paddle has it. There are no static graphs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from numpy.typing import NDArray

from numbagrad.core.dtype import DTypeLike, as_dtype
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_ints

__all__ = ["InputSpec"]


class InputSpec:
    """The shape and dtype of one input, for ``Model`` and ``summary``. None or -1 is any size."""

    def __init__(
        self,
        shape: Sequence[int | None],
        dtype: DTypeLike = "float32",
        name: str | None = None,
        stop_gradient: bool = False,
    ) -> None:
        if not isinstance(shape, list | tuple):
            raise TypeError(f"InputSpec: shape must be a list or tuple, got {type(shape).__name__}")
        self.shape = tuple(
            -1 if size is None else max(as_int("InputSpec: a size", size), -1) for size in shape
        )
        self.dtype, self.name, self.stop_gradient = as_dtype(dtype), name, stop_gradient

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> Self:
        """The spec of a tensor, under its own name by default."""
        if not isinstance(tensor, Tensor):
            raise TypeError(f"from_tensor: expected a Tensor, got {type(tensor).__name__}")
        return cls(tensor.shape, tensor.dtype, name or tensor.name)

    @classmethod
    def from_numpy(cls, ndarray: NDArray[Any], name: str | None = None) -> Self:
        """The spec of a NumPy array."""
        return cls(ndarray.shape, ndarray.dtype, name)

    def batch(self, batch_size: int | Sequence[int]) -> Self:
        """Put an axis of this size in front, in place."""
        sizes = as_ints("batch: batch_size", batch_size)
        if len(sizes) != 1:
            raise ValueError(f"batch: expected one size, got {batch_size}")
        self.shape = (*sizes, *self.shape)
        return self

    def unbatch(self) -> Self:
        """Drop the first axis, in place."""
        if not self.shape:
            raise ValueError("unbatch: the spec has no axes")
        self.shape = self.shape[1:]
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InputSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))

    def __repr__(self) -> str:
        return f"InputSpec({', '.join(f'{name}={value}' for name, value in vars(self).items())})"
