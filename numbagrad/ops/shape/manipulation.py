"""Changing the shape of a tensor, and the order of its axes."""

from __future__ import annotations

import functools
import itertools
import math

from numbagrad.backend import dtypes
from numbagrad.backend.layout import Shape
from numbagrad.core.host import from_host
from numbagrad.core.tensor import Ints, Tensor, method
from numbagrad.dispatch.arguments import (
    as_axes,
    as_axis,
    as_int,
    as_ints,
    as_shape,
    check_broadcasts_to,
    spread_ints,
)
from numbagrad.dispatch.classes import AS_GIVEN, MOVES
from numbagrad.dispatch.keywords import DIM, INPUT, OTHER, SIZE, Overload
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.replaying import replaying
from numbagrad.primitives.inplace import by_rebinding
from numbagrad.primitives.resampling import flipped
from numbagrad.primitives.views import expanded, permuted, reshaped


@op("tensor.stat", method=True, keywords=INPUT, autocast=AS_GIVEN, anomaly=MOVES)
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


@op(
    "tensor.manipulation",
    method=True,
    inplace=by_rebinding,
    keywords=INPUT,
    anomaly=MOVES,
    replays=True,
)
def reshape(x: Tensor, shape: Ints, *more: int, name: str | None = None) -> Tensor:
    """The same elements in another shape: a view if ``x`` is contiguous.

    One size may be -1, which stands for the rest. A 0 copies the size of that axis of ``x``.
    The sizes may also be given one by one.
    """
    given = spread_ints("shape", shape, more) if more else as_ints("shape", shape)
    return reshaped(x, resolved_shape(given, x._layout.shape))


@op(
    "tensor.manipulation",
    method=True,
    inplace=by_rebinding,
    keywords=INPUT | {"end_dim": "stop_axis", "start_dim": "start_axis"},
    anomaly=MOVES,
    replays=True,
)
def flatten(x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Tensor:
    """``x`` with the axes from ``start_axis`` to ``stop_axis``, both included, made one."""
    shape = x._layout.shape
    start, stop = as_axis(start_axis, len(shape)), as_axis(stop_axis, len(shape)) + 1
    if start >= stop:
        raise ValueError(f"start_axis {start_axis} comes after stop_axis {stop_axis}")
    return reshaped(x, (*shape[:start], math.prod(shape[start:stop]), *shape[stop:]))


@op(
    "tensor.manipulation",
    method=True,
    inplace=by_rebinding,
    keywords=INPUT | DIM,
    anomaly=MOVES,
    replays=True,
)
def squeeze(x: Tensor, axis: Ints | None = None, name: str | None = None) -> Tensor:
    """A view without those of these axes, by default of all, that have size 1."""
    shape = x._layout.shape
    axes = (axis is not None and as_axes(axis, len(shape))) or range(len(shape))
    return reshaped(x, tuple([n for at, n in enumerate(shape) if n != 1 or at not in axes]))


@op(
    "tensor.manipulation",
    method=True,
    inplace=by_rebinding,
    keywords=INPUT | DIM,
    anomaly=MOVES,
    replays=True,
)
def unsqueeze(x: Tensor, axis: Ints, name: str | None = None) -> Tensor:
    """A view with a new axis of size 1 at ``axis``; several are inserted one after another."""
    shape = list(x._layout.shape)
    for position in as_ints("axis", axis):
        shape.insert(as_axis(position, len(shape) + 1), 1)
    return reshaped(x, tuple(shape))


_BY_DIMS = Overload(
    lambda args, kwargs: "dim1" in kwargs,
    lambda transpose, input, dim0, dim1: transpose(input, dim0, as_int("dim1", dim1)),
)


@op(
    "tensor.linalg",
    method=True,
    inplace=by_rebinding,
    keywords=INPUT,
    overload=_BY_DIMS,
    anomaly=MOVES,
    replays=True,
)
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


method("T")(property(functools.wraps(_reversed_axes)(replaying("T", _reversed_axes))))


@op("tensor.linalg", method=True, inplace=by_rebinding, anomaly=MOVES, replays=True)
def t(input: Tensor, name: str | None = None) -> Tensor:
    """The transpose of a matrix, as a view; a vector or a scalar keeps its shape."""
    if len(input._layout.shape) > 2:
        raise ValueError(f"expected at most 2 axes, got shape {input.shape}")
    return _reversed_axes(input)


@op("tensor.manipulation", method=True, keywords=INPUT, anomaly=MOVES, replays=True)
def moveaxis(x: Tensor, source: Ints, destination: Ints, name: str | None = None) -> Tensor:
    """A view with the axes ``source`` moved to ``destination``, and the rest in order."""
    origins, targets = as_axes(source, x.ndim), as_axes(destination, x.ndim)
    if len(origins) != len(targets):
        raise ValueError(f"source {source} and destination {destination} differ in length")
    order = [axis for axis in range(x.ndim) if axis not in origins]
    for target, origin in sorted(zip(targets, origins, strict=True)):
        order.insert(target, origin)
    return permuted(x, order)


@op(
    "tensor.manipulation",
    method=True,
    aliases=["broadcast_to"],
    keywords=INPUT | SIZE,
    anomaly=MOVES,
    replays=True,
)
def expand(x: Tensor, shape: Ints, *more: int, name: str | None = None) -> Tensor:
    """A copy of ``x`` broadcast to ``shape``, in which -1 keeps an axis as it is."""
    given = spread_ints("shape", shape, more) if more else as_ints("shape", shape)
    old = x._layout.shape
    added = len(given) - len(old)
    full = as_shape([old[i - added] if n == -1 and i >= added else n for i, n in enumerate(given)])
    check_broadcasts_to(old, full)
    return expanded(x, full)


@op(
    "tensor.manipulation",
    method=True,
    keywords=OTHER,
    autocast=AS_GIVEN,
    anomaly=MOVES,
    replays=True,
)
def expand_as(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """A copy of ``x`` broadcast to the shape of ``y``."""
    return expand(x, y._layout.shape)


@op(
    "tensor.manipulation",
    method=True,
    keywords=INPUT | {"dims": "repeat_times"},
    anomaly=MOVES,
    replays=True,
)
def tile(x: Tensor, repeat_times: Ints, name: str | None = None) -> Tensor:
    """``x`` repeated along each axis; the counts line up with the last axes."""
    counts, shape = as_shape(repeat_times), x._layout.shape
    pairs = list(itertools.zip_longest(counts[::-1], shape[::-1], fillvalue=1))[::-1]
    spaced = reshaped(x, tuple(n for _, size in pairs for n in (1, size)))
    copies = expanded(spaced, tuple(n for pair in pairs for n in pair))
    return reshaped(copies, tuple(count * size for count, size in pairs))


@op(
    "tensor.manipulation",
    method=True,
    aliases=["reverse"],
    keywords=INPUT | {"dims": "axis"},
    anomaly=MOVES,
    replays=True,
)
def flip(x: Tensor, axis: Ints, name: str | None = None) -> Tensor:
    """A copy in reverse order along these axes."""
    return flipped(x, as_axes(axis, x.ndim))
