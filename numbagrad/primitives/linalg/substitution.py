"""Solving with triangular factors, and swapping rows by pivots, with their gradients."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from numbagrad.backend.dtypes import int32
from numbagrad.backend.factoring import Factoring, Triangle
from numbagrad.backend.layout import Layout
from numbagrad.core.host import from_host
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import broadcast_shapes
from numbagrad.dispatch.primitive import Grads, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.linalg.kernels import KernelOp, Launch, has_fault, planned
from numbagrad.primitives.linalg.lapack import Array, check_pivots, row_order, substitute
from numbagrad.primitives.linalg.matrices import adjoint, conjugated
from numbagrad.primitives.linalg.triangles import negated_part
from numbagrad.primitives.matmul import product

Triangles = tuple[Triangle, ...]

UPPER, LOWER, UNIT_LOWER = Triangle(True), Triangle(False), Triangle(False, unit=True)
LU = UNIT_LOWER, UPPER
SWAP, UNDO = 1, -1  # the rows, before the triangles or after them


@functools.cache
def flipped(triangles: Triangles) -> Triangles:
    """Those that solve with the transpose."""
    return tuple(triangle.flipped() for triangle in reversed(triangles))


def plan_substitution(
    triangles: Triangles, swaps: int, a: Layout, b: Layout | None, *pivots: Layout
) -> Launch | None:
    cores = [(a, 2), *([(b, 2)] if b else []), *((x, 1) for x in pivots)]
    batch = broadcast_shapes(x.shape[:-rank] for x, rank in cores)
    inputs = tuple(x.broadcast_to(batch + x.shape[-rank:]) for x, rank in cores)
    rows = a.shape[-2]
    outputs = a.dense((*batch, rows, b.shape[-1] if b else rows)), a.dense(batch, int32)
    return planned(Factoring("substitute", outputs, inputs, swaps, triangles, b is None))


class _Substitute(KernelOp):
    """Of ``a``, perhaps ``b``, and perhaps pivots. Only with one triangle can ``a`` be tracked."""

    name, failure = "triangular_solve", "the triangular matrix has a zero on its diagonal"

    def __init__(self, triangles: Triangles, swaps: int, a: Layout, *others: Layout) -> None:
        self.triangles, self.swaps, self.count = triangles, swaps, 1 + len(others)
        self.has_b = len(others) > abs(swaps)
        b = others[0] if self.has_b else None
        self.launch = plan_substitution(triangles, swaps, a, b, *others[self.has_b :])

    def on_device(self, launch: Launch, inputs: Tensors) -> Any:
        x, info = launch(inputs, ())
        if has_fault(info):
            if self.swaps:
                check_pivots(inputs[-1].numpy(), x.shape[-2])
            raise ValueError(self.failure)
        return x

    def compute(self, *arrays: Array) -> Array:
        a, rows = arrays[0], arrays[0].shape[-2]
        x = arrays[1] if self.has_b else np.eye(rows, dtype=a.dtype)
        if self.swaps:
            order = row_order(arrays[-1], rows)[..., None]
            batch = np.broadcast_shapes(a.shape[:-2], x.shape[:-2], order.shape[:-2])
            x, order = (np.broadcast_to(each, batch + each.shape[-2:]) for each in (x, order))
        if self.swaps == SWAP:
            x = np.take_along_axis(x, order, -2)
        for upper, unit, transposed in self.triangles:
            x = substitute(a.mT if transposed else a, x, upper, unit)
        return np.take_along_axis(x, order.argsort(-2), -2) if self.swaps == UNDO else x

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0, *[self.count - 1] * abs(self.swaps), *[self.count] * wanted[0])

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        pivots, for_a = saved[self.count - 1] if self.swaps else None, None
        a = conjugated(saved[0]) if self.triangles else saved[0]
        for_b = substituted(a, grad, flipped(self.triangles), pivots, -self.swaps)
        if wanted[0]:
            (triangle,), sides = self.triangles, (for_b, conjugated(saved[self.count]))
            left, right = sides[::-1] if triangle.transposed else sides
            for_a = negated_part(product(left, right, flip_y=True), triangle)
        return (for_a, for_b, None)[: self.count]


def substituted(
    a: Tensor,
    b: Tensor | None,
    triangles: Triangles,
    pivots: Tensor | None = None,
    swaps: int = 0,
) -> Tensor:
    """``b``, or else the identity, solved for with each of the ``triangles`` of ``a`` in turn."""
    if a._edge is None or (len(triangles) == 1 and pivots is None):
        inputs = [a] if b is None else [a, b]
        operands = inputs if pivots is None else [*inputs, pivots]
        x: Tensor = dispatch(_Substitute, operands, triangles, swaps)
        return x
    if not triangles:
        return substituted(a.detach(), b, (), pivots, swaps)
    # One by one, since each triangle gives `a` a gradient.
    b = substituted(a, b, (), pivots, swaps) if swaps == SWAP else b
    for triangle in triangles:
        b = x = substituted(a, b, (triangle,))
    return substituted(a, x, (), pivots, swaps) if swaps == UNDO else x


def by_adjoint(triangle: Triangle, a: Tensor, b: Tensor) -> Tensor:
    """``inv(adjoint(a)) @ b``"""
    return substituted(conjugated(a), b, flipped((triangle,)))


def over_adjoint(b: Tensor, triangle: Triangle, a: Tensor) -> Tensor:
    """``b @ inv(adjoint(a))``"""
    return adjoint(substituted(a, adjoint(b), (triangle,)))


def as_pivots(pivots: Tensor, packed: Tensor) -> Tensor:
    """As int32, on the place of the factors that they belong to."""
    given, factors = pivots._layout, packed._layout
    if given.dtype is not int32 and not pivots.is_integer():
        raise TypeError(f"pivots must be integers, got {given.dtype.name}")
    if given.shape[-1:] != (min(factors.shape[-2:]),):
        raise ValueError(f"pivots of shape {pivots.shape} do not suit factors of {packed.shape}")
    if given.dtype is int32 and given.device is factors.device:
        return pivots
    values = pivots.numpy()
    check_pivots(values, factors.shape[-2])
    return from_host(values, int32, factors.device)
