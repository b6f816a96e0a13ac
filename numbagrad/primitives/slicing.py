"""Basic indexing: integers, slices, None and Ellipsis, which give views."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised
from numbagrad.core.maps import PLAN_LIMIT
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import run
from numbagrad.primitives.views import Window, view_gradient, view_of

# An int picks from the next axis, a range slices it, and None adds an axis.
Pick = int | range | None

_PLAIN = frozenset({int, type(None), type(Ellipsis)})


def resolve(index: Sequence[Any], shape: Sequence[int]) -> list[Pick]:
    """Checked picks for a basic index, which may leave out trailing axes."""
    ellipses = sum(item is Ellipsis for item in index)
    used = sum(item is not None for item in index) - ellipses
    if ellipses > 1:
        raise IndexError("an index can hold only one Ellipsis")
    if used > len(shape):
        raise IndexError(f"{used} indices are too many for shape {list(shape)}")
    picks: list[Pick] = []
    axis = 0
    for item in index:
        if item is None:
            picks.append(None)
        elif item is Ellipsis:
            picks += map(range, shape[axis : axis + len(shape) - used])
            axis += len(shape) - used
        else:
            size = shape[axis]
            picks.append(range(size)[item] if type(item) is slice else _position(item, axis, size))
            axis += 1
    return picks


def _position(item: Any, axis: int, size: int) -> int:
    position = operator.index(item)
    if not -size <= position < size:
        raise IndexError(f"index {position} is out of range for axis {axis} of size {size}")
    return position % size


def window_of(layout: Layout, index: Sequence[Any]) -> Window:
    """Where the view lies that picks, or a basic index, give."""
    sizes, steps = layout.shape, layout.strides
    shape, strides, start, axis = [], [], 0, 0
    try:
        for item in index:
            if item is None:
                shape.append(1)
                strides.append(0)
            elif item is Ellipsis:
                stop = axis + len(sizes) - (len(index) - index.count(None) - 1)
                if stop < axis or index.count(Ellipsis) > 1:
                    raise IndexError
                shape += sizes[axis:stop]
                strides += steps[axis:stop]
                axis = stop
            else:
                pick = item if type(item) is range else range(sizes[axis])[item]
                if type(pick) is range:
                    shape.append(len(pick))
                    strides.append(steps[axis] * pick.step)
                    pick = pick.start
                start += pick * steps[axis]
                axis += 1
    except (IndexError, TypeError, ValueError):
        resolve(index, sizes)  # which says what is wrong
        raise
    part = layout.strided((*shape, *sizes[axis:]), (*strides, *steps[axis:]))
    return Window(layout, part, start * layout.dtype.itemsize if part.size else 0)


class Slice(Op):
    """A view by picks, or by a basic index."""

    name, moves = "slice", True
    takes_partial = True

    def __init__(self, index: Sequence[Any], x: Layout) -> None:
        self.index, self.window = index, window_of(x, index)
        self.input, self.part, self.shift = self.window

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        return view_of(inputs[0], self.part, self.shift)

    def backward(self, grad: Any, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (view_gradient(grad, self.input.dense(), self._find),)

    def _find(self, x: Layout) -> Window:
        return self.window if x is self.input else window_of(x, self.index)


def sliced(x: Tensor, index: Sequence[Any]) -> Tensor:
    """A view by picks, or by a basic index."""
    result: Tensor = run(Slice(index, x._layout), (x,))
    return result


def plan_plain_index(x: Layout, index: Any) -> Op | None:
    """The plan of ``x[index]``, if that has only Python's own ints, slices, None and Ellipsis."""
    if type(index) is slice:
        start, stop, step = bounds = index.start, index.stop, index.step
        is_plain = type(start) in _PLAIN and type(stop) in _PLAIN and type(step) in _PLAIN
        return _recent_slice(x, bounds) if is_plain else None
    items = []
    for item in index if type(index) is tuple else (index,):
        if type(item) is slice:
            start, stop, step = item = item.start, item.stop, item.step
            if not (type(start) in _PLAIN and type(stop) in _PLAIN and type(step) in _PLAIN):
                return None
        elif type(item) not in _PLAIN:
            return None
        items.append(item)
    return _recent_slice(x, *items)


# Outside the budget for plans, which a loop over many positions would spend.
@functools.lru_cache(PLAN_LIMIT)
def _recent_slice(x: Layout, *items: Any) -> Slice:
    """A slice is given by its bounds, since it cannot be hashed."""
    return Slice([slice(*item) if type(item) is tuple else item for item in items], x)


def cross_section(x: Layout, axis: int) -> tuple[Layout, int]:
    """The layout of one position on an axis, and the bytes from one to the next."""
    after = axis + 1
    part = x.strided(x.shape[:axis] + x.shape[after:], x.strides[:axis] + x.strides[after:])
    return part, x.strides[axis] * x.dtype.itemsize if part.size else 0


class _Select(Op):
    """One position on an axis. That is a scalar, so one plan serves a whole loop."""

    name, moves = "slice", True
    takes_partial = True

    def __init__(self, axis: int, x: Layout) -> None:
        self.axis, self.size, self.input = axis, x.shape[axis], x
        self.part, self.step = cross_section(x, axis)

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        position = scalars[0]
        if not 0 <= position < self.size:
            position = _position(position, self.axis, self.size)
        return view_of(inputs[0], self.part, position * self.step)

    def backward(self, grad: Any, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        find = functools.partial(self._find, scalars[0] % self.size)
        return (view_gradient(grad, self.input.dense(), find),)

    def _find(self, position: int, x: Layout) -> Window:
        plan = plan_position(self.axis, x)
        return Window(x, plan.part, position * plan.step)


plan_position = memoised(_Select)


def along(x: Tensor, axis: int, pick: int | range) -> Tensor:
    """A view of one position, or a range of them, on one axis."""
    if type(pick) is range:
        return sliced(x, [*map(range, x._layout.shape[:axis]), pick])
    result: Tensor = run(plan_position(axis, x._layout), (x,), (pick,))
    return result
