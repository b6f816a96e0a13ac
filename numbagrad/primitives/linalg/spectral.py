"""Singular values and eigenvalues, with their gradients."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from numbagrad.backend.dtypes import float64
from numbagrad.backend.expr import where
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Grads, Scalars, Tensors, Wanted
from numbagrad.primitives.linalg.kernels import tall_qr
from numbagrad.primitives.linalg.lapack import Array, HostOp, in_own_precision
from numbagrad.primitives.linalg.matrices import (
    adjoint,
    conjugated,
    diagonals,
    leading_columns,
    times_adjoint,
    transposed,
    zeros_of,
)
from numbagrad.primitives.linalg.solving import solved
from numbagrad.primitives.matmul import product
from numbagrad.primitives.pointwise import Pointwise

# Vectors of equal values have no gradient, but that must not spoil those of the other vectors.
_over = Pointwise("divide", lambda x, y: where((x == 0) & (y == 0), 0, x / y))
_OBLONG = 1024  # elements


def _over_gaps(x: Tensor, values: Tensor) -> Tensor:
    """``x[i, j] / (values[j] - values[i])``, with 0 on the diagonal."""
    return _over(x.tril(-1) + x.triu(1), values.unsqueeze(-2) - values.unsqueeze(-1))


def _scaled(vectors: Tensor, values: Tensor) -> Tensor:
    """``vectors @ diag(values)``"""
    return vectors * (values.unsqueeze(-2) if len(values._layout.shape) > 1 else values)


def _skew(x: Tensor) -> Tensor:
    return x - adjoint(x)


def _is_oblong(x: Tensor) -> bool:
    """Whether our QR should first reduce it to a square, as LAPACK's would on one thread."""
    short, long = sorted(x._layout.shape[-2:])
    return long >= 2 * short and long * short >= _OBLONG


class _Spectrum(HostOp):
    """Gives values and vectors, all of which its gradient needs."""

    needs_finite = True

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1, 2)


class Svd(_Spectrum):
    name = "svd"

    def __init__(self, full: bool) -> None:
        self.full = full

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        (x,) = inputs
        factors = _is_oblong(x) and not self.full and tall_qr(x, "reduced", x.dtype)
        if not factors:
            return super().forward(inputs, scalars)
        r, q = factors
        if x.shape[-2] > x.shape[-1]:
            u, s, vh = super().forward([r], scalars)
            return product(q, u), s, vh
        u, s, vh = super().forward([transposed(r)], scalars)
        return u, s, product(vh, q, flip_y=True)

    def compute(self, *arrays: Array) -> Any:
        public = functools.partial(np.linalg.svd, full_matrices=self.full)
        return in_own_precision("svd_f" if self.full else "svd_s", arrays[0], public)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1, 2, 3)

    def backward(
        self, grad: dict[int, Tensor], wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        s, k = saved[2], saved[2]._layout.shape[-1]
        if grad.keys() == {1} and not self.full:
            return (product(_scaled(saved[1], grad[1]), saved[3]),)
        u, v, by_column = saved[1][..., :k], adjoint(saved[3][..., :k, :]), s.unsqueeze(-2)
        for_u = leading_columns(grad[0], k) if 0 in grad else zeros_of(u)
        for_v = leading_columns(adjoint(grad[2]), k) if 2 in grad else zeros_of(v)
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


class _Values(HostOp):
    """Gives values alone, and leaves the vectors for a gradient to compute."""

    needs_finite = True

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0,)


class SingularValues(_Values):
    name = "svdvals"

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        (x,) = inputs  # NumPy too computes in float64, which `matrix_rank` relies on
        r = tall_qr(x, "r", float64) if _is_oblong(x) else None
        if r is None:
            return super().forward(inputs, scalars)
        return super().forward([r], scalars).astype(x.dtype)

    def compute(self, *arrays: Array) -> Any:
        return np.linalg.svdvals(arrays[0])

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        u, _, vh = Svd(False)(saved[0])
        return (product(_scaled(u, grad), vh),)


class Eigh(_Spectrum):
    name = "eigh"

    def compute(self, *arrays: Array) -> Any:
        return in_own_precision("eigh_lo", arrays[0], np.linalg.eigh)

    def backward(
        self, grad: dict[int, Tensor], wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        values, vectors = saved[1], saved[2]
        if 1 not in grad:
            return (times_adjoint(_scaled(vectors, grad[0]), vectors),)
        middle = grad[0].diag_embed() if 0 in grad else zeros_of(vectors)
        middle = middle + _over_gaps(_skew(adjoint(vectors) @ grad[1]) * 0.5, values)
        return (vectors @ middle @ adjoint(vectors),)


class HermitianValues(_Values):
    name = "eigvalsh"

    def compute(self, *arrays: Array) -> Any:
        return np.linalg.eigvalsh(arrays[0])

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        _, vectors = Eigh()(saved[0])
        return (times_adjoint(_scaled(vectors, grad), vectors),)


class Eig(_Spectrum):
    name = "eig"

    def compute(self, *arrays: Array) -> Any:
        dtype = np.promote_types(arrays[0].dtype, np.complex64)
        return tuple(part.astype(dtype) for part in np.linalg.eig(arrays[0]))

    def backward(
        self, grad: dict[int, Tensor], wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        values, vectors = saved[1], saved[2]
        dual = adjoint(vectors)
        middle = grad[0].diag_embed() if 0 in grad else zeros_of(vectors)
        if 1 in grad:
            within = dual @ grad[1]
            stretch = vectors * diagonals(within).real().unsqueeze(-2)  # the lengths stay 1
            middle = middle + _over_gaps(within - dual @ stretch, conjugated(values))
        return (solved(dual, middle @ dual),)
