"""The loader and its workers. Paddle programs import ``collate`` by this path."""

from numbagrad.io.dataloader.batch_sampler import (
    BatchSampler as BatchSampler,
    DistributedBatchSampler as DistributedBatchSampler,
)
from numbagrad.io.dataloader.dataset import (
    ChainDataset as ChainDataset,
    ComposeDataset as ComposeDataset,
    ConcatDataset as ConcatDataset,
    Dataset as Dataset,
    IterableDataset as IterableDataset,
    Subset as Subset,
    TensorDataset as TensorDataset,
    random_split as random_split,
)
from numbagrad.io.dataloader.sampler import (
    RandomSampler as RandomSampler,
    Sampler as Sampler,
    SequenceSampler as SequenceSampler,
    SubsetRandomSampler as SubsetRandomSampler,
    WeightedRandomSampler as WeightedRandomSampler,
)
from numbagrad.io.dataloader.worker import get_worker_info as get_worker_info
