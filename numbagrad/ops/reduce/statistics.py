"""Medians and quantiles, and the reductions that leave nan out."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from numbagrad.backend import dtypes, maths
from numbagrad.backend.expr import Expr, where
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.host import from_host
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_real, check_broadcasts_to, one_of, reduced_axes
from numbagrad.dispatch.classes import AS_GIVEN, FLOAT32
from numbagrad.dispatch.keywords import REDUCTION, Overload
from numbagrad.dispatch.registry import op
from numbagrad.ops.reduce.sorting import one_per_line
from numbagrad.ops.shape.joining import concat, stack
from numbagrad.primitives.generating import constant
from numbagrad.primitives.lines import axes_last, ordered, pick
from numbagrad.primitives.pointwise import FLOATING, INEXACT, ORDERED, Pointwise, admit
from numbagrad.primitives.selection import Selected, is_worth_selecting
from numbagrad.primitives.transfer import on_device
from numbagrad.primitives.views import reshaped

_without_nan = Pointwise("nansum", lambda x: where(x == x, x, False))
_is_number = Pointwise("nanmean", lambda x: x == x)


@op("tensor.math", method=True, keywords=REDUCTION, autocast=FLOAT32, replays=True)
def nansum(
    x: Tensor,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """``sum`` with nan taken as 0."""
    if dtype is None and x.is_floating_point() and type(keepdim) is bool:  # in one pass
        return _without_nan.summed(x, axes=reduced_axes(axis, x.ndim), keepdim=keepdim)
    return _without_nan(x).sum(axis, dtype, keepdim)


@op("tensor.math", method=True, keywords=REDUCTION, autocast=FLOAT32, replays=True)
def nanmean(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """The average of the values that are not nan; nan if there are none."""
    x, axes = x.astype(admit(INEXACT, x.dtype)), reduced_axes(axis, x.ndim)
    total = _without_nan.summed(x, axes=axes, keepdim=keepdim, wide=True)
    return (total / _is_number(x).sum(axes, keepdim=keepdim)).astype(x.dtype)


@op("tensor.math", method=True, autocast=AS_GIVEN, replays=True)
def reduce_as(x: Tensor, target: Tensor, name: str | None = None) -> Tensor:
    """``x`` summed down to the shape of ``target``, which must broadcast to it."""
    shape = target._layout.shape
    check_broadcasts_to(shape, x._layout.shape)
    padded = (1,) * (x.ndim - len(shape)) + shape
    axes = [0, *(1 + axis for axis, size in enumerate(padded) if size == 1)]
    return reshaped(x[None].sum(axes), shape)


_middle_rank = Pointwise(
    "median", lambda spoilt, count, lower: where(spoilt, count, (count - lower) >> 1), raw=1
)


class _Ranked:
    """The lines of ``x`` over some axes, from which values are picked by their rank."""

    def __init__(self, x: Tensor, axis: Any, skips_nan: bool) -> None:
        self.axes = reduced_axes(axis, x.ndim)
        self.lines = lines = axes_last(x, self.axes)
        if not lines.shape[-1]:
            if not x.is_floating_point():
                raise ValueError(f"there is no middle along an empty axis of shape {x.shape}")
            blank = filled(x._layout.dense((*lines.shape[:-1], 1)), math.nan)
            self.lines = lines = concat([lines, blank], -1)
        self.count = _is_number(lines).sum(-1, keepdim=True)
        # Where nan is the answer, the first is taken: it is sorted just after the numbers.
        self.spoilt = self.count == 0 if skips_nan else self.count < lines.shape[-1]

    @functools.cached_property
    def order(self) -> Tensor:
        return ordered(self.lines.detach(), self.lines.ndim - 1)[1]

    def middles(self) -> Iterator[Tensor]:
        """The position of the lower middle value, and then of the upper."""
        ranks = (_middle_rank(self.spoilt, self.count, lower) for lower in (1, 0))
        if is_worth_selecting(self.lines):
            selected = Selected(self.lines, next(ranks))
            yield selected.position
            yield selected.position_near(next(ranks))
        else:
            yield from (pick(self.order, rank) for rank in ranks)

    def value(self, rank: Tensor) -> Tensor:
        rank = self.spoilt.where(self.count, rank.astype(dtypes.int64))
        return pick(self.lines, pick(self.order, rank))


def _interpolate(weight: Expr, low: Expr, high: Expr) -> Expr:
    blend = where(weight == 0, low, low * (1 - weight) + high * weight)  # for infinite ends
    return where(maths.isfinite(high - low), low + weight * (high - low), blend)


_between = Pointwise("quantile", _interpolate)
_halfway = Pointwise("median", lambda low, high: low * 0.5 + high * 0.5)
_if_tied = Pointwise(
    "median", lambda x, value: where((x == value) | (value != value), x, -math.inf)
)


def _median(x: Tensor, axis: Any, keepdim: bool, mode: str, skips_nan: bool) -> Any:
    admit(ORDERED, x.dtype)
    ranked = _Ranked(x, axis, skips_nan)

    def middle(position: Tensor) -> Tensor:
        value = pick(ranked.lines, position)
        if axis is None and not x.stop_gradient:  # ties share the gradient, as they do in max
            value = _if_tied(ranked.lines, value.detach()).max(-1, keepdim=True)
        return one_per_line(value, x, ranked.axes, keepdim)

    middles = ranked.middles()
    found = next(middles)
    if one_of("mode", mode, ("avg", "min")) == "avg":
        return _halfway(middle(found), middle(next(middles)))
    if axis is None or isinstance(axis, list | tuple):
        return middle(found)
    shown = ranked.spoilt.where(-1, found) if skips_nan else found
    return middle(found), one_per_line(shown, x, ranked.axes, keepdim)


# Given `dim`, it is PyTorch's median, which is the lower of two.
_BY_DIM = Overload(
    lambda args, kwargs: "dim" in kwargs and "axis" not in kwargs,
    lambda median, *args, dim, **kwargs: median(*args, axis=dim, **{"mode": "min", **kwargs}),
)


@op("tensor.stat", method=True, keywords=REDUCTION, overload=_BY_DIM, replays=True)
def median(
    x: Tensor,
    axis: int | None = None,
    keepdim: bool = False,
    mode: str = "avg",
    name: str | None = None,
) -> Any:
    """The middle value, or nan if there is one. Of two it is their mean, in float32 or float64.

    ``mode="min"`` takes the lower instead and, given an axis, returns its positions too.
    """
    if mode == "avg" and admit(ORDERED, x.dtype) is not dtypes.float64:
        x = x.astype(dtypes.float32)
    return _median(x, axis, keepdim, mode, skips_nan=False)


@op("tensor.stat", method=True, keywords=REDUCTION, replays=True)
def nanmedian(
    x: Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    mode: str = "avg",
    name: str | None = None,
) -> Any:
    """``median`` of the values that are not nan, in their dtype. If all are, the position is -1."""
    if mode == "avg" and admit(ORDERED, x.dtype).kind < dtypes.Kind.FLOAT:
        mean: Tensor = _median(x.astype(dtypes.float64), axis, keepdim, mode, skips_nan=True)
        return mean.astype(x.dtype)
    return _median(x, axis, keepdim, mode, skips_nan=True)


_ROUNDINGS = {"lower": "floor", "higher": "ceil", "nearest": "round"}


def _fractions(q: Any, x: Tensor) -> Tensor:
    """As a float64 vector on the place of ``x``."""
    if type(q) in (int, float) and 0 <= q <= 1:
        return constant(x._layout.dense((1,), dtypes.float64), q)
    if not isinstance(q, Tensor):
        listed = [as_real("q", each) for each in (q if isinstance(q, list | tuple) else [q])]
        q = from_host(listed, dtypes.float64, x._layout.device)
    if q.ndim > 1 or not q.size or not ((q >= 0) & (q <= 1)).all():
        raise ValueError(f"q must be one or more numbers from 0 to 1, got {q.tolist()!r:.60}")
    return reshaped(on_device(q, x._layout.device).astype(dtypes.float64), (q.size,))


def _quantile(x: Tensor, q: Any, axis: Any, keepdim: bool, method: str, skips_nan: bool) -> Tensor:
    one_of("interpolation", method, ("linear", *_ROUNDINGS, "midpoint"))
    x = x.astype(admit(FLOATING, x.dtype))
    ranked = _Ranked(x, axis, skips_nan)
    fractions, last, working = _fractions(q, x), ranked.count - 1, dtypes.computed_in(x.dtype)
    rank = fractions * last
    if method == "linear":
        fixed = rank if rank.stop_gradient else rank.detach()
        below, above = fixed.floor(), fixed.ceil()
        weight = (rank - below).astype(working)
        found = _between(weight, ranked.value(below), ranked.value(above)).astype(x.dtype)
    else:
        # As in Paddle, a rank that is whole in the precision of x names that very element.
        rank = fractions.detach().astype(working) * last if x.size <= 1 << 24 else rank.detach()
        if method == "midpoint":
            found = _halfway(ranked.value(rank.floor()), ranked.value(rank.ceil()))
        else:
            found = ranked.value(getattr(rank, _ROUNDINGS[method])())
    if fractions.size == 1:
        return one_per_line(found, x, ranked.axes, keepdim)
    return stack([one_per_line(each, x, ranked.axes, keepdim) for each in found.unbind(-1)])


@op("tensor.stat", method=True, keywords=REDUCTION, replays=True)
def quantile(
    x: Tensor,
    q: float | Sequence[float] | Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    interpolation: str = "linear",
    name: str | None = None,
) -> Tensor:
    """The value at the fraction ``q`` of the way through the sorted ones, or nan if there is one.

    Two or more fractions give a new first axis. Between two values, ``interpolation`` is "linear",
    "lower", "higher", "nearest" or "midpoint".
    """
    return _quantile(x, q, axis, keepdim, interpolation, skips_nan=False)


@op("tensor.stat", method=True, keywords=REDUCTION, replays=True)
def nanquantile(
    x: Tensor,
    q: float | Sequence[float] | Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    interpolation: str = "linear",
) -> Tensor:
    """``quantile`` of the values that are not nan."""
    return _quantile(x, q, axis, keepdim, interpolation, skips_nan=True)
