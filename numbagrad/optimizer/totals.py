"""Norms and other totals over the elements of many tensors, in few launches and on their device."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

from numbagrad.backend import dtypes, maths
from numbagrad.backend.device import Call, Device, Kernel
from numbagrad.backend.dtypes import DType, Kind, float64
from numbagrad.backend.expr import Expr, cast, imag, real, where
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised
from numbagrad.backend.reducers import MAXIMUM, SUM, Reducer
from numbagrad.core.maps import copy_of, filled, map_into, memory_of
from numbagrad.core.place import place_of
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.ops.shape.joining import stack
from numbagrad.primitives.lengths import squared_size, usable_scale

# Short enough to be reduced in one pass, so that the passes of all tensors can be one launch.
_BLOCK = 8192

Term = Callable[[DType], Formula]  # from an element, and any 0-d operands, to a float


@memoised
def _block_totals(term: Term, reducer: Reducer, x: Layout) -> list[tuple[Kernel, int, int]]:
    """Kernels that reduce each block, with their offsets and their output bytes."""
    formula, (whole, rest) = term(x.dtype), divmod(x.size, _BLOCK)
    parts = []
    for start, blocks, length in (0, whole, _BLOCK), (whole * _BLOCK, 1, rest):
        if blocks and length:
            totals, source = x.dense((blocks,), float64), x.dense((blocks, length))
            others = [x.dense((), float64).broadcast_to(source.shape)] * (len(formula.tensors) - 1)
            kernel = x.device.plan_reduce(formula, reducer, totals, [source, *others], [1])
            parts.append((kernel, start * x.dtype.itemsize, totals.nbytes))
    return parts


@memoised
def _joiner(reducer: Reducer, device: Device, count: int) -> tuple[Kernel, Layout]:
    out, totals = Layout(device, float64, ()), Layout(device, float64, (count,))
    return device.plan_reduce(conversion(float64, float64), reducer, out, [totals], [0]), out


def total(term: Term, reducer: Reducer, tensors: Sequence[Tensor], *arguments: object) -> Tensor:
    """Of tensors on one device, as a float64 there. Each kernel is also given ``arguments``."""
    device = tensors[0]._layout.device
    count = sum([-(-x._layout.size // _BLOCK) for x in tensors])
    if not count:
        return filled(Layout(device, float64, ()), 0)
    totals, at = device.allocate(count * float64.itemsize), 0
    calls: list[Call] = []
    for given in tensors:
        x = given if given._layout.contiguous else copy_of(given)
        for kernel, start, nbytes in _block_totals(term, reducer, x._layout):
            calls.append((kernel, totals, at, x._storage, x._offset + start, *arguments))
            at += nbytes
    device.launch_all(calls)
    join, layout = _joiner(reducer, device, count)
    result = allocate(layout)
    join(result._storage, 0, totals, 0)
    return result


def widest(x: Expr) -> Expr:
    x = cast(x, dtypes.computed_in(x.dtype))
    return cast(x, dtypes.complex128 if x.dtype.kind is Kind.COMPLEX else float64)


def _unit_for_squares(peak: Expr) -> Expr:
    return where((peak > 1e-100) & (peak < 1e100), 1, usable_scale(peak))  # 1 does not round


@functools.cache
def _square(dtype: DType) -> Formula:
    return Formula.trace(lambda x: squared_size(widest(x)), [dtype])


@functools.cache
def _size(dtype: DType) -> Formula:
    return Formula.trace(lambda x: maths.absolute(widest(x)), [dtype])


@functools.cache
def _relative_square(dtype: DType) -> Formula:
    def square(x: Expr, peak: Expr) -> Expr:
        wide, unit = widest(x), _unit_for_squares(peak)
        parts = [real(wide), imag(wide)] if wide.is_complex else [wide]
        return functools.reduce(Expr.__add__, [squared_size(part / unit) for part in parts])

    return Formula.trace(square, [dtype, float64])


@functools.cache
def _relative_power(dtype: DType) -> Formula:
    def power(x: Expr, peak: Expr, order: Expr) -> Expr:
        return maths.power(maths.absolute(widest(x)) / usable_scale(peak), order)

    return Formula.trace(power, [dtype, float64], [float64])


_ROOT = Formula.trace(maths.sqrt, [float64])
_RELATIVE_ROOT = Formula.trace(
    lambda squares, peak: maths.sqrt(squares) * _unit_for_squares(peak), [float64, float64]
)
_DOUBLES = {float64, dtypes.complex128}


def joint_norm(tensors: Sequence[Tensor], order: float = 2) -> Tensor:
    """Of a positive order, as a float64 on the first tensor's device."""
    devices = dict.fromkeys([x._layout.device for x in tensors])
    if len(devices) > 1:
        place = place_of(tensors[0]._layout.device)
        groups = [[x for x in tensors if x._layout.device is device] for device in devices]
        return joint_norm([stack([joint_norm(x, order).to(place) for x in groups])], order)
    if order == 2 and _DOUBLES.isdisjoint([x._layout.dtype for x in tensors]):
        norm = total(_square, SUM, tensors)  # float64 holds the square of any narrower float
        map_into(_ROOT, (norm, norm))
        return norm
    peak = total(_size, MAXIMUM, tensors)
    if order == math.inf:
        return peak
    if order == 2:
        norm = total(_relative_square, SUM, tensors, *memory_of([peak]))
        map_into(_RELATIVE_ROOT, (norm, norm, peak))
        return norm
    return peak * total(_relative_power, SUM, tensors, *memory_of([peak]), order) ** (1 / order)
