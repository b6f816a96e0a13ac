"""Sampling images at given points."""

from __future__ import annotations

import functools
import math

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, index, machine, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, Shape
from numbagrad.backend.memo import memoised
from numbagrad.backend.sampling import Part, Sampling
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_shape, check_floating, one_of
from numbagrad.dispatch.keywords import INPUT
from numbagrad.dispatch.primitive import Op
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import run
from numbagrad.primitives.counting import positions
from numbagrad.primitives.generating import constant, generated
from numbagrad.primitives.joining import concatenated
from numbagrad.primitives.matmul import product
from numbagrad.primitives.nn.bags import blend_rows
from numbagrad.primitives.nn.sampling import Sample
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.rows import WIDE_ROW, Axes, take_rows
from numbagrad.primitives.views import broadcast_view, reshaped


def _line_term(line: Expr, column: Expr, last: Expr, entry: Expr, x: Expr) -> Expr:
    """Line ``k`` repeats column ``k + 1`` of a map, and the last adds ``x`` times column 0."""
    return where(column == line + 1, entry, where((column == 0) & (line == last), entry * x, 0))


_line_terms = Pointwise("affine_grid", _line_term, raw=3)


@functools.cache
def _spacing(dtype: DType) -> Formula:
    return Formula.trace(
        lambda size, extent: cast(2 * index + (1 - size), dtype) / cast(extent, dtype),
        [],
        [dtypes.int64] * 2,
    )


def _coordinates(like: Tensor, sizes: Shape, at: int, align_corners: bool) -> Tensor:
    """Those of one axis's pixels, from -1 to 1. They broadcast to ``sizes``."""
    size, line = sizes[at], like._layout.dense((sizes[at], *[1] * (len(sizes) - at - 1)))
    return generated(_spacing(like.dtype), line, size, max(size - 1 if align_corners else size, 1))


@op("nn.functional.vision", replays=True)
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
    wide = theta.astype(dtypes.computed_in(theta.dtype))
    *others, across = (_coordinates(wide, sizes, at, align_corners) for at in range(rank))
    # Each line of the grid is a weighted sum of `rank` lines, so the product's rows are long.
    points = [broadcast_view(x, (*sizes[:-1], 1)) for x in others[::-1]]
    points.append(constant(points[0]._layout.dense(), 1))
    heights = reshaped(concatenated(points, rank - 1), (math.prod(sizes[:-1]), rank))
    places = positions(wide, (rank, 1, 1, 1)), positions(wide, (rank + 1,)), rank - 1
    entries = reshaped(wide, (len(theta), 1, 1, rank, rank + 1))
    lines = _line_terms.summed(*places, entries, reshaped(across, (sizes[-1], 1, 1)), axes=[4])
    grid = product(heights, reshaped(lines, (len(theta), rank, sizes[-1] * rank)))
    return reshaped(grid, (len(theta), *sizes, rank)).astype(theta.dtype)


def _locate(padding_mode: str, nearest: bool, x: Expr, size: Expr, rim: Expr) -> Expr:
    """From -1 to 1, to pixels. The image's edges lie ``rim`` beyond its outer pixels' centres."""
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


@functools.cache
def _locator(padding_mode: str, nearest: bool) -> Pointwise:
    return Pointwise("grid_sample", functools.partial(_locate, padding_mode, nearest))


def _tap_row(row: Expr, tap: Expr, size: Expr, x: Expr) -> Expr:
    """The row so far, with one more axis; negative once any axis is outside the image."""
    pixel = machine("floor", x) + cast(tap, x.dtype)
    inside = (row >= 0) & (pixel >= 0) & (pixel < cast(size, x.dtype))
    return where(inside, row * size + maths.minimum(cast(pixel, row.dtype), size - 1), -1)


def _tap_weight(tap: Expr, weight: Expr, x: Expr) -> Expr:
    beyond = where(maths.isinf(x), 0, x - machine("floor", x))
    return weight * where(tap == 0, 1 - beyond, beyond)


@functools.cache
def _all_taps(padding_mode: str, nearest: bool, dtype: DType, rank: int) -> Formula:
    """As ``Sampling`` wants them. The settings are the sizes, and twice the rim."""

    def taps(*operands: Expr) -> list[Expr]:
        rim = 0.5 * cast(operands[-1], dtype)
        rows, weights = [cast(0, dtypes.int32)], [cast(1, dtype)]
        sides = [cast(side, dtypes.int32) for side in range(1 if nearest else 2)]
        for x, size in zip(operands[rank - 1 :: -1], operands[rank:-1], strict=True):
            place = _locate(padding_mode, nearest, x, cast(size, dtype), rim)
            rows = [_tap_row(row, side, size, place) for row in rows for side in sides]
            weights = [_tap_weight(side, weight, place) for weight in weights for side in sides]
        return rows + weights

    return Formula.trace(taps, [dtype] * rank + [dtypes.int32] * (rank + 1))


@memoised
def _sampler(padding_mode: str, nearest: bool, aligned: bool, x: Layout, grid: Layout) -> Op | None:
    sizes = x.shape[2:]
    if not (x.size and grid.size) or math.prod(sizes) >= 1 << 31 or x.device is not grid.device:
        return None
    points = grid.dense((x.shape[0], math.prod(grid.shape[1:-1]), len(sizes)))
    taps = _all_taps(padding_mode, nearest, x.dtype, len(sizes))
    sampling = Sampling(Part.VALUES, taps, (*sizes, int(not aligned)), x.dense(), points)
    composite = functools.partial(_by_rows, padding_mode, nearest, aligned)
    kernel = x.device.plan_sampling(sampling)
    return kernel and Sample(sampling, kernel, composite, x, grid)


_rows = Pointwise("grid_sample", _tap_row, raw=3)
_or_none = Pointwise("grid_sample", lambda row, none: where(row < 0, none, row))
_weights = Pointwise("grid_sample", _tap_weight, raw=1)
_weighted = Pointwise("grid_sample", lambda x, weight: x * weight)
_or_nan = Pointwise("grid_sample", lambda x, weight: x + where(weight != weight, weight, 0))


@op("nn.functional.vision", keywords=INPUT, replays=True)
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
    inputs = [each.astype(dtypes.computed_in(dtype)) for each in (x, grid)]
    settings = padding_mode, nearest, bool(align_corners)
    fused = _sampler(*settings, *[each._layout for each in inputs])
    result: Tensor = run(fused, inputs) if fused else _by_rows(*settings, *inputs)
    return result.astype(dtype).contiguous()


def _by_rows(padding_mode: str, nearest: bool, aligned: bool, x: Tensor, points: Tensor) -> Tensor:
    rank, locate = x.ndim - 2, _locator(padding_mode, nearest)
    # Each spatial axis adds a leading axis, for the pixels on either side of a point.
    rows, weights = positions(x, (len(x), *[1] * rank)), constant(points._layout.dense(()), 1)
    for at, size in enumerate(x.shape[2:]):
        place = locate(points[..., rank - 1 - at], float(size), 0.0 if aligned else 0.5)
        taps = positions(x, (1 if nearest else 2, *[1] * rows.ndim))
        rows, weights = _rows(rows, taps, size, place.detach()), _weights(taps, weights, place)
    height, channels = len(x) * math.prod(x.shape[2:]), x.shape[1]
    rows = _or_none(rows, height)
    if channels < WIDE_ROW:  # too few to fill a vector, so the points do
        planes = reshaped(x.moveaxis(1, 0), (channels, height))
        found = take_rows(planes, rows, Axes((1,), 1))
        result = _weighted.summed(found, weights, axes=range(1, rank + 1)).moveaxis(0, 1)
    else:
        sizes = rows._layout.shape[rank:]
        bags = math.prod(rows._layout.shape[:rank]), math.prod(sizes)
        pixels = reshaped(x.moveaxis(1, -1), (height, channels))
        result = blend_rows("grid_sample", pixels, *(reshaped(t, bags).T for t in (rows, weights)))
        result = reshaped(result, (*sizes, channels)).moveaxis(-1, 1)
        # A point that is nan names no row, and a bag never reads the weight of such a term.
        result = _or_nan(result, weights.detach()[(0,) * rank][:, None])
    return result
