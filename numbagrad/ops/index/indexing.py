"""``x[index]`` and ``x[index] = value``, and slicing as functions."""

from __future__ import annotations

import builtins
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from numbagrad.backend.dtypes import bool_
from numbagrad.backend.layout import Shape
from numbagrad.core.errors import explain
from numbagrad.core.exposure import may_overlap
from numbagrad.core.host import integer_of
from numbagrad.core.maps import fill_where
from numbagrad.core.tensor import Ints, Tensor, method
from numbagrad.dispatch.arguments import as_axes, as_ints, as_number, check_no_tracked_items
from numbagrad.dispatch.classes import AS_GIVEN, MOVES
from numbagrad.dispatch.definition import Function
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.interceptors import in_use
from numbagrad.dispatch.nodes import record
from numbagrad.dispatch.primitive import Op
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import run
from numbagrad.ops.math.logic import where
from numbagrad.primitives.advanced_indexing import NUMBERS, as_index, assignable, select
from numbagrad.primitives.row_writes import write_rows
from numbagrad.primitives.rows import take_rows
from numbagrad.primitives.slicing import along, plan_plain_index, plan_position, sliced, window_of
from numbagrad.primitives.views import Put, reshaped
from numbagrad.primitives.writes import is_unwatched, write


def _parse(index: Any, x: Tensor) -> tuple[Sequence[Any], bool]:
    """The items of an index, each basic or a tensor, and whether all are basic."""
    if type(index) is Tensor and index._layout.shape:
        return (as_index(index, x),), False
    items, basic = [], True
    for given in index if isinstance(index, tuple) else (index,):
        items.append(item := _item(given, x))
        basic = basic and not isinstance(item, Tensor)
    return items, basic


def _bound(given: Any) -> Any:
    if given is None or type(given) is int:
        return given
    if not hasattr(given, "__index__"):
        raise TypeError("slice indices must be integers or None or have an __index__ method")
    return integer_of(given)


def _item(given: Any, x: Tensor) -> Any:
    if given is None or given is Ellipsis:
        return given
    if type(given) is builtins.slice:
        return builtins.slice(_bound(given.start), _bound(given.stop), _bound(given.step))
    if isinstance(given, Tensor):
        single = not given._layout.shape and given.is_integer()
    elif isinstance(given, np.ndarray):
        single = given.ndim == 0 and given.dtype.kind in "iu"
    else:
        single = hasattr(given, "__index__") and not isinstance(given, bool | np.bool_)
    return operator.index(given) if single else as_index(given, x)


def _quick_views(general: Function) -> Function:
    """It spells out ``running.run``, since each frame adds a tenth to a small view."""

    def call(x: Tensor, *given: Any) -> Any:
        if in_use or len(given) != 1:
            return general(x, *given)
        (index,) = given
        plan: Op | None
        scalars: tuple[int, ...] = ()
        try:
            if type(index) is int and x._layout.shape:
                plan, scalars = plan_position(0, x._layout), (index,)
            elif type(index) is not Tensor:
                plan = plan_plain_index(x._layout, index)
            elif index._layout.dtype is bool_:  # how many it picks may differ in each call
                return take_rows(*select(x, (as_index(index, x),)))
            else:
                plan = None
            if plan is not None:
                view = plan.forward((x,), scalars)
                if x._edge is not None and is_recording():
                    record(plan, (x,), scalars, view)
                return view
        except Exception as error:
            explain(error, "getitem")
            raise
        return general(x, index)

    return call


@op(operator="getitem", autocast=AS_GIVEN, anomaly=MOVES, replays=True, front=_quick_views)
def getitem(x: Tensor, index: Any) -> Tensor:
    if type(index) is int and x._layout.shape:
        return along(x, 0, index)
    if plan := plan_plain_index(x._layout, index):
        return run(plan, (x,))  # type: ignore[no-any-return]
    items, basic = _parse(index, x)
    return sliced(x, items) if basic else take_rows(*select(x, items))


@op(operator="setitem", writes=True, anomaly=MOVES)
def setitem(x: Tensor, index: Any, value: Any) -> None:
    # These views are not recorded, since a write gives its node to their base.
    if type(index) is int and x._layout.shape:
        _assign(plan_position(0, x._layout).forward((x,), (index,)), value)
        return
    if type(index) is not Tensor and (plan := plan_plain_index(x._layout, index)):
        _assign(plan.forward((x,), ()), value)
        return
    items, basic = _parse(index, x)
    if basic:
        _assign(sliced(x, items), value)
    elif _is_whole_mask(items, x) and (
        isinstance(value, NUMBERS) or getattr(value, "size", 0) == 1
    ):
        # One pass, and a GPU need not be asked how many elements the mask picks.
        _assign_where(x, items[0], value)
    else:
        selection = select(x, items)
        shape = () if type(value) is float or type(value) is int else selection.shape
        write_rows(selection, _assignable(value, x, shape))


def _assignable(value: Any, x: Tensor, shape: Shape) -> Tensor:
    if type(value) in (list, tuple):
        check_no_tracked_items("the value", value)
    return assignable(value, x, shape)


def replaced(x: Tensor, picks: Sequence[Any], value: Any) -> Tensor:
    """A copy of ``x`` with ``value`` at these picks, or at a basic index."""
    window = window_of(x._layout.dense(), picks)
    inputs = x, _assignable(value, x, window.part.shape)
    result: Tensor = run(Put(window, keeps=True, writes=True), inputs)
    return result


def _assign(part: Tensor, value: Any) -> None:
    if type(value) is Tensor and value._layout is part._layout:
        write(part, value)
    elif isinstance(value, NUMBERS):
        write(part, value if type(value) is float else as_number("the value", value))
    else:
        write(part, _assignable(value, part, part._layout.shape))


def _is_whole_mask(items: Sequence[Any], x: Tensor) -> bool:
    mask = items[0]._layout if len(items) == 1 else None
    return mask is not None and mask.dtype is bool_ and mask.shape == x._layout.shape


def _assign_where(x: Tensor, mask: Tensor, value: Any) -> None:
    if isinstance(value, NUMBERS) and is_unwatched(x) and not may_overlap(mask, x):
        fill_where(x, mask, as_number("the value", value))
        x._storage.version += 1
    else:
        single = reshaped(assignable(value, x, (1,)), ()).astype(x.dtype)
        write(x, where(mask, single, x), derived=True)


@method()
def __iter__(x: Tensor) -> Iterator[Tensor]:
    return (along(x, 0, position) for position in range(len(x)))


def strided_picks(x: Tensor, axes: Ints, starts: Ints, ends: Ints, strides: Ints) -> list[range]:
    if not x._layout.shape:
        raise ValueError("a 0-d tensor has no axis to be sliced")
    chosen, picks = as_axes(axes, x.ndim), [*map(range, x._layout.shape)]
    bounds = as_ints("starts", starts), as_ints("ends", ends), as_ints("strides", strides)
    for what, given in zip(("starts", "ends", "strides"), bounds, strict=True):
        if len(given) != len(chosen):
            raise ValueError(f"{what} must have an entry for each of {len(chosen)} axes: {given}")
    for axis, start, end, stride in zip(chosen, *bounds, strict=True):
        picks[axis] = picks[axis][start:end:stride]
    return picks


@op("tensor.manipulation", method=True, autocast=AS_GIVEN, anomaly=MOVES, replays=True)
def strided_slice(
    x: Tensor, axes: Ints, starts: Ints, ends: Ints, strides: Ints, name: str | None = None
) -> Tensor:
    """A view of ``start:end:stride`` on each of ``axes``, by Python's rules for slices."""
    return sliced(x, strided_picks(x, axes, starts, ends, strides))


@op("tensor.manipulation", method=True, autocast=AS_GIVEN, anomaly=MOVES, replays=True)
def slice(input: Tensor, axes: Ints, starts: Ints, ends: Ints) -> Tensor:
    """A view of ``start:end`` on each of ``axes``, by Python's rules for slices."""
    return strided_slice(input, axes, starts, ends, [1] * len(as_ints("axes", axes)))
