"""Copies between complex numbers and pairs of reals, which lie alike in memory."""

from __future__ import annotations

from typing import Any

from numbagrad.backend import dtypes
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import copier
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Wanted
from numbagrad.dispatch.running import dispatch


class _Repack(Op):
    moves = True

    def __init__(self, x: Layout) -> None:
        if x.dtype.kind is dtypes.Kind.COMPLEX:
            self.name, output = "as_real", x.dense((*x.shape, 2), dtypes.real_part(x.dtype))
            pairs = output.strided(output.shape, [*(2 * step for step in x.strides), 1])
        else:
            self.name, output = "as_complex", x.dense(x.shape[:-1], dtypes.complex_of(x.dtype))
            pairs = x
        self.launches(copier(pairs.dense(), pairs), [output], 1)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (repacked(grad),)


def repacked(x: Tensor) -> Tensor:
    """Complex numbers as pairs along a new last axis; or such pairs, not of halves, as complex."""
    result: Tensor = dispatch(_Repack, (x,))
    return result
