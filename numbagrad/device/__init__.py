"""Choosing the place where new tensors are made."""

from __future__ import annotations

import contextlib
import importlib.util
from collections.abc import Iterator
from typing import overload

from numbagrad.core import back_ends
from numbagrad.core.errors import named_in_errors
from numbagrad.core.modules import publish
from numbagrad.core.place import (
    DeviceName,
    Place,
    PlaceLike,
    as_place,
    default_place,
    device_at,
    set_default_place,
)
from numbagrad.core.tensor import Tensor
from numbagrad.device import cuda
from numbagrad.device.streams import Event, Stream, current_stream

__all__ = [
    "Event",
    "Stream",
    "cuda",
    "current_stream",
    "device_guard",
    "get_all_custom_device_type",
    "get_cudnn_version",
    "get_default_device",
    "get_device",
    "is_compiled_with_cuda",
    "is_compiled_with_custom_device",
    "is_compiled_with_distribute",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
    "set_default_device",
    "set_device",
    "synchronize",
]


@named_in_errors
def set_device(device: PlaceLike) -> Place:
    """From now on, make new tensors on a place such as ``"cpu"``, ``"gpu"`` or ``"gpu:1"``."""
    place = as_place(device)
    set_default_place(place)
    return place


@overload
def get_device() -> str: ...
@overload
def get_device(input: Tensor) -> int: ...
@named_in_errors
def get_device(input: Tensor | None = None) -> str | int:
    """The name of the current place: at first ``NUMBAGRAD_DEVICE``, or else ``"cpu"``.

    Given a tensor, it is the number of that tensor's GPU, or -1 on the CPU.
    """
    return default_place()._name if input is None else input.get_device()


def get_default_device() -> DeviceName:
    """The current place, as ``Tensor.device`` names it."""
    return DeviceName()


@named_in_errors
def set_default_device(device: PlaceLike | int | None) -> None:
    """``set_device``; a number is that GPU, and None the CPU."""
    set_device(DeviceName("cpu" if device is None else device))


@contextlib.contextmanager
def device_guard(device: PlaceLike) -> Iterator[None]:
    """Make ``device`` the current place, of every thread, until the block ends."""
    outer = default_place()
    set_device(device)
    try:
        yield
    finally:
        set_default_place(outer)


@named_in_errors
def synchronize(device: PlaceLike | None = None) -> None:
    """Wait until a device, by default the current one, has run all that it was given."""
    device_at(device).synchronize()


def is_compiled_with_cuda() -> bool:
    """Whether a GPU can be used. Nothing is compiled ahead, so this looks for the device itself."""
    return cuda.device_count() > 0


def is_compiled_with_rocm() -> bool:
    """False: there is no back end for AMD's GPUs."""
    return False


def is_compiled_with_xpu() -> bool:
    """False: there is no back end for XPUs."""
    return False


def is_compiled_with_custom_device(device_type: str) -> bool:
    """Whether an installed package provides places of this kind. It is not loaded."""
    return back_ends.is_plug_in(device_type)


def get_all_custom_device_type() -> list[str]:
    """The kinds of place that installed packages provide."""
    return back_ends.plug_ins()


def is_compiled_with_distribute() -> bool:
    """Whether mpi4py, which training across processes needs, is installed."""
    return importlib.util.find_spec("mpi4py") is not None


def get_cudnn_version() -> None:
    """None: cuDNN is not used."""


publish(__name__, DeviceName, Event, Place, Stream)
