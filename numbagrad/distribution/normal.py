"""The normal distribution."""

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
from numbagrad.distribution.kl import register_kl
from numbagrad.distribution.uniform import Uniform
from numbagrad.ops.create.random import randn, seeded


def _squared_size(x: Tensor) -> Tensor:
    return x.abs().square() if x.is_complex() else x.square()


class Normal(Distribution):
    """The normal distribution of mean ``loc`` and standard deviation ``scale``, which broadcast.

    A complex ``loc`` gives the circular complex normal, whose two parts share the variance.
    """

    def __init__(self, loc: Values, scale: Values, name: str | None = None) -> None:
        self.loc, self.scale = as_parameters(loc, scale)
        self.name, self.dtype = name or "Normal", self.loc.dtype.name
        self._parts = 2 if self.loc.is_complex() else 1
        super().__init__(broadcast_shapes([self.loc._layout.shape, self.scale._layout.shape]))

    @property
    def mean(self) -> Tensor:
        """``loc``"""
        return self.loc.expand(self.batch_shape)

    @property
    def variance(self) -> Tensor:
        """``scale ** 2``"""
        return self.scale.square().expand(self.batch_shape)

    def sample(self, shape: Sequence[int] = (), seed: int = 0) -> Tensor:
        """``rsample``. A ``seed`` other than 0 serves this call alone."""
        with seeded(seed):
            return self.rsample(shape)

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        """``loc + scale * randn(shape + batch_shape)``"""
        noise = randn(self._extend_shape(shape), self.loc.dtype, device=self.loc.place)
        return self.loc + self.scale * noise

    def _log_width(self) -> Tensor:
        """Minus the log-density at the mean, for each of the real and imaginary parts."""
        return self.scale.log() + math.log(2 * math.pi / self._parts) / 2

    def entropy(self) -> Tensor:
        """The entropy, in nats."""
        return (self._parts * (self._log_width() + 0.5)).expand(self.batch_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density."""
        distance = _squared_size((as_value(value, self.loc) - self.loc) / self.scale)
        return -self._parts * (distance / 2 + self._log_width())

    def kl_divergence(self, other: Normal) -> Tensor:
        """The Kullback-Leibler divergence from another normal distribution."""
        require_alike(other, Normal)
        if self._parts != other._parts:
            raise ValueError("kl_divergence: one distribution is real and the other complex")
        ratio = self.scale / other.scale
        distance = _squared_size((self.loc - other.loc) / other.scale)
        return (ratio.square() + distance - 1 - 2 * ratio.log()) * (self._parts / 2)


register_kl(Normal, Normal)(lambda p, q: p.kl_divergence(q))
register_kl(Uniform, Uniform)(lambda p, q: p.kl_divergence(q))
