"""The elements of tensors and arrays, on their way to a file and back, without a second copy."""

from __future__ import annotations

import math
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagrad.backend import seam
from numbagrad.backend.arrays import array_at
from numbagrad.backend.device import Storage
from numbagrad.backend.dtypes import BY_NAME, TENSOR_DTYPES, uint8
from numbagrad.backend.layout import Layout
from numbagrad.checkpoint.limits import checked_shape
from numbagrad.core import host
from numbagrad.core.maps import elements_of
from numbagrad.core.place import device_at
from numbagrad.core.tensor import Tensor, allocate, tensor_over
from numbagrad.ops.create.creation import to_tensor

BLOCK_BYTES = 1 << 20
TENSOR_DTYPE_NAMES = {dtype.name for dtype in TENSOR_DTYPES}


class Values:
    """What is to be written. Unless ``snapshot``, it is fetched when its turn comes."""

    def __init__(self, x: Tensor | NDArray[Any], snapshot: bool = False) -> None:
        self.source: Tensor | NDArray[Any]
        if isinstance(x, Tensor):
            self.dtype = x.dtype.numpy
            self.shape = checked_shape(x._layout.shape, self.dtype.itemsize)
            self.source = host.numpy(x) if snapshot else x.detach()
        else:
            self.dtype, self.shape = x.dtype, checked_shape(x.shape, x.itemsize)
            self.source = np.array(x, copy=snapshot or None)
        self.nbytes = math.prod(self.shape) * self.dtype.itemsize

    def blocks(self) -> Iterator[bytes]:
        """The elements in row-major order, a few at a time."""
        return _blocks(self.source, self.dtype.itemsize)


def _blocks(x: Tensor | NDArray[Any], itemsize: int) -> Iterator[bytes]:
    count = math.prod(x.shape)
    if count * itemsize <= BLOCK_BYTES or count == 1:
        yield (host.numpy(x) if isinstance(x, Tensor) else x).tobytes()
    elif x.shape[0] == 1:
        yield from _blocks(x[0], itemsize)
    else:
        rows = max(1, BLOCK_BYTES * x.shape[0] // (count * itemsize))
        for at in range(0, x.shape[0], rows):
            yield from _blocks(x[at : at + rows], itemsize)


class Rooms:
    """Tensor memory that arrays are read straight into. One tensor may then keep each piece."""

    def __init__(self, return_numpy: bool) -> None:
        self._return_numpy = return_numpy
        self._stay_here = not return_numpy and device_at() is device_at("cpu")
        self._unclaimed = weakref.WeakValueDictionary[int, Storage]()  # by address

    def make(self, nbytes: int) -> memoryview:
        if not (self._stay_here and nbytes):
            return np.empty(nbytes, np.uint8).data
        cpu = device_at("cpu")
        storage = allocate(Layout(cpu, uint8, (nbytes,)))._storage
        self._unclaimed[cpu.address(storage)] = storage
        return array_at(cpu.address(storage), (nbytes,), (1,), uint8.numpy, storage).data

    def loaded(self, array: NDArray[Any], name: str | None = None) -> Any:
        """A tensor, if it is wanted and has such a dtype."""
        if self._return_numpy or array.dtype.name not in TENSOR_DTYPE_NAMES:
            return array if array.flags.owndata else array.copy()
        storage = self._unclaimed.pop(array.ctypes.data, None)
        if storage is not None and array.flags.c_contiguous:
            layout = Layout(device_at("cpu"), BY_NAME[array.dtype.name], array.shape)
            x = tensor_over(storage, 0, layout)
            seam.report(seam.Step("upload", "load", [], elements_of([x]), (array,)))
        else:
            x = to_tensor(array)
        if name:
            x.name = name
        return x


def array_over(data: Any, dtype: np.dtype[Any], shape: Any, order: Any = "C") -> NDArray[Any]:
    """Bytes from a file, checked against their shape. The result may be read-only."""
    shape = checked_shape(shape, dtype.itemsize)
    if len(data) != math.prod(shape) * dtype.itemsize:
        raise ValueError(f"{len(data)} bytes are not an array of {dtype.name} {list(shape)}")
    flat = np.frombuffer(data, dtype)
    if not dtype.isnative:
        flat = flat.astype(dtype.newbyteorder("="))
    if dtype.kind == "b":
        flat = flat.view(np.uint8) != 0  # kernels count on 0 and 1
    elif dtype.kind == "U" and flat.view(np.uint32).max(initial=0) > 0x10FFFF:
        raise ValueError("an array holds text that is not Unicode")
    return flat.reshape(shape, order="F" if order == "F" else "C")
