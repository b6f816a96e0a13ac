"""Moving values between tensors and Python."""

from __future__ import annotations

import functools
import itertools
import operator
import reprlib
import struct
from array import array as TypedArray
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagrad.backend import dtypes, seam
from numbagrad.backend.device import Device
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.layout import MAX_RANK, Layout, Shape
from numbagrad.core.dtype import as_dtype, dtype_or_default
from numbagrad.core.maps import check_fits, copy_of, elements_of
from numbagrad.core.tensor import Tensor, allocate, method, no_room_for, tensor_over

MAX_LISTED = 1 << 31  # items in nested lists

# For a few numbers on the CPU, ``struct`` is several times quicker than a NumPy array is to make.
_CODES = {
    dtypes.BY_NAME[np.dtype(code).name]: code
    for code in ("?", "B", "b", "h", "i", "q", "e", "f", "d")
}
_READERS = {dtype: struct.Struct(code).unpack_from for dtype, code in _CODES.items()}
_PACKED_AS = {
    bool: {dtypes.bool_},
    int: {dtype for dtype in _CODES if dtype.kind is Kind.INTEGER},
    float: {dtypes.float32, dtypes.float64},
}
_BY_NUMPY = {np.dtype(code): dtype for dtype, code in _CODES.items()}
_OWN_DTYPES = {bool: dtypes.bool_, int: dtypes.int64}
_FEW_NUMBERS = 1024


def _first_item(data: Any) -> Any:
    """Of nested sequences, which are refused if too deep or too large.

    NumPy would first visit every item, and a list that holds itself twice has no end of them.
    """
    count = 1
    for _ in range(MAX_RANK + 1):
        if not isinstance(data, (list, tuple, range)) or not data:
            break
        count *= len(data)
        data = data[0]
    else:
        raise ValueError(f"the data is nested more than {MAX_RANK} deep, or holds itself")
    if count > MAX_LISTED:
        raise ValueError(f"lists may hold at most {MAX_LISTED} items, got {count}; use an array")
    return data


def array_of(data: Any) -> NDArray[Any]:
    """A number, an array, or nested sequences of them, in the dtype that NumPy finds."""
    first = _first_item(data)
    if type(first) is not np.ndarray and isinstance(first, np.ndarray):
        _check_unmasked(data)
    is_bfloat16 = isinstance(first, Tensor) and first.dtype is dtypes.bfloat16
    try:
        return np.asarray(_with_arrays(data) if is_bfloat16 else data)
    except (ValueError, RecursionError):
        raise ValueError(f"the data is ragged or nested too deeply: {reprlib.repr(data)}") from None


def _check_unmasked(data: Any) -> None:
    if isinstance(data, list | tuple):
        for each in data:
            _check_unmasked(each)
    elif np.ma.is_masked(data):
        raise TypeError("a Tensor has no masked elements; use the array's filled()")


def _with_arrays(data: Any) -> Any:
    """ml_dtypes cannot take an element from a 0-d tensor, as NumPy's own types can."""
    if isinstance(data, list | tuple):
        return [_with_arrays(each) for each in data]
    return numpy(data) if isinstance(data, Tensor) else data


def _has_own_dtype(data: Any) -> bool:
    """Whether the numbers come with a precision, as those of an array or a pandas Series do."""
    protocols = "__array__", "__array_interface__", "__array_struct__"
    return isinstance(data, memoryview | TypedArray) or any(hasattr(data, p) for p in protocols)


def _holds_double_tensors(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return any(map(_holds_double_tensors, data))
    return isinstance(data, Tensor) and dtypes.real_part(data.dtype) is dtypes.float64


@functools.lru_cache(_FEW_NUMBERS)
def _packer(device: Device, dtype: DType, shape: Shape) -> tuple[Layout, Callable[..., None]]:
    layout = Layout(device, dtype, shape)
    return layout, struct.Struct(f"{layout.size}{_CODES[dtype]}").pack_into


def _packed(data: Any, dtype: DType | None, device: Device) -> Tensor | None:
    """``from_host``, if the data is a few Python numbers of one type that need no conversion."""
    shape: Shape = ()
    items, kind = (data,), type(data)
    while kind is list or kind is tuple:
        size = len(items[0])
        if not 0 < size * len(items) <= _FEW_NUMBERS or len(shape) == MAX_RANK:
            return None
        if shape and set(map(len, items)) != {size}:
            return None
        items = tuple(itertools.chain.from_iterable(items)) if shape else data
        shape, kind = (*shape, size), type(items[0])
        if len(set(map(type, items))) > 1:
            return None
    if dtype is None:
        dtype = dtype_or_default(None) if kind is float else _OWN_DTYPES.get(kind)
    if dtype is None or dtype not in _PACKED_AS.get(kind, ()):
        return None
    layout, pack = _packer(device, dtype, shape)
    tensor = allocate(layout)
    try:
        pack(tensor._storage.buffer, 0, *items)
    except (struct.error, OverflowError):
        return None
    return tensor


def from_host(data: Any, dtype: DType | None, device: Device) -> Tensor:
    """A copy of a number, an array, or nested sequences of them."""
    if type(data) is np.ndarray:
        own = _BY_NUMPY.get(data.dtype)
        if own is not None and dtype in (None, own):
            return _uploaded(data, Layout(device, own, data.shape))
    elif device.in_host_memory and not seam.watchers:
        packed = _packed(data, dtype, device)
        if packed is not None:
            return packed
    array = array_of(data)
    if array.dtype.kind not in "biufc" and array.dtype.name != "bfloat16":
        what = f"{array.dtype} data" if isinstance(data, np.ndarray) else reprlib.repr(data)
        raise TypeError(f"expected numbers that fit in 64 bits, got {what}")
    from_python = not isinstance(data, np.ndarray | np.generic)
    if dtype is None:
        dtype = as_dtype(array.dtype)
        narrows = from_python and not _has_own_dtype(data)
        if narrows and isinstance(_first_item(data), Tensor):
            narrows = not _holds_double_tensors(data)
        if narrows and dtype is dtypes.float64:
            dtype = dtype_or_default(None)
        elif narrows and dtype is dtypes.complex128:
            dtype = dtypes.complex_of(dtype_or_default(None))
    elif from_python and dtype.kind is Kind.INTEGER and array.dtype.kind in "iu" and array.size:
        check_fits(int(array.min()), dtype)
        check_fits(int(array.max()), dtype)

    # Where NumPy's cast is undefined, warns or needs ml_dtypes, ours runs on the device.
    source = {"f": Kind.FLOAT, "V": Kind.FLOAT, "c": Kind.COMPLEX}.get(array.dtype.kind, Kind.BOOL)
    sent = dtype
    if source > dtype.kind or (dtype is dtypes.bfloat16 and array.dtype.name != "bfloat16"):
        sent = dtypes.complex128 if source is Kind.COMPLEX else dtypes.float64
    layout = Layout(device, sent, array.shape)
    with np.errstate(over="ignore"):
        tensor = _uploaded(array, layout)
    return tensor if sent is dtype else copy_of(tensor, layout.dense(dtype=dtype))


def _uploaded(array: NDArray[Any], layout: Layout) -> Tensor:
    try:
        storage = seam.upload(layout, np.asarray(array, layout.dtype.numpy, "C"))
    except MemoryError as error:
        raise no_room_for(layout, error) from None
    return tensor_over(storage, 0, layout)


def moved(x: Tensor, device: Device) -> Tensor:
    """A copy of the values on another device."""
    layout = Layout(device, x.dtype, x._layout.shape)
    bytes_only = _download(x, np.dtype(f"V{x.dtype.itemsize}"))
    return tensor_over(seam.upload(layout, bytes_only), 0, layout)


def on_host(name: str, compute: Callable[..., Sequence[Any]], *inputs: Tensor) -> list[Tensor]:
    """The results of a function from arrays to a sequence of them, on the place of the inputs."""
    dense = [x if x._layout.contiguous else copy_of(x) for x in inputs]
    return [tensor_over(*y) for y in seam.compute_on_host(name, compute, elements_of(dense))]


def _download(x: Tensor, dtype: np.dtype[Any]) -> NDArray[Any]:
    layout = x._layout
    if layout.contiguous and layout.size and layout.device.in_host_memory and not seam.watchers:
        return np.ndarray(layout.shape, dtype, x._storage.buffer, x._offset).copy()
    array = np.empty(layout.shape, dtype)
    if array.size:
        source = x if x._layout.contiguous else copy_of(x)
        seam.download(source._storage, source._offset, source._layout, array)
    return array


@method()
def numpy(x: Tensor) -> NDArray[Any]:
    """A copy of the values as a NumPy array. bfloat16 becomes ``ml_dtypes.bfloat16``."""
    return _download(x, x._layout.dtype.numpy)


def readable(x: Tensor) -> NDArray[Any]:
    if x._layout.dtype is not dtypes.bfloat16:
        return _download(x, x._layout.dtype.numpy)
    bits = _download(x, np.dtype(np.uint16)).astype(np.uint32)
    bits <<= 16
    return bits.view(np.float32)


@method()
def tolist(x: Tensor) -> Any:
    """The values as nested lists of Python numbers."""
    read = None if seam.watchers else _lister(x._layout)
    return readable(x).tolist() if read is None else read(x._storage.buffer, x._offset)


@functools.lru_cache(_FEW_NUMBERS)
def _lister(layout: Layout) -> Callable[[Any, int], Any] | None:
    """What reads the elements where they lie, from a buffer and an offset."""
    shape, code = layout.shape, _CODES.get(layout.dtype)
    if not (code and layout.size and layout.contiguous and layout.device.in_host_memory):
        return None
    if len(shape) == 1 and layout.size <= _FEW_NUMBERS:
        unpack = struct.Struct(f"{layout.size}{code}").unpack_from
        return lambda buffer, offset: [*unpack(buffer, offset)]
    dtype = layout.dtype.numpy
    return lambda buffer, offset: np.ndarray(shape, dtype, buffer, offset).tolist()


def integer_of(value: Any) -> int:
    """``operator.index``, which here also takes any tensor of one integer or bool."""
    if isinstance(value, Tensor) and value._layout.size == 1 and value.dtype.kind <= Kind.INTEGER:
        return int(item(value))
    return operator.index(value)


def quick_item(general: Callable[..., Any]) -> Callable[..., Any]:
    """``general``, but a single element on the CPU is read where it lies."""

    @functools.wraps(general)
    def read(x: Tensor, *position: int) -> Any:
        layout = x._layout
        if layout.size == 1 and layout.device.in_host_memory and not (position or seam.watchers):
            unpack = _READERS.get(layout.dtype)
            if unpack is not None:
                return unpack(x._storage.buffer, x._offset)[0]
        return general(x, *position)

    return read


@quick_item
def item(x: Tensor, *position: int) -> Any:
    """The only element as a Python number; or the one at a flat index, or at one index an axis."""
    if not position and x._layout.size != 1:
        raise ValueError(f"expected a tensor with one element, got shape {x.shape}")
    return readable(x).item(*map(integer_of, position))
