"""The p-norm under every norm and distance. It overflows or underflows only if its result does.

Squares of float32 are added in float64, which holds any of them. All else is first scaled by the
extreme magnitude. A norm is homogeneous, so that scale is a constant to every derivative.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType, float64
from numbagrad.backend.expr import Expr, cast, imag, real, where, with_gradient
from numbagrad.backend.formula import Formula
from numbagrad.backend.maths.floats import bits_of, format_of, power_of_two
from numbagrad.backend.reducers import MAXIMUM, MINIMUM, Reducer
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.formulas import Reduce
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.views import reshaped


@with_gradient(lambda grad, out, size: None)
def unit_factor(size: Expr) -> Expr:
    """The power of two that takes ``size`` nearest to [1, 2). It and its inverse are normal."""
    _, mantissa, bias = format_of(size)
    exponent = bias - (bits_of(maths.absolute(size)) >> mantissa)
    return power_of_two(maths.minimum(maths.maximum(exponent, 1 - bias), bias - 1), size)


def is_double(dtype: DType) -> bool:
    return dtypes.real_part(dtype) is float64


def in_double(x: Expr) -> Expr:
    return cast(x, dtypes.WIDEST[x.dtype.kind])


def squared_size(x: Expr) -> Expr:
    return real(x) * real(x) + imag(x) * imag(x) if x.is_complex else x * x


def _gap(x: Expr, y: Expr | None = None) -> Expr:
    return x if y is None else x - y


def _size(*operands: Expr) -> Expr:
    return maths.absolute(_gap(*operands))


@functools.cache
def _sizing(*types: DType) -> Formula:
    return Formula.trace(
        lambda *x: _size(*(cast(v, dtypes.computed_in(v.dtype)) for v in x)), types
    )


def extreme_size(
    operands: Sequence[Tensor], axes: Sequence[int], reducer: Reducer = MAXIMUM
) -> Tensor:
    """The largest magnitude of one tensor, or of the difference of two. It keeps the axes."""
    formula = _sizing(*(x.dtype for x in operands))
    constants = [x if x._edge is None else x.detach() for x in operands]
    settings = "norm", formula, reducer, tuple(axes), True, formula.outputs[0].dtype
    result: Tensor = dispatch(Reduce, constants, *settings)
    return result


unit_factors = Pointwise("norm", lambda size: where(size == 0, 1, unit_factor(size)))


def _raised(x: Expr, p: Expr) -> Expr:
    """``x ** p``, with no gradient at 0."""
    return where(x == 0, where(p > 0, 0.0, math.inf), maths.power(x, cast(p, x.dtype)))


def usable_scale(scale: Expr) -> Expr:
    """What elements are measured against, so that their powers stay in range."""
    return where((scale > 0) & (scale < math.inf), scale, 1)


def _scaled_power(p: Expr, scale: Expr, *operands: Expr) -> Expr:
    size = _size(*operands)
    return _raised(size / cast(usable_scale(scale), size.dtype), p)


def _scaled_root(p: Expr, scale: Expr, total: Expr) -> Expr:
    return _raised(in_double(total), 1 / p) * usable_scale(scale)


def square_root(total: Expr) -> Expr:
    """With slope 0 at 0, where a norm has a kink."""
    return where(total <= 0, 0, maths.sqrt(total))


_sizes = Pointwise("norm", _size)
_nonzeros = Pointwise("norm", lambda *x: cast(_size(*x) != 0, dtypes.real_part(x[0].dtype)))
_squares = Pointwise("norm", lambda *x: squared_size(in_double(_gap(*x))))
_scaled_squares = Pointwise("norm", lambda factor, *x: squared_size(_gap(*x) * factor), raw=1)
_scaled_powers = Pointwise("norm", _scaled_power, raw=2)
_scaled_roots = Pointwise("norm", _scaled_root, raw=2)
_scaled_square_roots = Pointwise("norm", lambda total, factor: square_root(total) / factor)
_square_roots = Pointwise("norm", square_root)
_single_roots = Pointwise("norm", lambda total: cast(square_root(total), dtypes.float32))


def length(
    operands: Sequence[Tensor], p: float, axes: Sequence[int], keepdim: bool, dtype: DType
) -> Tensor:
    """The norm of one inexact tensor, or of the difference of two, as a ``dtype``."""

    def total(terms: Pointwise, *leading: Tensor | float) -> Tensor:
        return terms.summed(*leading, *operands, axes=axes, keepdim=keepdim, wide=True)

    if p == 2 and not is_double(operands[0]._layout.dtype):
        result = (_square_roots if dtype is float64 else _single_roots)(total(_squares))
    elif p == 2:
        factor = unit_factors(extreme_size(operands, axes))
        squares = total(_scaled_squares, factor)
        result = _scaled_square_roots(squares, reshaped(factor, squares._layout.shape))
    elif p in (0, 1):
        result = total(_sizes if p else _nonzeros)
    elif math.isinf(p):
        sizes = _sizes(*operands)
        extreme = sizes.min if p < 0 else sizes.max if sizes.size else sizes.sum
        result = extreme(axes, keepdim=keepdim)
    elif abs(p) < 1:  # such a power narrows the range, and a ratio that underflows would count
        result = _scaled_roots(p, 1.0, total(_scaled_powers, p, 1.0))
    else:
        scale = extreme_size(operands, axes, MAXIMUM if p > 0 else MINIMUM)
        powers = total(_scaled_powers, p, scale)
        result = _scaled_roots(p, reshaped(scale, powers._layout.shape), powers)
    return result.astype(dtype)
