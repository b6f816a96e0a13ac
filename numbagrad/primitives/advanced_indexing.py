"""Indices that hold tensors, masks or lists, turned into a view and some rows of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from numbagrad.backend.dtypes import Kind, bool_, int64
from numbagrad.backend.layout import Shape
from numbagrad.core.exposure import exposed, may_overlap
from numbagrad.core.host import array_of, from_host
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_number, broadcast_shapes, check_broadcasts_to
from numbagrad.primitives.index_checks import checked_index
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.rows import FIRST, Axes, true_positions
from numbagrad.primitives.slicing import resolve, sliced
from numbagrad.primitives.transfer import operand_on
from numbagrad.primitives.views import reshaped

NUMBERS = (int, float, complex, np.generic)


class Selection(NamedTuple):
    """The ``rows`` of ``part`` on ``axes``; its fields are the arguments of ``take_rows``."""

    part: Tensor
    rows: Tensor
    axes: Axes

    @property
    def shape(self) -> Shape:
        return self.axes.taken(self.part._layout.shape, self.rows._layout.shape)


def as_index(given: Any, x: Tensor) -> Tensor:
    """An integer or bool tensor on the place of ``x``."""
    device = x._layout.device
    if isinstance(given, Tensor):
        if given._layout.dtype.kind > Kind.INTEGER:
            raise TypeError(f"an index must hold integers or bools, got {given.dtype.name}")
        return operand_on(given, device)
    array = array_of(given)
    if array.dtype.kind not in "biu" and (array.size or array is given):
        raise TypeError(f"an index must hold integers or bools, got {given!r:.60}")
    return from_host(array, bool_ if array.dtype.kind == "b" else int64, device)


def assignable(value: Any, x: Tensor, shape: Shape) -> Tensor:
    """A tensor on the place of ``x`` that broadcasts to ``shape``."""
    if isinstance(value, NUMBERS):
        return filled(x._layout.dense(()), as_number("the value", value))
    device = x._layout.device
    if isinstance(value, Tensor) and value._layout is x._layout.dense(shape) and not exposed:
        return value
    tensor = (
        operand_on(value, device)
        if isinstance(value, Tensor)
        else from_host(value, x.dtype, device)
    )
    extra = tensor.ndim - len(shape)
    if extra > 0 and set(tensor._layout.shape[:extra]) == {1}:
        tensor = reshaped(tensor, tensor._layout.shape[extra:])
    check_broadcasts_to(tensor._layout.shape, shape)
    # A scatter sees overlap within a storage, but not that of two imports.
    return (
        tensor.clone() if tensor._storage is not x._storage and may_overlap(tensor, x) else tensor
    )


_next_axis = Pointwise("index", lambda rows, size, position: rows * size + position)


def row_major(coordinates: Sequence[Tensor], sizes: Sequence[int]) -> Tensor:
    """One row number from checked positions, which broadcast, on axes of these sizes."""
    rows = coordinates[0]
    for position, size in zip(coordinates[1:], sizes[1:], strict=True):
        rows = _next_axis(rows, size, position)
    return rows


def _axes_used(item: Any) -> int:
    if isinstance(item, Tensor):
        return item.ndim if item._layout.dtype is bool_ else 1
    return int(item is not None and item is not Ellipsis)


def select(x: Tensor, items: Sequence[Any]) -> Selection:
    """What NumPy's rules give for basic items and tensors from ``as_index``.

    But an int is always basic: it never decides where the axes of the index tensors go.
    """
    shape, basic = x._layout.shape, list[Any]()
    if len(items) == 1 and shape and items[0]._layout.dtype is not bool_:  # by far the most usual
        return Selection(x, checked_index(items[0], shape[0], axis=0), FIRST)
    for item in items:
        # A 0-d mask selects from a new axis of size 1.
        basic += [slice(None)] * _axes_used(item) or [None] if isinstance(item, Tensor) else [item]
    picks = resolve(basic, shape)

    skipped = len(shape) - sum(map(_axes_used, items))
    coordinates, sizes, indexed = [], [], list[int]()
    axis = kept = 0  # in `x` and in the view
    follows_gap = separated = False
    for item in items:
        used = skipped if item is Ellipsis else _axes_used(item)
        if isinstance(item, Tensor):
            coordinates.append(_positions(item, shape[axis : axis + used], axis))
            sizes.append(item.size if item._layout.dtype is bool_ else shape[axis])
            indexed += range(kept, kept + max(used, 1))
            kept, separated = indexed[-1] + 1, follows_gap
        elif item is None or item is Ellipsis or type(item) is slice:
            kept, follows_gap = kept + (1 if item is None else used), bool(indexed)
        axis += used
    try:
        broadcast_shapes(each._layout.shape for each in coordinates)
    except ValueError as error:
        raise IndexError(f"the indices' {error}") from None
    part = x if picks == [*map(range, shape[: len(picks)])] else sliced(x, picks)
    axes = Axes(tuple(indexed), 0 if separated else indexed[0])
    return Selection(part, row_major(coordinates, sizes), axes)


def _positions(item: Tensor, covered: Shape, axis: int) -> Tensor:
    if item._layout.dtype is not bool_:
        return checked_index(item, covered[0], axis=axis)
    if item._layout.shape != covered:
        raise IndexError(
            f"a mask of shape {item.shape} does not match the sizes {list(covered)} "
            f"that start at axis {axis}"
        )
    return true_positions(item)
