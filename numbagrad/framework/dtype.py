"""The dtypes, under all their names."""

# ruff: noqa: F401
from numbagrad.backend.dtypes import (
    DType as dtype,
    bfloat16,
    bool_ as bool,
    complex64,
    complex64 as cfloat,
    complex128,
    complex128 as cdouble,
    float16,
    float16 as half,
    float32,
    float32 as float,
    float64,
    float64 as double,
    int8,
    int16,
    int16 as short,
    int32,
    int32 as int,
    int64,
    int64 as long,
    uint8,
)
from numbagrad.core.limits import finfo, iinfo
