"""Distributions over a few values."""

from __future__ import annotations

import math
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
from numbagrad.distribution.kl import register_kl
from numbagrad.ops.activation import log_softmax
from numbagrad.ops.arguments import as_shape
from numbagrad.ops.logic import where
from numbagrad.ops.random import bernoulli, rand
from numbagrad.ops.sampling import multinomial


def _log_odds(chance: Tensor) -> Tensor:
    return chance.log() - (-chance).log1p()


class Bernoulli(Distribution):
    """1 with probability ``probs``, and otherwise 0. ``probs`` is kept an epsilon from 0 and 1."""

    def __init__(self, probs: Values, name: str | None = None) -> None:
        (chance,) = as_parameters(probs)
        epsilon = finfo(chance.dtype).eps
        self.probs: Tensor = chance.clip(epsilon, 1 - epsilon)  # type: ignore[assignment]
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
        return value * self.probs.log() + (1 - value) * (-self.probs).log1p()

    def entropy(self) -> Tensor:
        """The entropy, in nats."""
        return -self.log_prob(self.probs)

    def kl_divergence(self, other: Bernoulli) -> Tensor:
        """The Kullback-Leibler divergence from another Bernoulli distribution."""
        require_alike(other, Bernoulli)
        return self.log_prob(self.probs) - other.log_prob(self.probs)


def _expected(log_chances: Tensor, values: Tensor) -> Tensor:
    """The mean along the last axis, which is kept. An impossible value may be infinite."""
    chances = log_chances.exp()
    return (chances * where(chances > 0, values, 0)).sum(-1, keepdim=True)


class Categorical(Distribution):
    """A choice among the positions along the last axis of ``logits``.

    Paddle reads ``logits`` in two ways, and so does this. ``sample``, ``entropy`` and
    ``kl_divergence`` take their softmax. ``probs`` and ``log_prob`` divide them by their sum.
    """

    def __init__(self, logits: Values, name: str | None = None) -> None:
        (self.logits,) = as_parameters(logits)
        if not self.logits.ndim or not self.logits.shape[-1]:
            raise ValueError(f"Categorical: logits of shape {self.logits.shape} have no categories")
        self.name, self.dtype = name or "Categorical", self.logits.dtype.name
        super().__init__(self.logits.shape[:-1])

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        """Positions as int64, of shape ``shape + batch_shape``."""
        count = math.prod(as_shape(shape))
        rows = log_softmax(self.logits.detach(), -1).exp().reshape([-1, self.logits.shape[-1]])
        draws = multinomial(rows, max(count, 1), replacement=True)[:, :count]
        return draws.t().reshape(self._extend_shape(shape))

    def entropy(self) -> Tensor:
        """The entropy of the softmax, in nats."""
        own = log_softmax(self.logits, -1)
        return _expected(own, -own).squeeze(-1)

    def kl_divergence(self, other: Categorical) -> Tensor:
        """The Kullback-Leibler divergence between the softmaxes, with a last axis of size 1."""
        require_alike(other, Categorical)
        own = log_softmax(self.logits, -1)
        return _expected(own, own - log_softmax(other.logits, -1))

    def probs(self, value: Tensor) -> Tensor:
        """The shares of the sum of ``logits`` at the positions along the last axis of ``value``."""
        shares = self.logits / self.logits.sum(-1, keepdim=True)
        if shares.ndim == 1 or value.ndim <= 1:
            return shares.index_select(value.flatten(), -1).reshape(
                [*self.batch_shape, *value.shape]
            )
        return shares.take_along_axis(value, -1)

    def prob(self, value: Tensor) -> Tensor:
        """Another name for ``probs``."""
        return self.probs(value)

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of ``probs``."""
        return self.probs(value).log()


register_kl(Bernoulli, Bernoulli)(lambda p, q: p.kl_divergence(q))
register_kl(Categorical, Categorical)(lambda p, q: p.kl_divergence(q))
