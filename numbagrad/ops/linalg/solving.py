"""Linear systems and inverses."""

from __future__ import annotations

import functools

from numbagrad.backend.dtypes import Kind
from numbagrad.backend.factoring import Triangle
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import broadcast_shapes
from numbagrad.dispatch.keywords import OUT, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.primitives.linalg.matrices import (
    adjoint,
    as_matrices,
    promoted,
    transposed,
    widened,
)
from numbagrad.primitives.linalg.solving import inverted, solved
from numbagrad.primitives.linalg.substitution import LOWER, UPPER, by_adjoint, substituted


def as_system(a: Tensor, b: Tensor, square: bool = True) -> list[Tensor]:
    """The two sides of ``a @ solution = b``, checked and in one dtype."""
    a, b = as_matrices(a, "the matrix", square), as_matrices(b, "the right-hand side")
    left, right = a._layout, b._layout
    if left.shape[:-1] != right.shape[:-1]:
        if left.shape[-2] != right.shape[-2]:
            raise ValueError(
                f"the two sides must have as many rows, got shapes {a.shape} and {b.shape}"
            )
        broadcast_shapes([left.shape[:-2], right.shape[:-2]])
    return [a, b] if left.dtype is right.dtype else promoted(a, b)


@op("linalg", method=True, keywords=OUT | {"A": "x", "B": "y"})
def solve(x: Tensor, y: Tensor, left: bool = True, name: str | None = None) -> Tensor:
    """The solution of ``x @ out = y``, or of ``out @ x = y`` if not ``left``.

    ``y`` holds vectors if it has one axis, or the shape of ``x`` less its last axis.
    """
    x, y = as_matrices(x, square=True), widened(y)
    if y.ndim == 1 or (left and y.shape == x.shape[:-1]):
        return solved(*as_system(x if left else transposed(x), y.unsqueeze(-1))).squeeze(-1)
    if left:
        return solved(*as_system(x, y))
    return transposed(solved(*as_system(transposed(x), transposed(as_matrices(y, "y")))))


@functools.cache
def _triangle(upper: bool, unit: bool, transpose: bool) -> tuple[Triangle]:
    return (Triangle(upper != transpose, unit, transpose),)


@op("linalg", keywords=UNARY | {"A": "x"})
def triangular_solve(
    x: Tensor,
    y: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
    name: str | None = None,
) -> Tensor:
    """The solution of ``x @ out = y``, from the upper or the lower triangle of ``x`` alone.

    ``transpose`` solves with that triangle's transpose. ``unitriangular`` takes its diagonal as 1.
    """
    x, y = as_system(x, y)
    return substituted(x, y, _triangle(bool(upper), bool(unitriangular), bool(transpose)))


_OF_LOWER, _OF_UPPER = (LOWER, LOWER.flipped()), (UPPER.flipped(), UPPER)


def _by_cholesky(factor: Tensor, b: Tensor | None, upper: bool) -> Tensor:
    if factor._layout.dtype.kind is Kind.FLOAT:
        return substituted(factor, b, _OF_UPPER if upper else _OF_LOWER)
    lower = adjoint(factor) if upper else factor
    return by_adjoint(LOWER, lower, substituted(lower, b, (LOWER,)))


@op("linalg", method=True, keywords=UNARY | {"B": "y"})
def cholesky_solve(x: Tensor, y: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The solution of ``A @ out = x``, where ``y`` is the Cholesky factor of ``A``."""
    factor, x = as_system(y, x)
    return _by_cholesky(factor, x, upper)


@op("linalg", method=True, keywords=UNARY)
def cholesky_inverse(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The inverse of the matrix whose Cholesky factor is ``x``."""
    return _by_cholesky(as_matrices(x, square=True), None, upper)


@op("linalg", keywords=OUT | {"A": "x"})
def inv(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse of each square matrix. A singular one raises ValueError."""
    return inverted(as_matrices(x, square=True))


@op("tensor.math", method=True, keywords=UNARY)
def inverse(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse of each square matrix, as ``linalg.inv`` gives it."""
    return inv(x)
