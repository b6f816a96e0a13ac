"""Joining tensors along an axis, and splitting them: each is the other's gradient."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from numbagrad.autograd.dispatch import dispatch
from numbagrad.autograd.op import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.backend import dtypes
from numbagrad.backend.layout import Layout, Shape
from numbagrad.core.errors import named_in_errors
from numbagrad.core.maps import copy_into, copy_of, filled
from numbagrad.core.tensor import Ints, Tensor, allocate, tensor_over
from numbagrad.ops.arguments import (
    as_axis,
    as_int,
    as_ints,
    as_tensor_list,
    tensor_op,
)
from numbagrad.ops.manipulation import unsqueeze
from numbagrad.ops.slicing import along, window_of
from numbagrad.ops.views import Window

__all__ = ["chunk", "concat", "split", "stack", "unbind"]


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


@named_in_errors
def concat(x: Sequence[Tensor], axis: int = 0, name: str | None = None) -> Tensor:
    """The tensors joined along an existing axis."""
    parts = as_tensor_list("x", x)
    result: Tensor = dispatch(_Concat, parts, as_axis(axis, parts[0].ndim))
    return result


@named_in_errors
def stack(x: Sequence[Tensor], axis: int = 0, name: str | None = None) -> Tensor:
    """Tensors of one shape, joined along a new axis."""
    parts = as_tensor_list("x", x)
    for part in parts:
        if part._layout.shape != parts[0]._layout.shape:
            raise ValueError(
                f"expected tensors of one shape, got {parts[0].shape} and {part.shape}"
            )
    position = as_axis(axis, parts[0].ndim + 1)
    return concat([unsqueeze(part, position) for part in parts], position)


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
        return (concat(parts, self.axis),)


def axis_and_size(x: Tensor, axis: int) -> tuple[int, int]:
    if not x._layout.shape:
        raise ValueError("a 0-d tensor has no axis to be divided along")
    axis = as_axis(axis, x.ndim)
    return axis, x._layout.shape[axis]


@tensor_op
def split(x: Tensor, num_or_sections: Ints, axis: int = 0, name: str | None = None) -> list[Tensor]:
    """Copies of consecutive parts: so many equal ones, or listed sizes, of which one may be -1."""
    axis, size = axis_and_size(x, axis)
    if isinstance(num_or_sections, list | tuple):
        sizes = list(as_ints("num_or_sections", num_or_sections))
        if sizes.count(-1) == 1:
            sizes[sizes.index(-1)] = size - sum(sizes) - 1
        if min(sizes, default=-1) < 0 or sum(sizes) != size:
            raise ValueError(f"sizes {list(num_or_sections)} do not add up to {size}")
    else:
        count = as_int("the number of parts", num_or_sections)
        if not 0 < count <= (size or 1 << 16) or size % count:
            raise ValueError(f"an axis of size {size} cannot be cut into {count} equal parts")
        sizes = [size // count] * count
    return list(dispatch(_Split, (x,), axis, tuple(sizes)))


@tensor_op
def chunk(x: Tensor, chunks: int, axis: int = 0, name: str | None = None) -> list[Tensor]:
    """Copies of ``chunks`` equal, consecutive parts."""
    return split(x, as_int("chunks", chunks), axis)


@tensor_op
def unbind(input: Tensor, axis: int = 0) -> list[Tensor]:
    """A view of each position along ``axis``."""
    axis, size = axis_and_size(input, axis)
    return [along(input, axis, position) for position in range(size)]
