"""Running totals along an axis, and differences. With ``axis=None``, along the flattened tensor.

Totals of floats are carried in double precision. No gradient divides, so all are right at zeros.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from numbagrad.autograd.op import Grads, Scalars, Wanted
from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.ordering import Scan, sort_key
from numbagrad.backend.reducers import MAXIMUM, PRODUCT, SUM, Reducer
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.maps import check_fits, filled
from numbagrad.core.tensor import Scalar, Tensor
from numbagrad.ops.arguments import as_axis, as_index_dtype, as_int, tensor_op
from numbagrad.ops.joining import concat
from numbagrad.ops.pointwise import FLOATING, INEXACT, ORDERED, Pointwise, admit
from numbagrad.ops.reduction import relative_exp
from numbagrad.ops.slicing import along
from numbagrad.ops.sort_scan_ops import Running, length_of, pick
from numbagrad.ops.views import reshaped

__all__ = [
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "cumulative_trapezoid",
    "diff",
    "logcumsumexp",
    "trapezoid",
]


@functools.cache
def _reducing(reducer: Reducer, dtype: DType) -> Scan:
    """Bools and integers are added and multiplied in int64."""
    widens = reducer.rounds and dtype.kind <= Kind.INTEGER
    total = dtypes.WIDEST[dtype.kind] if reducer.rounds else dtypes.computed_in(dtype)
    total, output = dtypes.int32 if total is dtypes.bool_ else total, total if widens else dtype
    return Scan.trace([dtype], lambda x: cast(x, total), reducer.combine, lambda x: cast(x, output))


def _shifted(x: Tensor, axis: int, reverse: bool, first: float) -> Tensor:
    """At each position, what a scan in that direction has met just before."""
    shape, length = x._layout.shape, length_of(x, axis)
    if length <= 1:
        return filled(x._layout.dense(), first)
    edge = filled(x._layout.dense((*shape[:axis], 1, *shape[axis + 1 :])), first)
    rest = along(x, axis, range(1, length) if reverse else range(length - 1))
    return concat([rest, edge] if reverse else [edge, rest], axis)


class _Sum(Running):
    name = "cumsum"
    scan_of = staticmethod(functools.partial(_reducing, SUM))

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (_Sum.of(grad, axis=self.axis, reverse=not self.reverse),)


class _Recurrence(Running):
    """``out[i] = factors[i] * out[i - 1] + terms[i]``, whose gradient is another of its kind."""

    name = "recurrence"

    @staticmethod
    @functools.cache
    def scan_of(dtype: DType) -> Scan:
        wide = dtypes.WIDEST[dtype.kind]
        return Scan.trace(
            [dtype, dtype],
            lambda factor, term: [cast(factor, wide), cast(term, wide)],
            lambda factor, total, scale, term: [factor * scale, total * scale + term],
            lambda factor, total: cast(total, dtype),
        )

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, 2) if wanted[0] else (0,)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        carried = _carried_back(self, saved[0], grad)
        if not wanted[0]:
            return None, carried
        return carried * _shifted(saved[2], self.axis, self.reverse, 0).conj(), carried


def _carried_back(scan: Running, factors: Tensor, grad: Tensor) -> Tensor:
    """The whole gradient of each total, if the next changes by its factor times as much."""
    following = _shifted(factors, scan.axis, not scan.reverse, 0).conj()
    return _Recurrence.of(following, grad, axis=scan.axis, reverse=not scan.reverse)


class _Product(Running):
    name = "cumprod"
    scan_of = staticmethod(functools.partial(_reducing, PRODUCT))

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, 1)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        before = _shifted(saved[1], self.axis, self.reverse, 1)
        return (_carried_back(self, saved[0], grad) * before.conj(),)


def _merge_exponentials(peak: Expr, total: Expr, other_peak: Expr, other: Expr) -> list[Expr]:
    scale = where(peak == other_peak, 1, maths.exp(-maths.absolute(peak - other_peak)))
    merged = where(peak < other_peak, total * scale + other, other * scale + total)
    return [maths.maximum(peak, other_peak), merged]


_share = Pointwise("logcumsumexp_grad", relative_exp)
_per_total = Pointwise("logcumsumexp_grad", lambda grad, total: where(total == 0, 0, grad / total))


class _Peak(Running):
    name = "cummax"
    scan_of = staticmethod(functools.partial(_reducing, MAXIMUM))


class _LogSumExp(Running):
    name = "logcumsumexp"

    @staticmethod
    @functools.cache
    def scan_of(dtype: DType) -> Scan:
        """A total is the largest value so far, and the sum of ``exp(value - largest)``."""
        return Scan.trace(
            [dtype],
            lambda x: [cast(x, dtypes.float64), cast(1, dtypes.float64)],
            _merge_exponentials,
            lambda peak, total: cast(peak + maths.log(total), dtype),
        )

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0,)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        """From the totals again: beside a large peak, the result has rounded their logs away."""
        x, axis, reverse = saved[0], self.axis, self.reverse
        peaks = _Peak.of(x.detach(), axis=axis, reverse=reverse)
        terms, kept = _share(x, peaks), _share(_shifted(peaks, axis, reverse, -math.inf), peaks)
        totals = _Recurrence.of(kept, terms, axis=axis, reverse=reverse)
        return (_carried_back(self, kept, _per_total(grad, totals)) * terms,)


def _later_record(*totals: Expr) -> list[Expr]:
    key, at, length, later_key, later_at, more = totals
    wins = later_key >= key
    return [where(wins, later_key, key), where(wins, length + later_at, at), length + more]


@functools.cache
def _records(largest: bool, dtype: DType) -> Scan:
    """A total is the best key so far, the last position that held it, and the length so far."""

    def start(x: Expr) -> list[Expr]:
        x = cast(x, dtypes.computed_in(dtype))
        key = sort_key(x)
        key = key if largest else where(x != x, key, ~key)
        return [key, cast(0, dtypes.int64), cast(1, dtypes.int64)]

    return Scan.trace([dtype], start, _later_record, lambda key, at, length: at)


class _MaximumAt(Running):
    name = "cummax"
    scan_of = staticmethod(functools.partial(_records, True))


class _MinimumAt(Running):
    name = "cummin"
    scan_of = staticmethod(functools.partial(_records, False))


def along_or_flat(x: Tensor, axis: Any) -> tuple[Tensor, int]:
    """``x`` and the checked axis; for None, the flattened tensor and its only one."""
    layout = x._layout
    if axis is None:
        return x if len(layout.shape) == 1 else reshaped(x, (layout.size,)), 0
    return x, as_axis(axis, len(layout.shape))


def _accumulated(scan: type[Running], x: Tensor, axis: Any, dtype: DTypeLike | None) -> Tensor:
    x, axis = along_or_flat(x if dtype is None else x.astype(dtype), axis)
    totals = scan.of(x, axis=axis)
    return totals if dtype is None else totals.astype(dtype)


@tensor_op
def cumsum(
    x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """The running sum, after a cast to ``dtype`` if that is given. Integers give int64."""
    return _accumulated(_Sum, x, axis, dtype)


@tensor_op
def cumprod(
    x: Tensor, dim: int | None = None, *, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """The running product, after a cast to ``dtype`` if that is given. Integers keep their type."""
    return _accumulated(_Product, x, dim, dtype or (x.dtype if x.is_integer() else None))


@tensor_op
def logcumsumexp(
    x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """``log(cumsum(exp(x)))`` without overflow, after a cast to ``dtype`` if that is given."""
    x = x if dtype is None else x.astype(dtype)
    result = admit(FLOATING, x.dtype)
    return _accumulated(_LogSumExp, x.astype(dtypes.computed_in(result)), axis, None).astype(result)


def _running_extreme(
    scan: type[Running], x: Tensor, axis: Any, dtype: Any
) -> tuple[Tensor, Tensor]:
    admit(ORDERED, x.dtype)
    (x, axis), wanted = along_or_flat(x, axis), as_index_dtype(dtype)
    check_fits(length_of(x, axis) - 1, wanted)
    found = scan.of(x.detach(), axis=axis)
    values = pick(x, found, axis) if x._layout.shape else x.clone()
    return values, found.astype(wanted)


@tensor_op
def cummax(
    x: Tensor, axis: int | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The largest value so far, or nan after one, and the last position that held it."""
    return _running_extreme(_MaximumAt, x, axis, dtype)


@tensor_op
def cummin(
    x: Tensor, axis: int | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The smallest value so far, or nan after one, and the last position that held it."""
    return _running_extreme(_MinimumAt, x, axis, dtype)


def _neighbours(x: Tensor, axis: Any) -> tuple[Tensor, Tensor]:
    """All but the first along ``axis``, and all but the last."""
    if not x._layout.shape:
        raise ValueError("a 0-d tensor has no neighbouring elements")
    axis = as_axis(axis, x.ndim)
    line = range(x._layout.shape[axis])
    return along(x, axis, line[1:]), along(x, axis, line[:-1])


@tensor_op
def diff(
    x: Tensor,
    n: int = 1,
    axis: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """``x[i + 1] - x[i]`` along ``axis``, taken ``n`` times; for bools, whether they differ.

    ``prepend`` and ``append`` are first joined to the ends.
    """
    times, axis = as_int("n", n), as_axis(axis, x.ndim)
    if times < 1:
        raise ValueError(f"n must be at least 1, got {times}")
    if prepend is not None or append is not None:
        x = concat([part for part in (prepend, x, append) if part is not None], axis)
    for _ in range(min(times, length_of(x, axis) + 1)):
        later, earlier = _neighbours(x, axis)
        x = later != earlier if x.dtype is dtypes.bool_ else later - earlier
    return x


_area = Pointwise("trapezoid", lambda right, left, width: (right + left) * width / 2, INEXACT)


def _trapezoids(y: Tensor, x: Tensor | None, dx: Any, axis: Any) -> Tensor:
    heights, axis = _neighbours(y, axis), as_axis(axis, y.ndim)
    if x is None:
        if isinstance(dx, Tensor) and dx.size != 1:
            raise ValueError(f"dx must be one number, got shape {dx.shape}")
        return _area(*heights, 1 if dx is None else dx)
    if dx is not None:
        raise ValueError("x and dx cannot both be given")
    if x.ndim == 1:
        x = reshaped(x, (x.size, *[1] * (y.ndim - axis - 1)))
    if x.ndim < y.ndim - axis or x.shape[axis - y.ndim] != y.shape[axis]:
        raise ValueError(f"x must have a point for each along axis {axis} of shape {y.shape}")
    return _area(*heights, diff(x.astype(admit(INEXACT, x.dtype)), axis=axis - y.ndim))


@tensor_op
def trapezoid(
    y: Tensor,
    x: Tensor | None = None,
    dx: Scalar | Tensor | None = None,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    """The integral by the trapezoidal rule, over the points ``x`` or steps of ``dx``, else of 1."""
    return _trapezoids(y, x, dx, axis).sum(as_axis(axis, y.ndim) - y.ndim)


@tensor_op
def cumulative_trapezoid(
    y: Tensor,
    x: Tensor | None = None,
    dx: Scalar | Tensor | None = None,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    """``trapezoid`` up to each point but the first."""
    return cumsum(_trapezoids(y, x, dx, axis), as_axis(axis, y.ndim) - y.ndim)
