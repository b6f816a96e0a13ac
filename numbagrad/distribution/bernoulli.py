"""The Bernoulli distribution."""

from __future__ import annotations

from collections.abc import Sequence

from numbagrad.backend import dtypes
from numbagrad.core.limits import finfo
from numbagrad.core.tensor import Tensor
from numbagrad.distribution.distribution import (
    Distribution,
    Values,
    as_parameters,
    as_value,
    require_alike,
)
from numbagrad.ops.create.random import bernoulli, rand
from numbagrad.ops.math.logic import where


def _logs(chance: Tensor) -> tuple[Tensor, Tensor]:
    """``log(chance)`` and ``log(1 - chance)``, in at least float32, and finite at 0 and 1."""
    chance = chance.astype(dtypes.computed_in(chance.dtype))
    limits = finfo(chance.dtype)
    return chance.clip(min=limits.tiny).log(), (-chance.clip(max=1 - limits.eps / 2)).log1p()


def _log_odds(chance: Tensor) -> Tensor:
    of_one, of_zero = _logs(chance)
    return (of_one - of_zero).astype(chance.dtype)


class Bernoulli(Distribution):
    """1 with probability ``probs``, and otherwise 0.

    Logarithms take a probability of 0 or 1 as the nearest float inside, so that they stay finite.
    """

    def __init__(self, probs: Values, name: str | None = None) -> None:
        (chance,) = as_parameters(probs)
        slack = 4 * finfo(chance.dtype).eps  # for the rounding of a sum of probabilities
        if ((chance < -slack) | (chance > 1 + slack)).any():
            raise ValueError("Bernoulli: probs must lie from 0 to 1; take the sigmoid of logits")
        self.probs: Tensor = chance.clip(0, 1)  # type: ignore[assignment]
        self.logits = _log_odds(self.probs)
        self.name, self.dtype = name or "Bernoulli", chance.dtype.name
        super().__init__(chance.shape)

    @property
    def mean(self) -> Tensor:
        """``probs``"""
        return self.probs

    @property
    def variance(self) -> Tensor:
        """``probs * (1 - probs)``"""
        return self.probs * (1 - self.probs)

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        """Zeros and ones, of shape ``shape + batch_shape``."""
        return bernoulli(self.probs.detach().expand(self._extend_shape(shape)))

    def rsample(self, shape: Sequence[int] = (), temperature: float = 1.0) -> Tensor:
        """Noisy logits over ``temperature``. Their sigmoid is a relaxed sample."""
        noise = rand(self._extend_shape(shape), dtypes.float64, device=self.probs.place)
        return (self.logits + _log_odds(noise).astype(self.probs.dtype)) / temperature

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of at most ``value``."""
        value = as_value(value, self.probs)
        return where(value < 0, 0, where(value < 1, 1 - self.probs, 1))

    def log_prob(self, value: Tensor) -> Tensor:
        """``value * log(probs) + (1 - value) * log(1 - probs)``"""
        value = as_value(value, self.probs)
        of_one, of_zero = _logs(self.probs)
        return (value * of_one + (1 - value) * of_zero).astype(value.dtype)

    def entropy(self) -> Tensor:
        """The entropy, in nats."""
        return -self.log_prob(self.probs)

    def kl_divergence(self, other: Bernoulli) -> Tensor:
        """The Kullback-Leibler divergence from another Bernoulli distribution."""
        require_alike(other, Bernoulli)
        return self.log_prob(self.probs) - other.log_prob(self.probs)
