"""Diagonals and triangles of matrices. A positive offset is above the main diagonal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numbagrad.backend.expr import where
from numbagrad.backend.layout import Layout
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.maps import filled
from numbagrad.core.place import device_at
from numbagrad.core.tensor import Scalar, Tensor
from numbagrad.dispatch.arguments import (
    as_axes,
    as_index_dtype,
    as_int,
    as_number,
    as_shape,
    as_tensor_list,
)
from numbagrad.dispatch.classes import MOVES
from numbagrad.dispatch.keywords import INPUT, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import run
from numbagrad.ops.reduce.scans import cumprod
from numbagrad.ops.shape.joining import concat
from numbagrad.ops.shape.manipulation import flip
from numbagrad.primitives.advanced_indexing import assignable
from numbagrad.primitives.counting import positions
from numbagrad.primitives.generating import constant
from numbagrad.primitives.inplace import by_copy
from numbagrad.primitives.joining import block_diagonal
from numbagrad.primitives.pointwise import NUMBER, Pointwise, admit
from numbagrad.primitives.triangle_indices import triangle_indices
from numbagrad.primitives.views import Put, Window, broadcast_view, reshaped, windowed
from numbagrad.primitives.writes import write


def _window(x: Layout, offset: int, first: int, second: int) -> Window:
    others = x.permuted([axis for axis in range(len(x.shape)) if axis not in (first, second)])
    row, column, down, across = max(-offset, 0), max(offset, 0), x.strides[first], x.strides[second]
    length = max(min(x.shape[first] - row, x.shape[second] - column), 0)
    part = x.strided((*others.shape, length), (*others.strides, down + across))
    return Window(x, part, (row * down + column * across) * x.dtype.itemsize if part.size else 0)


def _chosen(ndim: int, offset: Any, first: Any, second: Any) -> tuple[int, ...]:
    if ndim < 2:
        raise ValueError(f"expected at least 2 axes, got {ndim}")
    return as_int("offset", offset), *as_axes([first, second], ndim)


@op("tensor.linalg", method=True, keywords=INPUT | {"A": "x"}, anomaly=MOVES, replays=True)
def diagonal(
    x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """A view of the diagonals in the planes of two axes, which give way to one new last axis."""
    return windowed(x, _window, *_chosen(x.ndim, offset, axis1, axis2))


@op("tensor.math", method=True, keywords=INPUT, anomaly=MOVES, replays=True)
def trace(
    x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """The sum of each ``diagonal``."""
    return diagonal(x, offset, axis1, axis2).sum(-1)


@op("tensor.creation", method=True, anomaly=MOVES, replays=True)
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Square matrices on the axes ``dim1`` and ``dim2``, with the last axis as their diagonal."""
    chosen, shape = _chosen(input.ndim + 1, offset, dim1, dim2), list(input._layout.shape)
    side = shape.pop() + abs(chosen[0])
    for axis in sorted(chosen[1:]):
        shape.insert(axis, side)
    window = _window(input._layout.dense(tuple(shape)), *chosen)
    result: Tensor = run(Put(window, keeps=False, writes=True), (input,))
    return result


@op("tensor.creation", method=True, keywords=INPUT, anomaly=MOVES, replays=True)
def diagflat(x: Tensor, offset: int = 0, name: str | None = None) -> Tensor:
    """A square matrix with the flattened ``x`` as a diagonal."""
    return diag_embed(reshaped(x, (x._layout.size,)), offset)


@op("tensor.creation", method=True, keywords=UNARY, anomaly=MOVES, replays=True)
def diag(x: Tensor, offset: int = 0, padding_value: Scalar = 0, name: str | None = None) -> Tensor:
    """A copy of a matrix's diagonal; or from a vector, a matrix padded with ``padding_value``."""
    if x.ndim > 2:
        raise ValueError(f"expected a vector or a matrix, got shape {x.shape}")
    if x.ndim == 2:
        return diagonal(x, offset).clone()
    side, padding = (
        x.size + abs(as_int("offset", offset)),
        as_number("padding_value", padding_value),
    )
    if type(padding) is int and not padding and x.ndim:
        return diag_embed(x, offset)
    result = filled(x._layout.dense((side, side)), padding)
    write(diagonal(result, offset), x)
    return result


@op("tensor.manipulation", method=True, keywords=INPUT, anomaly=MOVES, replays=True)
def diagonal_scatter(
    x: Tensor, y: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """A copy of ``x`` with ``y`` in place of that ``diagonal``."""
    window = _window(x._layout.dense(), *_chosen(x.ndim, offset, axis1, axis2))
    values = assignable(y, x, window.part.shape)
    result: Tensor = run(Put(window, keeps=True, writes=True), (x, values))
    return result


@op("tensor.manipulation", method=True, inplace=by_copy, anomaly=MOVES, replays=True)
def fill_diagonal_tensor(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None
) -> Tensor:
    """``diagonal_scatter``, with other names for the axes."""
    return diagonal_scatter(x, y, offset, dim1, dim2)


@op(method=True, writes=True, anomaly=MOVES)
def fill_diagonal_(
    x: Tensor, value: Scalar, offset: int = 0, wrap: bool = False, name: str | None = None
) -> Tensor:
    """Set a diagonal to ``value``, and return this tensor. Above 2 axes, all must be of one size.

    With ``wrap``, the diagonal of a tall matrix starts again, one row after it has ended.
    """
    number, shape, part = as_number("value", value), x._layout.shape, diagonal(x, offset, 0, -1)
    if len(shape) > 2 and len(set(shape)) > 1:
        raise ValueError(f"above 2 axes all sizes must be equal, got shape {x.shape}")
    while len(part._layout.shape) > 1:
        part = diagonal(part, max(-offset, 0), -1, 0)
    write(part, number)
    if wrap and len(shape) == 2:
        for top in range(shape[1] + 1, shape[0], shape[1] + 1):
            write(diagonal(x[top:], offset), number)
    return x


_lower = Pointwise("tril", lambda row, column, k, x: where(column - row <= k, x, False), raw=3)
_upper = Pointwise("triu", lambda row, column, k, x: where(column - row >= k, x, False), raw=3)


def _triangle(keep: Pointwise, x: Tensor, offset: Any) -> Tensor:
    if len(x._layout.shape) < 2:
        raise ValueError(f"expected at least 2 axes, got shape {x.shape}")
    rows, columns = x._layout.shape[-2:]
    bounded = min(max(as_int("diagonal", offset), -rows), columns)
    return keep(positions(x, (rows, 1)), positions(x, (columns,)), bounded, x)


@op("tensor.creation", method=True, inplace=by_copy, keywords=UNARY, anomaly=MOVES, replays=True)
def tril(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    """The matrices in the last two axes, with zeros above that diagonal."""
    return _triangle(_lower, x, diagonal)


@op("tensor.creation", method=True, inplace=by_copy, keywords=UNARY, anomaly=MOVES, replays=True)
def triu(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    """The matrices in the last two axes, with zeros below that diagonal."""
    return _triangle(_upper, x, diagonal)


def _triangle_indices(upper: bool, row: int, col: int | None, offset: int, dtype: Any) -> Tensor:
    wanted, (rows, columns) = as_index_dtype(dtype), as_shape([row, row if col is None else col])
    return triangle_indices(device_at(), wanted, rows, columns, as_int("offset", offset), upper)


@op("tensor.creation", anomaly=MOVES, replays=True)
def tril_indices(row: int, col: int | None, offset: int = 0, dtype: DTypeLike = "int64") -> Tensor:
    """The rows and the columns, as ``[2, count]``, that ``tril`` keeps of a matrix of this size."""
    return _triangle_indices(False, row, col, offset, dtype)


@op("tensor.creation", anomaly=MOVES, replays=True)
def triu_indices(
    row: int, col: int | None = None, offset: int = 0, dtype: DTypeLike = "int64"
) -> Tensor:
    """The rows and the columns, as ``[2, count]``, that ``triu`` keeps of a matrix of this size."""
    return _triangle_indices(True, row, col, offset, dtype)


@op("tensor.manipulation", anomaly=MOVES, replays=True)
def block_diag(inputs: Sequence[Tensor], name: str | None = None) -> Tensor:
    """A matrix with these matrices along its diagonal. A vector counts as one row."""
    return block_diagonal(as_tensor_list("inputs", inputs))


@op("tensor.math", method=True, anomaly=MOVES, replays=True)
def vander(
    x: Tensor, n: int | None = None, increasing: bool = False, name: str | None = None
) -> Tensor:
    """The powers of a vector from ``n - 1`` down to 0, as columns; by default a square matrix."""
    if x.ndim != 1:
        raise ValueError(f"expected a vector, got shape {x.shape}")
    admit(NUMBER, x.dtype)
    count = x.size if n is None else as_int("n", n)
    if count < 0:
        raise ValueError(f"n cannot be negative, got {count}")
    first = constant(x._layout.dense((x.size, min(count, 1))), 1)
    rest = broadcast_view(reshaped(x, (x.size, 1)), (x.size, max(count - 1, 0)))
    powers = cumprod(concat([first, rest], 1), 1)
    return powers if increasing else flip(powers, 1)
