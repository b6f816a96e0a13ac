"""Datasets, and ways to join and divide them."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from numbagrad.core.errors import named_in_errors
from numbagrad.core.random_state import Generator, default_generator
from numbagrad.dispatch.arguments import as_int
from numbagrad.io.randomness import shuffler

T = TypeVar("T", covariant=True)


class Dataset(Generic[T]):
    """Samples by position. A subclass defines ``__getitem__`` and ``__len__``."""

    def __getitem__(self, idx: int) -> T:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    if TYPE_CHECKING:  # where it is missing, Python's own TypeError lets list() and tqdm go on

        def __len__(self) -> int: ...


class IterableDataset(Dataset[T]):
    """A stream of samples. A subclass defines ``__iter__``.

    Each of a loader's workers reads all of it, unless it uses ``get_worker_info`` to take a share.
    """

    def __iter__(self) -> Iterator[T]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")

    def __getitem__(self, idx: int) -> T:
        raise TypeError(f"{type(self).__name__} is a stream, and cannot be indexed")


def _listed(owner: object, datasets: Iterable[Any], streams: bool) -> list[Any]:
    listed = list(datasets)
    if not listed:
        raise ValueError(f"{type(owner).__name__}: there must be at least one dataset")
    for each in listed:
        if isinstance(each, IterableDataset) != streams:
            due = "an IterableDataset" if streams else "a dataset that can be indexed"
            raise TypeError(f"{type(owner).__name__}: expected {due}, got {type(each).__name__}")
    return listed


def _check_lengths(owner: object, parts: Sequence[Any]) -> None:
    lengths = [len(part) for part in parts]
    if len(set(lengths)) != 1:
        raise ValueError(f"{type(owner).__name__}: expected parts of one length, got {lengths}")


class TensorDataset(Dataset[tuple[Any, ...]]):
    """Sample ``i`` is row ``i`` of each tensor or array. A loader takes a whole batch at once."""

    def __init__(self, tensors: Sequence[Any]) -> None:
        _check_lengths(self, tensors)
        self.tensors = tensors

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        return tuple(x[index] for x in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


class ComposeDataset(Dataset[tuple[Any, ...]]):
    """Datasets of one length side by side: a sample has the fields of all of them."""

    def __init__(self, datasets: Iterable[Dataset[Any]]) -> None:
        self.datasets = _listed(self, datasets, streams=False)
        _check_lengths(self, self.datasets)

    def __getitem__(self, idx: int) -> tuple[Any, ...]:
        samples = (dataset[idx] for dataset in self.datasets)
        return tuple(x for it in samples for x in (it if isinstance(it, list | tuple) else [it]))

    def __len__(self) -> int:
        return len(self.datasets[0])


class ChainDataset(IterableDataset[Any]):
    """Streams, one after another."""

    def __init__(self, datasets: Iterable[IterableDataset[Any]]) -> None:
        self.datasets = _listed(self, datasets, streams=True)

    def __iter__(self) -> Iterator[Any]:
        return (sample for dataset in self.datasets for sample in dataset)


class ConcatDataset(Dataset[T]):
    """Datasets, one after another."""

    def __init__(self, datasets: Iterable[Dataset[T]]) -> None:
        self.datasets: list[Dataset[T]] = _listed(self, datasets, streams=False)
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, idx: int) -> T:
        if not -len(self) <= idx < len(self):
            raise IndexError(f"ConcatDataset has {len(self)} samples, so none at {idx}")
        idx %= len(self)
        part = bisect.bisect_right(self.cumulative_sizes, idx)
        return self.datasets[part][idx - self.cumulative_sizes[part - 1] if part else idx]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class Subset(Dataset[T]):
    """The samples of ``dataset`` at ``indices``."""

    def __init__(self, dataset: Dataset[T], indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: int) -> T:
        return self.dataset[self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


@named_in_errors
def random_split(
    dataset: Dataset[T], lengths: Sequence[float], generator: Generator | None = None
) -> list[Subset[T]]:
    """Deal the samples at random into subsets, of these lengths or fractions that add up to 1."""
    total = len(dataset)
    if not isinstance(generator, Generator | None):
        raise TypeError(f"generator must be a Generator, got {type(generator).__name__}")
    if math.isclose(sum(lengths), 1):
        counts = [math.floor(total * share) for share in lengths]
        for at in range(total - sum(counts)):
            counts[at % len(counts)] += 1
    else:
        counts = [as_int("each length", length) for length in lengths]
    if sum(counts) != total or min(lengths, default=0) < 0:
        raise ValueError(f"lengths must be from 0 up and add up to {total}, got {list(lengths)}")
    order = iter(shuffler(generator or default_generator).permutation(total).tolist())
    return [Subset(dataset, list(itertools.islice(order, count))) for count in counts]
