"""Determinants and their logarithms, with their gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from numbagrad.backend import dtypes
from numbagrad.core.limits import finfo
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Grads, Scalars, Wanted
from numbagrad.primitives.linalg.lapack import Array, HostOp
from numbagrad.primitives.linalg.matrices import adjoint, conjugated, identity
from numbagrad.primitives.linalg.solving import Inverse
from numbagrad.primitives.linalg.spectral import Svd


def _for_each_matrix(x: Tensor) -> Tensor:
    return x[..., None, None]


class Determinant(HostOp):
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
            return (_for_each_matrix(grad * conjugated(determinant)) * adjoint(Inverse()(x)),)
        # A matrix has cofactors even if it is singular, or its determinant is out of range.
        u, s, vh = Svd(False)(x)
        others = (identity(s) != 0).where(1, s.unsqueeze(-2)).prod(-1)
        return (
            _for_each_matrix(grad * conjugated(self(u @ vh))) * (u * others.unsqueeze(-2)) @ vh,
        )


class LogDeterminant(HostOp):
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
        return (_for_each_matrix(weight) * adjoint(Inverse()(saved[0])),)
