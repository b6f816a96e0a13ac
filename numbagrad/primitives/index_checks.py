"""Checking an index tensor on its own device, before any kernel reads through it."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from numbagrad.backend import dtypes, seam
from numbagrad.backend.device import Storage
from numbagrad.backend.dtypes import DType, Kind, int32, int64
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised
from numbagrad.backend.reducers import MAXIMUM, Reducer
from numbagrad.core.host import tolist
from numbagrad.core.maps import copy_of, map_into
from numbagrad.core.tensor import Tensor, allocate, tensor_over
from numbagrad.dispatch.primitive import Op, Scalars, Tensors
from numbagrad.dispatch.running import run

_IN_RANGE, _NEGATIVE, _OUT_OF_RANGE = range(3)
_FEW_INDICES = 16  # which are sooner read than reduced


@functools.cache
def _verdict(dtype: DType) -> Formula:
    def verdict(given: Expr, lowest: Expr, height: Expr) -> Expr:
        row = cast(given, int64)
        outside = (row < lowest) | (row >= height)
        return cast(where(outside, _OUT_OF_RANGE, where(row < 0, _NEGATIVE, _IN_RANGE)), int32)

    return Formula.trace(verdict, [dtype], [int64, int64])


def _read_verdict(given: Tensor, lowest: int, height: int) -> int:
    rows = sorted(tolist(given))
    if rows[0] < lowest or rows[-1] >= height:
        return _OUT_OF_RANGE
    return _NEGATIVE if rows[0] < 0 else _IN_RANGE


@functools.cache
def _wrapping(dtype: DType) -> Formula:
    def wrapped(given: Expr, height: Expr) -> Expr:
        row = cast(given, int64)
        return where(row < 0, row + height, row)

    return Formula.trace(wrapped, [dtype], [int64])


def read_bytes(storage: Storage, layout: Layout) -> bytes:
    """The contents of new memory, which a kernel has filled with its findings."""
    if not seam.watchers:
        return layout.device.read_bytes(storage, layout.nbytes)
    array = np.empty(layout.shape, layout.dtype.numpy)
    seam.download(storage, 0, layout, array)
    return array.tobytes()


@memoised
def summary(formula: Callable[[DType], Formula], reducer: Reducer, x: Layout) -> Callable[..., int]:
    """``find(tensor, *scalars)``: the integers of ``formula(dtype)``, reduced and read."""
    device, total = x.device, x.dense((), formula(x.dtype).outputs[0].dtype)
    kernel = device.plan_reduce(formula(x.dtype), reducer, total, [x], range(len(x.shape)))
    unpack = struct.Struct(total.dtype.numpy.char).unpack

    def find(tensor: Tensor, *scalars: float) -> Any:
        found = device.allocate(total.nbytes)
        kernel(found, 0, tensor._storage, tensor._offset, *scalars)
        return unpack(read_bytes(found, total))[0]

    return find


@functools.cache
def _outside(dtype: DType) -> Formula:
    def outside(x: Expr, low: Expr, high: Expr) -> Expr:
        x, low, high = (cast(each, dtypes.computed_in(dtype)) for each in (x, low, high))
        return cast(where((x >= low) & (x <= high), 0, 1), int32)

    return Formula.trace(outside, [dtype], [dtypes.float64] * 2)


def all_within(x: Tensor, low: float, high: float) -> bool:
    """Whether each of these floats is, as a nan is not."""
    return not (x._layout.size and summary(_outside, MAXIMUM, x._layout)(x, low, high))


class _Check(Op):
    name, moves = "index", True

    def __init__(self, height: int, wrap: bool, axis: int | None, given: Layout) -> None:
        if given.dtype.kind is not Kind.INTEGER:
            raise TypeError(f"an index must hold integers, got {given.dtype.name}")
        self.lowest, self.height, self.axis = -height * wrap, height, axis
        self.output = given.dense(dtype=int64)
        self.verdict: Callable[..., int] | None = None
        if given.size:
            is_few = len(given.shape) == 1 and given.contiguous and given.size <= _FEW_INDICES
            self.verdict = _read_verdict if is_few else summary(_verdict, MAXIMUM, given)

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        given, height = inputs[0], self.height
        verdict = self.verdict(given, self.lowest, height) if self.verdict else _IN_RANGE
        if verdict == _IN_RANGE and given._layout is self.output:
            return tensor_over(given._storage, given._offset, self.output)
        if verdict == _OUT_OF_RANGE:
            low, high = int(given.min()), int(given.max())
            limit = f"size {height}" if self.axis is None else f"axis {self.axis} of size {height}"
            raise IndexError(f"index {high if high >= height else low} is out of range for {limit}")
        rows = allocate(self.output)
        map_into(_wrapping(given._layout.dtype), (rows, given), height)
        return rows


@memoised
def _checker(height: int, wrap: bool, axis: int | None, given: Layout) -> Op:
    return _Check(height, wrap, axis, given)


def checked_index(given: Tensor, height: int, wrap: bool = True, axis: int | None = None) -> Tensor:
    """As contiguous int64 in ``range(height)``, perhaps in the same memory. ``wrap`` allows -1."""
    rows: Tensor = run(_checker(height, wrap, axis, given._layout), (given,))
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
