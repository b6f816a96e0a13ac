"""Linear systems and inverses."""

from __future__ import annotations

from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import broadcast_shapes
from numbagrad.dispatch.keywords import OUT, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.primitives.linalg.matrices import (
    adjoint,
    as_matrices,
    identity,
    promoted,
    transposed,
    widened,
)
from numbagrad.primitives.linalg.solving import LOWER, Inverse, Solve, Substitution


def as_system(a: Tensor, b: Tensor, square: bool = True) -> list[Tensor]:
    """The two sides of ``a @ solution = b``, checked and in one dtype."""
    a, b = as_matrices(a, "the matrix", square), as_matrices(b, "the right-hand side")
    if a.shape[-2] != b.shape[-2]:
        raise ValueError(
            f"the two sides must have as many rows, got shapes {a.shape} and {b.shape}"
        )
    broadcast_shapes([a._layout.shape[:-2], b._layout.shape[:-2]])
    return promoted(a, b)


@op("linalg", method=True, keywords=OUT | {"A": "x", "B": "y"})
def solve(x: Tensor, y: Tensor, left: bool = True, name: str | None = None) -> Tensor:
    """The solution of ``x @ out = y``, or of ``out @ x = y`` if not ``left``.

    ``y`` holds vectors if it has one axis, or the shape of ``x`` less its last axis.
    """
    x, y = as_matrices(x, square=True), widened(y)
    if y.ndim == 1 or (left and y.shape == x.shape[:-1]):
        columns: Tensor = Solve()(*as_system(x if left else transposed(x), y.unsqueeze(-1)))
        return columns.squeeze(-1)
    if left:
        result: Tensor = Solve()(*as_system(x, y))
        return result
    return transposed(Solve()(*as_system(transposed(x), transposed(as_matrices(y, "y")))))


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
    solver = Substitution(bool(upper) != bool(transpose), bool(unitriangular))
    result: Tensor = solver(transposed(x) if transpose else x, y)
    return result


@op("linalg", method=True, keywords=UNARY | {"B": "y"})
def cholesky_solve(x: Tensor, y: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The solution of ``A @ out = x``, where ``y`` is the Cholesky factor of ``A``."""
    factor, x = as_system(y, x)
    lower = adjoint(factor) if upper else factor
    return LOWER.by_adjoint(lower, LOWER(lower, x))


@op("linalg", method=True, keywords=UNARY)
def cholesky_inverse(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The inverse of the matrix whose Cholesky factor is ``x``."""
    x = as_matrices(x, square=True)
    return cholesky_solve(identity(x), x, upper)


@op("linalg", keywords=OUT | {"A": "x"})
def inv(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse of each square matrix. A singular one raises ValueError."""
    result: Tensor = Inverse()(as_matrices(x, square=True))
    return result


@op("tensor.math", method=True, keywords=UNARY)
def inverse(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse of each square matrix, as ``linalg.inv`` gives it."""
    return inv(x)
