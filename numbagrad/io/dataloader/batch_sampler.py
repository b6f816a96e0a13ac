"""Samplers that give the indices of a batch at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np

from numbagrad import distributed
from numbagrad.io.dataloader.dataset import IterableDataset
from numbagrad.io.dataloader.sampler import (
    RandomSampler,
    Sampler,
    SequenceSampler,
    at_least,
    in_batches,
)


class BatchSampler(Sampler[list[int]]):
    """Lists of indices, from a ``dataset`` in order or shuffled, or else from a ``sampler``."""

    def __init__(
        self,
        dataset: Sized | None = None,
        sampler: Iterable[int] | None = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        if (dataset is None) == (sampler is None) or (shuffle and dataset is None):
            raise ValueError(
                "BatchSampler: give a dataset, perhaps with shuffle, or else a sampler"
            )
        if isinstance(dataset, IterableDataset):
            raise TypeError("BatchSampler: an IterableDataset has no indices")
        self.sampler: Any = sampler
        if dataset is not None:
            self.sampler = RandomSampler(dataset) if shuffle else SequenceSampler(dataset)
        self.batch_size = at_least(1, self, "batch_size", batch_size)
        self.shuffle, self.drop_last = shuffle, drop_last

    def _batches_in(self, samples: int) -> int:
        return samples // self.batch_size if self.drop_last else -(-samples // self.batch_size)

    def __iter__(self) -> Iterator[list[int]]:
        return in_batches(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return self._batches_in(len(self.sampler))


class DistributedBatchSampler(BatchSampler):
    """This rank's batches. The first samples are repeated, if need be, to give all ranks as many.

    Every rank must shuffle alike, so the order depends on ``epoch`` alone, which a pass advances.
    ``Model.fit`` draws it from the first rank's ``seed``.
    """

    def __init__(
        self,
        dataset: Sized,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        ranks = distributed.get_world_size() if num_replicas is None else num_replicas
        self.nranks = at_least(1, self, "num_replicas", ranks)
        self.local_rank = at_least(
            0, self, "rank", distributed.get_rank() if rank is None else rank
        )
        if self.local_rank >= self.nranks:
            raise ValueError(f"DistributedBatchSampler: no rank {self.local_rank} among {ranks}")
        self.batch_size = at_least(1, self, "batch_size", batch_size)
        self.dataset, self.shuffle, self.drop_last, self.epoch = dataset, shuffle, drop_last, 0
        self.num_samples = -(-len(dataset) // self.nranks)
        self.total_size = self.num_samples * self.nranks

    def set_epoch(self, epoch: int) -> None:
        """Choose the order of the next pass."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[list[int]]:
        order = np.resize(np.arange(len(self.dataset)), self.total_size)
        if self.shuffle:
            np.random.RandomState(self.epoch).shuffle(order)
            self.epoch += 1
        # Each step's samples are consecutive, so together the ranks see one process's batches.
        step = self.batch_size * self.nranks
        for start in range(0, len(self) * step, step):
            yield order[start : start + step].reshape(self.nranks, -1)[self.local_rank].tolist()

    def __len__(self) -> int:
        return self._batches_in(self.num_samples)
