"""Counting values into bins. Weights add in the order given, and get gradients."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.reducers import MAXIMUM
from numbagrad.core.limits import finfo
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_real, untracked
from numbagrad.dispatch.keywords import INPUT, OUT, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.ops.create.creation import to_tensor
from numbagrad.ops.reduce.scans import diff
from numbagrad.ops.reduce.searching import searchsorted
from numbagrad.primitives.counting import positions
from numbagrad.primitives.index_checks import check_integers, summary
from numbagrad.primitives.pointwise import FLOATING, ORDERED, Pointwise, admit
from numbagrad.primitives.rows import add_rows
from numbagrad.primitives.tallies import tally
from numbagrad.primitives.views import reshaped

Span = tuple[float, float]


def _totals(bins: Tensor, count: int, weights: Tensor | None) -> Tensor:
    """As int64, or with weights as float64. A bin numbered ``count`` is left out."""
    if weights is None:
        return tally(bins, count)
    if weights.shape != bins.shape:
        raise ValueError(f"the weights must have shape {bins.shape}, got {weights.shape}")
    admit(ORDERED, weights.dtype)
    return add_rows(None, bins, weights.astype(dtypes.float64), count)


_HIGHEST = (1 << 63) - 1


@functools.cache
def _negative_last(dtype: DType) -> Formula:
    return Formula.trace(lambda x: where(x < 0, _HIGHEST, cast(x, dtypes.int64)), [dtype])


@op("tensor.linalg", method=True, keywords=INPUT)
def bincount(
    x: Tensor, weights: Tensor | None = None, minlength: int = 0, name: str | None = None
) -> Tensor:
    """How often each of 0, 1, 2 ... occurs in a vector, or the sum of its weights.

    Counts are int64. Sums are float32 for weights up to that precision, and otherwise float64.
    """
    check_integers("x", x)
    if len(x._layout.shape) != 1:
        raise ValueError(f"x must be a vector, got shape {x.shape}")
    count = as_int("minlength", minlength)
    last = summary(_negative_last, MAXIMUM, x._layout)(x) if x._layout.size else -1
    if count < 0 or (last == _HIGHEST and int(x.min()) < 0):
        raise ValueError("neither x nor minlength can be negative")
    # Backward reads the bins, so with weights they are a copy.
    bins = x if weights is None and x._layout.dtype is dtypes.int64 else x.cast(dtypes.int64)
    totals = _totals(bins, max(count, last + 1), weights)
    single = weights is not None and dtypes.computed_in(weights.dtype) is dtypes.float32
    return totals.astype(dtypes.float32) if single else totals


def _range_of(x: Tensor) -> Span:
    return (float(x.min()), float(x.max())) if x.size else (0.0, 0.0)


class _Grid(NamedTuple):
    """Equal bins. Their ends are multiplied by ``factor``, to keep arithmetic in range."""

    bins: int
    low: float
    high: float
    factor: float


def _spacing(dtype: DType, *ends: float) -> float:
    """At least that between neighbouring floats, up to these ends."""
    return max(map(abs, ends)) * finfo(dtype).eps


def _grid(bins: Any, span: Sequence[Any], margin: float, dtype: DType) -> _Grid:
    """Ends that coincide move apart by the margin, or by enough for distinct edges in ``dtype``."""
    count, low, high = (
        as_int("bins", bins),
        as_real("min", untracked(span[0])),
        as_real("max", untracked(span[1])),
    )
    if count < 1:
        raise ValueError(f"there must be at least one bin, got {count}")
    if not -math.inf < low <= high < math.inf:
        raise ValueError(f"the range must be finite and ascending, got {low} to {high}")
    factor = 2.0**-100 if max(-low, high) > 2.0**900 else 1.0
    least = 2.0 ** math.frexp(_spacing(dtype, low))[1] * count if low else 0
    margin = max(margin, least) * factor if low == high else 0
    return _Grid(count, low * factor - margin, high * factor + margin, factor)


def _edge(at: Expr, count: Expr, low: Expr, high: Expr, factor: Expr) -> Expr:
    return where(at == count, high, low + (high - low) * at / count) / factor


def _bin(count: Expr, low: Expr, high: Expr, factor: Expr, distinct: Expr, x: Expr) -> Expr:
    """A value that equals an edge in its own dtype is on that edge, if the edges are distinct."""

    def reaches(at: Expr) -> Expr:
        return x >= cast(_edge(at, count, low, high, factor), x.dtype)

    found = cast((cast(x, dtypes.float64) * factor - low) * count / (high - low), dtypes.int64)
    nearer = where(reaches(found + 1), found + 1, where(reaches(found), found, found - 1))
    found = where(distinct, nearer, found)
    inside = where(found < 0, 0, where(found < count, found, count - 1))
    first, last = (cast(end / factor, x.dtype) for end in (low, high))
    return where((first <= x) & (x <= last) & maths.isfinite(x), inside, count)


_bins = Pointwise("histogram", _bin, raw=5)
_edges_at = Pointwise("histogram_bin_edges", _edge, raw=5)


@op("tensor.linalg", method=True, keywords=OUT)
def histogram(
    input: Tensor,
    bins: int = 100,
    min: float = 0.0,
    max: float = 0.0,
    weight: Tensor | None = None,
    density: bool = False,
    name: str | None = None,
) -> Tensor:
    """Counts in equal bins from ``min`` to ``max``, both included; if equal, over all the values.

    They are int64, but float32 with weights, or when scaled to a ``density`` whose integral is 1.
    """
    admit(ORDERED, input.dtype)
    x = input.detach() if input.is_floating_point() else input.astype(dtypes.float64)
    dtype = dtypes.computed_in(x.dtype)
    count, low, high, factor = _grid(bins, _range_of(x) if min == max else (min, max), 1, dtype)
    distinct = (high - low) / count > _spacing(dtype, low, high)
    totals = _totals(_bins(count, low, high, factor, distinct, x), count, weight)
    if density:
        totals = totals.astype(dtypes.float64) * (count * factor / (high - low)) / totals.sum()
    return totals if weight is None and not density else totals.astype(dtypes.float32)


def _edges(x: Tensor, bins: Any, span: Sequence[Any] | None, dtype: DType) -> Tensor:
    grid = _grid(bins, span or _range_of(x.detach()), 0.5, dtype)
    return _edges_at(positions(x, (grid.bins + 1,)), *grid).astype(dtype)


@op("tensor.linalg", method=True)
def histogram_bin_edges(
    input: Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0, name: str | None = None
) -> Tensor:
    """The edges of equal bins from ``min`` to ``max``; if both are 0, over the values.

    They are float64 for that dtype, and float32 for all others.
    """
    admit(ORDERED, input.dtype)
    dtype = dtypes.float64 if input.dtype is dtypes.float64 else dtypes.float32
    return _edges(input, bins, None if min == max == 0 else (min, max), dtype)


def _next_cell(cell: Expr, cells: Expr, after: Expr, count: Expr, x: Expr, last: Expr) -> Expr:
    """``after`` edges are at or below ``x``. A point outside stays in the cell after the last."""
    found = where(x == last, count, after) - 1
    return where(
        (cell < cells) & (found >= 0) & (found < count), cell * count + found, cells * count
    )


_next_cells = Pointwise("histogramdd", _next_cell, raw=4)


@op("tensor.linalg", method=True, keywords=UNARY)
def histogramdd(
    x: Tensor,
    bins: int | Sequence[int] | Sequence[Tensor] = 10,
    ranges: Sequence[float] | None = None,
    density: bool = False,
    weights: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """The counts of points ``[..., D]`` in a grid, in their dtype, and the edges on each axis.

    ``bins`` is a number, or for each axis a number or its ascending edges. ``ranges`` has the two
    ends of each axis in turn; by default they are those of the points.
    """
    if x.ndim < 2:
        raise ValueError(f"x must have at least 2 axes, got shape {x.shape}")
    dtype, width = admit(FLOATING, x.dtype), x.shape[-1]
    exact = dtype if x.is_floating_point() else dtypes.float64  # float32 merges large integers
    listed = bins if isinstance(bins, list | tuple) else [bins] * width
    if len(listed) != width or (ranges is not None and len(ranges) != 2 * width):
        raise ValueError(f"bins must have an entry, and ranges two, for each of {width} axes")
    cell, cells = filled(x._layout.dense(x._layout.shape[:-1], dtypes.int64), 0), 1
    edges, volumes = [], filled(x._layout.dense((), dtypes.float64), 1)
    for axis, given in enumerate(listed):
        values = x.detach()[..., axis].astype(exact)
        if isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0:
            edge = to_tensor(given, exact, x.place)
            if edge.ndim != 1 or edge.size < 2 or not (diff(edge) >= 0).all():
                raise ValueError(f"the edges of axis {axis} must be two or more, and ascend")
        else:
            edge = _edges(values, given, ranges and ranges[2 * axis : 2 * axis + 2], exact)
        after, count = searchsorted(edge, values, right=True), edge.size - 1
        cell, cells = _next_cells(cell, cells, after, count, values, edge[-1]), cells * count
        edges.append(edge.astype(dtype))
        if density:
            volumes = volumes[..., None] * diff(edge.astype(dtypes.float64))
    totals = reshaped(_totals(cell, cells, weights), tuple([edge.size - 1 for edge in edges]))
    return (totals / volumes / totals.sum() if density else totals).astype(dtype), edges
