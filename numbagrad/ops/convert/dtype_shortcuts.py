"""Casts and constructors that are named after a dtype: ``x.float()`` and ``FloatTensor``."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numbagrad.backend.dtypes import BY_NAME, TENSOR_DTYPES
from numbagrad.core.tensor import Tensor, method
from numbagrad.dispatch.classes import AS_GIVEN, MOVES
from numbagrad.dispatch.registry import op
from numbagrad.ops.convert.casts import astype
from numbagrad.ops.create.creation import to_tensor, zeros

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


@op(method=True, autocast=AS_GIVEN, anomaly=MOVES, replays=True)
def type_as(x: Tensor, other: Tensor) -> Tensor:
    """This tensor in the dtype of ``other``."""
    return astype(x, other._layout.dtype)


def _declare_constructor(name: str, dtype: str) -> None:
    def make(*data: Any) -> Tensor:
        if all(isinstance(size, int) for size in data):
            return zeros(data or (0,), dtype)
        if len(data) > 1:
            raise TypeError(f"expected data or sizes, got {data!r:.60}")
        return to_tensor(data[0], dtype)

    make.__name__ = make.__qualname__ = name
    make.__doc__ = f"A {dtype} tensor: a copy of some data, or zeros of the sizes given."
    op("tensor.creation", autocast=AS_GIVEN, anomaly=MOVES)(make)


_declare_constructor("BFloat16Tensor", "bfloat16")
_declare_constructor("BoolTensor", "bool")
_declare_constructor("ByteTensor", "uint8")
_declare_constructor("CharTensor", "int8")
_declare_constructor("DoubleTensor", "float64")
_declare_constructor("FloatTensor", "float32")
_declare_constructor("HalfTensor", "float16")
_declare_constructor("IntTensor", "int32")
_declare_constructor("LongTensor", "int64")
_declare_constructor("ShortTensor", "int16")
