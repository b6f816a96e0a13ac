"""The dtypes, under all their names."""

# ruff: noqa: F401
from numbagrad.backend.dtypes import DType as dtype
from numbagrad.backend.dtypes import (
    bfloat16,
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
)
from numbagrad.backend.dtypes import bool_ as bool
from numbagrad.backend.dtypes import complex64 as cfloat
from numbagrad.backend.dtypes import complex128 as cdouble
from numbagrad.backend.dtypes import float16 as half
from numbagrad.backend.dtypes import float32 as float
from numbagrad.backend.dtypes import float64 as double
from numbagrad.backend.dtypes import int16 as short
from numbagrad.backend.dtypes import int32 as int
from numbagrad.backend.dtypes import int64 as long
from numbagrad.core.limits import finfo, iinfo
