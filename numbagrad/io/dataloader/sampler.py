"""The order in which samples are taken. A random one is drawn when iteration begins."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

import numpy as np

from numbagrad.core.random_state import Generator, default_generator
from numbagrad.dispatch.arguments import as_int
from numbagrad.io.randomness import shuffler

T = TypeVar("T", covariant=True)


def at_least(minimum: int, owner: object, what: str, value: Any) -> int:
    number = as_int(f"{type(owner).__name__}: {what}", value)
    if number < minimum:
        raise ValueError(f"{type(owner).__name__}: {what} must be at least {minimum}, got {number}")
    return number


def one_pass(items: Iterable[T]) -> Iterator[T]:
    """``iter(items)``, but safe from an iterator that rewinds at its end or in ``__iter__``."""
    return (item for item in items)


def in_batches(items: Iterable[Any], size: int, drop_last: bool) -> Iterator[list[Any]]:
    rest = one_pass(items)
    batches = iter(lambda: list(itertools.islice(rest, size)), [])
    return (batch for batch in batches if len(batch) == size or not drop_last)


class Sampler(Generic[T]):
    """Gives indices. A subclass defines ``__iter__`` and, if it can, ``__len__``."""

    def __init__(self, data_source: Any = None) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[T]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")


class SequenceSampler(Sampler[int]):
    """Every index, in order."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """``num_samples`` random indices; by default as many as there are samples.

    ``generator`` is a Generator to draw from, or an iterator that supplies the indices itself.
    """

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | Iterator[int] | None = None,
    ) -> None:
        self.data_source, self.replacement, self.generator = data_source, replacement, generator
        self._num_samples = num_samples
        if not isinstance(replacement, bool):
            raise TypeError(f"RandomSampler: replacement must be a bool, got {replacement!r}")
        count = at_least(1, self, "num_samples", self.num_samples)
        if count > len(data_source) and not replacement:
            raise ValueError(
                f"RandomSampler: cannot take {count} of {len(data_source)} without replacement"
            )

    @property
    def num_samples(self) -> int:
        """How many indices one pass gives."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        if not isinstance(self.generator, Generator | None):
            return itertools.islice(self.generator, len(self))
        source = shuffler(self.generator)
        order: list[int] = source.choice(
            len(self.data_source), len(self), self.replacement
        ).tolist()
        return iter(order)

    def __len__(self) -> int:
        return self.num_samples


class WeightedRandomSampler(Sampler[int]):
    """``num_samples`` indices, with chances in proportion to ``weights``, or each of its rows."""

    def __init__(self, weights: Any, num_samples: int, replacement: bool = True) -> None:
        self.weights, self.replacement = weights, replacement
        self.num_samples = at_least(1, self, "num_samples", num_samples)
        self._chances()

    def _chances(self) -> Any:
        rows = np.atleast_2d(np.asarray(self.weights, np.float64))
        if rows.ndim > 2 or not (np.isfinite(rows) & (rows >= 0)).all():
            raise ValueError(
                "WeightedRandomSampler: weights must be a vector or a matrix of finite numbers "
                "from 0 up"
            )
        needed = 1 if self.replacement else self.num_samples
        if ((rows > 0).sum(1) < needed).any():
            raise ValueError(f"WeightedRandomSampler: at least {needed} weights must be positive")
        return rows / rows.sum(1, keepdims=True)

    def __iter__(self) -> Iterator[int]:
        source, count = shuffler(), self.num_samples
        rows = [source.choice(len(p), count, self.replacement, p) for p in self._chances()]
        return (at for row in rows for at in row.tolist())

    def __len__(self) -> int:
        return self.num_samples * len(np.atleast_2d(np.asarray(self.weights)))


class SubsetRandomSampler(Sampler[int]):
    """``indices`` in a random order."""

    def __init__(self, indices: Sequence[int]) -> None:
        if not len(indices):
            raise ValueError("SubsetRandomSampler: indices is empty")
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        order = shuffler(default_generator).permutation(len(self))
        return (self.indices[at] for at in order.tolist())

    def __len__(self) -> int:
        return len(self.indices)
