"""Triangular factorisations: Cholesky, QR and LU."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, overload

import numpy as np

from numbagrad.autograd.op import Grads, Scalars, Wanted
from numbagrad.core.errors import named_in_errors
from numbagrad.core.host import from_host
from numbagrad.core.tensor import Tensor
from numbagrad.ops.arguments import broadcast_shapes, one_of, tensor_op
from numbagrad.ops.creation import positions, zeros_like
from numbagrad.ops.joining import concat
from numbagrad.ops.linalg.lapack import Array, HostOp, eliminate, row_order
from numbagrad.ops.linalg.matrices import (
    adjoint,
    as_matrices,
    identity,
    leading_columns,
    nothing,
    promoted,
    transposed,
    widened,
)
from numbagrad.ops.linalg.solving import LOWER, UNIT_LOWER, UPPER, Substitution, as_system

__all__ = ["cholesky"]


def _lower_half(x: Tensor) -> Tensor:
    """The lower triangle, with half of the diagonal."""
    return (x.tril() + x.tril(-1)) * 0.5


class _Cholesky(HostOp):
    name, failure, needs_finite = "cholesky", "the matrix is not positive definite", True

    def compute(self, *arrays: Array) -> Array:
        return np.linalg.cholesky(arrays[0])

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1,)

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        lower = saved[1]
        half = _lower_half(adjoint(lower) @ grad)
        middle = LOWER.by_adjoint(lower, (half + adjoint(half)) * 0.5)
        return (LOWER.by_adjoint(lower, adjoint(middle)),)


@tensor_op
def cholesky(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The lower-triangular ``L`` with ``L @ L^H = x``, or with ``upper``, its conjugate transpose.

    Only that triangle of ``x`` is read. The gradient is the one among Hermitian matrices.
    """
    x = as_matrices(x, square=True)
    lower: Tensor = _Cholesky()(adjoint(x) if upper else x)
    return adjoint(lower).contiguous() if upper else lower


class _Qr(HostOp):
    name = "qr"

    def __init__(self, complete: bool) -> None:
        self.complete = complete

    def compute(self, *arrays: Array) -> Any:
        return np.linalg.qr(arrays[0], "complete" if self.complete else "reduced")

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1, 2)

    def backward(
        self, grad: dict[int, Tensor], wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        rows, columns = saved[1].shape[-2], saved[2].shape[-1]
        k = min(rows, columns)
        q, r = saved[1][..., :k], saved[2][..., :k, :]
        for_q = leading_columns(grad[0], k) if 0 in grad else zeros_like(q)
        for_r = grad[1][..., :k, :] if 1 in grad else zeros_like(r)
        mixed = for_r @ adjoint(r) - adjoint(q) @ for_q
        if rows >= columns:
            half = _lower_half(adjoint(mixed))
            return (UPPER.over_adjoint(q @ (half + adjoint(half)) + for_q, r),)
        square = UPPER.over_adjoint(q @ _lower_half(adjoint(mixed) - mixed), r[..., :k])
        return (concat([square, zeros_like(r[..., k:])], -1) + q @ for_r,)


@overload
def qr(
    x: Tensor, mode: Literal["reduced", "complete"] = "reduced", name: str | None = None
) -> tuple[Tensor, Tensor]: ...
@overload
def qr(x: Tensor, mode: Literal["r"], name: str | None = None) -> Tensor: ...
@tensor_op
def qr(x: Tensor, mode: str = "reduced", name: str | None = None) -> Any:
    """``(Q, R)`` with ``Q @ R = x``, orthonormal columns in ``Q``, and ``R`` upper-triangular.

    ``Q`` has ``min(M, N)`` columns, or ``M`` in mode ``"complete"``. Mode ``"r"`` gives only ``R``.
    """
    factors = _Qr(one_of("mode", mode, ("reduced", "complete", "r")) == "complete")(as_matrices(x))
    return factors[1] if mode == "r" else factors


@tensor_op
def householder_product(x: Tensor, tau: Tensor, name: str | None = None) -> Tensor:
    """The first ``N`` columns of the product of the reflections ``I - tau[k] v v^H``.

    Each ``v`` is column ``k`` of ``x`` below the diagonal, under a 1, as LAPACK's ``geqrf`` has it.
    """
    x, tau = promoted(as_matrices(x), widened(tau))
    *batch, rows, columns = x.shape
    if not tau.ndim or tau.shape[:-1] != batch or not rows >= columns >= tau.shape[-1]:
        raise ValueError(
            f"expected shapes [..., M, N] and [..., K] with M >= N >= K, "
            f"got {x.shape} and {tau.shape}"
        )
    v = x[..., : tau.shape[-1]].tril(-1) + identity(x, rows, tau.shape[-1])
    scaled = tau.unsqueeze(-1) * adjoint(v)
    # All reflections at once, as I - V T V^H with a triangular T.
    weights: Tensor = Substitution(True, unit=True)(scaled @ v, scaled[..., :columns])
    return identity(x, rows, columns) - v @ weights


@tensor_op
def ormqr(
    x: Tensor,
    tau: Tensor,
    y: Tensor,
    left: bool = True,
    transpose: bool = False,
    name: str | None = None,
) -> Tensor:
    """``Q @ y``, or ``y @ Q`` if not ``left``, for ``Q = householder_product(x, tau)``.

    With ``transpose``, the conjugate transpose of ``Q`` is used.
    """
    q, y = householder_product(x, tau), as_matrices(y, "y")
    q = adjoint(q) if transpose else q
    return q @ y if left else y @ q


def _permutation(pivots: Tensor, packed: Tensor) -> Tensor:
    """The matrix ``P`` of ``P @ L @ U``."""
    *batch, rows, columns = packed.shape
    if not pivots.is_integer():
        raise TypeError(f"pivots must be integers, got {pivots.dtype.name}")
    if pivots.shape[-1:] != [min(rows, columns)]:
        raise ValueError(f"pivots of shape {pivots.shape} do not suit factors of {packed.shape}")
    shape = (*broadcast_shapes([tuple(batch), pivots._layout.shape[:-1]]), rows, 1)
    order = from_host(row_order(pivots.numpy(), rows), None, packed._layout.device)
    return (positions(packed, (rows, 1)).expand(shape) == order.unsqueeze(-2)).astype(packed.dtype)


class _Lu(HostOp):
    name = "lu"

    def __init__(self, pivot: bool) -> None:
        self.pivot = pivot

    def compute(self, *arrays: Array) -> Any:
        return eliminate(arrays[0], self.pivot)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1, 2)

    def backward(
        self, grad: dict[int, Tensor], wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        packed, k = saved[1], saved[2].shape[-1]
        square, for_square = packed[..., :k, :k], grad[0][..., :k, :k]
        # What lies beside or below the square part was solved for with one of its factors.
        beside = UNIT_LOWER.by_adjoint(square, grad[0][..., :k, k:])
        below = UPPER.over_adjoint(grad[0][..., k:, :k], square)
        for_l = for_square - beside @ adjoint(packed[..., :k, k:])
        for_u = for_square - adjoint(packed[..., k:, :k]) @ below
        lower, upper = square.tril(-1) + identity(square), square.triu()
        middle = (adjoint(lower) @ for_l).tril(-1) + (for_u @ adjoint(upper)).triu()
        inner = UPPER.over_adjoint(UNIT_LOWER.by_adjoint(square, middle), square)
        whole = concat([inner, below], -2) if packed.shape[-2] > k else concat([inner, beside], -1)
        return (_permutation(saved[2], packed) @ whole,)


@tensor_op
def lu(
    x: Tensor, pivot: bool = True, get_infos: bool = False, name: str | None = None
) -> tuple[Tensor, ...]:
    """The factors of ``x = P @ L @ U`` packed in one matrix, and the row swaps, counted from 1.

    ``get_infos`` adds the position, from 1, of each matrix's first zero pivot, or 0 for none.
    """
    results: tuple[Tensor, ...] = _Lu(bool(pivot))(as_matrices(x))
    return results if get_infos else results[:2]


@tensor_op
def lu_unpack(
    x: Tensor,
    y: Tensor,
    unpack_ludata: bool = True,
    unpack_pivots: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """``(P, L, U)`` from the factors ``x`` and pivots ``y`` of ``lu``; empty if not asked for."""
    x = as_matrices(x)
    permutation = _permutation(y, x) if unpack_pivots else nothing(x)
    if not unpack_ludata:
        return permutation, nothing(x), nothing(x)
    rows, k = x.shape[-2], min(x.shape[-2:])
    return permutation, x[..., :k].tril(-1) + identity(x, rows, k), x[..., :k, :].triu()


@named_in_errors
def lu_solve(
    b: Tensor, lu: Tensor, pivots: Tensor, trans: str = "N", name: str | None = None
) -> Tensor:
    """The solution of ``A @ out = b``, given what ``lu`` made of ``A``.

    ``trans="T"`` solves with the transpose of ``A``, and ``"C"`` with the conjugate transpose.
    """
    lu, b = as_system(lu, b)
    permutation = _permutation(pivots, lu)
    if one_of("trans", trans, ("N", "T", "C")) == "N":
        result: Tensor = UPPER(lu, UNIT_LOWER(lu, transposed(permutation) @ b))
        return result
    lu = lu.conj() if trans == "T" else lu
    return permutation @ UNIT_LOWER.by_adjoint(lu, UPPER.by_adjoint(lu, b))
