"""One value throughout."""

from __future__ import annotations

from numbagrad.core.tensor import Tensor
from numbagrad.nn.initializer.initializer import Initializer
from numbagrad.ops.create import creation


class Constant(Initializer):
    """One value throughout."""

    def __init__(self, value: float = 0.0) -> None:
        self._value = value

    def _values(self, param: Tensor) -> Tensor:
        return creation.full_like(param, self._value)
