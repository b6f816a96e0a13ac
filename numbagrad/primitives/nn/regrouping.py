"""A reshape, a transposition and another reshape, as one copy."""

from __future__ import annotations

from typing import Any

from numbagrad.backend.layout import Layout, Shape
from numbagrad.backend.sweep_plans import with_dense_inputs
from numbagrad.core.maps import copier
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Wanted
from numbagrad.dispatch.running import dispatch


class Regroup(Op):
    """The input is seen in the shape ``apart``, whose ``axes`` are then joined into ``shape``."""

    name, moves = "regroup", True

    def __init__(self, apart: Shape, axes: tuple[int, ...], shape: Shape, x: Layout) -> None:
        moved = x.dense(apart).permuted(axes)
        self.inverse = moved.shape, tuple(map(axes.index, range(len(axes)))), x.shape
        self.launches(with_dense_inputs(copier(moved.dense(), moved), 1, [x]), [x.dense(shape)], 1)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (dispatch(Regroup, (grad,), *self.inverse),)
