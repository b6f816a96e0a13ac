"""The elements of ``[N, C, ...]`` that labels ``[N, ...]`` name, and ``nll_loss``'s sum of them."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from numbagrad.backend import dtypes, seam
from numbagrad.backend.dtypes import DType, float64, int64
from numbagrad.backend.expr import Expr, cast, index, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, Shape
from numbagrad.backend.reducers import SUM
from numbagrad.core.maps import PLAN_LIMIT, plan_map
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.counting import positions
from numbagrad.primitives.index_checks import checked_labels
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.rows import Axes, spread_rows, taker


@functools.cache
def _tally(dtype: DType) -> Formula:
    """1, 0 if ignored, and nan if out of range, so that one pass both checks and counts."""

    def tally(given: Expr, ignored: Expr, classes: Expr) -> Expr:
        label = cast(given, int64)
        one = where((label >= 0) & (label < classes), cast(1, dtypes.float64), math.nan)
        return where(label == ignored, 0, one)

    return Formula.trace(tally, [dtype], [int64] * 2)


@functools.cache
def _locating(*tensors: DType) -> Formula:
    """Of the labels and, where a sample has several, the samples' numbers."""

    def row(given: Expr, *rest: Expr) -> Expr:
        *numbers, ignored, classes, pixels, height = rest
        label, sample = cast(given, int64), numbers[0] if numbers else index
        return where(label == ignored, height, index + (sample * (classes - 1) + label) * pixels)

    return Formula.trace(row, tensors, [int64] * 4)


class _Locator:
    def __init__(self, shape: Shape, labels: Layout) -> None:
        self.sizes = shape[1], math.prod(shape[2:]), math.prod(shape)
        self.column = shape[:1] + (1,) * (len(shape) - 2) if len(shape) > 2 else None
        inputs = [labels, labels.dense(self.column, int64)] if self.column else [labels]
        rows, count = labels.dense(dtype=int64), labels.dense((), dtypes.float64)
        kernel = plan_map(_locating(*(x.dtype for x in inputs)), [rows], inputs)
        self.locate = launcher(kernel, [rows], len(inputs), 4)
        if labels.size:
            axes = range(len(labels.shape))
            self.tally = labels.device.plan_reduce(_tally(labels.dtype), SUM, count, [labels], axes)

    def __call__(self, label: Tensor, ignored: int) -> tuple[Tensor, int]:
        count, device = np.zeros(()), label._layout.device
        if label._layout.size:
            found = device.allocate(count.nbytes)
            self.tally(found, 0, label._storage, label._offset, ignored, self.sizes[0])
            seam.download(found, 0, label._layout.dense((), float64), count)
            if math.isnan(count):
                checked_labels((label == ignored).where(0, label), self.sizes[0])
        inputs = (label, positions(label, self.column)) if self.column else (label,)
        return self.locate(inputs, (ignored, *self.sizes)), int(count)


_locator = functools.lru_cache(PLAN_LIMIT)(_Locator)


def labelled_rows(shape: Shape, label: Tensor, ignored: int) -> tuple[Tensor, int]:
    """The elements' row-major positions, and their number. An ignored label names no row."""
    return _locator(shape, label._layout)(label, ignored)


_negated_share = Pointwise("nll_loss", lambda x, divisor: (0 - x) / divisor)


@functools.cache
def _widening(dtype: DType) -> Formula:
    return Formula.trace(lambda x: cast(x, dtypes.computed_in(dtype)), [dtype])


class _Total(Op):
    name = "nll_loss"

    def __init__(self, rows: Layout, x: Layout) -> None:
        self.x, self.axes = x, Axes(tuple(range(len(x.shape))), 0)
        self.take = taker(rows, x, self.axes)
        total, taken = x.dense((), dtypes.computed_in(x.dtype)), rows.dense(dtype=x.dtype)
        kernel = x.device.plan_reduce(
            _widening(x.dtype), SUM, total, [taken], range(len(rows.shape))
        )
        self.sum = launcher(kernel, [total], 1)

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        return _negated_share(self.sum((self.take(inputs, ()),), ()), *scalars)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0,)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        share = _negated_share(grad, *scalars).astype(self.x.dtype)
        return None, spread_rows(share, saved[0], self.x.shape, self.axes)


def negated_total(x: Tensor, rows: Tensor, divisor: int) -> Tensor:
    """``-sum(x.flatten()[rows]) / divisor`` of floats, for at least one row; never a half type."""
    result: Tensor = dispatch(_Total, (rows, x), scalars=(divisor,))
    return result
