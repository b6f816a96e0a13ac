"""Copies of a tensor with its elements moved or repeated, and grids of several tensors."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from numbagrad.backend.dtypes import int64
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised
from numbagrad.backend.resampling import Taps
from numbagrad.core.host import from_host
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch import arguments
from numbagrad.dispatch.arguments import (
    as_axes,
    as_axis,
    as_int,
    as_ints,
    as_shape,
    as_tensor_list,
    one_of,
    spread_ints,
)
from numbagrad.dispatch.classes import MOVES
from numbagrad.dispatch.keywords import DIM, INPUT, UNARY
from numbagrad.dispatch.primitive import Op
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import run
from numbagrad.ops.reduce.scans import along_or_flat, cumsum
from numbagrad.ops.shape.joining import concat, stack
from numbagrad.ops.shape.manipulation import expand, tile, transpose
from numbagrad.primitives.lines import length_of
from numbagrad.primitives.resampling import MAX_TAPS, flipped, resampler
from numbagrad.primitives.rows import Axes, add_rows, take_rows
from numbagrad.primitives.slicing import along
from numbagrad.primitives.transfer import operand_on
from numbagrad.primitives.triangle_indices import triangle_indices
from numbagrad.primitives.views import broadcast_view, in_shape, reshaped


def _rotated(old: int, new: int, step: int) -> Taps:
    return Taps.of(old, (np.arange(old)[None] - step) % old)


@memoised
def _roller(x: Layout, steps: tuple[int, ...], axes: tuple[int, ...]) -> Op | None:
    totals = [0] * len(x.shape)
    for step, axis in zip(steps, axes, strict=True):
        totals[as_axis(axis, len(totals))] += step
    turns = [(at, size, totals[at] % (size or 1)) for at, size in enumerate(x.shape)]
    rules = tuple((at, size, _rotated, step) for at, size, step in turns if step)
    return resampler("roll", x, rules, moves=True)


@op(
    "tensor.manipulation",
    method=True,
    keywords=UNARY | DIM | {"dims": "axis"},
    anomaly=MOVES,
    replays=True,
)
def roll(x: Tensor, shifts: Ints, axis: Ints | None = None, name: str | None = None) -> Tensor:
    """``x`` shifted along each axis, with what leaves one end entering at the other.

    Without an axis it is the flattened tensor that is shifted.
    """
    steps, axes = as_ints("shifts", shifts), () if axis is None else as_ints("axis", axis)
    if len(steps) != max(len(axes), 1):
        raise ValueError(f"expected a shift for each of {len(axes) or 1} axes, got {list(steps)}")
    if not (axes and x._layout.shape):
        line = roll(reshaped(x, (x._layout.size,)), steps, axes or (0,))
        return reshaped(line, x._layout.shape)
    if fused := _roller(x._layout, steps, axes):
        result: Tensor = run(fused, (x,))
        return result
    for step, given in zip(steps, axes, strict=True):
        at = as_axis(given, x.ndim)
        size = x._layout.shape[at]
        cut = -step % (size or 1)
        x = concat([along(x, at, range(cut, size)), along(x, at, range(cut))], at)
    return x


@op(
    "tensor.manipulation",
    method=True,
    keywords=INPUT | {"dims": "axes"},
    anomaly=MOVES,
    replays=True,
)
def rot90(x: Tensor, k: int = 1, axes: Ints = (0, 1), name: str | None = None) -> Tensor:
    """``x`` turned ``k`` times by a right angle, from the first of two axes towards the second."""
    plane, turns = as_axes(axes, x.ndim), as_int("k", k) % 4
    if len(plane) != 2:
        raise ValueError(f"axes must be two axes of shape {x.shape}, got {axes}")
    turned = transpose(x, plane[0], plane[1]) if turns % 2 else x
    return flipped(turned, [(), plane[:1], plane, plane[1:]][turns])


@op(method=True, anomaly=MOVES, replays=True)
def repeat(input: Tensor, repeats: Ints, *more: int) -> Tensor:
    """``tile``, whose counts may also be given one by one."""
    return tile(input, spread_ints("repeats", repeats, more) if more else repeats)


def _repeated_rows(x: Tensor, counts: Tensor, size: int) -> Tensor:
    """Each of ``range(size)`` as often as its count says."""
    if not counts.is_integer():
        raise TypeError(f"repeats must hold integers, got {counts.dtype.name}")
    if counts.shape != [size]:
        raise ValueError(f"repeats must have shape [{size}] or one element, got {counts.shape}")
    counts = operand_on(counts, x._layout.device)
    if not size:
        return counts.astype(int64)
    if int(counts.min()) < 0 or int(counts.max()) * size >> 63:
        raise ValueError("repeats cannot be negative, nor add up to more than a tensor holds")
    ends = cumsum(counts)
    return cumsum(add_rows(None, ends, filled(ends._layout, 1), int(ends[-1])))


def _repeating(old: int, new: int, count: int) -> Taps:
    return Taps.of(old, np.arange(new)[None] // count)


def _repeated(x: Tensor, axis: int, count: int) -> Tensor:
    shape = x._layout.shape
    before, size, after = shape[:axis], shape[axis], shape[axis + 1 :]
    rules = ((axis, size * count, _repeating, count),)
    if count <= MAX_TAPS and (fused := resampler("repeat_interleave", x._layout, rules, True)):
        result: Tensor = run(fused, (x,))
        return result
    copies = broadcast_view(reshaped(x, (*before, size, 1, *after)), (*before, size, count, *after))
    return reshaped(copies.clone(), (*before, size * count, *after))


@op("tensor.manipulation", method=True, keywords=INPUT | DIM, anomaly=MOVES, replays=True)
def repeat_interleave(
    x: Tensor,
    repeats: int | Tensor,
    axis: int | None = None,
    name: str | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    """Each slice along ``axis``, or each element, repeated where it stands.

    ``repeats`` is one count, or a vector of them. ``output_size`` is checked against their sum.
    """
    x, axis = along_or_flat(x, axis if x.ndim else None)
    if isinstance(repeats, Tensor) and repeats.size != 1:
        result = take_rows(x, _repeated_rows(x, repeats, length_of(x, axis)), Axes((axis,), axis))
    elif (count := as_int("repeats", repeats)) < 0:
        raise ValueError(f"repeats cannot be negative, got {count}")
    else:
        result = _repeated(x, axis, count)
    if output_size is not None and as_int("output_size", output_size) not in (
        -1,
        result.shape[axis],
    ):
        raise ValueError(f"output_size is {output_size}, but there are {result.shape[axis]} slices")
    return result


@op("tensor.math", anomaly=MOVES)
def broadcast_shapes(*shapes: Ints) -> list[int]:
    """The shape that tensors of these shapes broadcast to."""
    return list(arguments.broadcast_shapes(map(as_shape, shapes)))


@op("tensor.math", anomaly=MOVES)
def broadcast_shape(x_shape: Ints, y_shape: Ints) -> list[int]:
    """The shape that tensors of these two shapes broadcast to."""
    return broadcast_shapes(x_shape, y_shape)


@op("tensor.manipulation", anomaly=MOVES, replays=True)
def broadcast_tensors(input: Sequence[Tensor], name: str | None = None) -> list[Tensor]:
    """Copies of the tensors, broadcast to one shape."""
    shape = broadcast_shapes(*(x._layout.shape for x in as_tensor_list("input", input)))
    return [expand(x, shape) for x in input]


@op("tensor.creation", anomaly=MOVES, replays=True)
def meshgrid(*args: Any, indexing: str | None = "ij", name: str | None = None) -> list[Tensor]:
    """For each vector, given singly or in a list, a grid along one axis of which its values run.

    That is its own axis; but ``indexing="xy"`` exchanges the first two.
    """
    listed = len(args) == 1 and isinstance(args[0], list | tuple)
    vectors = as_tensor_list("the arguments", args[0] if listed else args)
    for x in vectors:
        if x.ndim > 1:
            raise ValueError(f"expected vectors, got shape {x.shape}")
    axes = list(range(len(vectors)))
    if one_of("indexing", indexing or "ij", ("ij", "xy")) == "xy":
        axes[:2] = axes[1::-1]
    shape = [vectors[at].size for at in axes]
    return [
        expand(in_shape(x, (x.size, *[1] * (len(axes) - axis - 1))), shape)
        for x, axis in zip(vectors, axes, strict=True)
    ]


@op("tensor.math", keywords={"tensors": "x"}, anomaly=MOVES, replays=True)
def cartesian_prod(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """A row for each way to take one value from every vector. One vector gives itself."""
    grids = meshgrid(as_tensor_list("x", x))
    return grids[0] if len(x) == 1 else reshaped(stack(grids, -1), (grids[0].size, len(x)))


@op("tensor.math", method=True, keywords=INPUT, anomaly=MOVES)
def combinations(
    x: Tensor, r: int = 2, with_replacement: bool = False, name: str | None = None
) -> Tensor:
    """A row for each choice of ``r`` elements of a vector, in the order of ``itertools``."""
    width = as_int("r", r)
    if x.ndim != 1 or width < 0:
        raise ValueError(f"expected a vector and r >= 0, got shape {x.shape} and r={width}")
    if not width:
        return x[:0].clone()
    if width == 2:
        device, offset = x._layout.device, int(not with_replacement)
        pairs = triangle_indices(device, int64, x.size, x.size, offset, upper=True)
        return take_rows(x, pairs.T.contiguous())
    pool = x.size + (width - 1) * bool(with_replacement)
    if min(width, pool - width) > 32:
        raise MemoryError(f"there are too many ways to choose {width} of {x.size}")
    layout = x._layout.dense((math.comb(pool, width), width), int64)
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    chosen = itertools.chain.from_iterable(choose(range(x.size), width) if layout.size else ())
    rows = np.fromiter(chosen, np.int64, layout.size).reshape(layout.shape)
    return take_rows(x, from_host(rows, int64, layout.device))
