"""Checking an index tensor on its own device, before any kernel reads through it."""

from __future__ import annotations

import functools

import numpy as np

from numbagrad.backend import dtypes, seam
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType, Kind, int32, int64
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.reducers import MAXIMUM
from numbagrad.core.maps import PLAN_LIMIT, copy_of, map_into
from numbagrad.core.tensor import Tensor, allocate, tensor_over

_IN_RANGE, _NEGATIVE, _OUT_OF_RANGE = range(3)


@functools.cache
def _verdict(dtype: DType) -> Formula:
    def verdict(given: Expr, lowest: Expr, height: Expr) -> Expr:
        row = cast(given, int64)
        outside = (row < lowest) | (row >= height)
        return cast(where(outside, _OUT_OF_RANGE, where(row < 0, _NEGATIVE, _IN_RANGE)), int32)

    return Formula.trace(verdict, [dtype], [int64, int64])


@functools.cache
def _wrapping(dtype: DType) -> Formula:
    def wrapped(given: Expr, height: Expr) -> Expr:
        row = cast(given, int64)
        return where(row < 0, row + height, row)

    return Formula.trace(wrapped, [dtype], [int64])


@functools.lru_cache(PLAN_LIMIT)
def _plan_check(given: Layout) -> Kernel:
    worst, axes = given.dense((), int32), range(len(given.shape))
    return given.device.plan_reduce(_verdict(given.dtype), MAXIMUM, worst, [given], axes)


def checked_index(given: Tensor, height: int, wrap: bool = True, axis: int | None = None) -> Tensor:
    """As contiguous int64 in ``range(height)``; perhaps ``given`` itself. ``wrap`` allows -1."""
    layout, worst = given._layout, np.zeros((), np.int32)
    if layout.dtype.kind is not Kind.INTEGER:
        raise TypeError(f"an index must hold integers, got {layout.dtype.name}")
    if layout.size:
        found = layout.device.allocate(worst.nbytes)
        _plan_check(layout)(found, 0, given._storage, given._offset, -height * wrap, height)
        seam.download(found, 0, layout.dense((), int32), worst)
    verdict = int(worst)
    if verdict == _OUT_OF_RANGE:
        low, high = int(given.min()), int(given.max())
        limit = f"size {height}" if axis is None else f"axis {axis} of size {height}"
        raise IndexError(f"index {high if high >= height else low} is out of range for {limit}")
    if verdict == _IN_RANGE and layout.dtype is int64 and layout.contiguous:
        return given
    rows = allocate(layout.dense(dtype=int64))
    map_into(_wrapping(layout.dtype), (rows, given), height)
    return rows


def as_vector(x: Tensor) -> Tensor:
    layout = x._layout
    if not layout.contiguous:
        x = copy_of(x)
    elif len(layout.shape) == 1:
        return x
    return tensor_over(x._storage, x._offset, layout.dense((layout.size,)))


def check_integers(what: str, x: Tensor) -> None:
    if x._layout.dtype.kind is not Kind.INTEGER:
        raise TypeError(f"{what} must hold integers, got {x.dtype.name}")


def checked_labels(label: Tensor, classes: int) -> Tensor:
    check_integers("label", label)
    if label.size and not 0 <= (low := int(label.min())) <= (high := int(label.max())) < classes:
        raise ValueError(f"label {low if low < 0 else high} is out of range for {classes} classes")
    return label.astype(dtypes.int64)
