"""Norms of vectors and matrices, and distances. At a kink, such as 0, the gradient is 0."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

from numbagrad.backend import dtypes, maths
from numbagrad.backend.expr import Expr, cast, index, where
from numbagrad.backend.formula import Formula
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_axes, as_axis, as_ints, as_real, one_of, reduced_axes
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.keywords import (
    DIM,
    INPUT,
    KEEPDIMS,
    OTHER,
    REDUCTION,
    UNARY,
)
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.replaying import replaying
from numbagrad.ops.linalg.solving import inv
from numbagrad.ops.linalg.spectral import svdvals
from numbagrad.primitives.distances import by_differences, by_products
from numbagrad.primitives.generating import generated
from numbagrad.primitives.inplace import by_copy
from numbagrad.primitives.lengths import length
from numbagrad.primitives.linalg.matrices import FRACTIONAL, promoted, widened
from numbagrad.primitives.pointwise import Pointwise, admit
from numbagrad.primitives.rows import take_rows
from numbagrad.primitives.views import reshaped


def _p_norm(operands: Sequence[Tensor], p: float, axes: Sequence[int], keepdim: bool) -> Tensor:
    dtype = dtypes.real_part(admit(FRACTIONAL, operands[0]._layout.dtype))
    return length(operands, p, axes, keepdim, dtype)


@op("linalg", keywords=REDUCTION | {"ord": "p"}, autocast=FLOAT32, replays=True)
def vector_norm(
    x: Tensor,
    p: float = 2.0,
    axis: Ints | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """``sum(abs(x) ** p) ** (1 / p)`` over any axes, after a cast to ``dtype`` if that is given.

    A ``p`` of 0 counts the non-zero values; ``inf`` and ``-inf`` give the extreme magnitudes.
    """
    x = x if dtype is None else x.astype(dtype)
    return _p_norm([x], as_real("p", p), reduced_axes(axis, x.ndim), keepdim)


@op("linalg", keywords=REDUCTION | {"A": "x", "ord": "p"}, autocast=FLOAT32, replays=True)
def matrix_norm(
    x: Tensor,
    p: float | str = "fro",
    axis: Sequence[int] = (-2, -1),
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """A norm of the matrices whose rows and columns lie along the two axes in ``axis``.

    ``p`` is ``"fro"``; ``"nuc"``, the sum of the singular values; or 1, 2 or ``inf``, for the
    largest column sum, singular value or row sum. Their negatives give the smallest.
    """
    if x.ndim < 2 or len(axes := as_axes(axis, x.ndim)) != 2:
        raise ValueError(f"expected two axes of a matrix, got axis={axis} for shape {x.shape}")
    if p not in ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        raise ValueError(f"p must be 'fro', 'nuc', or 1, 2 or inf with either sign; got {p!r}")
    if p == "fro":
        return vector_norm(x, 2, axes, keepdim)
    matrices = widened(x).moveaxis(axes, (-2, -1))
    if p in ("nuc", 2, -2):
        sizes = svdvals(matrices)
    else:
        sizes = vector_norm(matrices, 1, -2 if p in (1, -1) else -1)
    order = 1 if isinstance(p, str) else math.copysign(math.inf, p)
    result = vector_norm(sizes, order, -1).astype(dtypes.real_part(x.dtype))
    return result.unsqueeze(sorted(axes)) if keepdim else result


@op(
    "tensor.linalg",
    method=True,
    keywords=INPUT | DIM | KEEPDIMS | {"A": "x", "ord": "p"},
    autocast=FLOAT32,
)
def norm(
    x: Tensor,
    p: float | str | None = None,
    axis: Ints | None = None,
    keepdim: bool = False,
    out: Tensor | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """``matrix_norm`` over two axes, or else ``vector_norm``; by default of all elements.

    ``p`` defaults to 2, which over two axes is the largest singular value, and not ``"fro"``.
    """
    result: Tensor = _norm(x if dtype is None else x.astype(dtype), p, axis, keepdim)
    return result if out is None else result._delivered_to(out)


@functools.partial(replaying, "norm")  # not the op itself, which may change its `out`
def _norm(x: Tensor, p: float | str | None, axis: Ints | None, keepdim: bool) -> Tensor:
    order = 2 if p is None else one_of("p", p, ("fro", "nuc")) if isinstance(p, str) else p
    axes = range(x.ndim) if axis is None else as_ints("axis", axis)
    if order == "nuc" or (axis is not None and len(axes) == 2):
        return matrix_norm(x, order, axes, keepdim)
    return vector_norm(x, 2 if isinstance(order, str) else order, axis, keepdim)


@op("linalg", method=True, keywords=UNARY | {"A": "x"})
def cond(x: Tensor, p: float | str | None = None, name: str | None = None) -> Tensor:
    """The condition number ``matrix_norm(x, p) * matrix_norm(inv(x), p)``; by default ``p`` is 2.

    For 2 and -2 it is a ratio of singular values, and ``x`` need not be square or invertible.
    """
    if p not in (None, 2, -2):
        x = widened(x)
        return matrix_norm(x, p or 0) * matrix_norm(inv(x), p or 0)
    values = svdvals(x)
    if not values.shape[-1]:
        return values.sum(-1)
    return values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]


@op("tensor.linalg", method=True, keywords=INPUT | OTHER, autocast=FLOAT32, replays=True)
def dist(x: Tensor, y: Tensor, p: float = 2, name: str | None = None) -> Tensor:
    """``vector_norm(x - y, p)`` over all elements."""
    return _p_norm(promoted(x, y), as_real("p", p), range(max(x.ndim, y.ndim)), False)


_CDIST_MODES = (
    "use_mm_for_euclid_dist_if_necessary",
    "use_mm_for_euclid_dist",
    "donot_use_mm_for_euclid_dist",
)


@op("tensor.linalg", method=True, keywords={"x1": "x", "x2": "y"}, replays=True)
def cdist(
    x: Tensor,
    y: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
    name: str | None = None,
) -> Tensor:
    """The ``p``-norm distance from each row of ``x`` to each row of ``y``; batches broadcast.

    With over 25 rows, or as ``compute_mode`` says, Euclidean distances come from a matmul, which is
    quicker. Those of close points are still taken from their differences.
    """
    mode, order = one_of("compute_mode", compute_mode, _CDIST_MODES), as_real("p", p)
    x, y = promoted(x, y)
    if x.ndim < 2 or y.ndim < 2 or x.shape[-1] != y.shape[-1]:
        raise ValueError(
            f"expected shapes [..., P, M] and [..., R, M], got {x.shape} and {y.shape}"
        )
    if not order >= 0:
        raise ValueError(f"p cannot be negative, got {p}")
    many = mode == _CDIST_MODES[0] and max(x.shape[-2], y.shape[-2]) > 25
    if order == 2 and (many or mode == _CDIST_MODES[1]) and not x.is_complex():
        return by_products(widened(x), widened(y)).astype(x.dtype)
    return by_differences(widened(x), widened(y), order).astype(dtypes.real_part(x.dtype))


@functools.cache
def _above_diagonal() -> Formula:
    def position(side: Expr, count: Expr) -> Expr:
        """Counted from the last, the rows above the diagonal have 1, 2, 3 ... elements."""
        root = maths.sqrt(cast(8 * (count - index) - 7, dtypes.float64))
        row = side - 2 - cast((root - 1) / 2, dtypes.int64)
        return index + ((row + 1) * (row + 2) >> 1)

    return Formula.trace(position, [], [dtypes.int64] * 2)


@op("tensor", keywords=INPUT, replays=True)
def pdist(x: Tensor, p: float = 2.0, name: str | None = None) -> Tensor:
    """The ``p``-norm distance between each pair of rows: (0, 1), (0, 2) ... (1, 2) and so on."""
    if x.ndim != 2:
        raise ValueError(f"expected a matrix, got shape {x.shape}")
    side, count = len(x), math.comb(len(x), 2)
    # A matmul in float64 keeps all the bits of narrower types.
    mode = _CDIST_MODES[2 if x.dtype is dtypes.float64 else 0]
    distances = reshaped(cdist(x, x, p, mode), (side * side,))
    pairs = generated(_above_diagonal(), x._layout.dense((count,), dtypes.int64), side, count)
    return take_rows(distances, pairs)


def _cap(size: Expr, limit: Expr, x: Expr) -> Expr:
    return where(size > limit, cast(x / size * limit, x.dtype), x)


_capped = Pointwise("renorm", _cap, raw=2)


@op(
    "tensor.math",
    method=True,
    inplace=by_copy,
    keywords=UNARY | DIM,
    autocast=FLOAT32,
    replays=True,
)
def renorm(x: Tensor, p: float, axis: int, max_norm: float) -> Tensor:
    """Scale down each slice along ``axis`` whose ``p``-norm is over ``max_norm``, to that norm."""
    order, limit, along = as_real("p", p), as_real("max_norm", max_norm), as_axis(axis, x.ndim)
    if not (order > 0 and limit >= 0):
        raise ValueError(f"expected p > 0 and max_norm >= 0, got {p} and {max_norm}")
    if x.is_complex():
        raise TypeError(f"expected floating-point operands, got {x.dtype.name}")
    wide, others = widened(x), [other for other in range(x.ndim) if other != along]
    return _capped(length([wide], order, others, True, dtypes.float64), limit, wide).astype(x.dtype)
