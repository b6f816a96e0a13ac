"""Reductions over any axes. ``axis=None`` means all; ``keepdim`` leaves each with size 1."""

from __future__ import annotations

import builtins
import functools
import math
from typing import Any

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.reducers import MAXIMUM, MEAN, MINIMUM, PRODUCT, SUM, Reducer
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.maps import check_fits
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_axis, as_index_dtype, as_real, reduced_axes
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.keywords import KEEPDIMS, OUT, REDUCTION
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.formulas import Reduce
from numbagrad.primitives.lengths import (
    extreme_size,
    is_double,
    square_root,
    squared_size,
    unit_factors,
)
from numbagrad.primitives.pointwise import FLOATING, INEXACT, ORDERED, Pointwise, admit
from numbagrad.primitives.reductions import (
    AroundMean,
    Extreme,
    ExtremePosition,
    Product,
    Total,
    relative_exp,
)
from numbagrad.primitives.views import reshaped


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


@op("tensor.math", method=True, keywords=REDUCTION, autocast=FLOAT32, replays=True)
def sum(
    x: Tensor,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The sum, after a cast to ``dtype`` if that is given. Bools and integers give int64."""
    return _accumulate(Total, "sum", SUM, x, axis, keepdim, dtype)


_as_is = Pointwise("mean", lambda x: x, INEXACT)


@op("tensor.stat", method=True, keywords=REDUCTION, autocast=FLOAT32, replays=True)
def mean(
    x: Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """The average: nan if there is nothing to average, truncated for integers, float32 of bools."""
    if dtype is None and x._layout.dtype is dtypes.bool_:
        return _as_is.summed(x, axes=reduced_axes(axis, x.ndim), keepdim=keepdim, average=True)
    return _accumulate(Total, "mean", MEAN, x, axis, keepdim, dtype)


@op("tensor.math", method=True, keywords=REDUCTION, autocast=FLOAT32, replays=True)
def prod(
    x: Tensor,
    axis: Ints | None = None,
    keepdim: bool = False,
    dtype: DTypeLike | None = None,
    *,
    name: str | None = None,
) -> Tensor:
    """The product, after a cast to ``dtype`` if that is given. Bools and integers give int64."""
    return _accumulate(Product, "prod", PRODUCT, x, axis, keepdim, dtype)


def _extreme(name: str, reducer: Reducer, x: Tensor, axis: Any, keepdim: bool) -> Tensor:
    shape, dtype = x._layout.shape, admit(ORDERED, x._layout.dtype)
    axes = reduced_axes(axis, len(shape))
    if 0 in shape and builtins.any(shape[axis] == 0 for axis in axes):
        raise ValueError(f"there is no {reducer.name} along an empty axis of shape {x.shape}")
    formula = conversion(dtype, dtypes.computed_in(dtype))
    result: Tensor = dispatch(Extreme, (x,), name, formula, reducer, axes, bool(keepdim), dtype)
    return result


@op("tensor.math", method=True, keywords=KEEPDIMS | OUT, replays=True)
def max(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """The largest value, or nan if there is one. Ties share the gradient equally."""
    return _extreme("max", MAXIMUM, x, axis, keepdim)


@op("tensor.math", method=True, keywords=KEEPDIMS | OUT, replays=True)
def min(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """The smallest value, or nan if there is one. Ties share the gradient equally."""
    return _extreme("min", MINIMUM, x, axis, keepdim)


@op("tensor.math", method=True, keywords=REDUCTION, replays=True)
def amax(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """``max``, under the name that also takes PyTorch's keywords."""
    return _extreme("max", MAXIMUM, x, axis, keepdim)


@op("tensor.math", method=True, keywords=REDUCTION, replays=True)
def amin(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """``min``, under the name that also takes PyTorch's keywords."""
    return _extreme("min", MINIMUM, x, axis, keepdim)


def _logical(name: str, reducer: Reducer, x: Tensor, axis: Any, keepdim: bool) -> Tensor:
    formula, axes = conversion(x._layout.dtype, dtypes.bool_), reduced_axes(axis, x.ndim)
    result: Tensor = dispatch(
        Reduce, (x,), name, formula, reducer, axes, bool(keepdim), dtypes.bool_
    )
    return result


@op("tensor.math", method=True, keywords=REDUCTION, replays=True)
def all(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """Whether every value is non-zero."""
    return _logical("all", MINIMUM, x, axis, keepdim)


@op("tensor.math", method=True, keywords=REDUCTION, replays=True)
def any(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """Whether some value is non-zero."""
    return _logical("any", MAXIMUM, x, axis, keepdim)


def _arg_extreme(
    name: str, reducer: Reducer, x: Tensor, axis: Any, keepdim: bool, dtype: Any
) -> Tensor:
    wanted, shape = as_index_dtype(dtype), x._layout.shape
    along = None if axis is None else as_axis(axis, len(shape))
    if along is None or not shape:
        along, length = None, x._layout.size
        searched, result = [length], (1,) * len(shape) if keepdim else ()
    else:
        length, searched = shape[along], [*shape]
        result = (*shape[:along], *[1] * bool(keepdim), *shape[along + 1 :])
    check_fits(length - 1, wanted)
    admit(ORDERED, x._layout.dtype)
    if not length:
        raise ValueError(f"there is no {reducer.name} along an empty axis of shape {searched}")
    if along is None and not x._layout.contiguous:
        x = x.detach().contiguous()
    found: Tensor = dispatch(ExtremePosition, (x,), name, reducer, along, result, wanted)
    return found


@op("tensor.search", method=True, keywords=REDUCTION, replays=True)
def argmax(
    x: Tensor,
    axis: int | None = None,
    keepdim: bool = False,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Tensor:
    """The position of the first largest value or nan; without an axis, in the flattened tensor."""
    return _arg_extreme("argmax", MAXIMUM, x, axis, keepdim, dtype)


@op("tensor.search", method=True, keywords=REDUCTION, replays=True)
def argmin(
    x: Tensor,
    axis: int | None = None,
    keepdim: bool = False,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Tensor:
    """The position of the first smallest value or nan; without an axis, in the flattened tensor."""
    return _arg_extreme("argmin", MINIMUM, x, axis, keepdim, dtype)


_shifted_exp = Pointwise("logsumexp", relative_exp, FLOATING)
_shifted_log = Pointwise(
    "logsumexp", lambda total, top: where(total == 0, -math.inf, maths.log(total) + top), FLOATING
)


@op("tensor.math", method=True, keywords=REDUCTION, replays=True)
def logsumexp(
    x: Tensor, axis: Ints | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """``log(sum(exp(x)))``, without overflow on the way. A value of -inf gets no gradient."""
    x = x.astype(admit(FLOATING, x._layout.dtype))
    axes = reduced_axes(axis, x.ndim)
    top = max(x.detach(), axes, keepdim=True) if x.size else sum(x.detach(), axes, keepdim=True)
    total = _shifted_exp.summed(x, top, axes=axes, keepdim=keepdim, wide=True)
    return _shifted_log(total, reshaped(top, total._layout.shape)).astype(x.dtype)


def _comparable(x: Expr, *reference: Expr) -> Expr:
    """In double precision. What is double already is scaled, and measured from a first value."""
    if not reference:
        return cast(x, dtypes.complex128 if x.is_complex else dtypes.float64)
    factor, first = reference
    return x * factor - first * factor


@functools.cache
def _deviations(*types: DType) -> tuple[Formula, Formula]:
    """The terms of the mean; and given that first, those of the sum of squares around it."""
    values = Formula.trace(_comparable, types)
    squares = Formula.trace(
        lambda centre, *operands: squared_size(_comparable(*operands) - centre),
        [values.outputs[0].dtype, *types],
    )
    return values, squares


def _unscaled(squares: Expr, count: Expr, factor: Expr) -> Expr:
    return squares / count / factor / factor


def _deviation(squares: Expr, count: Expr, factor: Expr) -> Expr:
    return square_root(squares / count) / factor


@functools.cache
def _finisher(name: str, dtype: DType) -> Pointwise:
    finish = _unscaled if name == "var" else _deviation
    return Pointwise(name, lambda *operands: cast(finish(*operands), dtype))


def _dispersion(name: str, x: Tensor, axis: Any, correction: float, keepdim: bool) -> Tensor:
    """Equal values give exactly 0, and no square leaves the range."""
    shape, dtype = x._layout.shape, dtypes.real_part(admit(INEXACT, x._layout.dtype))
    axes, operands = reduced_axes(axis, len(shape)), [x]
    if is_double(dtype):
        fixed = x.detach()
        first = fixed[tuple(slice(1 if at in axes else None) for at in range(len(shape)))]
        operands += unit_factors(extreme_size([fixed, first], axes)), first
    values, squares = _deviations(*[each._layout.dtype for each in operands])
    centre = dispatch(Reduce, operands, "var", values, MEAN, axes, True, values.outputs[0].dtype)
    settings = "var", squares, SUM, axes, bool(keepdim), dtypes.float64
    total = dispatch(AroundMean, (centre, *operands), *settings)
    factor = reshaped(operands[1], total._layout.shape) if is_double(dtype) else 1.0
    count = builtins.max(math.prod(shape[at] for at in axes) - correction, 0)
    return _finisher(name, dtype)(total, count, factor)


@op("tensor.stat", method=True, keywords=REDUCTION, autocast=FLOAT32, replays=True)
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
    return _dispersion("var", x, axis, lost, keepdim)


@op("tensor.stat", method=True, keywords=REDUCTION, autocast=FLOAT32, replays=True)
def std(
    x: Tensor,
    axis: Ints | None = None,
    unbiased: bool = True,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The square root of ``var``."""
    return _dispersion("std", x, axis, float(bool(unbiased)), keepdim)
