"""The reductions whose gradients are not a formula's: products, extremes and variances."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from numbagrad.backend import dtypes, maths
from numbagrad.backend.device import Storage
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, cast, index, where, with_gradient
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout, Shape
from numbagrad.backend.maths.floats import format_of
from numbagrad.backend.reducers import MAXIMUM, MEAN, MINIMUM, PRODUCT, Reducer
from numbagrad.core.maps import do_nothing, filled
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.interceptors import in_use
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Wanted
from numbagrad.dispatch.replaying import replaying
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.formulas import Reduce
from numbagrad.primitives.index_checks import summary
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
        self.shortcuts = {**(self.shortcuts or {}), (wanted, grad._layout): self._repeated}
        return self._repeated(grad, saved, scalars)

    def _repeated(self, grad: Tensor, saved: Any, scalars: Scalars) -> Grads:
        return (self.spread(grad / self.count if self.reducer is MEAN else grad),)


@functools.cache
def _is_abnormal(dtype: DType) -> Formula:
    def test(x: Expr) -> Expr:
        size = maths.absolute(x)
        return cast(~((size >= 2.0 ** (1 - format_of(x).bias)) & (size < math.inf)), dtypes.int32)

    return Formula.trace(test, [dtype])


_by_division = Pointwise("prod_grad", lambda grad, product, x: grad * (product / x))


class Product(Reduce):
    """A first derivative divides the product by each factor, if all products are normal floats."""

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0,)

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        x = saved[0].astype(self.formula.outputs[0].dtype)
        if not is_recording() and x._layout.dtype.kind is Kind.FLOAT and x._layout.size:
            settings = "prod", conversion(x.dtype, x.dtype), PRODUCT, self.axes, True, x.dtype
            products = dispatch(Reduce, (x,), *settings)
            if not summary(_is_abnormal, MAXIMUM, products._layout)(products):
                return (_by_division(reshaped(grad, self.kept), products, x),)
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


@functools.partial(replaying, "max_grad")
def _shared(grad: Tensor, x: Tensor, extreme: Tensor, axes: Shape, kept: Shape) -> Tensor:
    x, extreme = x.detach(), reshaped(extreme.detach(), kept)
    ties = _count_ties.summed(x, extreme, axes=axes, keepdim=True, wide=True)
    return _to_ties(x, extreme, reshaped(grad, kept) / ties)


class Extreme(Reduce):
    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, 1)

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        return (_shared(grad, saved[0], saved[1], self.axes, self.kept),)


@with_gradient(lambda grad, out, x, top: (grad, None))
def _below(x: Expr, top: Expr) -> Expr:
    return where(x == top, 0, x - top)  # infinite values tie too


def relative_exp(x: Expr, top: Expr) -> Expr:
    """``exp(x - top)`` for a constant ``top >= x``. At -inf it is 0, and so is every derivative."""
    return where(x == -math.inf, 0, maths.exp(_below(x, top)))


class AroundMean(Reduce):
    """Its first input is the mean, where a sum of squared deviations has slope 0."""

    def needed(self, wanted: Wanted) -> Wanted:
        return (False, *wanted[1:])
