"""Determinants and their logarithms, with their gradients."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from numbagrad.backend import dtypes
from numbagrad.backend.factoring import Factoring
from numbagrad.backend.layout import Layout
from numbagrad.backend.maths import absolute
from numbagrad.core.limits import finfo
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Grads, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.linalg.kernels import KernelOp, Launch, lu_factors, planned
from numbagrad.primitives.linalg.lapack import Array
from numbagrad.primitives.linalg.matrices import adjoint, conjugated, identity
from numbagrad.primitives.linalg.solving import inverted
from numbagrad.primitives.linalg.spectral import Svd
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.views import reshaped

_is_extreme = Pointwise(
    "det", lambda x, least: (absolute(x) < least) | (absolute(x) == math.inf), raw=2
)


def _for_each_matrix(x: Tensor) -> Tensor:
    return reshaped(x, (*x._layout.shape, 1, 1))


class _OfFactors(KernelOp):
    """Of ``x`` and ``lu_factors(x)``, from which its gradient takes the inverse."""

    def on_device(self, launch: Launch, inputs: Tensors) -> Any:
        return launch(inputs[1:], ())

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return range(len(wanted) + 1)


class _Determinant(_OfFactors):
    name = "det"

    def __init__(self, x: Layout, *factors: Layout) -> None:
        if factors:
            self.launch = planned(Factoring("determinant", (x.dense(x.shape[:-2]),), factors))

    def compute(self, *arrays: Array) -> Any:
        return np.linalg.det(arrays[0])

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        x, *factors, found = (saved[at] for at in self.saves(wanted))
        is_extreme = _is_extreme(found, finfo(dtypes.real_part(x.dtype)).tiny)
        if not is_extreme.numpy().any() or not x.isfinite().all():
            for_x = _for_each_matrix(grad * conjugated(found)) * adjoint(inverted(x, factors))
        else:  # a matrix has cofactors even if it is singular, or its determinant is out of range
            u, s, vh = Svd(False)(x)
            others = (identity(s) != 0).where(1, s.unsqueeze(-2)).prod(-1)
            weight = _for_each_matrix(grad * conjugated(determinant(u @ vh)))
            for_x = weight * (u * others.unsqueeze(-2)) @ vh
        return for_x, *[None] * len(factors)


class _LogDeterminant(_OfFactors):
    name = "slogdet"

    def __init__(self, x: Layout, *factors: Layout) -> None:
        if factors:
            output = x.dense((2, *x.shape[:-2]))
            self.launch = planned(Factoring("log_determinant", (output,), factors))

    def compute(self, *arrays: Array) -> Any:
        return np.stack(np.linalg.slogdet(arrays[0]))

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        x, *factors, found = (saved[at] for at in self.saves(wanted))
        weight = grad[1]
        if grad.is_complex():
            weight = weight.real() + (grad[0] * found[0].conj()).imag() * 1j
        return _for_each_matrix(weight) * adjoint(inverted(x, factors)), *[None] * len(factors)


def determinant(x: Tensor) -> Tensor:
    result: Tensor = dispatch(_Determinant, (x, *lu_factors(x)))
    return result


def log_determinant(x: Tensor) -> Tensor:
    result: Tensor = dispatch(_LogDeterminant, (x, *lu_factors(x)))
    return result
