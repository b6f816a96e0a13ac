"""Basic indexing: integers, slices, None and Ellipsis, which give views."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from numbagrad.backend.layout import Layout
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import run
from numbagrad.primitives.views import Window, view_gradient, view_of

# An int picks from the next axis, a range slices it, and None adds an axis.
Pick = int | range | None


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


def window_of(layout: Layout, picks: Sequence[Pick]) -> Window:
    shape, strides, start, axis = [], [], 0, 0
    for pick in picks:
        if pick is None:
            shape.append(1)
            strides.append(0)
            continue
        if isinstance(pick, range):
            shape.append(len(pick))
            strides.append(layout.strides[axis] * pick.step)
            pick = pick.start
        start += pick * layout.strides[axis]
        axis += 1
    part = layout.strided([*shape, *layout.shape[axis:]], [*strides, *layout.strides[axis:]])
    return Window(layout, part, start * layout.dtype.itemsize if part.size else 0)


class _Slice(Op):
    """Not memoised: a loop over positions would make a plan for each."""

    name, moves = "slice", True
    takes_partial = True

    def __init__(self, picks: Sequence[Pick], x: Layout) -> None:
        self.picks, self.input = picks, x

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        _, part, shift = window_of(self.input, self.picks)
        return view_of(inputs[0], part, shift)

    def backward(self, grad: Any, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        whole = self.input if self.input.contiguous else self.input.dense()
        return (view_gradient(grad, whole, self._find),)

    def _find(self, x: Layout) -> Window:
        return window_of(x, self.picks)


def sliced(x: Tensor, picks: Sequence[Pick]) -> Tensor:
    result: Tensor = run(_Slice(picks, x._layout), (x,))
    return result


def along(x: Tensor, axis: int, pick: int | range) -> Tensor:
    """A view of one position, or a range of them, on one axis."""
    return sliced(x, [*map(range, x._layout.shape[:axis]), pick])
