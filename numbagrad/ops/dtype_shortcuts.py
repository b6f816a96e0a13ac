"""Casts and constructors that are named after a dtype: ``x.float()`` and ``FloatTensor``."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numbagrad.backend.dtypes import BY_NAME, TENSOR_DTYPES
from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor, method
from numbagrad.ops.arguments import tensor_op
from numbagrad.ops.conversion import astype
from numbagrad.ops.creation import to_tensor, zeros

__all__ = [
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "ShortTensor",
]

_SECOND_NAMES = {
    "uint8": ["byte"],
    "int8": ["char"],
    "int16": ["short"],
    "int32": ["int"],
    "int64": ["long"],
    "float16": ["half"],
    "float32": ["float"],
    "float64": ["double"],
    "complex64": ["cfloat"],
    "complex128": ["cdouble"],
}


def _cast_to(name: str) -> Callable[[Tensor], Tensor]:
    dtype = BY_NAME[name]

    def cast(x: Tensor) -> Tensor:
        return astype(x, dtype)

    cast.__name__, cast.__doc__ = name, f"``astype({name!r})``"
    return cast


for _dtype in TENSOR_DTYPES:
    method(_dtype.name, *_SECOND_NAMES.get(_dtype.name, ()))(_cast_to(_dtype.name))


@tensor_op
def type_as(x: Tensor, other: Tensor) -> Tensor:
    """This tensor in the dtype of ``other``."""
    return astype(x, other._layout.dtype)


def _constructor(name: str, dtype: str) -> Callable[..., Tensor]:
    def make(*data: Any) -> Tensor:
        if all(isinstance(size, int) for size in data):
            return zeros(data or (0,), dtype)
        if len(data) > 1:
            raise TypeError(f"expected data or sizes, got {data!r:.60}")
        return to_tensor(data[0], dtype)

    make.__name__ = make.__qualname__ = name
    make.__doc__ = f"A {dtype} tensor: a copy of some data, or zeros of the sizes given."
    return named_in_errors(make)


BFloat16Tensor = _constructor("BFloat16Tensor", "bfloat16")
BoolTensor = _constructor("BoolTensor", "bool")
ByteTensor = _constructor("ByteTensor", "uint8")
CharTensor = _constructor("CharTensor", "int8")
DoubleTensor = _constructor("DoubleTensor", "float64")
FloatTensor = _constructor("FloatTensor", "float32")
HalfTensor = _constructor("HalfTensor", "float16")
IntTensor = _constructor("IntTensor", "int32")
LongTensor = _constructor("LongTensor", "int64")
ShortTensor = _constructor("ShortTensor", "int16")
