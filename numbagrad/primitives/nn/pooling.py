"""The maximum, the sum and the mean of each window of an image."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagrad.backend import dtypes, maths
from numbagrad.backend.device import Device
from numbagrad.backend.expr import Expr, cast, machine
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, dense_strides
from numbagrad.backend.memo import memoised, memoised_table
from numbagrad.backend.windows import Role, Slide, Windows, spread_waste, tap_count
from numbagrad.core.host import from_host
from numbagrad.core.maps import copy_into, filled
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch, run
from numbagrad.primitives.counting import positions
from numbagrad.primitives.formulas import Map, apply_formula
from numbagrad.primitives.nn.convolution import Convolve
from numbagrad.primitives.nn.patches import padded, pieces, windows_in
from numbagrad.primitives.nn.window_arguments import channels_first, image_shape
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.rows import FIRST, spread_rows, take_rows
from numbagrad.primitives.views import permuted, reshaped

_MOST_SPREAD_TERMS = 256  # for a window; beyond, it is quicker to scatter its one gradient
_PASS_TERMS = 16  # to read a pixel in one more pass costs as much as so many terms

_at_least = Pointwise("max_pool_grad", maths.maximum)


class _MaxPool(Op):
    """The maxima, and the tap that won each."""

    def __init__(self, windows: Windows, last: bool, x: Layout) -> None:
        self.name, self.windows, self.last = f"max_pool{len(windows)}d", windows, last
        image, self.image = channels_first(x, last), x.dense()
        batch, channels = image.shape[:2]
        self.pooled = x.dense(image_shape(batch, channels, [s.count for s in windows], last))
        self.winners = self.pooled.dense(dtype=dtypes.computed_in(x.dtype))
        if tap_count(windows) > 1 << 24:
            raise ValueError(f"a window can hold 2**24 values at most, not {tap_count(windows)}")
        fusable = bool(x.size and self.pooled.size)
        self.spreads = fusable and spread_waste(windows) * tap_count(windows) <= _MOST_SPREAD_TERMS
        outputs = channels_first(self.pooled, last), channels_first(self.winners, last)
        if fusable and (kernel := x.device.plan_max_pool(windows, *outputs, image)):
            self.launches(kernel, [self.pooled, self.winners], 1)

    def forward(self, inputs: Tensors, scalars: Scalars) -> tuple[Tensor, Tensor]:
        image = channels_first(inputs[0].detach(), self.last)
        patches = windows_in(padded(image, self.windows, -math.inf), self.windows)
        results, axes = (allocate(self.pooled), allocate(self.winners)), range(patches.ndim)
        rank = len(self.windows)
        for piece in pieces(patches, self.windows):
            pooled, winners = (piece.of(channels_first(x, self.last)) for x in results)
            taps = permuted(piece.of(patches), [0, 1, *axes[-rank:], *axes[2:-rank]])
            taps = reshaped(taps, (*pooled.shape, tap_count(self.windows)))
            copy_into(pooled, taps.max(-1))
            copy_into(winners, taps.argmax(-1))
        return results

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (2,)

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        grad, winners, windows = grad[0], saved[2].detach(), self.windows
        is_fused = self.spreads and not is_recording()
        if is_fused and (spread := self.gradient_plan(grad._layout, self._spreader, grad._layout)):
            if any(slide.before for slide in windows):  # where all is -inf, padding may have won
                winners = _at_least(winners, _first_taps(windows, self.last, self.winners))
            return (spread((grad, winners), ()),)
        rows = _in_batch(_positions(winners, windows, self.last), self.image, self.last)
        return (reshaped(spread_rows(grad, rows, (self.image.size,), FIRST), self.image.shape),)

    def _spreader(self, grad: Layout) -> Callable[..., Tensor] | None:
        layouts = (channels_first(x, self.last) for x in (self.image, grad, self.winners))
        kernel = grad.device.plan_max_pool_grad(self.windows, *layouts)
        return kernel and launcher(kernel, [self.image], 2)


def _starts(slide: Slide) -> NDArray[np.int64]:
    return np.arange(slide.count, dtype=np.int64) * slide.stride - slide.before


@memoised_table
def _first_taps(windows: Windows, last: bool, like: Layout) -> Tensor:
    """The number of each window's first tap that is no padding. It broadcasts against ``like``."""
    steps = zip(windows, dense_strides([slide.taps for slide in windows]), strict=True)
    table = functools.reduce(np.add.outer, [np.maximum(-_starts(s), 0) * step for s, step in steps])
    return from_host(table[..., None] if last else table, like.dtype, like.device)


@memoised_table
def _sizes(
    windows: Windows,
    last: bool,
    with_padding: bool,
    least: int,
    dtype: dtypes.DType,
    device: Device,
) -> Tensor:
    """How many taps of each window lie in the image, or in it and its padding."""
    lines = []
    for slide in windows:
        margin, starts = slide.before * with_padding, _starts(slide)
        inside = np.minimum(starts + slide.taps, slide.size + margin) - np.maximum(starts, -margin)
        lines.append(np.maximum(inside, least))
    table = functools.reduce(np.multiply.outer, lines)
    return from_host(table[..., None] if last else table, dtype, device)


def _terms(windows: Windows) -> int:
    """What a pass over these windows costs, for each channel."""
    summed = math.prod(slide.count * slide.taps for slide in windows)
    return summed + _PASS_TERMS * math.prod(slide.size for slide in windows)


@memoised
def _passes(windows: Windows) -> list[Windows]:
    """Wide windows that overlap are pooled along one axis after another.

    The last axis goes first, so that the first of equal maxima is still that in row-major order.
    """
    passes = [
        (
            *(Slide(s.size, s.size) for s in windows[:axis]),
            windows[axis],
            *(Slide(s.count, s.count) for s in windows[axis + 1 :]),
        )
        for axis in reversed(range(len(windows)))
    ]
    return passes if 1.5 * sum(map(_terms, passes)) < _terms(windows) else [windows]


@functools.cache
def _placing(dtype: dtypes.DType, rank: int) -> Formula:
    def place(winner: Expr, *rest: Expr) -> Expr:
        tap, flat, scale = (
            cast(winner, dtypes.float64),
            cast(0, dtypes.int64),
            cast(1, dtypes.int64),
        )
        for at in range(rank):
            start, (taps, before, size) = rest[at], rest[rank + 3 * at :][:3]
            outer = machine("floor", tap / cast(taps, tap.dtype))  # integers divide one by one
            along = start - before + cast(tap - outer * cast(taps, tap.dtype), dtypes.int64)
            # Padding wins only where all is -inf, and then so does the nearest pixel.
            flat = flat + maths.maximum(maths.minimum(along, size - 1), 0) * scale
            tap, scale = outer, scale * size
        return flat

    return Formula.trace(place, [dtype, *[dtypes.int64] * rank], [dtypes.int64] * 3 * rank)


def _positions(winners: Tensor, windows: Windows, last: bool) -> Tensor:
    """From the number of a tap to its flat position in the image."""
    inputs, scalars = [winners.detach()], list[int]()
    for inner, slide in enumerate(reversed(windows)):
        inputs.append(positions(winners, (slide.count, *[1] * (inner + last)), slide.stride))
        scalars += slide.taps, slide.before, slide.size
    return apply_formula("max_pool", _placing(winners.dtype, len(windows)), inputs, *scalars)


def _in_batch(places: Tensor, batch: Layout, last: bool) -> Tensor:
    """From flat positions in each channel of each image, to those in a contiguous ``batch``."""
    samples, channels, *sizes = channels_first(batch, last).shape
    ones, pixels = (1,) * len(sizes), math.prod(sizes)
    sample = positions(places, (samples, 1, *ones), channels * pixels)
    if last:
        return places * channels + (sample + positions(places, (channels,)))
    return places + (sample + positions(places, (channels, *ones), pixels))


def _some_are_empty(windows: Windows) -> bool:
    return any(s.taps <= s.before or (s.count - 1) * s.stride >= s.before + s.size for s in windows)


def window_maxima(x: Tensor, windows: Windows, last: bool, return_mask: bool) -> Any:
    """A window that holds only padding gives the lowest finite value, at position -1."""
    pooled, mask = x, None
    for each in _passes(windows) if x.size else [windows]:
        pooled, winners = dispatch(_MaxPool, (pooled,), each, last)
        if return_mask:
            places = _positions(winners, each, last)
            if mask is not None:
                rows = _in_batch(places, mask._layout, last)
                places = take_rows(reshaped(mask, (mask.size,)), rows)
            mask = places
    if mask is not None and math.prod(slide.size for slide in windows) <= 1 << 31:
        mask = mask.astype(dtypes.int32)
    if _some_are_empty(windows):
        occupied = _sizes(windows, last, False, 0, dtypes.bool_, x._layout.device)
        pooled = occupied.where(pooled, _LOWEST[x.dtype])
        mask = None if mask is None else occupied.where(mask, -1)
    return pooled if mask is None else (pooled, mask)


_LOWEST = {
    dtypes.float16: -65504.0,
    dtypes.bfloat16: -(2 - 2**-7) * 2.0**127,
    dtypes.float32: float(np.finfo(np.float32).min),
    dtypes.float64: float(np.finfo(np.float64).min),
}


@memoised_table
def _equal_taps(layout: Layout, value: float) -> Tensor:
    return filled(layout, value)


class _Sums(Op):
    """A convolution of each channel with taps that all equal ``scale``, or its transpose."""

    def __init__(self, role: Role, windows: Windows, last: bool, scale: float, x: Layout) -> None:
        self.name, self.scale = f"avg_pool{len(windows)}d", scale
        channels, self.transposed = x.shape[-1 if last else 1], role is Role.IMAGE
        self.taps = x.dense((channels, 1, *(slide.taps for slide in windows)))
        inputs = (self.taps, x) if self.transposed else (x, self.taps)
        self.convolve = Convolve(self.name, role, windows, channels, last, *inputs).forward
        self.adjoint = Role.FEATURES if self.transposed else Role.IMAGE, windows, last, scale

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        taps = _equal_taps(self.taps, self.scale)
        return self.convolve((taps, inputs[0]) if self.transposed else (inputs[0], taps), ())

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (run(self.gradient_plan(grad._layout, _Sums, *self.adjoint, grad._layout), (grad,)),)


class _PerTap(Op):
    """Each window's sum over the number of its taps that count. It is its own transpose."""

    def __init__(self, windows: Windows, last: bool, with_padding: bool, x: Layout) -> None:
        self.name, self.settings = f"avg_pool{len(windows)}d", (windows, last, with_padding)
        self.table = *self.settings, 1, x.dtype, x.device
        self.divide = Map(self.name, _quotient(x.dtype), x, _sizes(*self.table)._layout).forward

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        return self.divide((inputs[0], _sizes(*self.table)), ())

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (dispatch(_PerTap, (grad,), *self.settings),)


@functools.cache
def _quotient(dtype: dtypes.DType) -> Formula:
    return Formula.trace(operator.truediv, [dtype, dtype])


def window_sums(x: Tensor, windows: Windows, last: bool, scale: float = 1.0) -> Tensor:
    """Times ``scale``."""
    if not x._layout.shape[-1 if last else 1]:
        return reshaped(x, image_shape(len(x), 0, [slide.count for slide in windows], last))
    for each in _passes(windows):
        x, scale = dispatch(_Sums, (x,), Role.FEATURES, each, last, scale), 1.0
    return x


def window_means(
    x: Tensor, windows: Windows, last: bool, exclusive: bool = True, factor: float = 1.0
) -> Tensor:
    """Times ``factor``. A window with nothing to count gives 0."""
    wide, taps = x.astype(dtypes.computed_in(x.dtype)), tap_count(windows)
    whole = all(not s.before and s.reach(s.count) <= s.size for s in windows)
    if whole and factor == 1 and taps.bit_count() == 1:  # exact, and saves a pass each way
        return window_sums(wide, windows, last, 1 / taps).astype(x.dtype)
    sums = window_sums(wide, windows, last)
    if whole:
        return (sums / (taps / factor)).astype(x.dtype)
    means: Tensor = dispatch(_PerTap, (sums,), windows, last, not exclusive)
    return (means if factor == 1 else means * factor).astype(x.dtype)
