"""Triangular factorisations: Cholesky, QR and LU."""

from __future__ import annotations

from typing import Any, Literal, overload

from numbagrad.backend.factoring import Triangle
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import one_of
from numbagrad.dispatch.keywords import BINARY, OUT, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import dispatch
from numbagrad.ops.linalg.solving import as_system
from numbagrad.primitives.linalg.factoring import Cholesky, Lu, Qr
from numbagrad.primitives.linalg.matrices import (
    adjoint,
    as_matrices,
    conjugated,
    identity,
    nothing,
    promoted,
    widened,
)
from numbagrad.primitives.linalg.substitution import LU, SWAP, UNDO, as_pivots, flipped, substituted
from numbagrad.primitives.linalg.triangles import joined, unit_lower


@op("tensor.linalg", method=True, keywords=UNARY | {"A": "x"})
def cholesky(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The lower-triangular ``L`` with ``L @ L^H = x``, or with ``upper``, its conjugate transpose.

    Only that triangle of ``x`` is read. The gradient is the one among Hermitian matrices.
    """
    x = as_matrices(x, square=True)
    lower: Tensor = dispatch(Cholesky, (adjoint(x) if upper else x,))
    return adjoint(lower).contiguous() if upper else lower


@overload
def qr(
    x: Tensor, mode: Literal["reduced", "complete"] = "reduced", name: str | None = None
) -> tuple[Tensor, Tensor]: ...
@overload
def qr(x: Tensor, mode: Literal["r"], name: str | None = None) -> Tensor: ...
@op("linalg", method=True, keywords=UNARY | {"A": "x"})
def qr(x: Tensor, mode: str = "reduced", name: str | None = None) -> Any:
    """``(Q, R)`` with ``Q @ R = x``, orthonormal columns in ``Q``, and ``R`` upper-triangular.

    ``Q`` has ``min(M, N)`` columns, or ``M`` in mode ``"complete"``. Mode ``"r"`` gives only ``R``.
    """
    mode, x = one_of("mode", mode, ("reduced", "complete", "r")), as_matrices(x)
    if mode != "r":
        return dispatch(Qr, (x,), mode)[::-1]
    return dispatch(Qr, (x,), mode) if x._edge is None else dispatch(Qr, (x,), "reduced")[0]


@op("linalg", method=True, keywords=UNARY | {"A": "x"}, replays=True)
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
    v = unit_lower(x[..., : tau.shape[-1]])
    scaled = tau.unsqueeze(-1) * adjoint(v)
    # All reflections at once, as I - V T V^H with a triangular T.
    weights = substituted(scaled @ v, scaled[..., :columns], (Triangle(True, unit=True),))
    return identity(x, rows, columns) - v @ weights


@op("linalg", method=True, keywords=BINARY, replays=True)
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


@op("linalg", method=True, keywords=OUT | {"A": "x"})
def lu(
    x: Tensor, pivot: bool = True, get_infos: bool = False, name: str | None = None
) -> tuple[Tensor, ...]:
    """The factors of ``x = P @ L @ U`` packed in one matrix, and the row swaps, counted from 1.

    ``get_infos`` adds the position, from 1, of each matrix's first zero pivot, or 0 for none.
    """
    results: tuple[Tensor, ...] = dispatch(Lu, (as_matrices(x),), bool(pivot))
    return results if get_infos else results[:2]


@op("linalg", method=True, keywords=OUT)
def lu_unpack(
    x: Tensor,
    y: Tensor,
    unpack_ludata: bool = True,
    unpack_pivots: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """``(P, L, U)`` from the factors ``x`` and pivots ``y`` of ``lu``; empty if not asked for."""
    x = as_matrices(x)
    permutation = substituted(x, None, (), as_pivots(y, x), UNDO) if unpack_pivots else nothing(x)
    if not unpack_ludata:
        return permutation, nothing(x), nothing(x)
    rows, columns = x._layout.shape[-2:]
    lower = unit_lower(x[..., :rows] if rows < columns else x)
    return permutation, lower, joined(0, x[..., :columns, :] if rows > columns else x)


@op("linalg", keywords=OUT)
def lu_solve(
    b: Tensor, lu: Tensor, pivots: Tensor, trans: str = "N", name: str | None = None
) -> Tensor:
    """The solution of ``A @ out = b``, given what ``lu`` made of ``A``.

    ``trans="T"`` solves with the transpose of ``A``, and ``"C"`` with the conjugate transpose.
    """
    lu, b = as_system(lu, b)
    pivots = as_pivots(pivots, lu)
    if one_of("trans", trans, ("N", "T", "C")) == "N":
        return substituted(lu, b, LU, pivots, SWAP)
    return substituted(conjugated(lu) if trans == "C" else lu, b, flipped(LU), pivots, UNDO)
