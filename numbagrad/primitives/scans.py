"""Running sums, products and extremes along an axis, with their gradients."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, bitcast, cast, conj, where
from numbagrad.backend.ordering import Scan, sort_key
from numbagrad.backend.reducers import MAXIMUM, PRODUCT, SUM, Reducer
from numbagrad.backend.resampling import Taps
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Grads, Scalars, Wanted
from numbagrad.dispatch.replaying import replaying
from numbagrad.dispatch.running import run
from numbagrad.primitives.along import spread_along
from numbagrad.primitives.generating import constant
from numbagrad.primitives.joining import concatenated
from numbagrad.primitives.lines import Running, length_of
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.reductions import relative_exp
from numbagrad.primitives.resampling import resampler
from numbagrad.primitives.slicing import along


@functools.cache
def _reducing(reducer: Reducer, dtype: DType) -> Scan:
    """Bools and integers are added and multiplied in int64."""
    widens = reducer.rounds and dtype.kind <= Kind.INTEGER
    total = dtypes.WIDEST[dtype.kind] if reducer.rounds else dtypes.computed_in(dtype)
    total, output = dtypes.int32 if total is dtypes.bool_ else total, total if widens else dtype
    return Scan.trace([dtype], lambda x: cast(x, total), reducer.combine, lambda x: cast(x, output))


def _delayed(old: int, new: int, reverse: bool) -> Taps:
    inputs = np.arange(old - 1)
    return Taps(old, new, inputs + (not reverse), inputs + reverse)


def _shifted(x: Tensor, axis: int, reverse: bool, first: float) -> Tensor:
    """At each position, what a scan in that direction has met just before."""
    shape, length = x._layout.shape, length_of(x, axis)
    if length <= 1:
        return constant(x._layout.dense(), first)
    rules = ((axis, length, _delayed, reverse),)
    if first == 0 and (fused := resampler("shift", x._layout, rules, True)):
        result: Tensor = run(fused, (x,))
        return result
    edge = constant(x._layout.dense((*shape[:axis], 1, *shape[axis + 1 :])), first)
    rest = along(x, axis, range(1, length) if reverse else range(length - 1))
    return concatenated([rest, edge] if reverse else [edge, rest], axis)


class Sum(Running):
    name = "cumsum"
    scan_of = staticmethod(functools.partial(_reducing, SUM))

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (Sum.of(grad, axis=self.axis, reverse=not self.reverse),)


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
        carried = _carried_back(saved[0], grad, self.axis, self.reverse)
        if not wanted[0]:
            return None, carried
        return _times_conjugate(carried, _shifted(saved[2], self.axis, self.reverse, 0)), carried


def _carried_back(factors: Tensor, grad: Tensor, axis: int, reverse: bool) -> Tensor:
    """The whole gradient of each total, if the next changes by its factor times as much."""
    following = _shifted(factors, axis, not reverse, 0)
    following = following.conj() if following.is_complex() else following
    return _Recurrence.of(following, grad, axis=axis, reverse=not reverse)


_times_conjugate = Pointwise("cumprod_grad", lambda x, y: x * conj(y))


@functools.partial(replaying, "cumprod_grad")
def _product_gradient(grad: Tensor, x: Tensor, totals: Tensor, axis: int, reverse: bool) -> Tensor:
    before = _shifted(totals, axis, reverse, 1)
    return _times_conjugate(_carried_back(x, grad, axis, reverse), before)


class Product(Running):
    name = "cumprod"
    scan_of = staticmethod(functools.partial(_reducing, PRODUCT))

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, 1)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (_product_gradient(grad, saved[0], saved[1], self.axis, self.reverse),)


def _merge_exponentials(peak: Expr, total: Expr, other_peak: Expr, other: Expr) -> list[Expr]:
    scale = where(peak == other_peak, 1, maths.exp(-maths.absolute(peak - other_peak)))
    merged = where(peak < other_peak, total * scale + other, other * scale + total)
    return [maths.maximum(peak, other_peak), merged]


_share = Pointwise("logcumsumexp_grad", relative_exp)
_per_total = Pointwise("logcumsumexp_grad", lambda grad, total: where(total == 0, 0, grad / total))


class _Peak(Running):
    name = "cummax"
    scan_of = staticmethod(functools.partial(_reducing, MAXIMUM))


class LogSumExp(Running):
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
        return (_log_gradient(grad, saved[0], self.axis, self.reverse),)


@functools.partial(replaying, "logcumsumexp_grad")
def _log_gradient(grad: Tensor, x: Tensor, axis: int, reverse: bool) -> Tensor:
    """From the totals again: beside a large peak, the result has rounded their logs away."""
    peaks = _Peak.of(x.detach(), axis=axis, reverse=reverse)
    terms, kept = _share(x, peaks), _share(_shifted(peaks, axis, reverse, -math.inf), peaks)
    totals = _Recurrence.of(kept, terms, axis=axis, reverse=reverse)
    return _carried_back(kept, _per_total(grad, totals), axis, reverse) * terms


def _later_record(*totals: Expr) -> list[Expr]:
    key, value, at, length, later_key, later_value, later_at, more = totals
    wins = later_key >= key
    pairs = (later_key, key), (later_value, value), (length + later_at, at)
    return [*(where(wins, *pair) for pair in pairs), length + more]


@functools.cache
def _records(largest: bool, dtype: DType) -> Scan:
    """A total is the best key so far, the bits and position of its last value, and the length."""
    wide, is_float = dtypes.computed_in(dtype), dtype.kind is Kind.FLOAT

    def start(x: Expr) -> list[Expr]:
        x = cast(x, wide)
        key = sort_key(x)
        key = key if largest else where(x != x, key, ~key)
        bits = bitcast(x, key.dtype) if is_float else cast(x, key.dtype)
        return [key, bits, cast(0, dtypes.int64), cast(1, dtypes.int64)]

    def finish(key: Expr, bits: Expr, at: Expr, length: Expr) -> list[Expr]:
        return [cast(bitcast(bits, wide) if is_float else bits, dtype), at]

    return Scan.trace([dtype], start, _later_record, finish)


class _Records(Running):
    """The extreme so far, and the last position that held it."""

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (2,)

    def backward(self, grad: Any, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (spread_along(grad[0], saved[2], self.axis, self.shape) if self.shape else grad[0],)


class MaximumAt(_Records):
    name = "cummax"
    scan_of = staticmethod(functools.partial(_records, True))


class MinimumAt(_Records):
    name = "cummin"
    scan_of = staticmethod(functools.partial(_records, False))
