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
from numbagrad.ops.arguments import as_shape, broadcast_shapes
from numbagrad.ops.creation import to_tensor
from numbagrad.ops.logic import where
from numbagrad.ops.random import bernoulli, rand
from numbagrad.ops.sampling import multinomial
from numbagrad.ops.views import reshaped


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


def _expected(log_chances: Tensor, values: Tensor) -> Tensor:
    """The mean along the last axis, which is kept. An impossible value may be infinite."""
    chances = log_chances.exp()
    return (chances * where(chances > 0, values, 0)).sum(-1, keepdim=True)


class Categorical(Distribution):
    """A choice among the positions along the last axis of ``logits``.

    The probabilities are ``softmax(logits)``, so give probabilities ``p`` as ``p.log()``.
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
        if (count := self.logits.shape[-1]) != (others := other.logits.shape[-1]):
            raise ValueError(f"kl_divergence: one has {count} categories, and the other {others}")
        own = log_softmax(self.logits, -1)
        return _expected(own, own - log_softmax(other.logits, -1))

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the probability of each position in ``value``.

        A shape that ends in ``batch_shape``, as a sample's does, has a position for each
        distribution, and the result has that shape. Failing that, the last axis of a vector or of a
        tensor with as many axes as ``logits`` lists positions to look up in each distribution.
        """
        if not isinstance(value, Tensor):
            value = to_tensor(value, place=self.logits.place)
        table, batch, shape = log_softmax(self.logits, -1), self.batch_shape, tuple(value.shape)
        if not batch or shape[-len(batch) :] != batch:
            if not batch or value.ndim == 1:
                return reshaped(table.index_select(value.flatten(), -1), (*batch, *shape))
            if value.ndim == table.ndim:
                return table.take_along_axis(value, -1)
        # The samples become the last axis, so that the table is not repeated for each.
        whole = broadcast_shapes([shape, batch])
        if whole[len(whole) - len(batch) :] != batch:
            raise ValueError(f"log_prob: shape {value.shape} does not fit a batch of {list(batch)}")
        rows, count = math.prod(batch), math.prod(whole[: len(whole) - len(batch)])
        picks = reshaped(value.expand(whole), (count, rows)).t()
        found = reshaped(table, (rows, table.shape[-1])).take_along_axis(picks, -1)
        return reshaped(found.t(), whole)


register_kl(Bernoulli, Bernoulli)(lambda p, q: p.kl_divergence(q))
register_kl(Categorical, Categorical)(lambda p, q: p.kl_divergence(q))
