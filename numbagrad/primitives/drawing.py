"""Filling a tensor with random values in one launch.

A sampler makes several values from the words of one Philox counter, and two parameters. So a tensor
is cut into as many equal parts, of which the last may reach past its end.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.backend import dtypes, philox
from numbagrad.backend.device import Kernel, Storage
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, bitcast, cast, index, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, ceil_div
from numbagrad.backend.memo import memoised
from numbagrad.backend.reducers import MAXIMUM, MINIMUM
from numbagrad.core.maps import check_fits, plan_map
from numbagrad.core.random_state import default_generator
from numbagrad.core.tensor import Tensor, no_room_for, tensor_over
from numbagrad.primitives.writes import check_writable, is_unwatched, write

Sampler = Callable[[list[Expr], DType, Expr, Expr], Sequence[Expr]]
_Fill = Callable[[Storage, int, Any, Any], None]  # of the memory and the parameters


def uniforms(words: list[Expr], dtype: DType, low: Expr, high: Expr) -> list[Expr]:
    wide = dtypes.computed_in(dtype)
    start, end = cast(low, wide), cast(high, wide)
    values = [start * (1 - u) + end * u for u in philox.uniforms(words, wide)]
    # Rounding may reach the end, which is excluded.
    reached = [cast(cast(value, dtype), wide) >= cast(cast(end, dtype), wide) for value in values]
    return [
        where(out | (value < start), start, value)
        for out, value in zip(reached, values, strict=True)
    ]


def normals(words: list[Expr], dtype: DType, mean: Expr, std: Expr) -> list[Expr]:
    wide = dtypes.computed_in(dtype)
    return [cast(mean, wide) + cast(std, wide) * z for z in philox.normals(words, wide)]


def _high_product(a: Expr, b: Expr) -> Expr:
    """The upper half of the product of two uint64."""
    mask = (1 << 32) - 1
    first = (a >> 32) * (b & mask) + ((a & mask) * (b & mask) >> 32)
    second = (a & mask) * (b >> 32) + (first & mask)
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32)


def integers(words: list[Expr], dtype: DType, low: Expr, last: Expr) -> list[Expr]:
    """A 128-bit fraction of the span: with 64 bits, wide spans would be visibly uneven."""
    span = bitcast(last - low, dtypes.uint64) + 1  # 0 stands for all of int64
    fine, coarse = philox.wide_words(words)
    rest = coarse * span
    carry = cast(rest + _high_product(fine, span) < rest, dtypes.uint64)
    draw = where(span == 0, coarse, _high_product(coarse, span) + carry)
    return [low + bitcast(draw, dtypes.int64)]


def flips(words: list[Expr], dtype: DType, p: Expr, _: Expr) -> list[Expr]:
    wide = dtypes.computed_in(dtype)
    return [u < cast(p, wide) for u in philox.uniforms(words, wide)]


@functools.cache
def _sampling(sampler: Sampler, dtype: DType) -> Formula:
    def sample(key: Expr, stream: Expr, a: Expr, b: Expr) -> list[Expr]:
        words = philox.random_words(key, index, stream)
        return [cast(value, dtype) for value in sampler(words, dtype, a, b)]

    scalar = dtypes.int64 if sampler is integers else dtypes.float64
    return Formula.trace(sample, [], [dtypes.int64, dtypes.int64, scalar, scalar])


@memoised
def _filler(layout: Layout, sampler: Sampler) -> tuple[_Fill, int]:
    """What fills contiguous memory, and how many bytes it writes."""
    dtype, take = layout.dtype, default_generator._take
    if sampler is not integers and dtype.kind < Kind.FLOAT:
        raise TypeError(f"dtype must be a floating-point or complex type, got {dtype.name}")
    if sampler is not integers and dtype.kind is Kind.COMPLEX:
        parts, nbytes = _filler(layout.dense((2 * layout.size,), dtypes.real_part(dtype)), sampler)
        share = math.sqrt(0.5) if sampler is normals else 1  # the two parts share the variance
        return lambda storage, at, a, b: parts(storage, at, a, b * share), nbytes
    formula = _sampling(sampler, dtype)
    count = len(formula.outputs)
    part = layout.dense((ceil_div(layout.size, count),))
    kernel, step = plan_map(formula, [part] * count, []), part.nbytes
    whole = dtype if dtype.kind is Kind.INTEGER else dtypes.int64
    lowest, highest = MAXIMUM.neutral(whole).real, MINIMUM.neutral(whole).real

    def one(storage: Storage, at: int, low: int, last: int) -> None:
        if low < lowest or last > highest:
            check_fits(low, whole)
            check_fits(last, whole)
        key, stream = take()
        kernel(storage, at, key, stream, low, last)

    def two(storage: Storage, at: int, a: float, b: float) -> None:
        key, stream = take()
        kernel(storage, at, storage, at + step, key, stream, a, b)

    def four(out: Storage, at: int, a: float, b: float) -> None:
        key, stream = take()
        kernel(out, at, out, at + step, out, at + 2 * step, out, at + 3 * step, key, stream, a, b)

    fills: dict[int, _Fill] = {1: one, 2: two, 4: four}  # a loop would cost as much as the kernel
    return fills[count], count * step


def draw(layout: Layout, sampler: Sampler, a: float, b: float) -> Tensor:
    """A new tensor, in a contiguous layout."""
    fill, nbytes = _filler(layout, sampler)
    try:
        storage = layout.device.allocate(nbytes)
    except MemoryError as error:
        raise no_room_for(layout, error) from None
    fill(storage, 0, a, b)
    return tensor_over(storage, 0, layout)


def redraw(x: Tensor, sampler: Sampler, a: float, b: float) -> Tensor:
    """Give ``x`` the values that ``draw`` would make."""
    layout = x._layout
    if layout.contiguous and is_unwatched(x):
        fill, nbytes = _filler(layout, sampler)
        if nbytes == layout.nbytes:
            fill(x._storage, x._offset, a, b)
            x._storage.version += 1
            return x
    check_writable(x)  # first, so that a refusal draws nothing
    write(x, draw(layout.dense(), sampler, a, b))
    return x


@memoised
def _shuffler(layout: Layout) -> tuple[_Fill, int, Kernel]:
    # Equal keys would stay in order. These are wide enough to make even one tie unlikely.
    bound = 1 << min(2 * layout.size.bit_length() + 24, 62)
    return _filler(layout, integers)[0], bound, layout.device.plan_sort(layout, bound)


def permutation(layout: Layout) -> Tensor:
    """The positions of a non-empty int64 vector, in the order that sorts random keys."""
    (fill, bound, sort), allocate, nbytes = _shuffler(layout), layout.device.allocate, layout.nbytes
    try:
        keys, in_order, positions = allocate(nbytes), allocate(nbytes), allocate(nbytes)
    except MemoryError as error:
        raise no_room_for(layout, error) from None
    fill(keys, 0, 0, bound - 1)
    sort(in_order, 0, positions, 0, keys, 0)
    return tensor_over(positions, 0, layout)
