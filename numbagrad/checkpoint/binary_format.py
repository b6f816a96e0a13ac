"""One tensor, as Paddle writes it with ``use_binary_format=True``.

After 16 zero bytes come the size of a description, that description, and the elements. The
description is a protocol buffer, in which field 1 is the dtype and field 2 is each axis's size.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Iterator
from typing import IO, Any

from numbagrad.backend.dtypes import BY_NAME
from numbagrad.checkpoint.limits import checked_shape
from numbagrad.checkpoint.source import Source
from numbagrad.checkpoint.values import Rooms, Values, array_over
from numbagrad.core.tensor import Tensor

DTYPE_CODES = {
    **{"bool": 0, "int16": 1, "int32": 2, "int64": 3, "float16": 4, "float32": 5, "float64": 6},
    **{"uint8": 20, "int8": 21, "bfloat16": 22, "complex64": 23, "complex128": 24},
}
_START = bytes(16)  # two versions, and between them a count of the levels of nested sequences
_DTYPE_TAG, _SIZE_TAG = 0x08, 0x10
_MAX_DESCRIPTION = 1000


def _varint(number: int) -> Iterator[int]:
    while number > 0x7F:
        yield number & 0x7F | 0x80
        number >>= 7
    yield number


def _numbers(varints: bytes) -> Iterator[int]:
    number = shift = 0
    for byte in varints:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield number
            number = shift = 0


def plan_write(obj: Any) -> Callable[[IO[bytes]], None]:
    if not isinstance(obj, Tensor):
        raise TypeError(f"use_binary_format=True is for one Tensor, got {type(obj).__name__}")
    values, description = Values(obj), bytes([_DTYPE_TAG, DTYPE_CODES[obj.dtype.name]])
    for size in values.shape:
        description += bytes([_SIZE_TAG, *_varint(size)])

    def write(file: IO[bytes]) -> None:
        file.write(_START + struct.pack("<I", len(description)) + description)
        for block in values.blocks():
            file.write(block)

    return write


def read(source: Source, return_numpy: bool) -> Any:
    start, length = source.read(len(_START)), source.number("<I")
    numbers = [*_numbers(source.read(length))] if length <= _MAX_DESCRIPTION else []
    tags, fields = numbers[::2], numbers[1::2]
    if start != _START or tags != [_DTYPE_TAG] + [_SIZE_TAG] * (len(fields) - 1) or not fields:
        raise ValueError(
            "it begins with zeros, but is not a dense tensor in Paddle's binary format"
        )
    names = [name for name, code in DTYPE_CODES.items() if code == fields[0]]
    if not names:
        raise ValueError(f"it holds a dtype that is not supported (number {fields[0]})")
    dtype, rooms = BY_NAME[names[0]].numpy, Rooms(return_numpy)
    shape = checked_shape(fields[1:], dtype.itemsize)
    data = source.read_into(rooms.make, math.prod(shape) * dtype.itemsize)
    return rooms.loaded(array_over(data, dtype, shape))
