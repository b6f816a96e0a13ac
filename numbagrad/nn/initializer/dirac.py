"""Weights that make a convolution the identity."""

from __future__ import annotations

from typing import Any

import numpy as np

from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int
from numbagrad.nn.initializer.initializer import Initializer


class Dirac(Initializer):
    """A convolution's weight that passes as many channels as it can through unchanged."""

    def __init__(self, groups: int = 1, name: str | None = None) -> None:
        self._groups = as_int("Dirac: groups", groups)
        if self._groups < 1:
            raise ValueError(f"Dirac: groups must be positive, got {groups}")

    def _values(self, param: Tensor) -> Any:
        if not 3 <= param.ndim <= 5 or param.shape[0] % self._groups:
            raise ValueError(
                f"Dirac: expected a convolution's weight whose outputs make {self._groups} "
                f"equal groups, got shape {param.shape}"
            )
        outputs, inputs, *window = param.shape
        values: Any = np.zeros(param.shape, np.float32)
        if values.size:
            passing = np.tile(np.eye(outputs // self._groups, inputs), (self._groups, 1))
            values[..., *(size // 2 for size in window)] = passing
        return values
