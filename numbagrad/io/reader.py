"""The loader, which joins a dataset, a sampler and perhaps some worker processes."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from numbagrad.core.place import PlaceLike, as_place, default_place
from numbagrad.dispatch.arguments import as_real
from numbagrad.io.dataloader.batch_sampler import BatchSampler
from numbagrad.io.dataloader.collate import as_tensors, default_collate_fn
from numbagrad.io.dataloader.dataset import IterableDataset
from numbagrad.io.dataloader.fetching import BadBatch, Fetcher, attempt, row_fetcher
from numbagrad.io.dataloader.sampler import at_least, one_pass
from numbagrad.io.randomness import seed_for_pass, shuffler

if TYPE_CHECKING:
    from numbagrad.io.dataloader.pool import Pool


class DataLoader:
    """Each pass over it gives a dataset's samples as batches of tensors on ``places``.

    ``batch_sampler`` replaces ``batch_size``, ``shuffle`` and ``drop_last``. With
    ``batch_size=None``, samples come one by one. ``collate_fn`` makes a batch of a list of samples.

    ``num_workers`` processes make the batches, up to ``prefetch_factor`` ahead each, in the same
    order. Each calls ``worker_init_fn(id)`` once. They last for one pass, unless
    ``persistent_workers``. A ``timeout`` other than 0 is the most seconds to wait for a batch.

    An exception in making a batch is raised when that batch is due, and the pass can go on with the
    next. If a stream, a sampler or a worker fails, each further ``next`` raises RuntimeError.

    ``feed_list`` and ``return_list``, which are for static graphs, and the hints
    ``use_buffer_reader``, ``reader_buffer_size`` and ``use_shared_memory``, have no effect.
    """

    def __init__(
        self,
        dataset: Any,
        feed_list: Sequence[Any] | None = None,
        places: PlaceLike | Sequence[PlaceLike] | None = None,
        return_list: bool = True,
        batch_sampler: Iterable[Sequence[int]] | None = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        reader_buffer_size: int = 2,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: float = 0,
        worker_init_fn: Callable[[int], object] | None = None,
        persistent_workers: bool = False,
    ) -> None:
        self._is_stream = isinstance(dataset, IterableDataset)
        if self._is_stream and (shuffle or batch_sampler is not None):
            raise ValueError("DataLoader: an IterableDataset takes no shuffle or batch_sampler")
        if batch_sampler is not None:
            if batch_size not in (1, None) or shuffle or drop_last:
                raise ValueError(
                    "DataLoader: with a batch_sampler, leave batch_size, shuffle and drop_last out"
                )
            batch_size = None
        if batch_size is not None:
            batch_size = at_least(1, self, "batch_size", batch_size)
            if not self._is_stream:
                batch_sampler = BatchSampler(dataset, None, shuffle, batch_size, drop_last)
        listed: Any = places if isinstance(places, list | tuple) else [places or default_place()]
        if len(listed) != 1:
            raise ValueError(f"DataLoader: expected one place, got {places}")
        self.timeout = as_real("DataLoader: timeout", timeout)
        if not self.timeout >= 0:
            raise ValueError(f"DataLoader: timeout must be at least 0, got {timeout}")
        self.dataset, self.places = dataset, [as_place(listed[0])]
        self.batch_sampler: Any = batch_sampler
        self.batch_size, self.drop_last, self.collate_fn = batch_size, drop_last, collate_fn
        self.num_workers = at_least(0, self, "num_workers", num_workers)
        self.prefetch_factor = at_least(1, self, "prefetch_factor", prefetch_factor)
        self.worker_init_fn = worker_init_fn
        self._shuffle, self._persistent_workers = shuffle, persistent_workers
        self._idle_pool: Pool | None = None

    def __len__(self) -> int:
        if self._is_stream:
            raise TypeError("a DataLoader over an IterableDataset has no len()")
        return len(self.dataset if self.batch_sampler is None else self.batch_sampler)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_idle_pool": None}

    def __call__(self) -> Iterator[Any]:
        """The same as ``iter(loader)``."""
        return iter(self)

    def __iter__(self) -> Iterator[Any]:
        batched = self.batch_sampler is not None or self.batch_size is not None
        collate = self.collate_fn or (default_collate_fn if batched else None)
        fetcher = Fetcher(self.dataset, collate, batched, self.batch_size, self.drop_last)
        seed = seed_for_pass(self.num_workers > 0)
        requests = self._requests()
        rows = row_fetcher(self.dataset) if collate is default_collate_fn and batched else None
        if self.num_workers and (rows is None or self.worker_init_fn is not None):
            return _Pass(self, self._from_workers(fetcher, requests, seed))
        if self._is_stream:
            return _Pass(self, fetcher.stream())
        fetch = rows or fetcher.fetch
        return _Pass(self, (attempt(fetch, indices) for indices in requests))

    def _requests(self) -> Iterator[Any]:
        if self._is_stream:
            return itertools.repeat(None)
        if self.batch_sampler is not None:
            return one_pass(self.batch_sampler)
        count = len(self.dataset)
        return iter(shuffler().permutation(count).tolist() if self._shuffle else range(count))

    def _from_workers(self, fetcher: Fetcher, requests: Iterator[Any], seed: int) -> Iterator[Any]:
        """A pass has its pool to itself, so passes over one loader may overlap."""
        from numbagrad.io.dataloader.pool import Pool

        idle, self._idle_pool = self._idle_pool, None
        if idle is not None and idle.owner == os.getpid():
            pool = idle
        else:
            pool = Pool(fetcher, self.num_workers, self.worker_init_fn)
        pool.begin(requests, seed, self.prefetch_factor, self.timeout)

        def batches() -> Iterator[Any]:
            try:
                yield from pool.batches(requests, self.timeout)
            finally:
                if self._persistent_workers and pool.close.alive and self._idle_pool is None:
                    self._idle_pool = pool
                else:
                    pool.close()

        return batches()


class _Pass:
    def __init__(self, loader: DataLoader, batches: Iterator[Any]) -> None:
        self._loader, self._batches = loader, batches
        self._broken_by: str | None = None

    def __iter__(self) -> _Pass:
        return self

    def __next__(self) -> Any:
        if self._broken_by is not None:
            raise RuntimeError(f"DataLoader: this pass cannot go on after {self._broken_by}")
        try:
            batch = next(self._batches)
        except StopIteration:
            raise
        except BaseException as error:
            self._broken_by = repr(error)
            raise
        if not isinstance(batch, BadBatch):
            return as_tensors(batch, self._loader.places[0])
        try:
            raise batch.error
        finally:
            del batch.error, self  # or the traceback would keep the workers alive

    def __len__(self) -> int:
        return len(self._loader)
