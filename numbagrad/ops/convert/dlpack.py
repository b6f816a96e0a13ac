"""Exchanging tensors with other libraries by DLPack, without a copy."""

from __future__ import annotations

from typing import Any

import numpy as np

from numbagrad.backend.layout import Layout
from numbagrad.core import capsules
from numbagrad.core.maps import copy_of
from numbagrad.core.place import CPUPlace, CUDAPlace, Place, PlaceLike, device_at
from numbagrad.core.sharing import borrow, lend
from numbagrad.core.tensor import Tensor, method
from numbagrad.dispatch.arguments import as_int
from numbagrad.dispatch.classes import AS_GIVEN, CREATES
from numbagrad.dispatch.keywords import FACTORY
from numbagrad.dispatch.registry import op
from numbagrad.primitives.transfer import on_device

_CPU, _CUDA, _PINNED = 1, 2, 3  # device types


def _place(device_type: int, index: int | None) -> Place:
    if device_type in (_CPU, _PINNED):
        return CPUPlace()
    if device_type == _CUDA:
        return CUDAPlace(index or 0)
    raise BufferError(f"no place has DLPack's device type {device_type}")


@method()
def __dlpack_device__(x: Tensor) -> tuple[int, int]:
    place = x.place
    if place.is_custom_place():
        raise BufferError(f"DLPack cannot describe memory on {place}")
    return _CPU if place.is_cpu_place() else _CUDA, place._index or 0


@op(method=True, writes=True, anomaly=CREATES)
def __dlpack__(
    x: Tensor,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    if x._edge is not None:
        raise BufferError("a tensor that gets gradients cannot be exported; use detach()")
    device = x._layout.device if dl_device is None else device_at(_place(*dl_device))
    if device is not x._layout.device and copy is False:
        raise BufferError(f"a tensor on {x.place} cannot reach {device} without a copy")
    sent = on_device(x, device)
    backwards = min(x._layout.strides, default=0) < 0  # PyTorch cannot take these
    if sent is x and (copy or (copy is None and backwards)):
        sent = copy_of(x)

    # NumPy makes the capsule, for its deleter: one in Python would run while exceptions are
    # pending, and after the interpreter has ended. It reads no element, so any address will do.
    where, dtype = __dlpack_device__(sent), x._layout.dtype
    stand_in = np.dtype("c16" if dtype.itemsize == 16 else f"u{dtype.itemsize}")
    capsule = lend(sent, stand_in).__dlpack__(max_version=max_version)
    managed = capsules.contents(capsule)
    managed.tensor.device_type, managed.tensor.device_id = where
    managed.tensor.code = capsules.TYPE_CODES[dtype]
    managed.flags = 0 if sent is x else capsules.COPIED
    if not x._layout.size:
        managed.tensor.data = None

    if device.stream is not None and stream != capsules.NO_STREAM:
        if stream is not None and as_int("stream", stream) < 1:
            raise ValueError(f"stream must be None, -1 or a CUDA stream, got {stream}")
        device.precede(stream or capsules.DEFAULT_STREAM)
    return capsule


@op("tensor", autocast=AS_GIVEN, anomaly=CREATES)
def to_dlpack(x: Tensor) -> Any:
    """A DLPack capsule over the tensor's memory, for one use. Prefer passing the tensor itself."""
    capsule = __dlpack__(x.detach(), stream=capsules.NO_STREAM)
    x._layout.device.synchronize()  # the consumer's stream is not known
    return capsule


def _capsule_of(producer: Any, copy: bool | None) -> Any:
    device = device_at(_place(*producer.__dlpack_device__()))
    options = {} if device.stream is None else {"stream": device.stream}

    def export() -> Any:
        try:
            return producer.__dlpack__(**options, max_version=(1, 0), copy=copy)
        except TypeError:  # it predates these arguments
            return producer.__dlpack__(**options)

    return device.as_current(export)  # PyTorch exports only from the current GPU


@op("tensor", keywords=FACTORY, autocast=AS_GIVEN, anomaly=CREATES)
def from_dlpack(
    dlpack: Any, *, device: PlaceLike | None = None, copy: bool | None = None
) -> Tensor:
    """A leaf over the memory of an object with ``__dlpack__``, or of a DLPack capsule.

    It is a copy if ``copy`` is true, ``device`` is another place, or the memory is read-only or
    broadcast. With ``copy=False`` those raise BufferError.
    """
    is_capsule = not hasattr(dlpack, "__dlpack__")
    capsule = dlpack if is_capsule else _capsule_of(dlpack, False if copy is False else None)
    managed = capsules.contents(capsule)
    given = managed.tensor
    source = device_at(_place(given.device_type, given.device_id))
    target = source if device is None else device_at(device)
    if target is not source and copy is False:
        raise BufferError(f"memory on {source} cannot reach {target} without a copy")
    strides = tuple(given.strides[: given.ndim]) if given.strides else None
    layout = Layout(source, given.dtype(), tuple(given.shape[: given.ndim]), strides)
    if is_capsule and source.stream is not None:
        source.follow(capsules.DEFAULT_STREAM)  # its producer could not be told of our stream
    address, writable = (
        (given.data or 0) + given.byte_offset,
        not managed.flags & capsules.READ_ONLY,
    )
    x = borrow(address, layout, capsules.Claim(capsule), writable, may_copy=copy is not False)
    return copy_of(x) if copy and target is source else on_device(x, target)
