"""Sorting along an axis. Every sort is stable, also when descending, and nan is the largest."""

from __future__ import annotations

from typing import Any

from numbagrad.backend.expr import where
from numbagrad.backend.ordering import sort_key
from numbagrad.core.tensor import Tensor, ValuesAndIndices
from numbagrad.dispatch.arguments import as_axis, as_int
from numbagrad.dispatch.classes import MOVES
from numbagrad.dispatch.keywords import DIM, OUT, REDUCTION, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.ops.reduce.scans import cummax
from numbagrad.ops.shape.joining import concat
from numbagrad.primitives.counting import positions
from numbagrad.primitives.lines import axes_last, length_of, ordered, pick
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.views import reshaped


@op("tensor.search", method=True, keywords=OUT, anomaly=MOVES, replays=True)
def sort(
    x: Tensor,
    axis: int = -1,
    descending: bool = False,
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The values in order along ``axis``. The sort is stable whatever ``stable`` says."""
    return ordered(x, as_axis(axis, x.ndim), None, bool(descending))[0]


@op("tensor.search", method=True, keywords=UNARY | DIM, anomaly=MOVES, replays=True)
def argsort(
    x: Tensor,
    axis: int = -1,
    descending: bool = False,
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The int64 positions that ``sort`` takes its values from. Equal values keep their order."""
    return ordered(x.detach(), as_axis(axis, x.ndim), None, bool(descending))[1]


@op("tensor.search", method=True, keywords=OUT, anomaly=MOVES, replays=True)
def msort(input: Tensor) -> Tensor:
    """``sort`` along the first axis."""
    return sort(input, 0)


def _axis_and_count(x: Tensor, axis: int | None, k: Any, least: int) -> tuple[int, int]:
    axis, count = as_axis(-1 if axis is None else axis, len(x._layout.shape)), as_int("k", k)
    if not (least if x._layout.shape else 1) <= count <= length_of(x, axis):
        raise ValueError(
            f"k must be from {least} to the size of axis {axis} of shape {x.shape}, got {count}"
        )
    return axis, count


@op("tensor.search", method=True, keywords=UNARY | DIM, anomaly=MOVES, replays=True)
def topk(
    x: Tensor,
    k: int | Tensor,
    axis: int | None = None,
    largest: bool = True,
    sorted: bool = True,
    name: str | None = None,
) -> ValuesAndIndices:
    """The ``k`` largest or smallest values along ``axis``, by default the last, and their places.

    They come in order whatever ``sorted`` says, and of equal values the earlier first.
    """
    return ValuesAndIndices(*ordered(x, *_axis_and_count(x, axis, k, 0), bool(largest)))


def one_per_line(found: Tensor, x: Tensor, axes: tuple[int, ...], keepdim: bool) -> Tensor:
    """What was found for each line of ``x``, in the shape of a reduction over ``axes``."""
    sizes = [1 if at in axes else n for at, n in enumerate(x.shape) if keepdim or at not in axes]
    return reshaped(found.contiguous(), tuple(sizes))


@op("tensor.search", method=True, keywords=REDUCTION, anomaly=MOVES, replays=True)
def kthvalue(
    x: Tensor, k: int, axis: int | None = None, keepdim: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The ``k``-th smallest value along ``axis``, counted from 1, and its position."""
    axis, count = _axis_and_count(x, axis, k, 1)
    axes = (axis,)[: x.ndim]
    lines = axes_last(x, axes)
    found = ordered(lines.detach(), lines.ndim - 1, count)[1][..., -1:]
    return one_per_line(pick(lines, found), x, axes, keepdim), one_per_line(found, x, axes, keepdim)


_if_new = Pointwise(
    "mode", lambda x, before, at: where(sort_key(x) != sort_key(before), at, 0), raw=2
)


@op("tensor.search", method=True, keywords=REDUCTION, anomaly=MOVES, replays=True)
def mode(
    x: Tensor, axis: int = -1, keepdim: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The most frequent value along ``axis``, the smallest of several, and its last position."""
    axes = (as_axis(axis, x.ndim),)[: x.ndim]
    lines = axes_last(x, axes)
    if not lines.shape[-1]:
        raise ValueError(f"there is no mode along an empty axis of shape {x.shape}")
    (values, order), own = ordered(lines.detach(), lines.ndim - 1), positions(x, (lines.shape[-1],))
    before = concat([values[..., :1], values[..., :-1]], -1)
    run_lengths = own - cummax(_if_new(values, before, own), -1)[0]
    found = pick(order, run_lengths.argmax(-1, keepdim=True))
    return one_per_line(pick(lines, found), x, axes, keepdim), one_per_line(found, x, axes, keepdim)
