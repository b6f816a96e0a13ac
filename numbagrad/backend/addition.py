"""The formula by which contributions to a gradient add up."""

from __future__ import annotations

import functools

from numbagrad.backend.dtypes import DType, computed_in
from numbagrad.backend.expr import cast
from numbagrad.backend.formula import Formula


@functools.cache
def addition(dtype: DType) -> Formula:
    wide = computed_in(dtype)
    return Formula.trace(lambda a, b: cast(cast(a, wide) + cast(b, wide), dtype), [dtype, dtype])
