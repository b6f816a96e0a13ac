"""Reductions over any axes. ``axis=None`` means all; ``keepdim`` leaves each with size 1."""

from __future__ import annotations

import builtins
import functools
import math
from collections.abc import Sequence
from typing import Any

from numbagrad.autograd.dispatch import dispatch
from numbagrad.autograd.op import Grads, Scalars, Wanted
from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, cast, imag, index, real, where, with_gradient
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.reducers import MAXIMUM, MEAN, MINIMUM, PRODUCT, SUM, Reducer
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.errors import alias
from numbagrad.core.maps import check_fits, filled
from numbagrad.core.tensor import Ints, Tensor, method
from numbagrad.ops.arguments import as_axis, as_index_dtype, as_real, reduced_axes, tensor_op
from numbagrad.ops.formula_ops import Reduce
from numbagrad.ops.joining import concat
from numbagrad.ops.pointwise import FLOATING, INEXACT, ORDERED, Pointwise, admit
from numbagrad.ops.views import permuted, reshaped

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "argmax",
    "argmin",
    "logsumexp",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "var",
]


def _accumulate(
    plan: type[Reduce], name: str, reducer: Reducer, x: Tensor, axis: Any, keepdim: bool, dtype: Any
) -> Tensor:
    """A sum, mean or product. Integers are combined in int64, and half types in float32."""
    if keepdim is not False and isinstance(keepdim, str | DType):
        raise TypeError(f"keepdim must be a bool, got {keepdim!r}")
    if dtype is not None:
        if reducer is SUM and isinstance(dtype, bool):  # sum(axis, keepdim), as mean is called
            return _accumulate(plan, name, reducer, x, axis, dtype, None)
        x = x.astype(dtype)
    source = x._layout.dtype
    exact = source.kind <= Kind.INTEGER
    if exact and reducer is MEAN and source is dtypes.int64 and x._layout.size:
        return _mean_of_int64(x, axis, keepdim)
    result = dtypes.int64 if exact and dtype is None and reducer is not MEAN else source
    formula = conversion(source, dtypes.int64 if exact else dtypes.computed_in(source))
    axes = reduced_axes(axis, len(x._layout.shape))
    total: Tensor = dispatch(plan, (x,), name, formula, reducer, axes, bool(keepdim), result)
    return total


def _mean_of_int64(x: Tensor, axis: Any, keepdim: bool) -> Tensor:
    """Quotients and remainders are added apart, because the plain sum may overflow."""
    axes = reduced_axes(axis, x.ndim)
    count = math.prod(x._layout.shape[axis] for axis in axes)
    rest = sum(x % count, axes, keepdim=keepdim)
    floor = sum(x // count, axes, keepdim=keepdim) + rest // count
    return floor + ((floor < 0) & (rest % count != 0))


@tensor_op
def sum(
    x: Tensor,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The sum, after a cast to ``dtype`` if that is given. Bools and integers give int64."""
    return _accumulate(Reduce, "sum", SUM, x, axis, keepdim, dtype)


@tensor_op
def mean(
    x: Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """The average: nan if there is nothing to average, and truncated for integers."""
    return _accumulate(Reduce, "mean", MEAN, x, axis, keepdim, dtype)


class _Product(Reduce):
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
    padded = concat([rows, filled(rows._layout.dense((count % 2, width)), 1)])
    first, second = padded[:half], padded[half:]
    rest = _products_of_others(first * second)
    return concat([rest * second, rest * first])[:count]


@tensor_op
def prod(
    x: Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    dtype: DTypeLike | None = None,
    *,
    name: str | None = None,
) -> Tensor:
    """The product, after a cast to ``dtype`` if that is given. Bools and integers give int64."""
    return _accumulate(_Product, "prod", PRODUCT, x, axis, keepdim, dtype)


def _attains(x: Expr, extreme: Expr) -> Expr:
    return (x == extreme) | maths.isnan(x)


_count_ties = Pointwise("max_grad", lambda x, extreme: where(_attains(x, extreme), 1, 0))
_to_ties = Pointwise("max_grad", lambda x, top, share: where(_attains(x, top), share, 0))


class _Extreme(Reduce):
    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, 1)

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        x, extreme = saved[0].detach(), reshaped(saved[1].detach(), self.kept)
        ties = _count_ties.summed(x, extreme, axes=self.axes, keepdim=True, wide=True)
        return (_to_ties(x, extreme, reshaped(grad, self.kept) / ties),)


def _extreme(name: str, reducer: Reducer, x: Tensor, axis: Any, keepdim: bool) -> Tensor:
    shape, dtype = x._layout.shape, admit(ORDERED, x._layout.dtype)
    axes = reduced_axes(axis, len(shape))
    if 0 in shape and builtins.any(shape[axis] == 0 for axis in axes):
        raise ValueError(f"there is no {reducer.name} along an empty axis of shape {x.shape}")
    formula = conversion(dtype, dtypes.computed_in(dtype))
    result: Tensor = dispatch(_Extreme, (x,), name, formula, reducer, axes, bool(keepdim), dtype)
    return result


@tensor_op
def max(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """The largest value, or nan if there is one. Ties share the gradient equally."""
    return _extreme("max", MAXIMUM, x, axis, keepdim)


@tensor_op
def min(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """The smallest value, or nan if there is one. Ties share the gradient equally."""
    return _extreme("min", MINIMUM, x, axis, keepdim)


amax = method()(alias("amax", max))
amin = method()(alias("amin", min))


def _logical(name: str, reducer: Reducer, x: Tensor, axis: Any, keepdim: bool) -> Tensor:
    formula, axes = conversion(x._layout.dtype, dtypes.bool_), reduced_axes(axis, x.ndim)
    result: Tensor = dispatch(
        Reduce, (x,), name, formula, reducer, axes, bool(keepdim), dtypes.bool_
    )
    return result


@tensor_op
def all(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """Whether every value is non-zero."""
    return _logical("all", MINIMUM, x, axis, keepdim)


@tensor_op
def any(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """Whether some value is non-zero."""
    return _logical("any", MAXIMUM, x, axis, keepdim)


@functools.cache
def _position_if_extreme(dtype: DType, counter: DType) -> Formula:
    def position(x: Expr, extreme: Expr) -> Expr:
        wide = dtypes.computed_in(dtype)
        never = MINIMUM.neutral(counter)
        return where(_attains(cast(x, wide), cast(extreme, wide)), cast(index, counter), never)

    return Formula.trace(position, [dtype, dtype])


def _arg_extreme(
    name: str, reducer: Reducer, x: Tensor, axis: Any, keepdim: bool, dtype: Any
) -> Tensor:
    wanted, x = as_index_dtype(dtype), x.detach()
    along = 0 if axis is None else as_axis(axis, x.ndim)
    if axis is None or not x.ndim:
        flat = _arg_extreme(name, reducer, reshaped(x, (x.size,)), 0, False, wanted)
        return reshaped(flat, (1,) * x.ndim) if keepdim else flat
    check_fits(x._layout.shape[along] - 1, wanted)
    inputs = (x, _extreme(name, reducer, x, along, keepdim=True))
    formula = _position_if_extreme(
        x.dtype, dtypes.int32 if x._layout.shape[along] < 1 << 31 else dtypes.int64
    )
    result: Tensor = dispatch(
        Reduce, inputs, name, formula, MINIMUM, (along,), bool(keepdim), wanted
    )
    return result


@tensor_op
def argmax(
    x: Tensor,
    axis: int | None = None,
    keepdim: bool = False,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Tensor:
    """The position of the first largest value or nan; without an axis, in the flattened tensor."""
    return _arg_extreme("argmax", MAXIMUM, x, axis, keepdim, dtype)


@tensor_op
def argmin(
    x: Tensor,
    axis: int | None = None,
    keepdim: bool = False,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Tensor:
    """The position of the first smallest value or nan; without an axis, in the flattened tensor."""
    return _arg_extreme("argmin", MINIMUM, x, axis, keepdim, dtype)


def _finite_or_zero(x: Expr) -> Expr:
    return where(maths.isfinite(x), x, 0)


_shifted_exp = Pointwise("logsumexp", lambda x, top: maths.exp(x - _finite_or_zero(top)), FLOATING)
_shifted_log = Pointwise("logsumexp", lambda x, top: maths.log(x) + _finite_or_zero(top), FLOATING)


@tensor_op
def logsumexp(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """``log(sum(exp(x)))``, without overflow on the way."""
    x = x.astype(admit(FLOATING, x._layout.dtype))
    axes = reduced_axes(axis, x.ndim)
    top = max(x.detach(), axes, keepdim=True) if x.size else sum(x.detach(), axes, keepdim=True)
    total = _shifted_exp.summed(x, top, axes=axes, keepdim=keepdim, wide=True)
    return _shifted_log(total, reshaped(top, total._layout.shape)).astype(x.dtype)


def _squared_distance(x: Expr, centre: Expr) -> Expr:
    gap = x - centre
    return real(gap) * real(gap) + imag(gap) * imag(gap) if gap.is_complex else gap * gap


@with_gradient(lambda grad, out, x: where(out == 0, 0, grad / (2 * out)))
def _root(x: Expr) -> Expr:
    return maths.sqrt(x)  # of equal values the deviation has a kink, where abs too takes slope 0


_as_is = Pointwise("var", lambda x: x, INEXACT)
_spread = Pointwise("var", _squared_distance, INEXACT)
_deviation = Pointwise("std", _root, FLOATING)


def _variance(x: Tensor, axis: Any, correction: float, keepdim: bool) -> Tensor:
    axes = reduced_axes(axis, len(x._layout.shape))
    centre = _as_is.summed(x, axes=axes, keepdim=True, average=True, wide=True)
    squares = _spread.summed(x, centre, axes=axes, keepdim=keepdim, wide=True)
    return squares / builtins.max(math.prod(x._layout.shape[axis] for axis in axes) - correction, 0)


@tensor_op
def var(
    x: Tensor,
    axis: Ints | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float = 1,
) -> Tensor:
    """The sum of squared deviations over ``n - correction``; ``unbiased`` makes that 1 or 0."""
    if unbiased is not None and correction != 1:
        raise ValueError("unbiased and correction cannot both be given")
    lost = as_real("correction", correction) if unbiased is None else float(bool(unbiased))
    return _variance(x, axis, lost, keepdim).astype(dtypes.real_part(admit(INEXACT, x.dtype)))


@tensor_op
def std(
    x: Tensor,
    axis: Ints | None = None,
    unbiased: bool = True,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The square root of ``var``."""
    deviation = _deviation(_variance(x, axis, float(bool(unbiased)), keepdim))
    return deviation.astype(dtypes.real_part(admit(INEXACT, x.dtype)))
