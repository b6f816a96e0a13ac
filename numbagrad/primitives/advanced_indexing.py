"""Indices that hold tensors, masks or lists, turned into a view and some rows of it."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from numbagrad.backend.dtypes import Kind, bool_, int64
from numbagrad.backend.layout import Layout, Shape
from numbagrad.core.exposure import may_overlap
from numbagrad.core.host import array_of, from_host
from numbagrad.core.maps import PLAN_LIMIT, filled
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_number, broadcast_shapes, check_broadcasts_to
from numbagrad.primitives.index_checks import checked_index
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.rows import FIRST, Axes, true_positions
from numbagrad.primitives.slicing import Pick, resolve, sliced
from numbagrad.primitives.transfer import operand_on
from numbagrad.primitives.views import reshaped

_INTEGER = Kind.INTEGER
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
        if given._layout.dtype.kind > _INTEGER:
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
    if type(item) is Layout:
        return len(item.shape) if item.dtype is bool_ else 1
    return int(item is not None and item is not Ellipsis)


def select(x: Tensor, items: Sequence[Any]) -> Selection:
    """What NumPy's rules give for basic items and tensors from ``as_index``.

    But an int is always basic: it never decides where the axes of the index tensors go.
    """
    shape = x._layout.shape
    if len(items) == 1 and shape and items[0]._layout.dtype is not bool_:  # by far the most usual
        return Selection(x, checked_index(items[0], shape[0], axis=0), FIRST)
    pattern, tensors = [], []
    for item in items:
        if isinstance(item, Tensor):
            tensors.append(item)
            item = item._layout
        pattern.append((item.start, item.stop, item.step) if type(item) is slice else item)
    picks, starts, sizes, axes = _route(shape, *pattern)
    coordinates = [*map(_positions, tensors, itertools.repeat(shape), starts)]
    part = x if picks is None else sliced(x, picks)
    if len(coordinates) == 1:
        return Selection(part, coordinates[0], axes)
    try:
        broadcast_shapes([each._layout.shape for each in coordinates])
    except ValueError as error:
        raise IndexError(f"the indices' {error}") from None
    return Selection(part, row_major(coordinates, sizes), axes)


class _Route(NamedTuple):
    """All of a selection that does not depend on the values of its tensors."""

    picks: list[Pick] | None  # of the view that the basic items give; None if that is the whole
    starts: list[int]  # each tensor's first axis
    sizes: list[int]  # and among how many positions it chooses
    axes: Axes


@functools.lru_cache(PLAN_LIMIT)
def _route(shape: Shape, *pattern: Any) -> _Route:
    """A tensor is given by its layout, and a slice by its bounds."""
    items, basic = [slice(*x) if type(x) is tuple else x for x in pattern], list[Any]()
    for item in items:
        # A 0-d mask selects from a new axis of size 1.
        basic += [slice(None)] * _axes_used(item) or [None] if type(item) is Layout else [item]
    picks = resolve(basic, shape)

    skipped = len(shape) - sum(map(_axes_used, items))
    starts, sizes, indexed = [], [], list[int]()
    axis = kept = 0  # in the tensor and in the view
    follows_gap = separated = False
    for item in items:
        used = skipped if item is Ellipsis else _axes_used(item)
        if type(item) is Layout:
            starts.append(axis)
            sizes.append(item.size if item.dtype is bool_ else shape[axis])
            indexed += range(kept, kept + max(used, 1))
            kept, separated = indexed[-1] + 1, follows_gap
        elif item is None or item is Ellipsis or type(item) is slice:
            kept, follows_gap = kept + (1 if item is None else used), bool(indexed)
        axis += used
    is_whole = picks == [*map(range, shape[: len(picks)])]
    axes = Axes(tuple(indexed), 0 if separated else indexed[0])
    return _Route(None if is_whole else picks, starts, sizes, axes)


def _positions(item: Tensor, shape: Shape, axis: int) -> Tensor:
    given = item._layout
    if given.dtype is not bool_:
        return checked_index(item, shape[axis], axis=axis)
    if given.shape != (covered := shape[axis : axis + len(given.shape)]):
        raise IndexError(
            f"a mask of shape {item.shape} does not match the sizes {list(covered)} "
            f"that start at axis {axis}"
        )
    return true_positions(item)
