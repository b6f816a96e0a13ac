"""Functions of square matrices: determinants, powers and the exponential."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from numbagrad.autograd.op import Grads, Scalars, Wanted
from numbagrad.backend import dtypes
from numbagrad.core.errors import named_in_errors
from numbagrad.core.limits import finfo
from numbagrad.core.tensor import Tensor
from numbagrad.ops.arguments import as_int, tensor_op
from numbagrad.ops.linalg.lapack import Array, HostOp
from numbagrad.ops.linalg.matrices import adjoint, as_matrices, conjugated, identity, widened
from numbagrad.ops.linalg.norms import matrix_norm
from numbagrad.ops.linalg.solving import inv
from numbagrad.ops.linalg.spectral import svd
from numbagrad.ops.logic import where


def _for_each_matrix(x: Tensor) -> Tensor:
    return x[..., None, None]


class _Determinant(HostOp):
    name = "det"

    def compute(self, *arrays: Array) -> Any:
        return np.linalg.det(arrays[0])

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, 1)

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        x, determinant = saved[0], saved[1]
        size, smallest = determinant.detach().abs(), finfo(dtypes.real_part(x.dtype)).tiny
        if not ((size < smallest) | size.isinf()).any() or not x.isfinite().all():
            return (_for_each_matrix(grad * conjugated(determinant)) * adjoint(inv(x)),)
        # A matrix has cofactors even if it is singular, or its determinant is out of range.
        u, s, vh = svd(x)
        others = where(identity(s) != 0, 1, s.unsqueeze(-2)).prod(-1)
        return (_for_each_matrix(grad * conjugated(det(u @ vh))) * (u * others.unsqueeze(-2)) @ vh,)


@named_in_errors
def det(x: Tensor, name: str | None = None) -> Tensor:
    """The determinant of each square matrix. A singular one has a gradient too."""
    result: Tensor = _Determinant()(as_matrices(x, square=True))
    return result


class _LogDeterminant(HostOp):
    name = "slogdet"

    def compute(self, *arrays: Array) -> Any:
        return np.stack(np.linalg.slogdet(arrays[0]))

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, 1)

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        weight = grad[1]
        if grad.is_complex():
            weight = weight.real() + (grad[0] * saved[1][0].conj()).imag() * 1j
        return (_for_each_matrix(weight) * adjoint(inv(saved[0])),)


@tensor_op
def slogdet(x: Tensor, name: str | None = None) -> Tensor:
    """The determinant's sign and the log of its magnitude, stacked on a new first axis."""
    result: Tensor = _LogDeterminant()(as_matrices(x, square=True))
    return result


@tensor_op
def matrix_power(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """Each square matrix, or its inverse if ``n`` is negative, multiplied by itself ``n`` times."""
    x, count = as_matrices(x, square=True), as_int("n", n)
    if count == 0:  # a constant, but one that stays in the graph
        return x.tril(-1).triu() + identity(x)
    power = base = inv(x) if count < 0 else x
    for bit in f"{abs(count):b}"[1:]:
        power = power @ power @ base if bit == "1" else power @ power
    return power.clone() if power is x else power


def _taylor(x: Tensor) -> Tensor:
    """The first 20 terms of the exponential, in 7 products (Paterson and Stockmeyer)."""
    square = x @ x
    powers, fourth = [identity(x), x, square, square @ x], square @ square

    def four_terms(first: int) -> Tensor:
        terms = [power / math.factorial(first + at) for at, power in enumerate(powers)]
        return sum(terms[1:], terms[0])

    total = four_terms(16)
    for first in (12, 8, 4, 0):
        total = four_terms(first) + fourth @ total
    return total


@named_in_errors
def matrix_exp(x: Tensor, name: str | None = None) -> Tensor:
    """The exponential of each square matrix, by scaling and squaring in double precision."""
    if not x.ndim:
        return widened(x).exp()
    x = as_matrices(x, square=True)
    wide = x.astype(dtypes.WIDEST[x.dtype.kind])
    size = matrix_norm(wide.detach(), 1, keepdim=True)
    halvings = where(size.isfinite(), size.log2().ceil().clip(0), 0)
    power = _taylor(wide * 0.5**halvings)
    for step in range(int(halvings.max()) if x.size else 0):
        # A matrix that is finished must not be squared even idly, since that may overflow.
        active = halvings > step
        factor = where(active, power, 0)
        power = where(active, factor @ factor, power)
    return power.astype(x.dtype)
