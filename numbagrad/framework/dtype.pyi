# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""The dtypes, under all their names."""

from numbagrad.backend.dtypes import DType as _dtype
from numbagrad.backend.dtypes import bool_ as _bool
from numbagrad.backend.dtypes import complex64 as _cfloat
from numbagrad.backend.dtypes import complex128 as _cdouble
from numbagrad.backend.dtypes import float16 as _half
from numbagrad.backend.dtypes import float32 as _float
from numbagrad.backend.dtypes import float64 as _double
from numbagrad.backend.dtypes import int16 as _short
from numbagrad.backend.dtypes import int32 as _int
from numbagrad.backend.dtypes import int64 as _long
from numbagrad.backend.dtypes import (bfloat16 as bfloat16, complex128 as complex128,
    complex64 as complex64, float16 as float16, float32 as float32, float64 as float64,
    int16 as int16, int32 as int32, int64 as int64, int8 as int8, uint8 as uint8)  # fmt: skip
from numbagrad.core.limits import (finfo as finfo, iinfo as iinfo)  # fmt: skip

dtype = _dtype
bool = _bool
cfloat = _cfloat
cdouble = _cdouble
half = _half
float = _float
double = _double
short = _short
int = _int
long = _long
