"""Making one batch, which is the same work in the main process and in a worker."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from numbagrad.core.nests import map_leaves
from numbagrad.core.tensor import Tensor
from numbagrad.io.dataloader.dataset import Subset, TensorDataset
from numbagrad.io.dataloader.sampler import in_batches
from numbagrad.ops.create.creation import to_tensor


@dataclasses.dataclass
class BadBatch:
    """Takes the place of a batch that could not be made. The pass can go on after it."""

    error: Exception


def attempt(make: Callable[[Any], Any], source: Any) -> Any:
    """``make(source)``, or a ``BadBatch``."""
    try:
        try:
            return make(source)
        except StopIteration as stop:  # a loop would take it for the end of the pass
            raise RuntimeError("DataLoader: making a batch raised StopIteration") from stop
    except Exception as error:
        return BadBatch(error)


def _as_it_is_now(sample: Any) -> Any:
    """A dataset may refill one array for each sample, before the batch is collated."""
    return map_leaves(lambda x: x.copy("K") if type(x) is np.ndarray else x, sample)


@dataclasses.dataclass
class Fetcher:
    dataset: Any
    collate: Callable[[Any], Any] | None
    batched: bool
    batch_size: int | None  # of a stream
    drop_last: bool

    def _collated(self, samples: Any) -> Any:
        return samples if self.collate is None else self.collate(samples)

    def fetch(self, indices: Any) -> Any:
        dataset = self.dataset
        if not self.batched:
            return self._collated(dataset[indices])
        return self._collated([_as_it_is_now(dataset[at]) for at in indices])

    def stream(self) -> Iterator[Any]:
        """An exception in the dataset ends this, since it ends a generator."""
        samples = self.dataset
        if self.batch_size is not None:
            samples = in_batches(map(_as_it_is_now, samples), self.batch_size, self.drop_last)
        for each in samples:
            yield attempt(self._collated, each)


def row_fetcher(dataset: Any) -> Callable[[Any], list[Any]] | None:
    """If the samples are just rows of tensors, a batch takes one gather from each."""
    getter = getattr(type(dataset), "__getitem__", None)
    if getter is Subset.__getitem__:
        whole, chosen = row_fetcher(dataset.dataset), dataset.indices
        return whole and (lambda indices: whole([chosen[at] for at in indices]))
    if getter is not TensorDataset.__getitem__:
        return None
    if not all(isinstance(x, Tensor | np.ndarray) for x in dataset.tensors):
        return None

    def fetch(indices: Any) -> list[Any]:
        rows = np.asarray(indices)
        return [
            x[to_tensor(rows, place=x.place) if isinstance(x, Tensor) else rows]
            for x in dataset.tensors
        ]

    return fetch
