"""Element types."""

from __future__ import annotations

import enum
from typing import Any

import ml_dtypes
import numpy as np


class Kind(enum.IntEnum):
    """Families of element types, in the order in which they promote."""

    BOOL = 0
    INTEGER = 1
    FLOAT = 2
    COMPLEX = 3


class DType:
    """The type of a tensor's elements, such as ``numbagrad.float32``."""

    __slots__ = ("itemsize", "kind", "name", "numpy", "signed")

    def __init__(self, scalar_type: Any, kind: Kind) -> None:
        self.numpy: np.dtype[Any] = np.dtype(scalar_type)
        self.name: str = self.numpy.name
        self.itemsize: int = self.numpy.itemsize
        self.kind = kind
        self.signed: bool = self.numpy.kind not in "bu"
        BY_NAME[self.name] = self

    def __repr__(self) -> str:
        return f"numbagrad.{self.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)  # dtypes compare by identity, so a copy must be the original


def _named(name: str) -> DType:
    return BY_NAME[name]


BY_NAME: dict[str, DType] = {}

bool_ = DType(np.bool_, Kind.BOOL)
uint8 = DType(np.uint8, Kind.INTEGER)
int8 = DType(np.int8, Kind.INTEGER)
int16 = DType(np.int16, Kind.INTEGER)
int32 = DType(np.int32, Kind.INTEGER)
int64 = DType(np.int64, Kind.INTEGER)
float16 = DType(np.float16, Kind.FLOAT)
bfloat16 = DType(ml_dtypes.bfloat16, Kind.FLOAT)
float32 = DType(np.float32, Kind.FLOAT)
float64 = DType(np.float64, Kind.FLOAT)
complex64 = DType(np.complex64, Kind.COMPLEX)
complex128 = DType(np.complex128, Kind.COMPLEX)

TENSOR_DTYPES = tuple(BY_NAME.values())
HALVES = (float16, bfloat16)

# These hold bit patterns inside formulas; no tensor has them.
uint16 = DType(np.uint16, Kind.INTEGER)
uint32 = DType(np.uint32, Kind.INTEGER)
uint64 = DType(np.uint64, Kind.INTEGER)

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
