"""Sets of dtypes that an op ``takes``, and rules for the dtype that it ``gives``; all by name."""

import ml_dtypes
import numpy as np

BOOL = ("bool",)
INTEGERS = ("uint8", "int8", "int16", "int32", "int64")
HALVES = ("float16", "bfloat16")
FLOATS = (*HALVES, "float32", "float64")
COMPLEX = ("complex64", "complex128")

INTEGRAL = BOOL + INTEGERS
INEXACT = FLOATS + COMPLEX
REAL = INTEGERS + FLOATS
ORDERED = BOOL + REAL
NUMBERS = REAL + COMPLEX
ALL = BOOL + NUMBERS


def same(dtype):
    return dtype


def inexact(dtype):
    """Bools and integers give float32."""
    return dtype if dtype in INEXACT else "float32"


def real_part(dtype):
    return {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)


def real_float(dtype):
    return real_part(inexact(dtype))


def accumulated(dtype):
    """Bools and integers give int64."""
    return dtype if dtype in INEXACT else "int64"


def in_numpy(dtype):
    return np.dtype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)


def widest(dtype):
    """The NumPy type in which references compute."""
    families = {"bool": BOOL, "int64": INTEGERS, "float64": FLOATS, "complex128": COMPLEX}
    return next(np.dtype(name) for name, family in families.items() if dtype in family)


def epsilon(dtype):
    return float(ml_dtypes.finfo(in_numpy(real_part(dtype))).eps)
