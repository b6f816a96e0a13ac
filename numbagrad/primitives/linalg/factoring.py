"""The Cholesky, QR and LU factorisations, with their gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from numbagrad.core.host import from_host
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import broadcast_shapes
from numbagrad.dispatch.primitive import Grads, Scalars, Wanted
from numbagrad.primitives.counting import positions
from numbagrad.primitives.joining import concatenated
from numbagrad.primitives.linalg.lapack import Array, HostOp, eliminate, row_order
from numbagrad.primitives.linalg.matrices import (
    adjoint,
    identity,
    leading_columns,
    zeros_of,
)
from numbagrad.primitives.linalg.solving import LOWER, UNIT_LOWER, UPPER


def _lower_half(x: Tensor) -> Tensor:
    """The lower triangle, with half of the diagonal."""
    return (x.tril() + x.tril(-1)) * 0.5


class Cholesky(HostOp):
    name, failure, needs_finite = "cholesky", "the matrix is not positive definite", True

    def compute(self, *arrays: Array) -> Array:
        return np.linalg.cholesky(arrays[0])

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1,)

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        lower = saved[1]
        half = _lower_half(adjoint(lower) @ grad)
        middle = LOWER.by_adjoint(lower, (half + adjoint(half)) * 0.5)
        return (LOWER.by_adjoint(lower, adjoint(middle)),)


class Qr(HostOp):
    name = "qr"

    def __init__(self, complete: bool) -> None:
        self.complete = complete

    def compute(self, *arrays: Array) -> Any:
        return np.linalg.qr(arrays[0], "complete" if self.complete else "reduced")

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1, 2)

    def backward(
        self, grad: dict[int, Tensor], wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        rows, columns = saved[1].shape[-2], saved[2].shape[-1]
        k = min(rows, columns)
        q, r = saved[1][..., :k], saved[2][..., :k, :]
        for_q = leading_columns(grad[0], k) if 0 in grad else zeros_of(q)
        for_r = grad[1][..., :k, :] if 1 in grad else zeros_of(r)
        mixed = for_r @ adjoint(r) - adjoint(q) @ for_q
        if rows >= columns:
            half = _lower_half(adjoint(mixed))
            return (UPPER.over_adjoint(q @ (half + adjoint(half)) + for_q, r),)
        square = UPPER.over_adjoint(q @ _lower_half(adjoint(mixed) - mixed), r[..., :k])
        return (concatenated([square, zeros_of(r[..., k:])], -1) + q @ for_r,)


def _permutation(pivots: Tensor, packed: Tensor) -> Tensor:
    """The matrix ``P`` of ``P @ L @ U``."""
    *batch, rows, columns = packed.shape
    if not pivots.is_integer():
        raise TypeError(f"pivots must be integers, got {pivots.dtype.name}")
    if pivots.shape[-1:] != [min(rows, columns)]:
        raise ValueError(f"pivots of shape {pivots.shape} do not suit factors of {packed.shape}")
    shape = (*broadcast_shapes([tuple(batch), pivots._layout.shape[:-1]]), rows, 1)
    order = from_host(row_order(pivots.numpy(), rows), None, packed._layout.device)
    return (positions(packed, (rows, 1)).expand(shape) == order.unsqueeze(-2)).astype(packed.dtype)


class Lu(HostOp):
    name = "lu"

    def __init__(self, pivot: bool) -> None:
        self.pivot = pivot

    def compute(self, *arrays: Array) -> Any:
        return eliminate(arrays[0], self.pivot)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1, 2)

    def backward(
        self, grad: dict[int, Tensor], wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        packed, k = saved[1], saved[2].shape[-1]
        square, for_square = packed[..., :k, :k], grad[0][..., :k, :k]
        # What lies beside or below the square part was solved for with one of its factors.
        beside = UNIT_LOWER.by_adjoint(square, grad[0][..., :k, k:])
        below = UPPER.over_adjoint(grad[0][..., k:, :k], square)
        for_l = for_square - beside @ adjoint(packed[..., :k, k:])
        for_u = for_square - adjoint(packed[..., k:, :k]) @ below
        lower, upper = square.tril(-1) + identity(square), square.triu()
        middle = (adjoint(lower) @ for_l).tril(-1) + (for_u @ adjoint(upper)).triu()
        inner = UPPER.over_adjoint(UNIT_LOWER.by_adjoint(square, middle), square)
        whole = (
            concatenated([inner, below], -2)
            if packed.shape[-2] > k
            else concatenated([inner, beside], -1)
        )
        return (_permutation(saved[2], packed) @ whole,)
