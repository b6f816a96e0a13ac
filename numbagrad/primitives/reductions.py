"""The reductions whose gradients are not a formula's: products, extremes and variances."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from numbagrad.backend import dtypes, maths
from numbagrad.backend.device import Storage
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, index, where, with_gradient
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout, Shape
from numbagrad.backend.reducers import MEAN, MINIMUM, Reducer
from numbagrad.core.maps import do_nothing, filled
from numbagrad.core.tensor import Tensor, tensor_over
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.interceptors import in_use
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Wanted
from numbagrad.primitives.formulas import Reduce
from numbagrad.primitives.joining import concatenated
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.views import permuted, reshaped


class Total(Reduce):
    """The sum or mean of one tensor."""

    plan_bytes = 3000

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return ()

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        if is_recording() or in_use or self.formula.tensors[0] is not self.formula.outputs[0].dtype:
            return super().backward(grad, wanted, saved, scalars)
        # With nothing to convert or to record, the gradient is only repeated along the axes.
        if self.reducer is MEAN:
            grad = grad / self.count
        spread = self.gradient_plan(grad._layout, self._spread, grad._layout)
        return (tensor_over(grad._storage, grad._offset, spread),)

    def _spread(self, grad: Layout) -> Layout:
        steps = iter(
            [step for size, step in zip(grad.shape, grad.strides, strict=True) if size > 1]
        )
        return grad.strided(self.shape, [next(steps) if size > 1 else 0 for size in self.kept])


class Product(Reduce):
    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0,)

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        x = saved[0].astype(self.formula.outputs[0].dtype)
        order = [*self.axes, *(axis for axis in range(x.ndim) if axis not in self.axes)]
        factors = permuted(x, order)
        others = _products_of_others(reshaped(factors, (self.count, self.output.size)))
        others = permuted(
            reshaped(others, factors._layout.shape), [*map(order.index, range(x.ndim))]
        )
        return (reshaped(grad, self.kept) * others.conj(),)


def _products_of_others(rows: Tensor) -> Tensor:
    """By halving, and without division, so that every derivative is right at a zero."""
    count, width = rows.shape
    if count <= 1:
        return filled(rows._layout.dense(), 1)
    half = (count + 1) // 2
    padded = concatenated([rows, filled(rows._layout.dense((count % 2, width)), 1)])
    first, second = padded[:half], padded[half:]
    rest = _products_of_others(first * second)
    return concatenated([rest * second, rest * first])[:count]


def attains(x: Expr, extreme: Expr) -> Expr:
    return (x == extreme) | maths.isnan(x)


@functools.cache
def _position_if_extreme(dtype: DType, counter: DType) -> Formula:
    def position(x: Expr, extreme: Expr) -> Expr:
        wide = dtypes.computed_in(dtype)
        never = MINIMUM.neutral(counter)
        return where(attains(cast(x, wide), cast(extreme, wide)), cast(index, counter), never)

    return Formula.trace(position, [dtype, dtype])


class ExtremePosition(Op):
    """Where on an axis the extreme first lies; without an axis, in a contiguous tensor."""

    def __init__(
        self, name: str, reducer: Reducer, axis: int | None, shape: Shape, dtype: DType, x: Layout
    ) -> None:
        self.name, output = name, x.dense(shape, dtype)
        if axis is None:
            x, axis = x.dense((x.size,)), 0
        if not x.size:
            self.launches(do_nothing, [output], 1)
            return
        extremes = x.dense((*x.shape[:axis], 1, *x.shape[axis + 1 :]))
        values = conversion(x.dtype, dtypes.computed_in(x.dtype))
        counter = dtypes.int32 if x.shape[axis] < 1 << 31 else dtypes.int64
        positions, both = (
            _position_if_extreme(x.dtype, counter),
            [x, extremes.broadcast_to(x.shape)],
        )
        reduce = x.device.plan_reduce(values, reducer, extremes, [x], [axis])
        locate = x.device.plan_reduce(positions, MINIMUM, output, both, [axis])

        def kernel(result: Storage, at: int, source: Storage, offset: int) -> None:
            found = extremes.device.allocate(extremes.nbytes)
            reduce(found, 0, source, offset)
            locate(result, at, source, offset, found, 0)

        self.launches(kernel, [output], 1)


_count_ties = Pointwise("max_grad", lambda x, extreme: where(attains(x, extreme), 1, 0))
_to_ties = Pointwise("max_grad", lambda x, top, share: where(attains(x, top), share, 0))


class Extreme(Reduce):
    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, 1)

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        x, extreme = saved[0].detach(), reshaped(saved[1].detach(), self.kept)
        ties = _count_ties.summed(x, extreme, axes=self.axes, keepdim=True, wide=True)
        return (_to_ties(x, extreme, reshaped(grad, self.kept) / ties),)


@with_gradient(lambda grad, out, x, top: (grad, None))
def _below(x: Expr, top: Expr) -> Expr:
    return where(x == top, 0, x - top)  # infinite values tie too


def relative_exp(x: Expr, top: Expr) -> Expr:
    """``exp(x - top)`` for a constant ``top >= x``. At -inf it is 0, and so is every derivative."""
    return where(x == -math.inf, 0, maths.exp(_below(x, top)))


class AroundMean(Reduce):
    """Its first input is the mean, where a sum of squared deviations has slope 0."""

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return super().saves((False, *wanted[1:]))

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        return super().backward(grad, (False, *wanted[1:]), saved, scalars)
