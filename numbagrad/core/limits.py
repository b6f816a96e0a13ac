"""The ranges of the dtypes."""

from __future__ import annotations

import dataclasses

from numbagrad.backend.dtypes import Kind, real_part
from numbagrad.core.dtype import DTypeLike, as_dtype

# The stored bits of the mantissa, the greatest exponent, and the decimal digits that are kept.
_FORMATS = {
    "float16": (10, 15, 3),
    "bfloat16": (7, 127, 2),
    "float32": (23, 127, 6),
    "float64": (52, 1023, 15),
}


@dataclasses.dataclass(init=False)
class finfo:
    """The limits of a floating-point dtype, or of each part of a complex one."""

    min: float
    max: float
    eps: float
    resolution: float
    smallest_normal: float
    tiny: float
    bits: int
    dtype: str

    def __init__(self, dtype: DTypeLike) -> None:
        part = real_part(as_dtype(dtype))
        if part.kind is not Kind.FLOAT:
            raise ValueError(f"finfo: expected a floating-point dtype, got {part.name}")
        mantissa, exponent, digits = _FORMATS[part.name]
        self.eps, self.resolution = 2.0**-mantissa, 10.0**-digits
        self.max = (2 - self.eps) * 2.0**exponent
        self.min = -self.max
        self.tiny = self.smallest_normal = 2.0 ** (1 - exponent)
        self.bits, self.dtype = 8 * part.itemsize, part.name


@dataclasses.dataclass(init=False)
class iinfo:
    """The limits of an integer dtype."""

    min: int
    max: int
    bits: int
    dtype: str

    def __init__(self, dtype: DTypeLike) -> None:
        found = as_dtype(dtype)
        if found.kind is not Kind.INTEGER:
            raise ValueError(f"iinfo: expected an integer dtype, got {found.name}")
        self.bits, self.dtype = 8 * found.itemsize, found.name
        self.min = -found.signed << self.bits - 1
        self.max = self.min + (1 << self.bits) - 1
