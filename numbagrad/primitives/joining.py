"""Joining tensors along an axis, and splitting them: each is the other's gradient."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from numbagrad.backend import dtypes
from numbagrad.backend.layout import Layout, Shape
from numbagrad.core.maps import copy_into, copy_of, filled
from numbagrad.core.tensor import Tensor, allocate, tensor_over
from numbagrad.dispatch.arguments import as_axis
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.slicing import along, window_of
from numbagrad.primitives.views import Window, reshaped


def _spans(sizes: Sequence[int]) -> list[range]:
    return [range(*ends) for ends in itertools.pairwise(itertools.accumulate(sizes, initial=0))]


def _windows(whole: Layout, axis: int, spans: Sequence[range]) -> list[Window]:
    return [window_of(whole, [*map(range, whole.shape[:axis]), span]) for span in spans]


class _Concat(Op):
    name = "concat"

    def __init__(self, axis: int, *parts: Layout) -> None:
        before, after = parts[0].shape[:axis], parts[0].shape[axis + 1 :]
        for part in parts:
            if not part.shape:
                raise ValueError("0-d tensors have no axis to be joined along; use stack")
            if len(part.shape) <= axis or (part.shape[:axis], part.shape[axis + 1 :]) != (
                before,
                after,
            ):
                shapes = f"{list(parts[0].shape)} and {list(part.shape)}"
                raise ValueError(f"shapes {shapes} differ beside axis {axis}")
        self.axis, self.spans = axis, _spans([part.shape[axis] for part in parts])
        dtype = functools.reduce(dtypes.promote, [part.dtype for part in parts])
        self.output = parts[0].dense((*before, self.spans[-1].stop, *after), dtype)
        self.windows = _windows(self.output, axis, self.spans)

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        result = allocate(self.output)
        for x, (_, part, shift) in zip(inputs, self.windows, strict=True):
            copy_into(tensor_over(result._storage, shift, part), x)
        return result

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        pairs = zip(self.spans, wanted, strict=True)
        return [along(grad, self.axis, span) if needed else None for span, needed in pairs]


class _Split(Op):
    name = "split"

    def __init__(self, axis: int, sizes: Shape, x: Layout) -> None:
        self.axis, self.windows = axis, _windows(x, axis, _spans(sizes))

    def forward(self, inputs: Tensors, scalars: Scalars) -> tuple[Tensor, ...]:
        (x,) = inputs
        parts = [
            tensor_over(x._storage, x._offset + shift, part) for _, part, shift in self.windows
        ]
        return tuple(map(copy_of, parts))

    def backward(self, grad: Any, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        parts = [
            grad[at] if at in grad else filled(window.part.dense(), 0)
            for at, window in enumerate(self.windows)
        ]
        return (concatenated(parts, self.axis),)


def concatenated(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    result: Tensor = dispatch(_Concat, parts, as_axis(axis, parts[0].ndim))
    return result


def stacked(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    """Of tensors of one shape."""
    shape = parts[0]._layout.shape
    axis = as_axis(axis, len(shape) + 1)
    return concatenated([reshaped(x, (*shape[:axis], 1, *shape[axis:])) for x in parts], axis)


def divided(x: Tensor, sizes: Sequence[int], axis: int) -> list[Tensor]:
    """Copies of consecutive parts, whose sizes add up to that of ``axis``."""
    return list(dispatch(_Split, (x,), axis, tuple(sizes)))
