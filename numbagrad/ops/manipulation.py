"""Changing shapes, and joining and splitting tensors."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

from numbagrad.autograd.dispatch import dispatch
from numbagrad.autograd.op import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.backend import dtypes
from numbagrad.backend.layout import Layout, Shape
from numbagrad.core.errors import alias, named_in_errors
from numbagrad.core.host import from_host
from numbagrad.core.maps import copy_into, copy_of, filled
from numbagrad.core.tensor import Ints, Tensor, allocate, method, tensor_over
from numbagrad.ops.arguments import (
    as_axes,
    as_axis,
    as_int,
    as_ints,
    as_shape,
    as_tensor_list,
    check_broadcasts_to,
    spread_ints,
    tensor_op,
)
from numbagrad.ops.slicing import along, sliced, window_of
from numbagrad.ops.views import Window, broadcast_view, permuted, reshaped

__all__ = [
    "broadcast_to",
    "chunk",
    "concat",
    "expand",
    "expand_as",
    "flatten",
    "flip",
    "moveaxis",
    "numel",
    "reshape",
    "split",
    "squeeze",
    "stack",
    "t",
    "tile",
    "transpose",
    "unbind",
    "unsqueeze",
]


@tensor_op
def numel(x: Tensor, name: str | None = None) -> Tensor:
    """The number of elements, as a 0-d int64 tensor."""
    return from_host(x._layout.size, dtypes.int64, x._layout.device)


@functools.lru_cache(1024)
def resolved_shape(given: Shape, old: Shape) -> Shape:
    size = math.prod(old)
    # For an empty tensor, a 0 is taken literally wherever that works.
    literal = size == 0 and -1 not in given
    shape = [old[i] if n == 0 and not literal and i < len(old) else n for i, n in enumerate(given)]
    if shape.count(-1) == 1 and (known := -math.prod(shape)) > 0:
        shape[shape.index(-1)] = size // known
    elif shape.count(-1) == 1 and all(n or old[i : i + 1] == (0,) for i, n in enumerate(shape)):
        # An empty axis that is copied cancels out, so that an empty batch reshapes like any other.
        rest = math.prod(n for i, n in enumerate(old) if shape[i : i + 1] != [0])
        known = -math.prod(filter(None, shape))
        if known > 0 and rest % known == 0:
            shape[shape.index(-1)] = rest // known
    if min(shape, default=0) < 0 or math.prod(shape) != size:
        raise ValueError(f"a tensor of shape {list(old)} cannot take shape {list(given)}")
    return tuple(shape)


@tensor_op
def reshape(x: Tensor, shape: Ints, *more: int, name: str | None = None) -> Tensor:
    """The same elements in another shape: a view if ``x`` is contiguous.

    One size may be -1, which stands for the rest. A 0 copies the size of that axis of ``x``.
    The sizes may also be given one by one.
    """
    given = spread_ints("shape", shape, more) if more else as_ints("shape", shape)
    return reshaped(x, resolved_shape(given, x._layout.shape))


@tensor_op
def flatten(x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Tensor:
    """``x`` with the axes from ``start_axis`` to ``stop_axis``, both included, made one."""
    shape = x._layout.shape
    start, stop = as_axis(start_axis, len(shape)), as_axis(stop_axis, len(shape)) + 1
    if start >= stop:
        raise ValueError(f"start_axis {start_axis} comes after stop_axis {stop_axis}")
    return reshaped(x, (*shape[:start], math.prod(shape[start:stop]), *shape[stop:]))


@tensor_op
def squeeze(x: Tensor, axis: Ints | None = None, name: str | None = None) -> Tensor:
    """A view without those of these axes, by default of all, that have size 1."""
    shape = x._layout.shape
    axes = (axis is not None and as_axes(axis, len(shape))) or range(len(shape))
    return reshaped(x, tuple([n for at, n in enumerate(shape) if n != 1 or at not in axes]))


@tensor_op
def unsqueeze(x: Tensor, axis: Ints, name: str | None = None) -> Tensor:
    """A view with a new axis of size 1 at ``axis``; several are inserted one after another."""
    shape = list(x._layout.shape)
    for position in as_ints("axis", axis):
        shape.insert(as_axis(position, len(shape) + 1), 1)
    return reshaped(x, tuple(shape))


@tensor_op
def transpose(x: Tensor, perm: Ints, *more: int, name: str | None = None) -> Tensor:
    """A view whose axis ``i`` is axis ``perm[i]`` of ``x``.

    Two separate integers are a pair of axes to exchange.
    """
    given = spread_ints("perm", perm, more) if more else as_ints("perm", perm)
    if more and not isinstance(more[0], str | None):
        if len(given) != 2:
            raise TypeError(f"expected a list of axes, or two axes to exchange, got {given}")
        order = list(range(x.ndim))
        first, second = as_axis(given[0], x.ndim), as_axis(given[1], x.ndim)
        if order:
            order[first], order[second] = second, first
        return permuted(x, order)
    if len(given) != len(x._layout.shape):
        raise ValueError(f"perm must list each axis of shape {x.shape} once, got {list(given)}")
    return permuted(x, as_axes(given, len(given)))


def _reversed_axes(x: Tensor) -> Tensor:
    """A view with the axes in reverse order."""
    return permuted(x, range(x.ndim)[::-1])


method("T")(property(_reversed_axes))


@tensor_op
def t(input: Tensor, name: str | None = None) -> Tensor:
    """The transpose of a matrix, as a view; a vector or a scalar keeps its shape."""
    if len(input._layout.shape) > 2:
        raise ValueError(f"expected at most 2 axes, got shape {input.shape}")
    return _reversed_axes(input)


@tensor_op
def moveaxis(x: Tensor, source: Ints, destination: Ints, name: str | None = None) -> Tensor:
    """A view with the axes ``source`` moved to ``destination``, and the rest in order."""
    origins, targets = as_axes(source, x.ndim), as_axes(destination, x.ndim)
    if len(origins) != len(targets):
        raise ValueError(f"source {source} and destination {destination} differ in length")
    order = [axis for axis in range(x.ndim) if axis not in origins]
    for target, origin in sorted(zip(targets, origins, strict=True)):
        order.insert(target, origin)
    return permuted(x, order)


@tensor_op
def expand(x: Tensor, shape: Ints, *more: int, name: str | None = None) -> Tensor:
    """A copy of ``x`` broadcast to ``shape``, in which -1 keeps an axis as it is."""
    given = spread_ints("shape", shape, more) if more else as_ints("shape", shape)
    old = x._layout.shape
    added = len(given) - len(old)
    full = as_shape([old[i - added] if n == -1 and i >= added else n for i, n in enumerate(given)])
    check_broadcasts_to(old, full)
    return broadcast_view(x, full).clone()


broadcast_to = method()(alias("broadcast_to", expand))


@tensor_op
def expand_as(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """A copy of ``x`` broadcast to the shape of ``y``."""
    return expand(x, y._layout.shape)


@tensor_op
def tile(x: Tensor, repeat_times: Ints, name: str | None = None) -> Tensor:
    """``x`` repeated along each axis; the counts line up with the last axes."""
    counts, shape = as_shape(repeat_times), x._layout.shape
    pairs = list(itertools.zip_longest(counts[::-1], shape[::-1], fillvalue=1))[::-1]
    spaced = reshaped(x, tuple(n for _, size in pairs for n in (1, size)))
    copies = broadcast_view(spaced, tuple(n for pair in pairs for n in pair)).clone()
    return reshaped(copies, tuple(count * size for count, size in pairs))


@tensor_op
def flip(x: Tensor, axis: Ints, name: str | None = None) -> Tensor:
    """A copy in reverse order along these axes."""
    axes = as_axes(axis, x.ndim)
    picks = [range(size)[:: -1 if at in axes else 1] for at, size in enumerate(x._layout.shape)]
    return sliced(x, picks).clone()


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
