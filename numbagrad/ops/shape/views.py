"""Further views of a tensor: other shapes, strides and dtypes, windows, and parts.

A view never holds one element twice, since a write to it would have no single meaning. Where
``unfold`` and ``as_strided`` would give such a view, they give a copy.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from numbagrad.backend.dtypes import Kind, int64
from numbagrad.backend.layout import Layout
from numbagrad.core.dtype import DTypeLike, as_dtype
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Ints, Tensor, base_of, tensor_over
from numbagrad.dispatch.arguments import as_int, as_ints, as_shape, spread_ints
from numbagrad.dispatch.classes import AS_GIVEN, MOVES
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.keywords import DIM, INPUT, SIZE
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import run
from numbagrad.ops.shape.joining import axis_and_size
from numbagrad.ops.shape.manipulation import flatten, moveaxis, resolved_shape, transpose
from numbagrad.primitives.counting import positions
from numbagrad.primitives.rows import Axes, take_rows
from numbagrad.primitives.slicing import along, sliced
from numbagrad.primitives.views import Take, Window, permuted, reshaped, restrided, windowed


@op("tensor.manipulation", method=True, anomaly=MOVES, replays=True)
def ravel(input: Tensor) -> Tensor:
    """The elements as a vector: a view if ``input`` is contiguous."""
    return flatten(input)


@op("tensor.linalg", method=True, anomaly=MOVES, replays=True)
def permute(input: Tensor, dims: Ints, *more: int) -> Tensor:
    """A view whose axis ``i`` is axis ``dims[i]``. The axes may also be given one by one."""
    return transpose(input, spread_ints("dims", dims, more) if more else dims)


def _exchanged(x: Tensor, first: Ints, second: int | None) -> Tensor:
    if second is None:
        return transpose(x, first)
    return transpose(x, as_int("an axis", first), as_int("an axis", second))


@op("tensor.manipulation", method=True, keywords=INPUT, anomaly=MOVES, replays=True)
def swapaxes(x: Tensor, axis0: Ints, axis1: int | None = None, name: str | None = None) -> Tensor:
    """A view with two axes exchanged. Given one list of all the axes, it is ``transpose``."""
    return _exchanged(x, axis0, axis1)


@op("tensor.manipulation", method=True, keywords=INPUT, anomaly=MOVES, replays=True)
def swapdims(x: Tensor, dim0: Ints, dim1: int | None = None, name: str | None = None) -> Tensor:
    """``swapaxes``, with other names for the axes."""
    return _exchanged(x, dim0, dim1)


@op(
    "tensor.manipulation",
    method=True,
    keywords=INPUT | DIM | {"sizes": "shape"},
    anomaly=MOVES,
    replays=True,
)
def unflatten(x: Tensor, axis: int, shape: Ints, name: str | None = None) -> Tensor:
    """A view with ``axis`` cut into axes of these sizes, one of which may be -1."""
    (axis, size), old = axis_and_size(x, axis), x._layout.shape
    parts = resolved_shape(as_ints("shape", shape), (size,))
    return restrided(x, (*old[:axis], *parts, *old[axis + 1 :]))


def _reinterpreted(x: Tensor, dtype: Any) -> Tensor:
    old, wanted = x._layout, as_dtype(dtype)
    if wanted is old.dtype:
        return x
    if wanted.kind >= Kind.FLOAT and not x.stop_gradient and is_recording():
        raise ValueError("no gradient passes through a view in another dtype; detach first")
    shape, strides, given, size = old.shape, old.strides, old.dtype.itemsize, wanted.itemsize
    if size != given:
        steps = [x._offset, *(n * given for n in (*strides[:-1], *shape[-1:]))]
        if strides[-1:] != (1,) or any(step % size for step in steps):
            raise ValueError(
                f"the last axis of shape {x.shape} with strides {list(strides)} does not consist "
                f"of whole, aligned {wanted.name} elements"
            )
        shape = (*shape[:-1], steps[-1] // size)
        strides = (*(step // size for step in steps[1:-1]), 1)
    return tensor_over(x._storage, x._offset, Layout(old.device, wanted, shape, strides))


@op(
    "tensor.manipulation",
    method=True,
    keywords={"dtype": "shape_or_dtype", "size": "shape_or_dtype"},
    autocast=AS_GIVEN,
    anomaly=MOVES,
    replays=True,
)
def view(
    x: Tensor, shape_or_dtype: Ints | DTypeLike, *more: int, name: str | None = None
) -> Tensor:
    """The same memory in another shape, as ``reshape`` takes it, or read as another dtype.

    It never copies. A dtype of another size changes the length of the last axis.
    """
    if not isinstance(shape_or_dtype, list | tuple | int | np.integer | Tensor):
        return _reinterpreted(x, shape_or_dtype)
    given = spread_ints("shape", shape_or_dtype, more) if more else as_ints("shape", shape_or_dtype)
    return restrided(x, resolved_shape(given, x._layout.shape))


@op("tensor.manipulation", method=True, autocast=AS_GIVEN, anomaly=MOVES, replays=True)
def view_as(x: Tensor, other: Tensor, name: str | None = None) -> Tensor:
    """``view`` in the shape of ``other``."""
    if x._layout.size != other._layout.size:
        raise ValueError(f"a tensor of shape {x.shape} cannot take shape {other.shape}")
    return restrided(x, other._layout.shape)


def _span(start: int, length: int, axis: int, size: int) -> range:
    if not 0 <= start <= start + length <= size:
        raise ValueError(f"axis {axis} of size {size} has no {length} elements from {start} on")
    return range(start, start + length)


@op("tensor.manipulation", method=True, keywords={"axis": "dim"}, anomaly=MOVES, replays=True)
def narrow(input: Tensor, dim: int, start: int | Tensor, length: int) -> Tensor:
    """A view of ``length`` positions on an axis, from ``start``, which may count from the end."""
    (axis, size), first = axis_and_size(input, dim), as_int("start", start)
    first += size * (-size <= first < 0)
    return along(input, axis, _span(first, as_int("length", length), axis, size))


@op("tensor.manipulation", method=True, anomaly=MOVES, replays=True)
def crop(
    x: Tensor, shape: Ints | None = None, offsets: Ints | None = None, name: str | None = None
) -> Tensor:
    """A copy of the block of ``shape`` that starts at ``offsets``. A size of -1 goes to the end."""
    sizes = (-1,) * x.ndim if shape is None else as_ints("shape", shape)
    starts = (0,) * x.ndim if offsets is None else as_ints("offsets", offsets)
    if not len(sizes) == len(starts) == x.ndim:
        raise ValueError(f"shape and offsets must have an entry for each axis of shape {x.shape}")
    picks = [
        _span(start, size - start if length == -1 else length, axis, size)
        for axis, (start, length, size) in enumerate(zip(starts, sizes, x.shape, strict=True))
    ]
    return sliced(x, picks).clone()


def _windows(x: Layout, axis: int, count: int, size: int, step: int) -> Window:
    shape, strides = [*x.shape, size], [*x.strides, x.strides[axis]]
    shape[axis], strides[axis] = count, step * strides[axis]
    return Window(x, x.strided(shape, strides), 0)


@op(
    "tensor.manipulation",
    method=True,
    keywords=INPUT | {"dimension": "axis"},
    anomaly=MOVES,
    replays=True,
)
def unfold(x: Tensor, axis: int, size: int, step: int, name: str | None = None) -> Tensor:
    """Windows of ``size`` along ``axis``, ``step`` apart, whose elements are a new last axis."""
    (axis, length), size, step = axis_and_size(x, axis), as_int("size", size), as_int("step", step)
    if not 0 <= size <= length or step < 1:
        raise ValueError(f"expected a size up to {length} and a step from 1, got {size} and {step}")
    count = (length - size) // step + 1
    if step >= size or count == 1:
        return windowed(x, _windows, axis, count, size, step)
    rows = positions(x, (count, 1)) * step + positions(x, (size,))
    return moveaxis(take_rows(x, rows, Axes((axis,), axis)), axis + 1, -1)


def _is_distinct(part: Layout) -> bool:
    """Whether each axis steps over all that the denser ones reach, so that no element repeats."""
    reach = 0
    for stride, size in sorted(zip(map(abs, part.strides), part.shape, strict=True)):
        if size > 1 and stride <= reach:
            return not part.size
        reach += stride * (size - 1)
    return True


def _memory_of(x: Tensor) -> Tensor:
    """As a contiguous tensor, all the memory that ``x`` is a view of."""
    base = x if base_of(x)._layout.size == x._layout.size else base_of(x)
    memory, layout = base.detach() if x._edge is None else base, base._layout
    if not layout.contiguous:
        memory = permuted(memory, sorted(range(base.ndim), key=lambda axis: -layout.strides[axis]))
    loses_gradient = is_recording() and memory._edge is None and x._edge is not None
    if not memory._layout.contiguous or loses_gradient:
        raise ValueError("x was cut off from the tensor that it is a part of; use a clone of it")
    return memory


@op("tensor.manipulation", method=True, keywords=INPUT | SIZE, autocast=AS_GIVEN, anomaly=MOVES)
def as_strided(
    x: Tensor, shape: Ints, stride: Ints, offset: int = 0, name: str | None = None
) -> Tensor:
    """The memory of ``x`` with this shape and strides, which must stay inside that memory.

    Strides count elements. ``offset`` counts bytes, from the start of the whole storage.
    """
    memory, sizes, steps = _memory_of(x), as_shape(shape), as_ints("stride", stride)
    if len(sizes) != len(steps):
        raise ValueError(f"shape {list(sizes)} and stride {list(steps)} differ in length")
    frame, shift = memory._layout, as_int("offset", offset) - memory._offset
    part, itemsize = frame.strided(sizes, steps), frame.dtype.itemsize
    low, high = part.span()
    if shift % itemsize or not -low <= shift <= frame.nbytes - high:
        raise ValueError(
            f"shape {list(sizes)}, stride {list(steps)} and an offset of {offset} bytes do not "
            f"give whole elements among the {frame.size} that x is made of"
        )
    if _is_distinct(part):
        result: Tensor = run(Take(Window(frame, part, shift)), (memory,))
        return result
    rows = filled(frame.dense((), int64), shift // itemsize)
    for size, step in zip(sizes, part.strides, strict=True):
        rows = rows[..., None] + positions(x, (size,)) * step
    return take_rows(reshaped(memory, (frame.size,)), rows)
