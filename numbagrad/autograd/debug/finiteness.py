"""Looking for nan and inf, on a tensor's own device and out of sight of interceptors."""

from __future__ import annotations

import cmath
import enum
import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from numbagrad.backend import dtypes, maths
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.reducers import MAXIMUM
from numbagrad.core.host import readable
from numbagrad.core.maps import PLAN_LIMIT
from numbagrad.core.tensor import Tensor, allocate


class Grade(enum.IntEnum):
    """The worst that some values hold."""

    FINITE = 0
    INF = 1
    NAN = 2


@functools.cache
def _grading(dtype: DType) -> Formula:
    def grade(x: Expr) -> Expr:
        x = cast(x, dtypes.computed_in(dtype))
        infinite = cast(~maths.isfinite(x), dtypes.float32)
        return where(maths.isnan(x), float(Grade.NAN), infinite)

    return Formula.trace(grade, [dtype])


@functools.lru_cache(PLAN_LIMIT)
def _grader(x: Layout) -> tuple[Kernel, Layout]:
    output, x = x.dense((), dtypes.float32), x.broadcast_to(x.shape or (1,))
    axes = tuple(range(len(x.shape)))
    return x.device.plan_reduce(_grading(x.dtype), MAXIMUM, output, [x], axes), output


def grade_of(x: Any) -> Grade:
    """Of a dense tensor, an array or a number. Anything else is finite."""
    if isinstance(x, Tensor):
        if x._layout.dtype.kind < Kind.FLOAT or not x._layout.size:
            return Grade.FINITE
        kernel, layout = _grader(x._layout)
        worst = allocate(layout)
        kernel(worst._storage, worst._offset, x._storage, x._offset)
        return Grade(int(readable(worst)))
    if isinstance(x, float | complex):
        return Grade.NAN if cmath.isnan(x) else Grade(cmath.isinf(x))
    if isinstance(x, np.ndarray | np.generic) and x.dtype.kind in "fc":
        return Grade.NAN if np.isnan(x).any() else Grade(bool(np.isinf(x).any()))
    return Grade.FINITE


def worst_of(values: Iterable[Any]) -> Grade:
    return max(map(grade_of, values), default=Grade.FINITE)


def describe(x: Tensor, grade: Grade) -> str:
    """How much of a tensor is of this grade, and where."""
    values = readable(x)
    bad = np.isnan(values) if grade is Grade.NAN else np.isinf(values)
    first = [int(at) for at in np.unravel_index(bad.argmax(), bad.shape)]
    whole = f"{x.dtype.name} {list(x._layout.shape)} on {x._layout.device}"
    return f"{bad.sum()} of {bad.size} elements, first at {first}; {whole}"
