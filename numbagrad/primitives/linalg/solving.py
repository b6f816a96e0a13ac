"""Linear systems and inverses, with their gradients."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Grads, Scalars, Wanted
from numbagrad.primitives.lengths import extreme_size, unit_factors
from numbagrad.primitives.linalg.lapack import Array, HostOp, back_substitute
from numbagrad.primitives.linalg.matrices import (
    adjoint,
)


class Solve(HostOp):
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

    def for_adjoint(self) -> Solve:
        return self

    def part_read(self, a: Tensor) -> Tensor:
        return a


class Substitution(Solve):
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

    def for_adjoint(self) -> Solve:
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


class Inverse(HostOp):
    name, failure = "inverse", Solve.failure

    def compute(self, *arrays: Array) -> Array:
        return np.linalg.inv(*arrays)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1,)

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        flipped = adjoint(saved[1])
        return (-(flipped @ grad @ flipped),)


class PseudoInverse(HostOp):
    name, needs_finite = "pinv", True

    def __init__(self, rcond: float, hermitian: bool) -> None:
        self.rcond, self.hermitian = rcond, hermitian

    def compute(self, *arrays: Array) -> Array:
        return np.linalg.pinv(arrays[0], self.rcond, self.hermitian)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, 1)

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        """Golub and Pereyra's formula, which unlike the SVD's has no pole at equal values."""
        a, p, g = saved[0], saved[1], grad
        is_wide = a.shape[-2] < a.shape[-1]
        if is_wide:  # so that each square product below is the smaller one
            a, p, g = adjoint(a), adjoint(p), adjoint(g)
        ph, gh = adjoint(p), adjoint(g)
        factor = unit_factors(extreme_size([p], [p.ndim - 2, p.ndim - 1]))  # p @ ph may overflow
        columns, rows = gh @ ((p * factor) @ ph) / factor, ph @ (p @ gh)
        total = columns - a @ (p @ columns) + rows - rows @ (p @ a) - ph @ (g @ ph)
        if self.hermitian:  # as for eigh, both triangles share the gradient
            return ((total + adjoint(total)) / 2,)
        return (adjoint(total) if is_wide else total,)
