"""Uniform draws."""

from __future__ import annotations

from numbagrad.core.tensor import Tensor
from numbagrad.nn.initializer.initializer import Initializer, uniform_like


class Uniform(Initializer):
    """Spread evenly from ``low`` to ``high``."""

    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        self._low, self._high = low, high

    def _values(self, param: Tensor) -> Tensor:
        return uniform_like(param, self._low, self._high)
