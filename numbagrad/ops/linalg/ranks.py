"""Pseudo-inverses, rank, least squares and low-rank approximation."""

from __future__ import annotations

import math

import numpy as np

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.backend.layout import Shape
from numbagrad.backend.memo import memoised
from numbagrad.core.limits import finfo
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_real, check_broadcasts_to, one_of
from numbagrad.dispatch.keywords import BINARY, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.replaying import replayed
from numbagrad.ops.create.random import randn
from numbagrad.ops.linalg.factoring import qr
from numbagrad.ops.linalg.norms import vector_norm
from numbagrad.ops.linalg.solving import as_system
from numbagrad.ops.linalg.spectral import eigh, eigvalsh, svd, svdvals
from numbagrad.ops.math.logic import where
from numbagrad.primitives.linalg.full_rank import inverse_by_qr
from numbagrad.primitives.linalg.matrices import adjoint, as_matrices, nothing
from numbagrad.primitives.linalg.solving import PseudoInverse


def _noise_level(x: Tensor, *given: DType) -> float:
    return _noise_of(x._layout.shape[-2:], *given)


@memoised
def _noise_of(shape: Shape, *given: DType) -> float:
    """The share of the largest singular value that rounding may leave of a zero one.

    A matrix has passed through the ``given`` dtypes. Rounding its elements moves a singular value
    by at most ``sqrt(min(M, N)) / 2`` epsilons of the largest, however long the matrix is. Only the
    SVD's own error grows with the length, and NumPy computes that in double precision.
    """
    short, long = sorted(shape)
    roundings = min(long, 4 * math.sqrt(short))
    levels = [
        finfo(dtypes.real_part(dtype)).eps * (1 if dtype in dtypes.HALVES else roundings)
        for dtype in given
    ]
    return max(1e-15, long * finfo(dtypes.float64).eps, *levels)


@op("linalg", method=True, keywords=UNARY | {"A": "x"})
def pinv(
    x: Tensor, rcond: float | Tensor | None = None, hermitian: bool = False, name: str | None = None
) -> Tensor:
    """The Moore-Penrose inverse. Singular values up to ``rcond`` times the largest count as 0.

    By default they are those that ``matrix_rank`` does not count. With ``hermitian``, only the
    lower triangle is read.
    """
    matrices = as_matrices(x, square=bool(hermitian))
    noise = _noise_level(x, x.dtype, matrices.dtype)
    cutoff = noise if rcond is None else as_real("rcond", rcond)
    return _inverted(matrices, cutoff, _noise_level(x, matrices.dtype), bool(hermitian))[0]


def _inverted(x: Tensor, cutoff: float, noise: float, hermitian: bool) -> tuple[Tensor, bool]:
    """The pseudo-inverse, and whether it is known that no singular value was dropped."""
    found = None if hermitian else inverse_by_qr(x, cutoff)
    if found is None:
        return _by_svd(x, cutoff, noise, hermitian), False
    inverse, holds = found
    if holds is None:
        return inverse, True
    return where(holds, inverse, _by_svd(x, cutoff, noise, hermitian)), False


def _by_svd(x: Tensor, cutoff: float, noise: float, hermitian: bool) -> Tensor:
    if cutoff > 100 * noise:
        # Values that are dropped but not zero still steer the vectors, and so the gradient.
        if hermitian:
            s, u = eigh(x)
            vh = adjoint(u)
        else:
            u, s, vh = svd(x)
        dropped = s.abs() <= cutoff * vector_norm(s, np.inf, -1, keepdim=True)
        if dropped.any():
            return adjoint((u * where(dropped, 0, 1 / where(dropped, 1, s)).unsqueeze(-2)) @ vh)
    result: Tensor = PseudoInverse(cutoff, hermitian)(x)
    return result


@replayed("matrix_rank")
def _count_above(values: Tensor, atol: float | Tensor, rtol: float | Tensor) -> Tensor:
    values = values.detach()
    threshold = (vector_norm(values, np.inf, -1) * rtol).maximum(atol)
    return (values > threshold.unsqueeze(-1)).sum(-1)


@op("linalg", keywords=UNARY | {"A": "x"})
def matrix_rank(
    x: Tensor,
    tol: float | Tensor | None = None,
    hermitian: bool = False,
    atol: float | Tensor | None = None,
    rtol: float | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """How many singular values exceed ``tol``, or both ``atol`` and ``rtol`` times the largest.

    ``rtol`` defaults to 0 beside a positive ``atol``, and otherwise to the level of rounding:
    ``min(max(M, N), 4 * sqrt(min(M, N)))`` epsilons in float32, ``max(M, N)`` of them but at least
    1e-15 in float64, and one in a half type. With ``hermitian``, only the lower triangle is read.
    """
    if tol is not None and not (atol is None and rtol is None):
        raise ValueError("give either tol, or atol and rtol")
    given, x = x.dtype, as_matrices(x).detach()
    values = eigvalsh(x).abs() if hermitian else svdvals(x)
    if tol is not None:
        return _count_above(values, tol, 0.0)
    atol = 0.0 if atol is None else atol
    if rtol is None:
        rtol = (atol <= 0) * _noise_level(x, given, x.dtype)
    return _count_above(values, atol, rtol)


@op("linalg", method=True, keywords=BINARY | {"A": "x", "B": "y"})
def lstsq(
    x: Tensor,
    y: Tensor,
    rcond: float | None = None,
    driver: str | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The shortest ``out`` that minimises ``x @ out - y``; residuals; rank; singular values.

    Singular values up to ``rcond`` times the largest count as 0; by default, those that
    ``matrix_rank`` does not count. The driver ``"gels"`` takes ``x`` to be of full rank, so it
    ignores ``rcond`` and gives no rank. ``"gelsd"`` and ``"gelss"`` give the singular values. All
    but the default ``"gelsy"`` give squared residuals if ``x`` is tall and of full rank.
    """
    driver = one_of("driver", driver or "gelsy", ("gels", "gelsy", "gelsd", "gelss"))
    given, (x, y) = (x.dtype, dtypes.computed_in(x.dtype)), as_system(x, y, square=False)
    (rows, columns), dtype, real = x.shape[-2:], x.dtype, dtypes.real_part(x.dtype)
    cutoff = _noise_level(x, *given) if rcond is None else as_real("rcond", rcond)
    cutoff = _noise_level(x) if driver == "gels" else cutoff
    # The product with the inverse cancels by as much as the condition number.
    x, y = (each.astype(dtypes.WIDEST[dtype.kind]) for each in (x, y))
    inverse, is_full = _inverted(x, cutoff, _noise_level(x, given[1]), False)
    solution, residuals, gives_values = inverse @ y, nothing(x, real), driver in ("gelsd", "gelss")
    values = svdvals(x) if gives_values or not is_full else nothing(x, real)
    if is_full:
        rank = filled(x._layout.dense(x._layout.shape[:-2], dtypes.int64), min(rows, columns))
    else:
        rank = _count_above(values, 0.0, cutoff)
    if driver != "gelsy" and rows > columns and (is_full or (rank == columns).all()):
        residuals = (x @ solution - y).abs().square().sum(-2)
    return (
        solution.astype(dtype),
        residuals.astype(real),
        nothing(rank) if driver == "gels" else rank.astype(dtypes.int32),
        values.astype(real) if gives_values else nothing(x, real),
    )


@op("linalg", method=True, keywords={"A": "x"})
def svd_lowrank(
    x: Tensor,
    q: int | None = None,
    niter: int = 2,
    M: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """``(U, S, V)`` of rank ``q``, by default at most 6, with ``U @ diag(S) @ V^H`` near ``x - M``.

    It takes a random projection, and ``niter`` power iterations (Halko, Martinsson and Tropp).
    """
    x = as_matrices(x)
    most = min(x.shape[-2:])
    rank = min(6, most) if q is None else as_int("q", q)
    if not 0 <= rank <= most or as_int("niter", niter) < 0:
        raise ValueError(f"expected q from 0 to {most} and niter >= 0, got {q} and {niter}")
    if M is not None:
        check_broadcasts_to(M._layout.shape, x._layout.shape)
        x = x - M
    basis = qr(x @ randn([x.shape[-1], rank], x.dtype, device=x.place))[0]
    for _ in range(niter):
        basis = qr(x @ qr(adjoint(x) @ basis)[0])[0]
    u, s, vh = svd(adjoint(basis) @ x)
    return basis @ u, s, adjoint(vh)


@op("linalg", method=True, keywords={"A": "x"})
def pca_lowrank(
    x: Tensor, q: int | None = None, center: bool = True, niter: int = 2, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """``svd_lowrank`` of samples in rows, less their mean; ``V`` holds the principal directions."""
    x = as_matrices(x)
    return svd_lowrank(x, q, niter, x.mean(-2, keepdim=True) if center else None)
