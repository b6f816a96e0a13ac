"""Naming dtypes, the default one, and the promotion of mixed operands."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import forget_all
from numbagrad.core.errors import named_in_errors

DTypeLike: TypeAlias = DType | str | np.dtype[Any] | type

SCALAR_KINDS: dict[type, Kind] = {
    bool: Kind.BOOL,
    int: Kind.INTEGER,
    float: Kind.FLOAT,
    complex: Kind.COMPLEX,
}

_KNOWN: dict[object, DType] = {key: t for t in dtypes.TENSOR_DTYPES for key in (t, t.name)}
_KNOWN |= {  # NumPy's meanings, as in Paddle, although ``numbagrad.float`` is float32
    name: dtypes.BY_NAME[np.dtype(name).name]
    for name in ("half", "single", "float", "double", "short", "int", "complex")
}
_DTYPE_LIKE = (DType, str, np.dtype, type)
_default = dtypes.float32


def as_dtype(dtype: DTypeLike) -> DType:
    """The dtype that a name, a NumPy type or a dtype stands for."""
    found = _KNOWN.get(dtype) if isinstance(dtype, _DTYPE_LIKE) else None
    if found is None and isinstance(dtype, np.dtype | type):
        found = _KNOWN.get(np.dtype(dtype).name)
        if found is not None:
            _KNOWN[dtype] = found
    if found is None:
        names = ", ".join(known.name for known in dtypes.TENSOR_DTYPES)
        raise TypeError(f"dtype must be one of {names}; got {dtype!r}")
    return found


def dtype_or_default(dtype: DTypeLike | None) -> DType:
    return _default if dtype is None else as_dtype(dtype)


def get_default_dtype() -> str:
    """The name of the dtype that Python floats and new parameters take; float32 at first."""
    return _default.name


@named_in_errors
def set_default_dtype(d: DTypeLike) -> None:
    """Choose the floating-point dtype that Python floats and new parameters take."""
    global _default
    dtype = as_dtype(d)
    if dtype.kind is not Kind.FLOAT:
        raise TypeError(f"expected a floating-point dtype, got {dtype.name}")
    before, _default = _default, dtype
    if dtype is not before:
        forget_all()  # replays, and the plans of ops on integers, have the old dtype


def float_for_integers() -> DType:
    """What integers become where floats are needed: the default dtype, but never a half type."""
    return dtypes.computed_in(_default)


def result_type(operands: Sequence[Layout | type]) -> DType:
    """The dtype in which tensors, given by their layouts, and types of Python scalar meet.

    A 0-d tensor does not widen an n-d one of its kind, and a scalar only raises the kind.
    """
    layouts = [operand for operand in operands if isinstance(operand, Layout)]
    shaped = {layout.dtype.kind for layout in layouts if layout.shape}
    types = [x.dtype for x in layouts if x.shape or x.dtype.kind not in shaped]
    dtype = functools.reduce(dtypes.promote, types, dtypes.bool_)
    kind = max((SCALAR_KINDS[x] for x in operands if isinstance(x, type)), default=Kind.BOOL)
    if kind <= dtype.kind:
        return dtype
    if kind is Kind.INTEGER:
        return dtypes.int64
    real = dtype if dtype.kind is Kind.FLOAT else float_for_integers()
    return dtypes.complex_of(real) if kind is Kind.COMPLEX else real
