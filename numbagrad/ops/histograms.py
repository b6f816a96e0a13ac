"""Counting values into bins. Weights add in the order given, and get gradients."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor
from numbagrad.ops.arguments import as_int, as_real, tensor_op
from numbagrad.ops.creation import linspace, to_tensor
from numbagrad.ops.pointwise import FLOATING, ORDERED, Pointwise, admit
from numbagrad.ops.rows import add_rows
from numbagrad.ops.scans import diff
from numbagrad.ops.searching import searchsorted
from numbagrad.ops.views import reshaped

__all__ = ["bincount", "histogram", "histogram_bin_edges", "histogramdd"]

Span = tuple[float, float]


def _tally(bins: Tensor, count: int, weights: Tensor | None) -> Tensor:
    """As int64, or with weights as float64. A bin numbered ``count`` is left out."""
    if weights is None:
        return add_rows(None, bins, filled(bins._layout.dense(()), 1), count)
    if weights.shape != bins.shape:
        raise ValueError(f"the weights must have shape {bins.shape}, got {weights.shape}")
    admit(ORDERED, weights.dtype)
    return add_rows(None, bins, weights.astype(dtypes.float64), count)


@tensor_op
def bincount(
    x: Tensor, weights: Tensor | None = None, minlength: int = 0, name: str | None = None
) -> Tensor:
    """How often each of 0, 1, 2 ... occurs in a vector, or the sum of its weights.

    Counts are int64. Sums are float32 for weights up to that precision, and otherwise float64.
    """
    if not x.is_integer():
        raise TypeError(f"x must hold integers, got {x.dtype.name}")
    if x.ndim != 1:
        raise ValueError(f"x must be a vector, got shape {x.shape}")
    count = as_int("minlength", minlength)
    if count < 0 or (x.size and int(x.min()) < 0):
        raise ValueError("neither x nor minlength can be negative")
    totals = _tally(x.cast(dtypes.int64), max(count, int(x.max()) + 1 if x.size else 0), weights)
    single = weights is not None and dtypes.computed_in(weights.dtype) is dtypes.float32
    return totals.astype(dtypes.float32) if single else totals


def _range_of(x: Tensor) -> Span:
    return (float(x.min()), float(x.max())) if x.size else (0.0, 0.0)


def _checked(bins: Any, span: Sequence[Any], margin: float) -> tuple[int, float, float]:
    """The number of bins and their ends, moved apart by a margin if they coincide."""
    count, low, high = as_int("bins", bins), as_real("min", span[0]), as_real("max", span[1])
    if count < 1:
        raise ValueError(f"there must be at least one bin, got {count}")
    if not 0 <= high - low < math.inf:
        raise ValueError(f"the range must be finite and ascending, got {low} to {high}")
    margin = max(margin, math.ulp(low)) if low == high else 0
    return count, low - margin, high + margin


def _bin(count: Expr, x: Expr, low: Expr, high: Expr) -> Expr:
    found = cast((x - low) * cast(count, x.dtype) / (high - low), dtypes.int64)
    inside = where(found < 0, 0, where(found < count, found, count - 1))
    return where((low <= x) & (x <= high), inside, count)


_bins = Pointwise("histogram", _bin, raw=1)


@tensor_op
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
    count, low, high = _checked(bins, _range_of(x) if min == max else (min, max), 1)
    totals = _tally(_bins(count, x, low, high), count, weight)
    if density:
        totals = totals.astype(dtypes.float64) * (count / (high - low)) / totals.sum()
    return totals if weight is None and not density else totals.astype(dtypes.float32)


def _edges(x: Tensor, bins: Any, span: Sequence[Any] | None, dtype: DType) -> Tensor:
    count, low, high = _checked(bins, span or _range_of(x.detach()), 0.5)
    return linspace(low, high, count + 1, dtype, device=x.place)


@tensor_op
def histogram_bin_edges(
    input: Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0, name: str | None = None
) -> Tensor:
    """The float32 edges of equal bins from ``min`` to ``max``; if both are 0, over the values."""
    admit(ORDERED, input.dtype)
    return _edges(input, bins, None if min == max == 0 else (min, max), dtypes.float32)


def _next_cell(cell: Expr, cells: Expr, after: Expr, count: Expr, x: Expr, last: Expr) -> Expr:
    """``after`` edges are at or below ``x``. A point outside stays in the cell after the last."""
    found = where(x == last, count, after) - 1
    return where(
        (cell < cells) & (found >= 0) & (found < count), cell * count + found, cells * count
    )


_next_cells = Pointwise("histogramdd", _next_cell, raw=4)


@tensor_op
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
    listed = bins if isinstance(bins, list | tuple) else [bins] * width
    if len(listed) != width or (ranges is not None and len(ranges) != 2 * width):
        raise ValueError(f"bins must have an entry, and ranges two, for each of {width} axes")
    cell, cells = filled(x._layout.dense(x._layout.shape[:-1], dtypes.int64), 0), 1
    edges, volumes = [], filled(x._layout.dense((), dtypes.float64), 1)
    for axis, given in enumerate(listed):
        values = x.detach()[..., axis].astype(dtype)
        if isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0:
            edge = to_tensor(given, dtype, x.place)
            if edge.ndim != 1 or edge.size < 2 or not (diff(edge) >= 0).all():
                raise ValueError(f"the edges of axis {axis} must be two or more, and ascend")
        else:
            edge = _edges(values, given, ranges and ranges[2 * axis : 2 * axis + 2], dtype)
        after, count = searchsorted(edge, values, right=True), edge.size - 1
        cell, cells = _next_cells(cell, cells, after, count, values, edge[-1]), cells * count
        edges.append(edge)
        volumes = volumes[..., None] * diff(edge.astype(dtypes.float64))
    totals = reshaped(_tally(cell, cells, weights), volumes._layout.shape)
    return (totals / volumes / totals.sum() if density else totals).astype(dtype), edges
