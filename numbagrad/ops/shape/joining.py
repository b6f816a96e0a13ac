"""Joining tensors along an axis, and splitting them: each is the other's gradient."""

from __future__ import annotations

from collections.abc import Sequence

from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_axis, as_int, as_ints, as_tensor_list
from numbagrad.dispatch.classes import MOVES
from numbagrad.dispatch.keywords import DIM, INPUT, OUT
from numbagrad.dispatch.registry import op
from numbagrad.primitives.joining import concatenated, divided, stacked, unbound


@op(
    "tensor.manipulation",
    aliases=["cat", "concatenate"],
    keywords=DIM | OUT | {"tensors": "x"},
    anomaly=MOVES,
    replays=True,
)
def concat(x: Sequence[Tensor], axis: int = 0, name: str | None = None) -> Tensor:
    """The tensors joined along an existing axis."""
    parts = as_tensor_list("x", x)
    return concatenated(parts, axis)


@op("tensor.manipulation", keywords=DIM | OUT | {"tensors": "x"}, anomaly=MOVES, replays=True)
def stack(x: Sequence[Tensor], axis: int = 0, name: str | None = None) -> Tensor:
    """Tensors of one shape, joined along a new axis."""
    parts = as_tensor_list("x", x)
    for part in parts:
        if part._layout.shape != parts[0]._layout.shape:
            raise ValueError(
                f"expected tensors of one shape, got {parts[0].shape} and {part.shape}"
            )
    return stacked(parts, axis)


def axis_and_size(x: Tensor, axis: int) -> tuple[int, int]:
    if not x._layout.shape:
        raise ValueError("a 0-d tensor has no axis to be divided along")
    axis = as_axis(axis, x.ndim)
    return axis, x._layout.shape[axis]


@op("tensor.manipulation", method=True, anomaly=MOVES, replays=True)
def split(x: Tensor, num_or_sections: Ints, axis: int = 0, name: str | None = None) -> list[Tensor]:
    """Copies of consecutive parts: so many equal ones, or listed sizes, of which one may be -1."""
    axis, size = axis_and_size(x, axis)
    if isinstance(num_or_sections, list | tuple):
        sizes = list(as_ints("num_or_sections", num_or_sections))
        if sizes.count(-1) == 1:
            sizes[sizes.index(-1)] = size - sum(sizes) - 1
        if min(sizes, default=-1) < 0 or sum(sizes) != size:
            raise ValueError(f"sizes {list(num_or_sections)} do not add up to {size}")
    else:
        count = as_int("the number of parts", num_or_sections)
        if not 0 < count <= (size or 1 << 16) or size % count:
            raise ValueError(f"an axis of size {size} cannot be cut into {count} equal parts")
        sizes = [size // count] * count
    return divided(x, sizes, axis)


@op("tensor.manipulation", method=True, keywords=INPUT | DIM, anomaly=MOVES, replays=True)
def chunk(x: Tensor, chunks: int, axis: int = 0, name: str | None = None) -> list[Tensor]:
    """Copies of ``chunks`` equal, consecutive parts."""
    return split(x, as_int("chunks", chunks), axis)


@op("tensor.manipulation", method=True, keywords=DIM, anomaly=MOVES, replays=True)
def unbind(input: Tensor, axis: int = 0) -> list[Tensor]:
    """A view of each position along ``axis``."""
    return unbound(input, axis_and_size(input, axis)[0])
