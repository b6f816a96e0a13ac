"""Singular values and eigenvalues."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from numbagrad.autograd.op import Grads, Scalars, Wanted
from numbagrad.backend.expr import where
from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.ops.arguments import one_of, tensor_op
from numbagrad.ops.creation import zeros_like
from numbagrad.ops.linalg.lapack import Array, HostOp
from numbagrad.ops.linalg.matrices import (
    adjoint,
    as_matrices,
    conjugated,
    diagonals,
    leading_columns,
)
from numbagrad.ops.linalg.solving import solve
from numbagrad.ops.pointwise import Pointwise

__all__ = ["eigvalsh"]

# Vectors of equal values have no gradient, but that must not spoil those of the other vectors.
_over = Pointwise("divide", lambda x, y: where((x == 0) & (y == 0), 0, x / y))


def _over_gaps(x: Tensor, values: Tensor) -> Tensor:
    """``x[i, j] / (values[j] - values[i])``, with 0 on the diagonal."""
    return _over(x.tril(-1) + x.triu(1), values.unsqueeze(-2) - values.unsqueeze(-1))


def _skew(x: Tensor) -> Tensor:
    return x - adjoint(x)


class _Spectrum(HostOp):
    """Gives values and vectors, all of which its gradient needs."""

    needs_finite = True

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1, 2)


class _Svd(_Spectrum):
    name = "svd"

    def __init__(self, full: bool) -> None:
        self.full = full

    def compute(self, *arrays: Array) -> Any:
        return np.linalg.svd(arrays[0], self.full)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1, 2, 3)

    def backward(
        self, grad: dict[int, Tensor], wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        s, k = saved[2], saved[2].shape[-1]
        u, v, by_column = saved[1][..., :k], adjoint(saved[3][..., :k, :]), s.unsqueeze(-2)
        for_u = leading_columns(grad[0], k) if 0 in grad else zeros_like(u)
        for_v = leading_columns(adjoint(grad[2]), k) if 2 in grad else zeros_like(v)
        within_u, within_v = adjoint(u) @ for_u, adjoint(v) @ for_v
        turn_u, turn_v = _skew(within_u), _skew(within_v)
        # Over the sums and then over the gaps, since the squares of the values may be out of range.
        sums = by_column + s.unsqueeze(-1)
        turns = turn_u * _over(by_column, sums) + turn_v * _over(s.unsqueeze(-1), sums)
        middle = _over_gaps(turns, s)
        if 1 in grad:
            middle = middle + grad[1].diag_embed()
        if u.is_complex():  # a pair of vectors can also turn against each other in phase
            middle = middle + _over(diagonals(turn_u - turn_v), 4 * s).diag_embed()
        left = u @ middle
        if u.shape[-2] > k:
            left = left + _over(for_u - u @ within_u, by_column)
        total = left @ adjoint(v)
        if v.shape[-2] > k:
            total = total + u @ adjoint(_over(for_v - v @ within_v, by_column))
        return (total,)


@named_in_errors
def svd(
    x: Tensor, full_matrices: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """``(U, S, VH)`` with ``U @ diag(S) @ VH = x`` and ``S`` descending.

    ``full_matrices`` completes ``U`` and ``VH`` to squares, by vectors that have no gradient.
    """
    result: tuple[Tensor, Tensor, Tensor] = _Svd(bool(full_matrices))(as_matrices(x))
    return result


class _Values(HostOp):
    """Gives values alone, and leaves the vectors for a gradient to compute."""

    needs_finite = True

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0,)


class _SingularValues(_Values):
    name = "svdvals"

    def compute(self, *arrays: Array) -> Any:
        return np.linalg.svdvals(arrays[0])

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        u, _, vh = svd(saved[0])
        return ((u * grad.unsqueeze(-2)) @ vh,)


@named_in_errors
def svdvals(x: Tensor, name: str | None = None) -> Tensor:
    """The singular values, descending."""
    result: Tensor = _SingularValues()(as_matrices(x))
    return result


class _Eigh(_Spectrum):
    name = "eigh"

    def compute(self, *arrays: Array) -> Any:
        return np.linalg.eigh(arrays[0])

    def backward(
        self, grad: dict[int, Tensor], wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        values, vectors = saved[1], saved[2]
        middle = grad[0].diag_embed() if 0 in grad else zeros_like(vectors)
        if 1 in grad:
            middle = middle + _over_gaps(_skew(adjoint(vectors) @ grad[1]) * 0.5, values)
        return (vectors @ middle @ adjoint(vectors),)


class _HermitianValues(_Values):
    name = "eigvalsh"

    def compute(self, *arrays: Array) -> Any:
        return np.linalg.eigvalsh(arrays[0])

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        _, vectors = eigh(saved[0])
        return ((vectors * grad.unsqueeze(-2)) @ adjoint(vectors),)


def _as_lower(x: Tensor, triangle: str) -> Tensor:
    x = as_matrices(x, square=True)
    return x if one_of("UPLO", triangle, ("L", "U")) == "L" else adjoint(x)


@named_in_errors
def eigh(x: Tensor, UPLO: str = "L", name: str | None = None) -> tuple[Tensor, Tensor]:
    """The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns.

    Only the triangle ``UPLO`` is read. The gradient is the one among Hermitian matrices.
    """
    result: tuple[Tensor, Tensor] = _Eigh()(_as_lower(x, UPLO))
    return result


@tensor_op
def eigvalsh(x: Tensor, UPLO: str = "L", name: str | None = None) -> Tensor:
    """The eigenvalues that ``eigh`` gives, without the vectors."""
    result: Tensor = _HermitianValues()(_as_lower(x, UPLO))
    return result


class _Eig(_Spectrum):
    name = "eig"

    def compute(self, *arrays: Array) -> Any:
        dtype = np.promote_types(arrays[0].dtype, np.complex64)
        return tuple(part.astype(dtype) for part in np.linalg.eig(arrays[0]))

    def backward(
        self, grad: dict[int, Tensor], wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        values, vectors = saved[1], saved[2]
        dual = adjoint(vectors)
        middle = grad[0].diag_embed() if 0 in grad else zeros_like(vectors)
        if 1 in grad:
            within = dual @ grad[1]
            stretch = vectors * diagonals(within).real().unsqueeze(-2)  # the lengths stay 1
            middle = middle + _over_gaps(within - dual @ stretch, conjugated(values))
        return (solve(dual, middle @ dual),)


@tensor_op
def eig(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The complex eigenvalues of a square matrix, and its unit eigenvectors as columns."""
    result: tuple[Tensor, Tensor] = _Eig()(as_matrices(x, square=True))
    return result


@tensor_op
def eigvals(x: Tensor, name: str | None = None) -> Tensor:
    """The eigenvalues that ``eig`` gives."""
    return eig(x)[0]
