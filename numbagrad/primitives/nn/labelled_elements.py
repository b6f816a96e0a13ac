"""The elements of ``[N, C, ...]`` that labels ``[N, ...]`` name, and their negated mean."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType, float64, int64
from numbagrad.backend.expr import Expr, cast, index, where
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout, Shape
from numbagrad.backend.reducers import SUM
from numbagrad.core.tensor import Tensor, tensor_over
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch, run
from numbagrad.primitives.counting import counting, positions
from numbagrad.primitives.formulas import Map, Reduce, apply_formula
from numbagrad.primitives.nn.class_labels import per_count
from numbagrad.primitives.rows import Axes, spread_rows, taker

_FEW_ELEMENTS = 1 << 10  # it is quicker to visit them all than to launch a gather


@functools.cache
def _locating(*tensors: DType) -> Formula:
    """Of the labels and, where a sample has several, the samples' numbers."""

    def row(given: Expr, *rest: Expr) -> Expr:
        *numbers, ignored, classes, pixels, height = rest
        label, sample = cast(given, int64), numbers[0] if numbers else index
        return where(label == ignored, height, index + (sample * (classes - 1) + label) * pixels)

    return Formula.trace(row, tensors, [int64] * 4)


def labelled_rows(shape: Shape, label: Tensor, ignored: int) -> Tensor:
    """The row-major positions that checked labels name. An ignored label names no row."""
    inputs = [label]
    if len(shape) > 2:
        inputs.append(positions(label, shape[:1] + (1,) * (len(shape) - 2)))
    formula = _locating(*[x._layout.dtype for x in inputs])
    sizes = shape[1], math.prod(shape[2:]), math.prod(shape)
    return apply_formula("nll_loss", formula, inputs, ignored, *sizes)


def _negated_share(count: Expr, x: Expr) -> Expr:
    return per_count(0 - cast(x, dtypes.computed_in(x.dtype)), count)


@functools.cache
def _sharing(given: DType, wanted: DType) -> Formula:
    return Formula.trace(lambda count, x: cast(_negated_share(count, x), wanted), [float64, given])


class _Mean(Op):
    name = "nll_loss"

    def __init__(self, rows: Layout, count: Layout, x: Layout) -> None:
        self.x, self.axes = x, Axes(tuple(range(len(x.shape))), 0)
        self.take, wide = taker(rows, x, self.axes), dtypes.computed_in(x.dtype)
        axes, taken = tuple(range(len(rows.shape))), rows.dense(dtype=x.dtype)
        self.sum = Reduce(
            self.name, _sharing(x.dtype, wide), SUM, axes, False, wide, count, taken
        ).forward
        self.share = Map("nll_loss_grad", _sharing(wide, x.dtype), count, x.dense((), wide))

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        rows, count, x = inputs
        return self.sum((count, self.take((rows, x), ())), ())

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, 1)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        share = run(self.share, (saved[1], grad))
        return None, None, spread_rows(share, saved[0], self.x.shape, self.axes)


@functools.cache
def _picking(labels: DType, dtype: DType) -> Formula:
    def pick(label: Expr, column: Expr, count: Expr, x: Expr, ignored: Expr) -> Expr:
        is_named = (cast(label, int64) == column) & (column != ignored)
        return where(is_named, _negated_share(count, x), 0)

    return Formula.trace(pick, [labels, int64, float64, dtype], [int64])


class _SmallMean(Op):
    """``_Mean`` from the labels, by a visit to every element. Its scalar is the ignored label."""

    name = "nll_loss"

    def __init__(self, labels: Layout, count: Layout, x: Layout) -> None:
        (batch, classes, *rest), wide = x.shape, dtypes.computed_in(x.dtype)
        self.classes = counting(x.dense((classes, *[1] * len(rest)), int64))
        self.labels = labels.strided((batch, 1, *rest), (labels.strides[0], 0, *labels.strides[1:]))
        shared, axes = (self.labels, self.classes._layout, count), tuple(range(len(x.shape)))
        self.pick = Map(self.name, _picking(labels.dtype, x.dtype), *shared, x).forward
        self.sum = Reduce(
            self.name, conversion(wide, wide), SUM, axes, False, wide, x.dense(dtype=wide)
        ).forward
        self.spread = Map("nll_loss_grad", _picking(labels.dtype, wide), *shared, x.dense((), wide))

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        labels, count, x = inputs
        return self.sum((self.pick((labels, self.classes, count, x), scalars),), ())

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, 1)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        labels = tensor_over(saved[0]._storage, saved[0]._offset, self.labels)
        return None, None, run(self.spread, (labels, self.classes, saved[1], grad), scalars)


def negated_mean(x: Tensor, labels: Tensor, ignored: int, count: Tensor) -> Tensor:
    """Minus the sum of the floats that checked labels name, over ``count``; never a half type."""
    if x.size <= _FEW_ELEMENTS:
        mean: Tensor = dispatch(_SmallMean, (labels, count, x), scalars=(ignored,))
    else:
        mean = dispatch(_Mean, (labelled_rows(x._layout.shape, labels, ignored), count, x))
    return mean
