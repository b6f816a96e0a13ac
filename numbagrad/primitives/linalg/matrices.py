"""Checks and small operations on batches of matrices, which lie along the last two axes."""

from __future__ import annotations

import functools

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.primitives.counting import positions
from numbagrad.primitives.matmul import product
from numbagrad.primitives.pointwise import Domain, admit
from numbagrad.primitives.views import permuted

FRACTIONAL = Domain(Kind.FLOAT, Kind.COMPLEX, "floating-point or complex")


def promoted(*tensors: Tensor) -> list[Tensor]:
    """The tensors in their common dtype."""
    dtype = functools.reduce(dtypes.promote, [x._layout.dtype for x in tensors])
    return [x if x._layout.dtype is dtype else x.astype(dtype) for x in tensors]


def widened(x: Tensor) -> Tensor:
    """A floating-point or complex tensor, in float32 if it is of a half type."""
    dtype = x._layout.dtype
    if dtype is dtypes.float32 or dtype is dtypes.float64:
        return x
    return x.astype(dtypes.computed_in(admit(FRACTIONAL, dtype)))


def as_matrices(x: Tensor, what: str = "x", square: bool = False) -> Tensor:
    """``widened(x)``, which must have at least two axes."""
    shape = x._layout.shape
    if len(shape) < 2 or (square and shape[-1] != shape[-2]):
        raise ValueError(
            f"{what} must have shape [..., {'N' if square else 'M'}, N], got {x.shape}"
        )
    return widened(x)


def transposed(x: Tensor) -> Tensor:
    rank = len(x._layout.shape)
    return permuted(x, (*range(rank - 2), rank - 1, rank - 2))


def conjugated(x: Tensor) -> Tensor:
    """Without a copy, if ``x`` is real."""
    return x.conj() if x._layout.dtype.kind is Kind.COMPLEX else x


def adjoint(x: Tensor) -> Tensor:
    """The conjugate transpose."""
    return transposed(conjugated(x))


def adjoint_times(a: Tensor, b: Tensor) -> Tensor:
    return product(conjugated(a), b, flip_x=True)


def times_adjoint(a: Tensor, b: Tensor) -> Tensor:
    return product(a, conjugated(b), flip_y=True)


def identity(like: Tensor, rows: int | None = None, columns: int | None = None) -> Tensor:
    """One identity matrix of the dtype and place of ``like``; by default as wide as that."""
    rows = like.shape[-1] if rows is None else rows
    across = positions(like, (rows if columns is None else columns,))
    return (positions(like, (rows, 1)) == across).astype(like.dtype)


def zeros_of(x: Tensor) -> Tensor:
    return filled(x._layout.dense(), 0)


def nothing(like: Tensor, dtype: DType | None = None) -> Tensor:
    """What stands for a result that was not computed."""
    return allocate(like._layout.dense((0,), dtype or like.dtype))


def diagonals(x: Tensor) -> Tensor:
    return x.diagonal(0, -2, -1)


def leading_columns(grad: Tensor, count: int) -> Tensor:
    """The gradient of a completed basis, less its arbitrary columns, which must have none."""
    if grad.shape[-1] == count:
        return grad
    if grad[..., count:].any():
        raise RuntimeError(
            f"backward: only the first {count} vectors of a full qr or svd have a gradient"
        )
    return grad[..., :count]
