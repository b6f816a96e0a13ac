"""Readers: functions that give an iterable of samples."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from numbagrad.core.errors import named_in_errors
from numbagrad.dispatch.arguments import as_int

T = TypeVar("T")


@named_in_errors
def batch(
    reader: Callable[[], Iterable[T]], batch_size: int, drop_last: bool = False
) -> Callable[[], Iterator[list[T]]]:
    """A reader of lists of ``batch_size`` samples; the last is shorter, unless it is dropped."""
    size = as_int("batch_size", batch_size)
    if size < 1:
        raise ValueError(f"batch_size must be at least 1, got {size}")

    def batches() -> Iterator[list[T]]:
        samples = iter(reader())
        while group := list(itertools.islice(samples, size)):
            if len(group) == size or not drop_last:
                yield group

    return batches
