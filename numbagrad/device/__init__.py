"""Choosing the place where new tensors are made."""

from __future__ import annotations

from numbagrad.core.errors import named_in_errors
from numbagrad.core.place import (
    Place,
    PlaceLike,
    as_place,
    default_place,
    device_at,
    set_default_place,
)
from numbagrad.device import cuda

__all__ = ["cuda", "get_device", "is_compiled_with_cuda", "set_device", "synchronize"]


@named_in_errors
def set_device(device: PlaceLike) -> Place:
    """Make new tensors on ``"cpu"``, ``"gpu"`` or ``"gpu:<number>"`` from now on."""
    place = as_place(device)
    set_default_place(place)
    return place


def get_device() -> str:
    """The name of the current place: at first ``NUMBAGRAD_DEVICE``, or else ``"cpu"``."""
    return default_place()._name


@named_in_errors
def synchronize(device: PlaceLike | None = None) -> None:
    """Wait until a device, by default the current one, has run all that it was given."""
    device_at(device).synchronize()


def is_compiled_with_cuda() -> bool:
    """Whether a GPU can be used. Nothing is compiled ahead, so this looks for the device itself."""
    return cuda.device_count() > 0
