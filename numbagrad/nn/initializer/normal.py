"""Normal draws."""

from __future__ import annotations

import math

from numbagrad.core.tensor import Tensor
from numbagrad.nn.initializer.initializer import Initializer, normal_like
from numbagrad.ops.create import random


class Normal(Initializer):
    """Normally distributed."""

    def __init__(self, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> None:
        self._mean, self._std = mean, std

    def _values(self, param: Tensor) -> Tensor:
        return normal_like(param, self._mean, self._std)


class TruncatedNormal(Initializer):
    """Normal, but cut off below ``a`` and above ``b``. These do not scale with ``std``."""

    def __init__(
        self,
        mean: float = 0.0,
        std: float = 1.0,
        a: float = -2.0,
        b: float = 2.0,
        name: str | None = None,
    ) -> None:
        if not (std > 0 and a < b):
            raise ValueError(f"TruncatedNormal: expected std > 0 and a < b, got {std}, {a} and {b}")
        self._mean, self._scale, self._ends = mean, std * math.sqrt(2), (a, b)
        self._low, self._high = (math.erf((end - mean) / self._scale) for end in (a, b))
        if self._high - self._low < 1e-12:
            raise ValueError(f"TruncatedNormal: from {a} to {b} there is next to no probability")

    def _values(self, param: Tensor) -> Tensor:
        # In float32, one draw in 2**24 would be -1, and land on a far-away bound.
        draws = random.uniform(param.shape, "float64", self._low, self._high, device=param.place)
        return draws.erfinv().scale(self._scale, self._mean).clip(*self._ends)
