"""Running totals along an axis, and differences. With ``axis=None``, along the flattened tensor.

Totals of floats are carried in double precision. No gradient divides, so all are right at zeros.
"""

from __future__ import annotations

from typing import Any

from numbagrad.backend import dtypes
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.maps import check_fits
from numbagrad.core.tensor import Scalar, Tensor
from numbagrad.dispatch.arguments import as_axis, as_index_dtype, as_int
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.keywords import DIM, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import dispatch
from numbagrad.ops.shape.joining import concat
from numbagrad.primitives.inplace import by_scan
from numbagrad.primitives.lines import Running, length_of
from numbagrad.primitives.pointwise import FLOATING, INEXACT, ORDERED, Pointwise, admit
from numbagrad.primitives.scans import LogSumExp, MaximumAt, MinimumAt, Product, Sum
from numbagrad.primitives.slicing import along
from numbagrad.primitives.views import reshaped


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


@op(
    "tensor.math",
    method=True,
    inplace=by_scan,
    keywords=UNARY | DIM,
    autocast=FLOAT32,
    replays=True,
)
def cumsum(
    x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """The running sum, after a cast to ``dtype`` if that is given. Integers give int64."""
    return _accumulated(Sum, x, axis, dtype)


@op(
    "tensor.math",
    method=True,
    inplace=by_scan,
    keywords=UNARY | {"axis": "dim"},
    autocast=FLOAT32,
    replays=True,
)
def cumprod(
    x: Tensor, dim: int | None = None, *, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """The running product, after a cast to ``dtype`` if that is given. Integers keep their type."""
    return _accumulated(Product, x, dim, dtype or (x.dtype if x.is_integer() else None))


@op("tensor.math", method=True, keywords=UNARY | DIM, replays=True)
def logcumsumexp(
    x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """``log(cumsum(exp(x)))`` without overflow, after a cast to ``dtype`` if that is given."""
    x = x if dtype is None else x.astype(dtype)
    result = admit(FLOATING, x.dtype)
    return _accumulated(LogSumExp, x.astype(dtypes.computed_in(result)), axis, None).astype(result)


def _running_extreme(
    scan: type[Running], x: Tensor, axis: Any, dtype: Any
) -> tuple[Tensor, Tensor]:
    admit(ORDERED, x._layout.dtype)
    x, axis = along_or_flat(x, axis)
    wanted = as_index_dtype(dtype)
    if wanted is not dtypes.int64:
        check_fits(length_of(x, axis) - 1, wanted)
    values, found = dispatch(scan, (x,), axis, False)
    if wanted is not dtypes.int64:
        return values, found.astype(wanted)
    return values, found if values._edge is None else found.clone()  # the caller may change it


@op("tensor.math", method=True, keywords=UNARY | DIM, replays=True)
def cummax(
    x: Tensor, axis: int | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The largest value so far, or nan after one, and the last position that held it."""
    return _running_extreme(MaximumAt, x, axis, dtype)


@op("tensor.math", method=True, keywords=UNARY | DIM, replays=True)
def cummin(
    x: Tensor, axis: int | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The smallest value so far, or nan after one, and the last position that held it."""
    return _running_extreme(MinimumAt, x, axis, dtype)


def _neighbours(x: Tensor, axis: Any) -> tuple[Tensor, Tensor]:
    """All but the first along ``axis``, and all but the last."""
    if not x._layout.shape:
        raise ValueError("a 0-d tensor has no neighbouring elements")
    axis = as_axis(axis, x.ndim)
    line = range(x._layout.shape[axis])
    return along(x, axis, line[1:]), along(x, axis, line[:-1])


@op("tensor.math", method=True, keywords=UNARY | DIM, replays=True)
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


@op("tensor.math", method=True, keywords=DIM, replays=True)
def trapezoid(
    y: Tensor,
    x: Tensor | None = None,
    dx: Scalar | Tensor | None = None,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    """The integral by the trapezoidal rule, over the points ``x`` or steps of ``dx``, else of 1."""
    return _trapezoids(y, x, dx, axis).sum(as_axis(axis, y.ndim) - y.ndim)


@op("tensor.math", method=True, keywords=DIM, replays=True)
def cumulative_trapezoid(
    y: Tensor,
    x: Tensor | None = None,
    dx: Scalar | Tensor | None = None,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    """``trapezoid`` up to each point but the first."""
    return cumsum(_trapezoids(y, x, dx, axis), as_axis(axis, y.ndim) - y.ndim)
