"""The arithmetic of sorts and scans along an axis, which kernels and composites share."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from numbagrad.backend.dtypes import DType, Kind, computed_in, int32, int64
from numbagrad.backend.expr import Expr, bitcast, cast, where
from numbagrad.backend.formula import Formula


def sort_key(x: Expr) -> Expr:
    """An int32 or int64 that is ordered as ``x`` is. Zeros are equal; so are nans, and largest."""
    integer = int64 if x.dtype.itemsize == 8 else int32
    if x.dtype.kind is not Kind.FLOAT:
        return cast(x, integer)
    x, highest = cast(x, computed_in(x.dtype)), (1 << 8 * integer.itemsize - 1) - 1
    bits = bitcast(x, integer)
    return where(x != x, highest, where(bits < 0, -(bits & highest), bits))


def directed_key(x: Expr, descending: Expr) -> Expr:
    """``sort_key``, in reverse order if the integer ``descending`` is 1."""
    key = sort_key(x)
    return key ^ cast(-descending, key.dtype)


@functools.cache
def key_formula(dtype: DType) -> Formula:
    return Formula.trace(directed_key, [dtype], [int64])


class Scan(NamedTuple):
    """A running total, which may be several values. Combining totals is associative."""

    start: Formula  # (an element of each input) -> the total of that alone
    combine: Formula  # (the earlier total, the later) -> total
    finish: Formula  # (total) -> outputs

    @classmethod
    def trace(
        cls,
        inputs: Sequence[DType],
        start: Callable[..., Expr | Sequence[Expr]],
        combine: Callable[..., Expr | Sequence[Expr]],
        finish: Callable[..., Expr | Sequence[Expr]],
    ) -> Scan:
        first = Formula.trace(start, inputs)
        total = [value.dtype for value in first.outputs]
        return cls(first, Formula.trace(combine, total * 2), Formula.trace(finish, total))
