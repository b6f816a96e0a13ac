"""Flat dicts of tensors, as safetensors.

That library reads them. It could write only from whole arrays on the host, so that is done here:
the size of a JSON header, the header, and then the elements of each tensor.
"""

from __future__ import annotations

import contextlib
import io
import json
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

import ml_dtypes  # noqa: F401  (it teaches NumPy the name "bfloat16", by which the library asks)
import numpy as np
import safetensors

from numbagrad.checkpoint.limits import checked_shape
from numbagrad.checkpoint.values import Rooms, Values, array_over
from numbagrad.core.tensor import Tensor

_CODES = {
    **{"bool": "BOOL", "bfloat16": "BF16", "complex64": "C64"},
    **{f"float{bits}": f"F{bits}" for bits in (16, 32, 64)},
    **{f"int{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"U{bits}" for bits in (8, 16, 32, 64)},
}
_DTYPES = {code: np.dtype(name) for name, code in _CODES.items()}
_METADATA = "__metadata__"
_MAX_HEADER_BYTES = 100_000_000  # the library reads no more


def _values(key: Any, value: Any, snapshot: bool) -> Values:
    if not isinstance(key, str) or key == _METADATA:
        raise TypeError(f"safetensors cannot have the key {key!r}")
    if not isinstance(value, Tensor | np.ndarray):
        raise TypeError(f"safetensors holds only tensors, but {key} is a {type(value).__name__}")
    if value.dtype.name not in _CODES:
        raise TypeError(f"safetensors has no {value.dtype.name}, which is the dtype of {key}")
    if isinstance(value, np.ndarray) and not np.asarray(value).dtype.isnative:
        value = value.astype(value.dtype.name)
    return Values(value, snapshot)


def plan_write(obj: Any, metadata: Any, snapshot: bool) -> Callable[[IO[bytes]], None]:
    """Check all of ``obj`` now. With ``snapshot``, later changes to it do not reach the file."""
    if not isinstance(obj, Mapping):
        raise TypeError(f"safetensors holds a dict of tensors, got {type(obj).__name__}")
    header: dict[str, Any] = {}
    if metadata is not None:
        texts = [*metadata, *metadata.values()] if isinstance(metadata, Mapping) else [None]
        if not all(isinstance(text, str) for text in texts):
            raise TypeError(f"metadata must be a dict of strings, got {metadata!r:.60}")
        header[_METADATA] = dict(metadata)
    entries = {key: _values(key, value, snapshot) for key, value in obj.items()}
    header.update(dict.fromkeys(entries))  # the order of an optimizer's state tells whose it is
    widest_first = sorted(entries, key=lambda key: -entries[key].dtype.itemsize)  # to be aligned
    end = 0
    for key in widest_first:
        values = entries[key]
        start, end = end, end + values.nbytes
        code = _CODES[values.dtype.name]
        header[key] = {"dtype": code, "shape": values.shape, "data_offsets": (start, end)}
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    if len(text) > _MAX_HEADER_BYTES:
        raise ValueError("the keys and metadata exceed the 100 MB that safetensors allows")

    def write(file: IO[bytes]) -> None:
        file.write(struct.pack("<Q", len(text)) + text)
        for key in widest_first:
            for block in entries[key].blocks():
                file.write(block)

    return write


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except safetensors.SafetensorError as error:
        raise ValueError(f"it is truncated, damaged, or not a safetensors file ({error})") from None


def _dtype(key: str, code: str) -> np.dtype[Any]:
    if code not in _DTYPES:
        raise ValueError(f"it holds a dtype that is not supported ({key} is {code})")
    return _DTYPES[code]


def _keys(file: IO[bytes]) -> list[str]:
    """In the header's order, which the library drops. It has checked the header by now."""
    (length,) = struct.unpack("<Q", file.read(8))
    return [key for key in json.loads(file.read(length)) if key != _METADATA]


def read_file(path: str, return_numpy: bool) -> dict[str, Any]:
    """A tensor at a time."""
    state, rooms = {}, Rooms(return_numpy)
    with _explained(), safetensors.safe_open(path, "numpy") as opened, open(path, "rb") as file:
        for key in _keys(file):
            entry = opened.get_slice(key)
            checked_shape(entry.get_shape(), _dtype(key, entry.get_dtype()).itemsize)
            array = opened.get_tensor(key)
            array = array.view(np.uint8) != 0 if array.dtype == bool else array
            state[key] = rooms.loaded(np.asarray(array))
    return state


def read_bytes(data: bytes, return_numpy: bool) -> dict[str, Any]:
    with _explained():
        entries = dict(safetensors.deserialize(data))
    keys = _keys(io.BytesIO(data))
    del data
    state, rooms = {}, Rooms(return_numpy)
    for key in keys:
        entry = entries.pop(key)
        dtype = _dtype(key, entry["dtype"])
        state[key] = rooms.loaded(array_over(entry["data"], dtype, entry["shape"]))
    return state
