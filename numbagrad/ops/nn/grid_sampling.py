"""Sampling images at given points."""

from __future__ import annotations

import functools
import math

from numbagrad.backend import dtypes, maths
from numbagrad.backend.expr import Expr, cast, machine, where
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_shape, check_floating, one_of
from numbagrad.dispatch.keywords import INPUT
from numbagrad.dispatch.registry import op
from numbagrad.ops.shape.joining import stack
from numbagrad.primitives.counting import positions
from numbagrad.primitives.matmul import product
from numbagrad.primitives.nn.bags import blend_rows
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.rows import WIDE_ROW, Axes, take_rows
from numbagrad.primitives.views import broadcast_view, reshaped


@op("nn.functional.vision")
def affine_grid(
    theta: Tensor, out_shape: Ints, align_corners: bool = True, name: str | None = None
) -> Tensor:
    """The grid with which ``grid_sample`` applies the affine maps ``theta`` to a batch of images.

    ``[N, 2, 3]`` and ``[N, C, H, W]`` give ``[N, H, W, 2]``; likewise ``[N, 3, 4]`` for volumes.
    """
    check_floating(theta)
    sizes = as_shape(out_shape)[2:]
    rank = len(sizes)
    if rank not in (2, 3) or theta.shape[1:] != [rank, rank + 1]:
        raise ValueError(f"theta of shape {theta.shape} does not go with out_shape {out_shape}")
    wide, coordinates = theta.astype(dtypes.computed_in(theta.dtype)), []
    for at, size in enumerate(sizes):
        steps = 2 * positions(theta, (size, *[1] * (rank - at - 1))) + (1 - size)
        extent = max(size - 1 if align_corners else size, 1)
        coordinates.append(broadcast_view(steps.astype(wide.dtype) / extent, sizes))
    points = reshaped(stack(coordinates[::-1], -1), (math.prod(sizes), rank))
    grid = product(points, wide[..., :rank], flip_y=True) + wide[:, None, :, rank]
    return reshaped(grid, (len(theta), *sizes, rank)).astype(theta.dtype)


@functools.cache
def _locator(padding_mode: str, nearest: bool) -> Pointwise:
    """From -1 to 1, to pixels. The image's edges lie ``rim`` beyond its outer pixels' centres."""

    def locate(x: Expr, size: Expr, rim: Expr) -> Expr:
        extent = size - 1 + 2 * rim
        x = (x + 1) * (0.5 * extent)
        if padding_mode == "reflection":
            x = maths.absolute(x)
            x = x - 2 * extent * machine("floor", x / (2 * extent))
            x = where(extent == 0, 0, where(x > extent, 2 * extent - x, x))
        x = x - rim
        if padding_mode != "zeros":
            x = where(x <= 0, 0, where(x >= size - 1, size - 1, x))
        return machine("rint", x) if nearest else x

    return Pointwise("grid_sample", locate)


def _tap_row(row: Expr, tap: Expr, size: Expr, x: Expr) -> Expr:
    """The row so far, with one more axis; negative once any axis is outside the image."""
    pixel = machine("floor", x) + cast(tap, x.dtype)
    inside = (row >= 0) & (pixel >= 0) & (pixel < cast(size, x.dtype))
    return where(inside, row * size + maths.minimum(cast(pixel, dtypes.int64), size - 1), -1)


def _tap_weight(tap: Expr, weight: Expr, x: Expr) -> Expr:
    beyond = where(maths.isinf(x), 0, x - machine("floor", x))
    return weight * where(tap == 0, 1 - beyond, beyond)


_rows = Pointwise("grid_sample", _tap_row, raw=3)
_or_none = Pointwise("grid_sample", lambda row, none: where(row < 0, none, row))
_weights = Pointwise("grid_sample", _tap_weight, raw=1)
_weighted = Pointwise("grid_sample", lambda x, weight: x * weight)
_or_nan = Pointwise("grid_sample", lambda x, weight: x + where(weight != weight, weight, 0))


@op("nn.functional.vision", keywords=INPUT)
def grid_sample(
    x: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    name: str | None = None,
) -> Tensor:
    """Images ``[N, C, H, W]`` read at the points ``[N, h, w, 2]``; or volumes, with three each.

    A point is ``(x, y)``, from -1 to 1 between the image's edges, or with ``align_corners`` between
    the centres of its outer pixels. ``mode`` is ``"bilinear"`` or ``"nearest"``. ``padding_mode``
    says what lies outside: ``"zeros"``, ``"border"`` or ``"reflection"``.
    """
    nearest = one_of("mode", mode, ("bilinear", "nearest")) == "nearest"
    one_of("padding_mode", padding_mode, ("zeros", "border", "reflection"))
    check_floating(x)
    check_floating(grid)
    rank = x.ndim - 2
    fits = rank in (2, 3) and grid.ndim == x.ndim and grid.shape[:: rank + 1] == [len(x), rank]
    if not fits or 0 in x.shape[2:]:
        raise ValueError(f"images of shape {x.shape} do not go with a grid of shape {grid.shape}")
    dtype = dtypes.promote(x.dtype, grid.dtype)
    points, locate = grid.astype(dtypes.computed_in(dtype)), _locator(padding_mode, nearest)

    # Each spatial axis adds a leading axis, for the pixels on either side of a point.
    rows, weights = positions(x, (len(x), *[1] * rank)), filled(points._layout.dense(()), 1)
    for at, size in enumerate(x.shape[2:]):
        place = locate(points[..., rank - 1 - at], float(size), 0.0 if align_corners else 0.5)
        taps = positions(x, (1 if nearest else 2, *[1] * rows.ndim))
        rows, weights = _rows(rows, taps, size, place.detach()), _weights(taps, weights, place)
    height, channels = len(x) * math.prod(x.shape[2:]), x.shape[1]
    rows = _or_none(rows, height)
    if channels < WIDE_ROW:  # too few to fill a vector, so the points do
        planes = reshaped(x.moveaxis(1, 0), (channels, height))
        found = take_rows(planes, rows, Axes((1,), 1))
        result = _weighted.summed(found, weights, axes=range(1, rank + 1)).moveaxis(0, 1)
    else:
        sizes, working = rows._layout.shape[rank:], dtypes.computed_in(dtype)
        bags = math.prod(rows._layout.shape[:rank]), math.prod(sizes)
        pixels = reshaped(x.astype(working).moveaxis(1, -1), (height, channels))
        result = blend_rows("grid_sample", pixels, *(reshaped(t, bags).T for t in (rows, weights)))
        result = reshaped(result, (*sizes, channels)).moveaxis(-1, 1)
        # A point that is nan names no row, and a bag never reads the weight of such a term.
        result = _or_nan(result, weights.detach()[(0,) * rank][:, None])
    return result.astype(dtype).contiguous()
