"""The CUDA array interface, by which Numba and CuPy share GPU memory."""

from __future__ import annotations

from typing import Any

import numpy as np

from numbagrad.backend.dtypes import bfloat16
from numbagrad.backend.layout import byte_strides
from numbagrad.core.capsules import DEFAULT_STREAM
from numbagrad.core.dtype import as_dtype
from numbagrad.core.place import CUDAPlace, default_place, device_at
from numbagrad.core.sharing import borrow, foreign_layout, lent_address
from numbagrad.core.tensor import Tensor, method


def __cuda_array_interface__(x: Tensor) -> dict[str, Any]:
    layout = x._layout
    if not x.place.is_gpu_place():
        raise AttributeError(f"a tensor on {x.place} has no __cuda_array_interface__")
    if x._edge is not None:
        raise RuntimeError("a tensor that gets gradients cannot be exported; use detach()")
    if layout.dtype is bfloat16:
        raise TypeError("__cuda_array_interface__ cannot describe bfloat16; use DLPack")
    layout.device.synchronize()  # PyTorch ignores "stream", and its own stream is not known
    return {
        "version": 3,
        "shape": layout.shape,
        "strides": None if layout.contiguous else tuple(byte_strides(layout)),
        "typestr": layout.dtype.numpy.str,
        "data": (lent_address(x) if layout.size else 0, False),
        "stream": layout.device.stream,
    }


method()(property(__cuda_array_interface__))


def from_cuda_array(array: Any, may_copy: bool) -> Tensor:
    """A leaf over the memory of an object with ``__cuda_array_interface__``."""
    given = array.__cuda_array_interface__
    (address, read_only), dtype = given["data"], np.dtype(given["typestr"])
    device: Any = device_at(None if default_place().is_gpu_place() else CUDAPlace(0))
    if address:
        device = device_at(CUDAPlace(device.index_holding(address)))
    layout = foreign_layout(device, as_dtype(dtype), given["shape"], given.get("strides"))
    if layout is None or not dtype.isnative or given.get("mask") is not None:
        raise BufferError("a masked, byte-swapped or misaligned CUDA array cannot be a tensor")
    device.follow(given.get("stream") or DEFAULT_STREAM)  # Numba names none for its default one
    return borrow(address, layout, array, not read_only, may_copy)
