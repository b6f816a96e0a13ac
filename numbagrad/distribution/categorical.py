"""The categorical distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_shape, broadcast_shapes
from numbagrad.distribution.bernoulli import Bernoulli
from numbagrad.distribution.distribution import (
    Distribution,
    Values,
    as_parameters,
    require_alike,
)
from numbagrad.distribution.kl import register_kl
from numbagrad.ops.create.creation import to_tensor
from numbagrad.ops.create.sampling import multinomial
from numbagrad.ops.math.logic import where
from numbagrad.ops.nn.softmax import log_softmax
from numbagrad.primitives.views import reshaped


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
