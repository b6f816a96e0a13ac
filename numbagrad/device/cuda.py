"""GPU memory. ``device`` is a number, a name or a place; by default the current GPU."""

from __future__ import annotations

from typing import Any

from numbagrad.core import back_ends
from numbagrad.core.errors import named_in_errors
from numbagrad.core.place import CUDAPlace, PlaceLike, as_place, default_place, device_at
from numbagrad.device.streams import Event, Stream, current_stream

__all__ = [
    "Event",
    "Stream",
    "current_stream",
    "device_count",
    "empty_cache",
    "max_memory_allocated",
    "max_memory_reserved",
    "memory_allocated",
    "memory_reserved",
    "reset_max_memory_allocated",
    "reset_max_memory_reserved",
    "synchronize",
]

Gpu = PlaceLike | int | None


def device_count() -> int:
    """How many GPUs can be used: 0 without the ``cuda`` extra or a driver."""
    return back_ends.gpu_count()


def _gpu(device: Gpu) -> Any:
    if device is None:
        device = default_place() if default_place().is_gpu_place() else "gpu"
    place = CUDAPlace(device) if isinstance(device, int) else as_place(device)
    if not place.is_gpu_place():
        raise ValueError(f"{place} is not a GPU")
    return device_at(place)


@named_in_errors
def synchronize(device: Gpu = None) -> None:
    """Wait until the GPU has run all that it was given."""
    _gpu(device).synchronize()


def empty_cache() -> None:
    """Give the current GPU's idle memory back to the driver; without a GPU, do nothing."""
    if device_count():
        _gpu(None).pool.empty_cache()


@named_in_errors
def memory_allocated(device: Gpu = None) -> int:
    """The bytes that tensors hold."""
    return int(_gpu(device).pool.memory_allocated())


@named_in_errors
def max_memory_allocated(device: Gpu = None) -> int:
    """The peak of ``memory_allocated``."""
    return int(_gpu(device).pool.max_memory_allocated())


@named_in_errors
def memory_reserved(device: Gpu = None) -> int:
    """The bytes taken from the driver, in use or idle."""
    return int(_gpu(device).pool.memory_reserved())


@named_in_errors
def max_memory_reserved(device: Gpu = None) -> int:
    """The peak of ``memory_reserved``."""
    return int(_gpu(device).pool.max_memory_reserved())


@named_in_errors
def reset_max_memory_allocated(device: Gpu = None) -> None:
    """Start ``max_memory_allocated`` again from the present figure."""
    _gpu(device).pool.reset_max_memory_allocated()


@named_in_errors
def reset_max_memory_reserved(device: Gpu = None) -> None:
    """Start ``max_memory_reserved`` again from the present figure."""
    _gpu(device).pool.reset_max_memory_reserved()
