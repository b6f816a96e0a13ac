"""``x[index]`` and ``x[index] = value``, and slicing as functions."""

from __future__ import annotations

import builtins
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from numbagrad.backend.dtypes import bool_
from numbagrad.core.host import integer_of
from numbagrad.core.tensor import Ints, Tensor, method
from numbagrad.dispatch.arguments import as_axes, as_ints, as_number, check_no_tracked_items
from numbagrad.dispatch.classes import AS_GIVEN, MOVES
from numbagrad.dispatch.registry import op
from numbagrad.ops.math.logic import where
from numbagrad.primitives.advanced_indexing import NUMBERS, as_index, assignable, select
from numbagrad.primitives.row_writes import write_rows
from numbagrad.primitives.rows import take_rows
from numbagrad.primitives.slicing import along, sliced
from numbagrad.primitives.views import reshaped
from numbagrad.primitives.writes import write

_PLAIN = frozenset({int, type(None), type(Ellipsis)})


def _parse(index: Any, x: Tensor) -> tuple[Sequence[Any], bool]:
    """The items of an index, each basic or a tensor, and whether all are basic."""
    items = index if isinstance(index, tuple) else (index,)
    for item in items:
        kind = type(item)
        if kind is builtins.slice:
            is_plain = type(item.start) in _PLAIN and type(item.stop) in _PLAIN
            if is_plain and type(item.step) in _PLAIN:
                continue
        if kind not in _PLAIN:
            parsed = [each if type(each) in _PLAIN else _item(each, x) for each in items]
            return parsed, not any(isinstance(each, Tensor) for each in parsed)
    return items, True


def _bound(given: Any) -> Any:
    """Backward reads a slice again, by when a tensor or an array in it may have changed."""
    return integer_of(given) if hasattr(given, "__index__") else given


def _item(given: Any, x: Tensor) -> int | builtins.slice | Tensor:
    if type(given) is builtins.slice:
        bounds = given.start, given.stop, given.step
        return builtins.slice(*map(_bound, bounds))
    if isinstance(given, Tensor):
        single = given.ndim == 0 and given.is_integer()
    elif isinstance(given, np.ndarray):
        single = given.ndim == 0 and given.dtype.kind in "iu"
    else:
        single = hasattr(given, "__index__") and not isinstance(given, bool | np.bool_)
    return operator.index(given) if single else as_index(given, x)


@op(operator="getitem", autocast=AS_GIVEN, anomaly=MOVES)
def getitem(x: Tensor, index: Any) -> Tensor:
    if type(index) is int and x._layout.shape:
        return along(x, 0, index)
    items, basic = _parse(index, x)
    return sliced(x, items) if basic else take_rows(*select(x, items))


@op(operator="setitem", writes=True, anomaly=MOVES)
def setitem(x: Tensor, index: Any, value: Any) -> None:
    items, basic = _parse(index, x)
    is_number = isinstance(value, NUMBERS)
    if type(value) in (list, tuple):
        check_no_tracked_items("the value", value)
    if basic:
        part = along(x, 0, index) if type(index) is int and x._layout.shape else sliced(x, items)
        shape = part._layout.shape
        write(part, as_number("the value", value) if is_number else assignable(value, x, shape))
    elif _is_whole_mask(items, x) and (is_number or getattr(value, "size", 0) == 1):
        # One pass, and a GPU need not be asked how many elements the mask picks.
        single = reshaped(assignable(value, x, (1,)), ()).astype(x.dtype)
        write(x, where(items[0], single, x), derived=True)
    else:
        selection = select(x, items)
        write_rows(selection, assignable(value, x, selection.shape))


def _is_whole_mask(items: Sequence[Any], x: Tensor) -> bool:
    return len(items) == 1 and items[0].dtype is bool_ and items[0].shape == list(x._layout.shape)


@method()
def __iter__(x: Tensor) -> Iterator[Tensor]:
    return (along(x, 0, position) for position in range(len(x)))


@op("tensor.manipulation", method=True, autocast=AS_GIVEN, anomaly=MOVES, replays=True)
def strided_slice(
    x: Tensor, axes: Ints, starts: Ints, ends: Ints, strides: Ints, name: str | None = None
) -> Tensor:
    """A view of ``start:end:stride`` on each of ``axes``, by Python's rules for slices."""
    if not x._layout.shape:
        raise ValueError("a 0-d tensor has no axis to be sliced")
    chosen, picks = as_axes(axes, x.ndim), [*map(range, x._layout.shape)]
    bounds = as_ints("starts", starts), as_ints("ends", ends), as_ints("strides", strides)
    for what, given in zip(("starts", "ends", "strides"), bounds, strict=True):
        if len(given) != len(chosen):
            raise ValueError(f"{what} must have an entry for each of {len(chosen)} axes: {given}")
    for axis, start, end, stride in zip(chosen, *bounds, strict=True):
        picks[axis] = picks[axis][start:end:stride]
    return sliced(x, picks)


@op("tensor.manipulation", method=True, autocast=AS_GIVEN, anomaly=MOVES, replays=True)
def slice(input: Tensor, axes: Ints, starts: Ints, ends: Ints) -> Tensor:
    """A view of ``start:end`` on each of ``axes``, by Python's rules for slices."""
    return strided_slice(input, axes, starts, ends, [1] * len(as_ints("axes", axes)))
