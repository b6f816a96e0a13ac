"""Linear systems and inverses, with their gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from numbagrad.backend.layout import Layout
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Grads, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.lengths import extreme_size, unit_factors
from numbagrad.primitives.linalg.kernels import KernelOp, Launch, has_fault, lu_factors
from numbagrad.primitives.linalg.lapack import Array, HostOp
from numbagrad.primitives.linalg.matrices import adjoint, adjoint_times, conjugated, times_adjoint
from numbagrad.primitives.linalg.substitution import LU, SWAP, UNDO, flipped, plan_substitution
from numbagrad.primitives.matmul import product


class _Solve(KernelOp):
    """Of ``a``, ``b`` and ``lu_factors(a)``, which its gradients of every order use again."""

    name, failure = "solve", "the matrix is singular"

    def __init__(self, transposed: bool, a: Layout, b: Layout, *factors: Layout) -> None:
        self.transposed, self.count = transposed, 2 + len(factors)
        if factors:
            method = (flipped(LU), UNDO) if transposed else (LU, SWAP)
            self.launch = plan_substitution(*method, factors[0], b, factors[1])

    def on_device(self, launch: Launch, inputs: Tensors) -> Any:
        x, info = launch((inputs[2], inputs[1], inputs[3]), ())
        if has_fault(info):
            raise ValueError(self.failure)
        return x

    def compute(self, *arrays: Array) -> Array:
        return np.linalg.solve(arrays[0].mT if self.transposed else arrays[0], arrays[1])

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, *range(2, self.count + wanted[0]))

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        factors = [conjugated(saved[at]) for at in range(2, self.count)]
        for_b = dispatch(_Solve, (conjugated(saved[0]), grad, *factors), not self.transposed)
        for_a = None
        if wanted[0]:
            sides = -for_b, conjugated(saved[self.count])
            for_a = product(sides[self.transposed], sides[not self.transposed], flip_y=True)
        return (for_a, for_b, None, None)[: self.count]


def solved(a: Tensor, b: Tensor) -> Tensor:
    """``inv(a) @ b``"""
    result: Tensor = dispatch(_Solve, (a, b, *lu_factors(a)), False)
    return result


class _Inverse(KernelOp):
    name, failure = "inverse", _Solve.failure

    def __init__(self, a: Layout, *factors: Layout) -> None:
        self.count = 1 + len(factors)
        if factors:
            self.launch = plan_substitution(LU, SWAP, factors[0], None, factors[1])

    def on_device(self, launch: Launch, inputs: Tensors) -> Any:
        x, info = launch(inputs[1:], ())
        if has_fault(info):
            raise ValueError(self.failure)
        return x

    def compute(self, *arrays: Array) -> Array:
        return np.linalg.inv(arrays[0])

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (self.count,)

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        inverse = saved[self.count]
        for_a = times_adjoint(adjoint_times(inverse, -grad), inverse)
        return (for_a, None, None)[: self.count]


def inverted(a: Tensor, factors: Tensors | None = None) -> Tensor:
    """``factors`` are ``lu_factors(a)``, if those are at hand."""
    result: Tensor = dispatch(_Inverse, (a, *(lu_factors(a) if factors is None else factors)))
    return result


class PseudoInverse(HostOp):
    name, needs_finite = "pinv", True

    def __init__(self, rcond: float, hermitian: bool) -> None:
        self.rcond, self.hermitian = rcond, hermitian

    def compute(self, *arrays: Array) -> Array:
        return np.linalg.pinv(arrays[0], self.rcond, self.hermitian)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, len(wanted))

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        """Golub and Pereyra's formula, which unlike the SVD's has no pole at equal values."""
        a, p, g = saved[0], saved[len(wanted)], grad
        is_wide = a.shape[-2] < a.shape[-1]
        if is_wide:  # so that each square product below is the smaller one
            a, p, g = adjoint(a), adjoint(p), adjoint(g)
        ph, gh = adjoint(p), adjoint(g)
        factor = unit_factors(extreme_size([p], [p.ndim - 2, p.ndim - 1]))  # p @ ph may overflow
        columns, rows = gh @ ((p * factor) @ ph) / factor, ph @ (p @ gh)
        total = columns - a @ (p @ columns) + rows - rows @ (p @ a) - ph @ (g @ ph)
        if self.hermitian:  # as for eigh, both triangles share the gradient
            return ((total + adjoint(total)) / 2,)
        return (adjoint(total) if is_wide else total, None)[: len(wanted)]
