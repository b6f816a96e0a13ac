"""Linear systems and inverses."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from numbagrad.autograd.op import Grads, Scalars, Wanted
from numbagrad.core.errors import alias, named_in_errors
from numbagrad.core.tensor import Tensor, method
from numbagrad.ops.arguments import broadcast_shapes, tensor_op
from numbagrad.ops.linalg.lapack import Array, HostOp, back_substitute
from numbagrad.ops.linalg.matrices import (
    adjoint,
    as_matrices,
    identity,
    promoted,
    transposed,
    widened,
)

__all__ = ["inverse"]


class _Solve(HostOp):
    name, failure = "solve", "the matrix is singular"

    def compute(self, *arrays: Array) -> Array:
        return np.linalg.solve(*arrays)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, 2) if wanted[0] else (0,)

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        for_b = self.for_adjoint()(adjoint(saved[0]), grad)
        return self.part_read(-(for_b @ adjoint(saved[2]))) if wanted[0] else None, for_b

    def for_adjoint(self) -> _Solve:
        return self

    def part_read(self, a: Tensor) -> Tensor:
        return a


class Substitution(_Solve):
    """Solves with one triangle of a matrix; with ``unit``, ones stand in for its diagonal."""

    name, failure = "triangular_solve", "the triangular matrix has a zero on its diagonal"

    def __init__(self, upper: bool, unit: bool = False) -> None:
        self.upper, self.unit = upper, unit

    def compute(self, *arrays: Array) -> Array:
        step = 1 if self.upper else -1  # a lower triangle, read backwards, is an upper one
        a, b = np.triu(arrays[0][..., ::step, ::step], int(self.unit)), arrays[1][..., ::step, :]
        if self.unit:
            a += np.eye(a.shape[-1], dtype=a.dtype)
        return back_substitute(a, b)[..., ::step, :]

    def for_adjoint(self) -> _Solve:
        return Substitution(not self.upper, self.unit)

    def part_read(self, a: Tensor) -> Tensor:
        return a.triu(int(self.unit)) if self.upper else a.tril(-int(self.unit))

    def by_adjoint(self, a: Tensor, b: Tensor) -> Tensor:
        """``inv(adjoint(a)) @ b``"""
        result: Tensor = self.for_adjoint()(adjoint(a), b)
        return result

    def over_adjoint(self, b: Tensor, a: Tensor) -> Tensor:
        """``b @ inv(adjoint(a))``"""
        return adjoint(self(a, adjoint(b)))


UPPER, LOWER, UNIT_LOWER = Substitution(True), Substitution(False), Substitution(False, unit=True)


def as_system(a: Tensor, b: Tensor, square: bool = True) -> list[Tensor]:
    """The two sides of ``a @ solution = b``, checked and in one dtype."""
    a, b = as_matrices(a, "the matrix", square), as_matrices(b, "the right-hand side")
    if a.shape[-2] != b.shape[-2]:
        raise ValueError(
            f"the two sides must have as many rows, got shapes {a.shape} and {b.shape}"
        )
    broadcast_shapes([a._layout.shape[:-2], b._layout.shape[:-2]])
    return promoted(a, b)


@tensor_op
def solve(x: Tensor, y: Tensor, left: bool = True, name: str | None = None) -> Tensor:
    """The solution of ``x @ out = y``, or of ``out @ x = y`` if not ``left``.

    ``y`` holds vectors if it has one axis, or the shape of ``x`` less its last axis.
    """
    x, y = as_matrices(x, square=True), widened(y)
    if y.ndim == 1 or (left and y.shape == x.shape[:-1]):
        columns: Tensor = _Solve()(*as_system(x if left else transposed(x), y.unsqueeze(-1)))
        return columns.squeeze(-1)
    if left:
        result: Tensor = _Solve()(*as_system(x, y))
        return result
    return transposed(_Solve()(*as_system(transposed(x), transposed(as_matrices(y, "y")))))


@named_in_errors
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


@tensor_op
def cholesky_solve(x: Tensor, y: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The solution of ``A @ out = x``, where ``y`` is the Cholesky factor of ``A``."""
    factor, x = as_system(y, x)
    lower = adjoint(factor) if upper else factor
    return LOWER.by_adjoint(lower, LOWER(lower, x))


@tensor_op
def cholesky_inverse(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The inverse of the matrix whose Cholesky factor is ``x``."""
    x = as_matrices(x, square=True)
    return cholesky_solve(identity(x), x, upper)


class _Inverse(HostOp):
    name, failure = "inverse", _Solve.failure

    def compute(self, *arrays: Array) -> Array:
        return np.linalg.inv(*arrays)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1,)

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        flipped = adjoint(saved[1])
        return (-(flipped @ grad @ flipped),)


@named_in_errors
def inv(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse of each square matrix. A singular one raises ValueError."""
    result: Tensor = _Inverse()(as_matrices(x, square=True))
    return result


inverse = method()(alias("inverse", inv))
