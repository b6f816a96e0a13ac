"""The loader and its workers. Paddle programs import ``collate`` by this path."""

# ruff: noqa: F401
from numbagrad.io.dataloader.batch_sampler import BatchSampler, DistributedBatchSampler
from numbagrad.io.dataloader.dataset import (
    ChainDataset,
    ComposeDataset,
    ConcatDataset,
    Dataset,
    IterableDataset,
    Subset,
    TensorDataset,
    random_split,
)
from numbagrad.io.dataloader.sampler import (
    RandomSampler,
    Sampler,
    SequenceSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)
from numbagrad.io.dataloader.worker import get_worker_info
