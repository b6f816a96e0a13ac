"""Draws that are scaled by one of a weight's fans."""

from __future__ import annotations

import math

from numbagrad.dispatch.arguments import one_of
from numbagrad.nn.initializer.initializer import Scaled, calculate_gain


class KaimingNormal(Scaled):
    """Normal, with deviation ``gain / sqrt(fan)``, where the gain suits ``nonlinearity``."""

    def __init__(
        self,
        fan_in: float | None = None,
        negative_slope: float = 0.0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        self._gain = calculate_gain(nonlinearity, negative_slope)
        self._mode = one_of(f"{type(self).__name__}: mode", mode, ["fan_in", "fan_out"])
        self._fan = fan_in

    def _std(self, fan_in: int, fan_out: int) -> float:
        return self._gain / math.sqrt(self._fan or (fan_in if self._mode == "fan_in" else fan_out))


class KaimingUniform(KaimingNormal):
    """Uniform, with deviation ``gain / sqrt(fan)``, where the gain suits ``nonlinearity``."""

    _is_uniform = True
