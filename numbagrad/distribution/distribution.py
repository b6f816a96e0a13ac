"""The base of all distributions."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from numbagrad.backend import dtypes
from numbagrad.core.dtype import dtype_or_default
from numbagrad.core.tensor import Operand, Tensor
from numbagrad.dispatch.arguments import as_shape, broadcast_shapes, check_no_tracked_items
from numbagrad.ops.create.creation import to_tensor

Values: TypeAlias = "Operand | Sequence[Any]"


class Distribution:
    """A batch of independent distributions, each over values of ``event_shape``."""

    def __init__(self, batch_shape: Sequence[int] = (), event_shape: Sequence[int] = ()) -> None:
        self._batch_shape, self._event_shape = tuple(batch_shape), tuple(event_shape)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The shape of the batch."""
        return self._batch_shape

    @property
    def event_shape(self) -> tuple[int, ...]:
        """The shape of one value of one distribution."""
        return self._event_shape

    @property
    def mean(self) -> Tensor:
        """The expected value."""
        raise self._lacks("mean")

    @property
    def variance(self) -> Tensor:
        """The expected squared distance from the mean."""
        raise self._lacks("variance")

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        """Draws of shape ``shape + batch_shape + event_shape``."""
        raise self._lacks("sample")

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        """Like ``sample``, but through which gradients reach the parameters."""
        raise self._lacks("rsample")

    def entropy(self) -> Tensor:
        """The entropy, in nats."""
        raise self._lacks("entropy")

    def kl_divergence(self, other: Any) -> Tensor:
        """The Kullback-Leibler divergence of this distribution from another of its type."""
        raise self._lacks("kl_divergence")

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of ``prob``."""
        raise self._lacks("log_prob")

    def prob(self, value: Tensor) -> Tensor:
        """The density or probability at ``value``."""
        return self.log_prob(value).exp()

    def probs(self, value: Tensor) -> Tensor:
        """Another name for ``prob``."""
        return self.prob(value)

    def _extend_shape(self, sample_shape: Sequence[int]) -> tuple[int, ...]:
        return as_shape(sample_shape) + self._batch_shape + self._event_shape

    def _lacks(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {name}")


def as_parameters(*given: Values) -> list[Tensor]:
    """Floating-point tensors as they are; the rest broadcast, in their precision and place."""
    for each in given:
        check_no_tracked_items("a parameter", each)
    tensors = [x for x in given if isinstance(x, Tensor)]
    place = tensors[0].place if tensors else None
    converted = [x if isinstance(x, Tensor) else to_tensor(x, place=place) for x in given]
    shape = broadcast_shapes(x._layout.shape for x in converted)
    precisions = [
        dtypes.real_part(x.dtype)
        for x, source in zip(converted, given, strict=True)
        if isinstance(source, Tensor | np.ndarray) and x.dtype.kind >= dtypes.Kind.FLOAT
    ]
    real = functools.reduce(dtypes.promote, precisions or [dtype_or_default(None)])

    def parameter(x: Tensor, source: Values) -> Tensor:
        if isinstance(source, Tensor):
            return x if x.dtype.kind >= dtypes.Kind.FLOAT else x.astype(real)
        return to_tensor(source, dtypes.complex_of(real) if x.is_complex() else real, place).expand(
            shape
        )

    return [parameter(x, source) for x, source in zip(converted, given, strict=True)]


def as_value(value: Values, like: Tensor) -> Tensor:
    """A tensor in the dtype of a parameter, unless its own is wider."""
    if isinstance(value, Tensor):
        return value.astype(dtypes.promote(value.dtype, like.dtype))
    check_no_tracked_items("the value", value)
    return to_tensor(value, like.dtype, like.place)


def require_alike(other: Any, kind: type) -> None:
    if not isinstance(other, kind):
        raise TypeError(f"kl_divergence: expected a {kind.__name__}, got {type(other).__name__}")
