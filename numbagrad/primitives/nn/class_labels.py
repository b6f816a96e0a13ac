"""What losses do with class labels: check them, and count or weigh those that are not ignored."""

from __future__ import annotations

import functools
import math
import struct

from numbagrad.backend.dtypes import DType, float64, int64
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.reducers import SUM
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Op, Scalars, Tensors
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.formulas import Reduce
from numbagrad.primitives.index_checks import check_integers, checked_labels, read_bytes
from numbagrad.primitives.pointwise import FLOATING, Pointwise
from numbagrad.primitives.rows import take_rows

_unpack = struct.Struct("d").unpack


@functools.cache
def _tally(dtype: DType) -> Formula:
    """1, 0 if ignored, and nan if out of range, so that one pass both checks and counts."""

    def tally(given: Expr, ignored: Expr, classes: Expr) -> Expr:
        label = cast(given, int64)
        one = where((label >= 0) & (label < classes), cast(1, float64), math.nan)
        return where(label == ignored, 0, one)

    return Formula.trace(tally, [dtype], [int64] * 2)


class _Count(Op):
    name, moves = "count_labels", True

    def __init__(self, labels: Layout) -> None:
        axes = tuple(range(len(labels.shape)))
        self.sum = Reduce(
            self.name, _tally(labels.dtype), SUM, axes, False, float64, labels
        ).forward

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        count: Tensor = self.sum(inputs, scalars)
        if math.isnan(_unpack(read_bytes(count._storage, count._layout))[0]):
            checked_labels((inputs[0] == scalars[0]).where(0, inputs[0]), scalars[1])
        return count


def count_labels(labels: Tensor, ignored: int, classes: int) -> Tensor:
    """How many are not ignored, as a 0-d float64. Those must be in ``range(classes)``."""
    count: Tensor = dispatch(_Count, (labels,), scalars=(ignored, classes))
    return count


def checked_classes(labels: Tensor, classes: int) -> Tensor:
    """``checked_labels`` in one pass, which can be replayed."""
    check_integers("label", labels)
    if not classes:
        return checked_labels(labels, classes)
    count_labels(labels, 0, classes)  # 0 is in range, so no fault is ignored
    return labels.astype(int64)


def per_count(x: Expr, count: Expr) -> Expr:
    """The mean of no labels is 0."""
    return x / cast(where(count == 0, 1, count), x.dtype)


_class_rows = Pointwise(
    "class_weights",
    lambda label, ignored, classes: where(
        cast(label, int64) == ignored, classes, cast(label, int64)
    ),
    raw=2,
)


def class_weights(weight: Tensor, labels: Tensor, ignored: int) -> Tensor:
    """The weight of each checked label, and 0 for one that is ignored."""
    return take_rows(weight, _class_rows(labels, ignored, len(weight)))


_terms = Pointwise("mean_loss", lambda x, weight: x * weight, FLOATING)
_shares = Pointwise("mean_loss", lambda count, x: per_count(x, count), FLOATING, raw=1)


def total_weight(weights: Tensor) -> Tensor:
    return _terms.summed(weights, 1, axes=range(len(weights._layout.shape)), wide=True)


def reduce_labelled(
    losses: Tensor, weights: Tensor | None, count: Tensor | int, reduction: str
) -> Tensor:
    """The weighted losses, reduced. The mean divides by the sum of the weights, or by ``count``."""
    if reduction == "none":
        return losses if weights is None else _terms(losses, weights)
    axes = range(len(losses._layout.shape))
    if weights is None:
        return _shares.summed(count if reduction == "mean" else 1, losses, axes=axes, wide=True)
    total = _terms.summed(losses, weights, axes=axes, wide=True)
    if reduction == "sum":
        return total
    return _shares(total_weight(weights), total)
