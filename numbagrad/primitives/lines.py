"""Sorting and scanning the lines along an axis: the primitives under every op that does either.

Each has an optional kernel. Without it, it is made of maps and the contract's sort of integers.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType, int64
from numbagrad.backend.expr import Expr, cast, index
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout
from numbagrad.backend.ordering import Scan, directed_key
from numbagrad.backend.tree_scan import plan_scan_by_maps
from numbagrad.core.maps import copy_of, do_nothing, map_into
from numbagrad.core.tensor import Tensor, allocate, tensor_over
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.along import spread_along, take_along
from numbagrad.primitives.formulas import apply_formula
from numbagrad.primitives.pointwise import ORDERED, admit
from numbagrad.primitives.rows import sort_keys, take_rows
from numbagrad.primitives.views import permuted, reshaped


def _dense(x: Tensor) -> Tensor:
    return x if x._layout.contiguous else copy_of(x)


def _seen_as(x: Tensor, layout: Layout) -> Tensor:
    return tensor_over(x._storage, x._offset, layout)


def length_of(x: Tensor, axis: int) -> int:
    """A 0-d tensor is one line of one element."""
    return x._layout.shape[axis] if x._layout.shape else 1


def axes_last(x: Tensor, axes: Sequence[int]) -> Tensor:
    """``x`` with these axes made one, which comes last."""
    shape = x._layout.shape
    if [*axes] == [len(shape) - 1]:
        return x
    others = [axis for axis in range(len(shape)) if axis not in axes]
    length = math.prod(shape[axis] for axis in axes)
    return reshaped(permuted(x, [*others, *axes]), (*(shape[axis] for axis in others), length))


def pick(x: Tensor, found: Tensor, axis: int = -1) -> Tensor:
    """``take_along_axis``, for positions that are known to be in range."""
    if x._edge is not None:  # a user may get `found`, and change it
        found = apply_formula("clone", conversion(found.dtype, found.dtype), (found,))
    shape = x._layout.shape
    axis %= len(shape)
    sizes = (*shape[:axis], found._layout.shape[axis], *shape[axis + 1 :])
    return take_along(x, found, axis, sizes)


_HALF_KEY = 32


@functools.cache
def _radix_keys(dtype: DType) -> Formula:
    """Half of a key, made non-negative, below the number of its line."""

    def half(x: Expr, descending: Expr, shift: Expr, length: Expr) -> Expr:
        key = directed_key(x, descending)
        unsigned = cast(key ^ -(1 << 8 * key.dtype.itemsize - 1), int64)
        return (index / length << _HALF_KEY) | (unsigned >> shift & (1 << _HALF_KEY) - 1)

    return Formula.trace(half, [dtype], [int64] * 3)


def _order_by_keys(x: Tensor, length: int, descending: int) -> Tensor:
    """Where in the vector ``x`` the elements of its sorted lines are. 64 bits take two sorts."""
    keys, bound = allocate(x._layout.dense(dtype=int64)), x.size // length << _HALF_KEY
    map_into(_radix_keys(x.dtype), (keys, x), descending, 0, length)
    order = sort_keys(keys, bound)[1]
    if x.dtype.itemsize < 8:
        return order
    map_into(_radix_keys(x.dtype), (keys, take_rows(x, order)), descending, _HALF_KEY, length)
    return take_rows(order, sort_keys(keys, bound)[1])


class _Order(Op):
    """The first ``kept`` along the last axis in sorted order, and their positions."""

    name = "sort"

    def __init__(self, kept: int, x: Layout) -> None:
        admit(ORDERED, x.dtype)
        self.shape, values = x.shape, x.dense((*x.shape[:-1], kept))
        self.outputs, self.launch = (values, values.dense(dtype=int64)), None
        if values.size:
            lines = values.size // kept
            kernel = x.device.plan_order(x.dense((lines, kept)), x.dense((lines, x.shape[-1])))
            self.launch = kernel and launcher(kernel, self.outputs, 1, 1)
        if self.launch and x.contiguous:
            self.forward = self.launch  # type: ignore[method-assign]

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        x, values = _dense(inputs[0]), self.outputs[0]
        if self.launch:
            return self.launch((x,), scalars)
        if not values.size:
            return tuple(map(allocate, self.outputs))
        x, length = _seen_as(x, values.dense((x.size,))), self.shape[-1]
        order = _order_by_keys(x, length, *scalars)
        first = _seen_as(order, order._layout.dense(self.shape))[..., : values.shape[-1]]
        return take_rows(x, first), first % length

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (2,)

    def backward(self, grad: Any, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (spread_along(grad[0], saved[2], len(self.shape) - 1, self.shape),)


def ordered(
    x: Tensor, axis: int, kept: int | None = None, descending: bool = False
) -> tuple[Tensor, Tensor]:
    """The first ``kept`` values along ``axis``, by default all, stably sorted; and their places."""
    shape = x._layout.shape
    if axis == len(shape) - 1:
        count = shape[-1] if kept is None else kept
        result: tuple[Tensor, Tensor] = dispatch(_Order, (x,), count, scalars=(int(descending),))
        return result
    if not shape:
        values, found = ordered(reshaped(x, (1,)), 0, 1)
        return reshaped(values, ()), reshaped(found, ())
    swap = [*range(len(shape))]
    swap[axis], swap[-1] = swap[-1], axis
    values, found = ordered(permuted(x, swap), len(shape) - 1, kept, descending)
    return permuted(values, swap).contiguous(), permuted(found, swap).contiguous()


class Running(Op):
    """A scan along ``axis`` of inputs of one shape and dtype. A subclass says which."""

    @staticmethod
    def scan_of(dtype: DType) -> Scan:
        raise NotImplementedError

    def __init__(self, axis: int, reverse: bool, x: Layout, *others: Layout) -> None:
        self.axis, self.reverse, self.scan = axis, reverse, self.scan_of(x.dtype)
        self.shape = x.shape
        outputs = [x.dense(dtype=value.dtype) for value in self.scan.finish.outputs]
        kernel: Kernel = do_nothing
        if x.size:
            parts = x.shape[:axis], x.shape[axis : axis + 1], x.shape[axis + 1 :]
            plan = self.scan, outputs[0].dense(tuple(map(math.prod, parts))), reverse
            kernel = x.device.plan_running(*plan) or plan_scan_by_maps(*plan)
        self.launch = launcher(kernel, outputs, 1 + len(others))
        if all(each.contiguous for each in (x, *others)):
            self.forward = self.launch  # type: ignore[method-assign]

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        return self.launch([*map(_dense, inputs)], ())

    @classmethod
    def of(cls, *inputs: Tensor, axis: int, reverse: bool = False) -> Tensor:
        result: Tensor = dispatch(cls, inputs, axis, reverse)
        return result
