"""The uniform distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import broadcast_shapes
from numbagrad.distribution.distribution import (
    Distribution,
    Values,
    as_parameters,
    as_value,
    require_alike,
)
from numbagrad.ops.create.random import rand, seeded
from numbagrad.ops.math.logic import where


class Uniform(Distribution):
    """The uniform distribution from ``low`` up to but not including ``high``, which broadcast."""

    def __init__(self, low: Values, high: Values, name: str | None = None) -> None:
        self.low, self.high = as_parameters(low, high)
        self.name, self.dtype = name or "Uniform", self.low.dtype.name
        super().__init__(broadcast_shapes([self.low._layout.shape, self.high._layout.shape]))

    @property
    def mean(self) -> Tensor:
        """``(low + high) / 2``"""
        return (self.low + self.high) / 2

    @property
    def variance(self) -> Tensor:
        """``(high - low) ** 2 / 12``"""
        return (self.high - self.low).square() / 12

    def sample(self, shape: Sequence[int] = (), seed: int = 0) -> Tensor:
        """``rsample``. A ``seed`` other than 0 serves this call alone."""
        with seeded(seed):
            return self.rsample(shape)

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        """``low + (high - low) * rand(shape + batch_shape)``"""
        noise = rand(self._extend_shape(shape), self.low.dtype, device=self.low.place)
        drawn = self.low + (self.high - self.low) * noise
        # Rounding may reach `high`, which is outside the range. That draw wraps around to `low`.
        wrapped = self.low.detach() + (drawn - drawn.detach())
        return where((drawn >= self.high) & (self.low < self.high), wrapped, drawn)

    def entropy(self) -> Tensor:
        """``log(high - low)``"""
        return (self.high - self.low).log()

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density: ``-inf`` outside the range."""
        value = as_value(value, self.low)
        return where((self.low <= value) & (value < self.high), -self.entropy(), -math.inf)

    def kl_divergence(self, other: Uniform) -> Tensor:
        """The Kullback-Leibler divergence from another: ``inf`` unless that covers this one."""
        require_alike(other, Uniform)
        is_covered = (other.low <= self.low) & (self.high <= other.high)
        return where(is_covered, other.entropy() - self.entropy(), math.inf)
