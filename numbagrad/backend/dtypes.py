"""Element types."""

from __future__ import annotations

import enum
import functools
from typing import Any

import numpy as np


class Kind(enum.IntEnum):
    """Families of element types, in the order in which they promote."""

    BOOL = 0
    INTEGER = 1
    FLOAT = 2
    COMPLEX = 3


class DType:
    """The type of a tensor's elements, such as ``numbagrad.float32``."""

    def __init__(self, name: str, kind: Kind, itemsize: int) -> None:
        self.name, self.kind, self.itemsize = name, kind, itemsize
        self.signed = kind is not Kind.BOOL and not name.startswith("uint")
        self.__module__ = "numbagrad"  # where pickle looks for the name
        BY_NAME[name] = self

    @functools.cached_property
    def numpy(self) -> np.dtype[Any]:
        """The same type in NumPy."""
        if self is bfloat16:
            import ml_dtypes  # takes over a second, so only those who need it wait

            found: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
            return found
        return np.dtype(self.name)

    def __repr__(self) -> str:
        return f"numbagrad.{self.name}"

    def __reduce__(self) -> str:
        return self.name  # dtypes compare by identity, so a copy must be the original


BY_NAME: dict[str, DType] = {}

bool_ = DType("bool", Kind.BOOL, 1)
uint8 = DType("uint8", Kind.INTEGER, 1)
int8 = DType("int8", Kind.INTEGER, 1)
int16 = DType("int16", Kind.INTEGER, 2)
int32 = DType("int32", Kind.INTEGER, 4)
int64 = DType("int64", Kind.INTEGER, 8)
float16 = DType("float16", Kind.FLOAT, 2)
bfloat16 = DType("bfloat16", Kind.FLOAT, 2)
float32 = DType("float32", Kind.FLOAT, 4)
float64 = DType("float64", Kind.FLOAT, 8)
complex64 = DType("complex64", Kind.COMPLEX, 8)
complex128 = DType("complex128", Kind.COMPLEX, 16)

TENSOR_DTYPES = tuple(BY_NAME.values())
HALVES = (float16, bfloat16)

# These hold bit patterns inside formulas; no tensor has them.
uint16 = DType("uint16", Kind.INTEGER, 2)
uint32 = DType("uint32", Kind.INTEGER, 4)
uint64 = DType("uint64", Kind.INTEGER, 8)

# How a Python scalar of each kind reaches a kernel.
WIDEST = {Kind.BOOL: int64, Kind.INTEGER: int64, Kind.FLOAT: float64, Kind.COMPLEX: complex128}


def computed_in(dtype: DType) -> DType:
    """The type that arithmetic on ``dtype`` uses: half types are only a storage format."""
    return float32 if dtype in HALVES else dtype


def real_part(dtype: DType) -> DType:
    """The type of each half of a complex type; any other type is its own."""
    return {complex64: float32, complex128: float64}.get(dtype, dtype)


def complex_of(dtype: DType) -> DType:
    """The narrowest complex type that holds ``dtype``."""
    return complex128 if real_part(dtype) is float64 else complex64


def promote(a: DType, b: DType) -> DType:
    """The type in which two operands meet."""
    if a is b:
        return a
    low, high = sorted((a, b), key=lambda dtype: (dtype.kind, dtype.itemsize, dtype.signed))
    if high.kind is Kind.COMPLEX and low is float64:
        return complex128
    if low.kind is high.kind and low.itemsize == high.itemsize:
        return float32 if low.kind is Kind.FLOAT else BY_NAME[f"int{min(16 * low.itemsize, 64)}"]
    return high
