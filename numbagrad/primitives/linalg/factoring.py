"""The Cholesky, QR and LU factorisations, with their gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from numbagrad.backend.dtypes import int32
from numbagrad.backend.factoring import Factoring
from numbagrad.backend.layout import Layout
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Grads, Scalars, Tensors, Wanted
from numbagrad.primitives.joining import concatenated
from numbagrad.primitives.linalg.kernels import (
    KernelOp,
    Launch,
    has_fault,
    plan_lu,
    plan_qr,
    planned,
)
from numbagrad.primitives.linalg.lapack import Array, check_finite, eliminate
from numbagrad.primitives.linalg.matrices import (
    adjoint,
    adjoint_times,
    leading_columns,
    times_adjoint,
    zeros_of,
)
from numbagrad.primitives.linalg.substitution import (
    LOWER,
    UNDO,
    UNIT_LOWER,
    UPPER,
    by_adjoint,
    over_adjoint,
    substituted,
)
from numbagrad.primitives.linalg.triangles import joined, mirrored, unit_lower
from numbagrad.primitives.matmul import product


class Cholesky(KernelOp):
    name, failure, needs_finite = "cholesky", "the matrix is not positive definite", True

    def __init__(self, a: Layout) -> None:
        outputs = a.dense(), a.dense(a.shape[:-2], int32)
        self.launch = planned(Factoring("cholesky", outputs, (a,)))

    def on_device(self, launch: Launch, inputs: Tensors) -> Any:
        lower, info = launch(inputs, ())
        if has_fault(info):
            check_finite(inputs[0].numpy())
            raise ValueError(self.failure)
        return lower

    def compute(self, *arrays: Array) -> Array:
        return np.linalg.cholesky(arrays[0])

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1,)

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        lower = saved[1]
        middle = by_adjoint(LOWER, lower, mirrored(adjoint_times(lower, grad), 0.5))
        return (by_adjoint(LOWER, lower, adjoint(middle)),)


class Qr(KernelOp):
    """Gives ``R`` and ``Q``, in that order; in mode ``"r"`` only ``R``, which has no gradient."""

    name = "qr"

    def __init__(self, mode: Literal["reduced", "complete", "r"], a: Layout) -> None:
        self.mode, self.launch = mode, plan_qr(mode, a)

    def compute(self, *arrays: Array) -> Any:
        result = np.linalg.qr(arrays[0], self.mode)
        return result if self.mode == "r" else result[::-1]

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1, 2)

    def backward(
        self, grad: dict[int, Tensor], wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        r, q, for_r, for_q = saved[1], saved[2], grad.get(0), grad.get(1)
        rows, columns = q.shape[-2], r.shape[-1]
        if q.shape[-1] > columns:
            q, r = q[..., :columns], r[..., :columns, :]
            for_q = None if for_q is None else leading_columns(for_q, columns)
            for_r = None if for_r is None else for_r[..., :columns, :]
        terms = [] if for_r is None else [times_adjoint(r, for_r)]
        terms += [] if for_q is None else [-adjoint_times(for_q, q)]
        mixed = sum(terms[1:], terms[0])
        if rows >= columns:
            total = product(q, mirrored(mixed, 1.0))
            return (over_adjoint(total if for_q is None else total + for_q, UPPER, r),)
        skew = mixed - adjoint(mixed)
        square = over_adjoint(q @ ((skew.tril() + skew.tril(-1)) * 0.5), UPPER, r[..., :rows])
        total = concatenated([square, zeros_of(r[..., rows:])], -1)
        return (total if for_r is None else total + q @ for_r,)


class Lu(KernelOp):
    name = "lu"

    def __init__(self, pivot: bool, a: Layout) -> None:
        self.pivot, self.launch = pivot, plan_lu(pivot, a)

    def compute(self, *arrays: Array) -> Any:
        return eliminate(arrays[0], self.pivot)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1, 2)

    def backward(
        self, grad: dict[int, Tensor], wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        packed, (rows, columns), k = saved[1], saved[1].shape[-2:], saved[2].shape[-1]
        square = packed if rows == columns else packed[..., :k, :k]
        for_l = for_u = grad[0] if rows == columns else grad[0][..., :k, :k]
        # What lies beside or below the square part was solved for with one of its factors.
        if rows < columns:
            rest = by_adjoint(UNIT_LOWER, square, grad[0][..., k:])
            for_l = for_l - times_adjoint(rest, packed[..., k:])
        elif rows > columns:
            rest = over_adjoint(grad[0][..., k:, :], UPPER, square)
            for_u = for_u - adjoint_times(packed[..., k:, :], rest)
        lower, upper = unit_lower(square), joined(0, square)
        middle = joined(adjoint_times(lower, for_l), times_adjoint(for_u, upper))
        whole = over_adjoint(by_adjoint(UNIT_LOWER, square, middle), UPPER, square)
        if rows != columns:
            whole = concatenated([whole, rest], -2 if rows > columns else -1)
        return (substituted(packed, whole, (), saved[2], UNDO),)
