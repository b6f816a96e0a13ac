"""Reading at the positions that an index tensor or a mask gives.

A negative index counts from the end, and one out of range raises IndexError. The gradients of a
repeated index add in the order of the index, in float32 for half types.
"""

from __future__ import annotations

from typing import Any

from numbagrad.backend.dtypes import bool_, int64
from numbagrad.backend.expr import Expr, where
from numbagrad.backend.layout import Layout, Shape, dense_strides
from numbagrad.backend.memo import memoised
from numbagrad.core.host import from_host
from numbagrad.core.maps import copy_of, filled
from numbagrad.core.place import place_of
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_axis, as_index_tensor, as_int, broadcast_shapes
from numbagrad.dispatch.classes import MOVES
from numbagrad.dispatch.definition import Function
from numbagrad.dispatch.keywords import DIM, OUT, UNARY, dim_second
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import different_places
from numbagrad.primitives.advanced_indexing import Selection, row_major
from numbagrad.primitives.along import take_along
from numbagrad.primitives.index_checks import checked_index
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.rows import Axes, find_true, take_rows, true_positions
from numbagrad.primitives.slicing import along
from numbagrad.primitives.transfer import operand_on
from numbagrad.primitives.views import broadcast_view, reshaped


def _checked_on(x: Tensor, index: Tensor, axis: int) -> Tensor:
    return checked_index(operand_on(index, x._layout.device), x._layout.shape[axis], axis=axis)


def _indexed_axis(x: Layout, axis: Any) -> int:
    if not x.shape:
        raise ValueError("a 0-d tensor has no axis to be indexed")
    return as_axis(axis, len(x.shape))


def select_slices(x: Tensor, index: Tensor, axis: Any) -> Selection:
    """Whole slices across ``axis``, for an index that is 0-d, a vector or a column."""
    axis, shape = _indexed_axis(x._layout, axis), index._layout.shape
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


@memoised
def element_shape(x: Layout, indices: Layout, axis: int, broadcast: bool) -> tuple[int, Shape]:
    """The checked axis, and the shape of the elements that ``indices`` names on it."""
    axis, shape, given = _indexed_axis(x, axis), list(x.shape), list(indices.shape)
    if len(given) != len(shape):
        raise ValueError(f"indices must have as many axes as shape {shape}, got {given}")
    if indices.device is not x.device:
        raise different_places(place_of(x.device), place_of(indices.device))
    sizes = []
    for other, (size, count) in enumerate(zip(shape, given, strict=True)):
        if other != axis and not (size in (count, 1) or count == 1 if broadcast else count <= size):
            raise ValueError(f"indices of shape {given} do not fit shape {shape} on axis {other}")
        sizes.append(size if broadcast and other != axis and count == 1 else count)
    return axis, tuple(sizes)


def _select_by_dim(select: Function, /, input: Tensor, dim: int, index: Tensor) -> Any:
    return select(input, as_index_tensor(index), dim)


@op(
    "tensor.search",
    method=True,
    keywords=UNARY | DIM,
    overload=dim_second(_select_by_dim),
    anomaly=MOVES,
    replays=True,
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
    replays=True,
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


@op("tensor.manipulation", method=True, anomaly=MOVES, replays=True)
def gather_nd(x: Tensor, index: Tensor, name: str | None = None) -> Tensor:
    """``out[i] = x[tuple(index[i])]``, where ``i`` runs over all but the last axis of ``index``."""
    return take_rows(*select_by_coordinates(x, index))


@op(
    "tensor.manipulation",
    method=True,
    aliases=["take_along_dim"],
    keywords=DIM | OUT | {"input": "arr"},
    anomaly=MOVES,
    replays=True,
)
def take_along_axis(arr: Tensor, indices: Tensor, axis: int, broadcast: bool = True) -> Tensor:
    """``out[i, j] = arr[i, indices[i, j]]`` for axis 1, and likewise at any rank.

    On the other axes the two broadcast; or else ``indices`` may be the smaller.
    """
    fit = element_shape(arr._layout, indices._layout, as_int("axis", axis), bool(broadcast))
    return take_along(arr, indices, *fit)


@op("tensor.search", method=True, keywords=UNARY, anomaly=MOVES)
def masked_select(x: Tensor, mask: Tensor, name: str | None = None) -> Tensor:
    """A vector of the elements where the bool ``mask`` is true; the two broadcast."""
    if mask._layout.dtype is not bool_:
        raise TypeError(f"mask must be a bool tensor, got {mask.dtype.name}")
    shape, mask = x._layout.shape, operand_on(mask, x._layout.device)
    if mask._layout.shape != shape:
        shape = broadcast_shapes([shape, mask._layout.shape])
        x, mask = broadcast_view(x, shape), broadcast_view(mask, shape)
    return take_rows(x, true_positions(mask), Axes(tuple(range(len(shape))), 0))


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
    flags = x if x._layout.dtype is bool_ else x.detach().astype(bool_)
    if (found := find_true(flags, flat=False)) is not None:
        return tuple(map(copy_of, found.T)) if as_tuple else found
    found, strides = true_positions(flags), dense_strides(shape)
    if as_tuple:
        return tuple(_coordinates(found, *axis) for axis in zip(strides, shape, strict=True))
    steps, sizes = (from_host(numbers, int64, device) for numbers in (strides, shape))
    return _coordinates(reshaped(found, (found.size, 1)), steps, sizes)
