"""Random orthogonal matrices."""

from __future__ import annotations

import math

from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_real
from numbagrad.nn.initializer.initializer import Initializer
from numbagrad.ops.create import random


class Orthogonal(Initializer):
    """``gain`` times a random matrix with orthonormal rows, or columns if those are fewer.

    The axes after the first count as one.
    """

    def __init__(self, gain: float = 1.0, name: str | None = None) -> None:
        self._gain = as_real("Orthogonal: gain", gain)

    def _values(self, param: Tensor) -> Tensor:
        from numbagrad.linalg import qr

        if param.ndim < 2:
            raise ValueError(f"Orthogonal: expected at least 2 axes, got shape {param.shape}")
        rows, columns = param.shape[0], math.prod(param.shape[1:])
        tall = [max(rows, columns), min(rows, columns)]
        q, r = qr(random.randn(tall, "float64", device=param.place))
        q = q * r.diagonal().sign() * self._gain  # without the signs, it would not be uniform
        values: Tensor = q if rows >= columns else q.T
        return values.reshape(param.shape)
