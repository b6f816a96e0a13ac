"""Weights that make a transposed convolution interpolate."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from numbagrad.core.tensor import Tensor
from numbagrad.nn.initializer.initializer import Initializer


class Bilinear(Initializer):
    """Weights ``[*, *, K, K]`` with which a transposed convolution upsamples bilinearly.

    Every plane is ``outer(t, t)`` for a tent ``t``, which is ``[0.25, 0.75, 0.75, 0.25]`` at
    ``K = 4``. To upsample by a factor ``f``, take ``K = 2 * f - f % 2`` and stride ``f``.
    """

    def _values(self, param: Tensor) -> Any:
        shape = param.shape
        if len(shape) != 4 or shape[2] != shape[3]:
            raise ValueError(f"Bilinear: expected a parameter of shape [*, *, K, K], got {shape}")
        factor = math.ceil(shape[3] / 2)
        centre = (2 * factor - 1 - factor % 2) / 2
        tent = 1 - np.abs(np.arange(shape[3]) - centre) / factor
        return np.broadcast_to(np.outer(tent, tent), shape)
