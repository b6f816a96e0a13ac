"""Reading at the positions that an index tensor or a mask gives.

A negative index counts from the end, and one out of range raises IndexError. The gradients of a
repeated index add in the order of the index, in float32 for half types.
"""

from __future__ import annotations

from typing import Any

from numbagrad.backend.dtypes import bool_, int64
from numbagrad.backend.expr import Expr, where
from numbagrad.backend.layout import dense_strides
from numbagrad.core.host import from_host
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_axis, as_index_tensor, broadcast_shapes
from numbagrad.dispatch.classes import MOVES
from numbagrad.dispatch.definition import Function
from numbagrad.dispatch.keywords import DIM, OUT, UNARY, dim_second
from numbagrad.dispatch.registry import op
from numbagrad.primitives.advanced_indexing import Selection, row_major
from numbagrad.primitives.index_checks import checked_index
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.rows import Axes, element_rows, take_rows, true_positions
from numbagrad.primitives.slicing import along
from numbagrad.primitives.transfer import operand_on
from numbagrad.primitives.views import broadcast_view, reshaped


def _checked_on(x: Tensor, index: Tensor, axis: int) -> Tensor:
    return checked_index(operand_on(index, x._layout.device), x._layout.shape[axis], axis=axis)


def _indexed_axis(x: Tensor, axis: Any) -> int:
    if not x._layout.shape:
        raise ValueError("a 0-d tensor has no axis to be indexed")
    return as_axis(axis, len(x._layout.shape))


def select_slices(x: Tensor, index: Tensor, axis: Any) -> Selection:
    """Whole slices across ``axis``, for an index that is 0-d, a vector or a column."""
    axis, shape = _indexed_axis(x, axis), index._layout.shape
    if shape[1:] == (1,):
        index = reshaped(index, shape[:1])
    elif len(shape) > 1:
        raise ValueError(f"index must have shape [], [n] or [n, 1], got {index.shape}")
    return Selection(x, _checked_on(x, index, axis), Axes((axis,), axis))


def select_by_coordinates(x: Tensor, index: Tensor) -> Selection:
    """The last axis of ``index`` holds a position on each of the first axes of ``x``."""
    shape, given = x._layout.shape, index._layout.shape
    if not given or given[-1] > len(shape):
        raise ValueError(
            f"the last axis of index must have at most {len(shape)} entries, one for an axis of "
            f"shape {x.shape}; got shape {index.shape}"
        )
    axes = range(given[-1])
    coordinates = [_checked_on(x, along(index, len(given) - 1, axis), axis) for axis in axes]
    if not coordinates:  # each names the whole tensor
        return Selection(x, filled(x._layout.dense(given[:-1], int64), 0), Axes((), 0))
    return Selection(x, row_major(coordinates, shape[: len(axes)]), Axes(tuple(axes), 0))


def select_elements(x: Tensor, indices: Tensor, axis: Any, broadcast: bool) -> Selection:
    """For each of ``indices``, the element that has that position on ``axis``, and else its own."""
    axis, shape = _indexed_axis(x, axis), x._layout.shape
    if len(indices._layout.shape) != len(shape):
        raise ValueError(f"indices must have as many axes as shape {x.shape}, got {indices.shape}")
    sizes = []
    for other, (size, count) in enumerate(zip(shape, indices._layout.shape, strict=True)):
        if other == axis:
            indices = _checked_on(x, indices, axis)
        elif not ((count == size or 1 in (count, size)) if broadcast else count <= size):
            raise ValueError(
                f"indices of shape {indices.shape} do not fit shape {x.shape} on axis {other}"
            )
        sizes.append(size if broadcast else count)
    rows = element_rows(shape, indices, axis, tuple(sizes))
    return Selection(x, rows, Axes(tuple(range(len(shape))), 0))


def _select_by_dim(select: Function, /, input: Tensor, dim: int, index: Tensor) -> Any:
    return select(input, as_index_tensor(index), dim)


@op(
    "tensor.search",
    method=True,
    keywords=UNARY | DIM,
    overload=dim_second(_select_by_dim),
    anomaly=MOVES,
)
def index_select(x: Tensor, index: Tensor, axis: int = 0, name: str | None = None) -> Tensor:
    """The slices of ``x`` at the positions ``index`` on ``axis``. A 0-d index drops the axis."""
    return take_rows(*select_slices(x, index, axis))


def _gather_by_dim(_: Function, /, input: Tensor, dim: int, index: Tensor) -> Tensor:
    return take_along_axis(input, as_index_tensor(index), dim, broadcast=False)


@op(
    "tensor.manipulation",
    method=True,
    keywords=UNARY,
    overload=dim_second(_gather_by_dim),
    anomaly=MOVES,
)
def gather(
    x: Tensor,
    index: Tensor | int,
    axis: Tensor | int | None = None,
    name: str | None = None,
    *,
    dim: int | None = None,
) -> Tensor:
    """``index_select``, by default on the first axis.

    ``gather(x, dim, index)``, with an int second or by name, is ``take_along_axis`` without
    broadcasting.
    """
    index = as_index_tensor(index)
    if dim is None:
        return take_rows(*select_slices(x, index, 0 if axis is None else axis))
    if axis is not None:
        raise ValueError("axis and dim cannot both be given")
    return take_along_axis(x, index, dim, broadcast=False)


@op("tensor.manipulation", method=True, anomaly=MOVES)
def gather_nd(x: Tensor, index: Tensor, name: str | None = None) -> Tensor:
    """``out[i] = x[tuple(index[i])]``, where ``i`` runs over all but the last axis of ``index``."""
    return take_rows(*select_by_coordinates(x, index))


@op(
    "tensor.manipulation",
    method=True,
    aliases=["take_along_dim"],
    keywords=DIM | OUT | {"input": "arr"},
    anomaly=MOVES,
)
def take_along_axis(arr: Tensor, indices: Tensor, axis: int, broadcast: bool = True) -> Tensor:
    """``out[i, j] = arr[i, indices[i, j]]`` for axis 1, and likewise at any rank.

    On the other axes the two broadcast; or else ``indices`` may be the smaller.
    """
    return take_rows(*select_elements(arr, indices, axis, broadcast))


@op("tensor.search", method=True, keywords=UNARY, anomaly=MOVES)
def masked_select(x: Tensor, mask: Tensor, name: str | None = None) -> Tensor:
    """A vector of the elements where the bool ``mask`` is true; the two broadcast."""
    if mask._layout.dtype is not bool_:
        raise TypeError(f"mask must be a bool tensor, got {mask.dtype.name}")
    shape = broadcast_shapes([x._layout.shape, mask._layout.shape])
    rows = true_positions(broadcast_view(operand_on(mask, x._layout.device), shape))
    return take_rows(broadcast_view(x, shape), rows, Axes(tuple(range(len(shape))), 0))


def _coordinate(position: Expr, stride: Expr, size: Expr) -> Expr:
    # A kernel's spare lanes hold leftovers, and the machine traps on a division by 0.
    stride, size = where(stride > 0, stride, 1), where(size > 0, size, 1)
    steps = position / stride
    return steps - steps / size * size


_coordinates = Pointwise("nonzero", _coordinate)


@op("tensor.search", method=True, keywords=UNARY, anomaly=MOVES)
def nonzero(x: Tensor, as_tuple: bool = False) -> Any:
    """The positions of the non-zero elements in row-major order, as int64 ``[count, ndim]``.

    With ``as_tuple``, a vector for each axis instead.
    """
    shape, device = x._layout.shape, x._layout.device
    found, strides = true_positions(x.detach().astype(bool_)), dense_strides(shape)
    if as_tuple:
        return tuple(_coordinates(found, *axis) for axis in zip(strides, shape, strict=True))
    steps, sizes = (from_host(numbers, int64, device) for numbers in (strides, shape))
    return _coordinates(reshaped(found, (found.size, 1)), steps, sizes)
