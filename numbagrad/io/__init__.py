"""Datasets, samplers, and the loader that makes batches of tensors from them."""

from numbagrad.core.modules import add_paths
from numbagrad.io.dataloader.collate import default_collate_fn
from numbagrad.io.dataloader.loader import DataLoader
from numbagrad.io.dataloader.worker import get_worker_info
from numbagrad.io.datasets import (
    ChainDataset,
    ComposeDataset,
    ConcatDataset,
    Dataset,
    IterableDataset,
    Subset,
    TensorDataset,
    random_split,
)
from numbagrad.io.samplers import (
    BatchSampler,
    DistributedBatchSampler,
    RandomSampler,
    Sampler,
    SequenceSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)

__all__ = [
    "BatchSampler",
    "ChainDataset",
    "ComposeDataset",
    "ConcatDataset",
    "DataLoader",
    "Dataset",
    "DistributedBatchSampler",
    "IterableDataset",
    "RandomSampler",
    "Sampler",
    "SequenceSampler",
    "Subset",
    "SubsetRandomSampler",
    "TensorDataset",
    "WeightedRandomSampler",
    "default_collate_fn",
    "get_worker_info",
    "random_split",
]

add_paths(__name__, "reader")
add_paths(f"{__name__}.dataloader", "batch_sampler dataset sampler", to=__name__)
