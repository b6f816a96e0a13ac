"""Singular values and eigenvalues."""

from __future__ import annotations

from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import one_of
from numbagrad.dispatch.keywords import OUT, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.primitives.linalg.matrices import (
    adjoint,
    as_matrices,
)
from numbagrad.primitives.linalg.spectral import Eig, Eigh, HermitianValues, SingularValues, Svd


@op("linalg", keywords=UNARY | {"A": "x"})
def svd(
    x: Tensor, full_matrices: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """``(U, S, VH)`` with ``U @ diag(S) @ VH = x`` and ``S`` descending.

    ``full_matrices`` completes ``U`` and ``VH`` to squares, by vectors that have no gradient.
    """
    result: tuple[Tensor, Tensor, Tensor] = Svd(bool(full_matrices))(as_matrices(x))
    return result


@op("linalg", keywords=OUT | {"A": "x"})
def svdvals(x: Tensor, name: str | None = None) -> Tensor:
    """The singular values, descending."""
    result: Tensor = SingularValues()(as_matrices(x))
    return result


def _as_lower(x: Tensor, triangle: str) -> Tensor:
    x = as_matrices(x, square=True)
    return x if one_of("UPLO", triangle, ("L", "U")) == "L" else adjoint(x)


@op("linalg", keywords=UNARY | {"A": "x"})
def eigh(x: Tensor, UPLO: str = "L", name: str | None = None) -> tuple[Tensor, Tensor]:
    """The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns.

    Only the triangle ``UPLO`` is read. The gradient is the one among Hermitian matrices.
    """
    result: tuple[Tensor, Tensor] = Eigh()(_as_lower(x, UPLO))
    return result


@op("tensor.linalg", method=True, keywords=UNARY | {"A": "x"})
def eigvalsh(x: Tensor, UPLO: str = "L", name: str | None = None) -> Tensor:
    """The eigenvalues that ``eigh`` gives, without the vectors."""
    result: Tensor = HermitianValues()(_as_lower(x, UPLO))
    return result


@op("linalg", method=True, keywords=UNARY | {"A": "x"})
def eig(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The complex eigenvalues of a square matrix, and its unit eigenvectors as columns."""
    result: tuple[Tensor, Tensor] = Eig()(as_matrices(x, square=True))
    return result


@op("linalg", method=True, keywords=UNARY | {"A": "x"})
def eigvals(x: Tensor, name: str | None = None) -> Tensor:
    """The eigenvalues that ``eig`` gives."""
    return eig(x)[0]
