"""Memory that tensors share with other libraries.

Ops tell overlap, and count writes, by the storage. So memory that is borrowed twice, or lent and
borrowed back, should get the storage that it has already.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from numbagrad.backend import seam
from numbagrad.backend.arrays import array_at
from numbagrad.backend.device import Device, Storage
from numbagrad.backend.dtypes import BY_NAME, TENSOR_DTYPES, DType
from numbagrad.backend.layout import Layout, byte_strides
from numbagrad.backend.weak import WeakValues
from numbagrad.core.exposure import expose, expose_on_loan
from numbagrad.core.maps import copy_of, elements_of
from numbagrad.core.place import device_at
from numbagrad.core.tensor import Tensor, allocate, tensor_over

Bounds = tuple[int, int]  # a half-open range of addresses

_storages = WeakValues[tuple[Device, Bounds], Storage]()


def _bounds(address: int, layout: Layout) -> Bounds:
    low, high = layout.span()
    return address + low, address + high


def _on_loan(x: Tensor) -> Tensor:
    if seam.watchers:
        seam.report(seam.Step("loan", "loan", elements_of([x]), elements_of([x])))
    return x


def _address(x: Tensor) -> int:
    device = x._layout.device
    address = device.address(x._storage) + x._offset
    _storages[device, _bounds(address, x._layout)] = x._storage
    _on_loan(x)
    return address


def lent_address(x: Tensor) -> int:
    """The address of the first element, for a library that may write there at any later time."""
    expose(x._storage, x._layout.device)
    return _address(x)


def lend(x: Tensor, dtype: np.dtype[Any], writable: bool = True) -> NDArray[Any]:
    """An array at the tensor's address. While it lives, no pool gets that memory back."""
    layout = x._layout
    owner = expose_on_loan(x._storage, layout.device) if writable and layout.size else x._storage
    return array_at(_address(x), layout.shape, byte_strides(layout), dtype, owner, writable)


def _has_distinct_elements(layout: Layout) -> bool:
    """False if they may overlap, as broadcast ones do; writing to those would be a race."""
    reach = 0
    for stride, size in sorted(zip(map(abs, layout.strides), layout.shape, strict=True)):
        if size > 1 and stride <= reach:
            return False
        reach += (size - 1) * stride
    return True


def foreign_layout(
    device: Device, dtype: DType, shape: Sequence[int], strides: Sequence[int] | None
) -> Layout | None:
    """From strides in bytes; None if they are not whole elements."""
    if strides is None:
        return Layout(device, dtype, tuple(shape))
    if any(stride % dtype.itemsize for stride in strides):
        return None
    return Layout(device, dtype, tuple(shape), tuple(s // dtype.itemsize for s in strides))


def _over(address: int, layout: Layout, owner: object, bounds: Bounds) -> Tensor:
    if not layout.size:
        return allocate(layout)
    device, (low, high) = layout.device, bounds
    storage = _storages.get((device, bounds))
    if storage is None:
        storage = _storages.setdefault((device, bounds), device.adopt(low, high - low, owner))
    expose(storage, device)
    return _on_loan(tensor_over(storage, address - device.address(storage), layout))


def borrow(address: int, layout: Layout, owner: object, writable: bool, may_copy: bool) -> Tensor:
    """A leaf over memory that lasts as long as ``owner``; a copy if it is not ours to write."""
    if layout.size and (not address or address % layout.dtype.itemsize):
        raise BufferError(f"{address:#x} is not the address of an aligned {layout.dtype.name}")
    x = _over(address, layout, owner, _bounds(address, layout))
    if writable and _has_distinct_elements(layout):
        return x
    if not may_copy:
        raise BufferError("read-only or broadcast memory cannot be used without a copy")
    return copy_of(x)


def borrow_array(array: NDArray[Any]) -> Tensor | None:
    """A leaf over the array's memory, if that can be a tensor's as it lies."""
    dtype, usable = BY_NAME.get(array.dtype.name), array.flags.writeable and array.flags.aligned
    if dtype not in TENSOR_DTYPES or not (usable and array.dtype.isnative):
        return None
    layout = foreign_layout(device_at("cpu"), dtype, array.shape, array.strides)
    if layout is None or not _has_distinct_elements(layout):
        return None
    address = array.ctypes.data
    low, high = bounds = _bounds(address, layout)
    if isinstance(array.base, np.ndarray):  # all the views of one array get one storage
        whole = byte_bounds(array.base)
        bounds = whole if whole[0] <= low and high <= whole[1] else bounds
    return _over(address, layout, array, bounds)
