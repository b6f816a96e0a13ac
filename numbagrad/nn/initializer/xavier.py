"""Draws that are scaled by both of a weight's fans."""

from __future__ import annotations

import math

from numbagrad.nn.initializer.initializer import Scaled


class XavierNormal(Scaled):
    """Normal, with deviation ``gain * sqrt(2 / (fan_in + fan_out))``."""

    def __init__(
        self,
        fan_in: float | None = None,
        fan_out: float | None = None,
        gain: float = 1.0,
        name: str | None = None,
    ) -> None:
        self._fan_in, self._fan_out, self._gain = fan_in, fan_out, gain

    def _std(self, fan_in: int, fan_out: int) -> float:
        return self._gain * math.sqrt(2 / ((self._fan_in or fan_in) + (self._fan_out or fan_out)))


class XavierUniform(XavierNormal):
    """Uniform, with deviation ``gain * sqrt(2 / (fan_in + fan_out))``."""

    _is_uniform = True
