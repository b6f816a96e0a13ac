"""From a list of samples to a batch of tensors."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from numbagrad.core.errors import named_in_errors
from numbagrad.core.place import Place
from numbagrad.core.tensor import Tensor
from numbagrad.ops.create.creation import to_tensor
from numbagrad.ops.shape.joining import stack


@named_in_errors
def default_collate_fn(batch: Sequence[Any]) -> Any:
    """Stack the samples field by field, through dicts, lists and tuples.

    Tensors give a tensor, arrays and numbers an array, and strings stay as they are.
    """
    if not len(batch):
        raise ValueError("the batch is empty")
    first = batch[0]
    if isinstance(first, np.ndarray | Tensor):
        for sample in batch:
            if getattr(sample, "shape", None) != first.shape:
                raise ValueError(
                    f"samples differ in shape, {list(first.shape)} and {list(np.shape(sample))}; "
                    "pad them, or give the loader a collate_fn"
                )
        return stack(list(batch)) if isinstance(first, Tensor) else np.array(batch)
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, numbers.Number | np.generic):
        return np.array(batch)
    if isinstance(first, Mapping):
        return {key: default_collate_fn([sample[key] for sample in batch]) for key in first}
    if not isinstance(first, Sequence):
        raise TypeError(
            "a sample must consist of tensors, arrays, numbers, strings, dicts and lists, "
            f"got {type(first).__name__}; give the loader a collate_fn"
        )
    if len(lengths := set(map(len, batch))) > 1:
        raise ValueError(f"samples differ in their number of fields: {sorted(lengths)}")
    return [default_collate_fn(field) for field in zip(*batch, strict=True)]


def as_tensors(batch: Any, place: Place) -> Any:
    """Arrays of numbers become tensors on ``place``, and tuples become lists."""
    if isinstance(batch, np.ndarray):
        return batch if batch.dtype.kind in "OUSMm" else to_tensor(batch, place=place)
    if isinstance(batch, Tensor):
        return batch.to(place)
    if isinstance(batch, Mapping):
        return {key: as_tensors(field, place) for key, field in batch.items()}
    if isinstance(batch, list | tuple):
        return [as_tensors(field, place) for field in batch]
    return batch
