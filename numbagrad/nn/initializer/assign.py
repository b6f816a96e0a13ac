"""Given values."""

from __future__ import annotations

from typing import Any

import numpy as np

from numbagrad.core.tensor import Tensor
from numbagrad.nn.initializer.initializer import Initializer


class Assign(Initializer):
    """A copy of an array, a list or a tensor that has the parameter's shape, in its dtype.

    Later changes to ``value`` do not reach it.
    """

    def __init__(self, value: Any, name: str | None = None) -> None:
        self._value = value.detach().clone() if isinstance(value, Tensor) else np.array(value)

    def _values(self, param: Tensor) -> Any:
        if list(self._value.shape) != param.shape:
            raise ValueError(
                f"Assign: the value must have the parameter's shape {param.shape}, "
                f"got {list(self._value.shape)}"
            )
        return self._value
