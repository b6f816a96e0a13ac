"""The maximum, the sum and the mean of each window of an image."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from numbagrad.autograd.dispatch import dispatch
from numbagrad.autograd.launching import launcher
from numbagrad.autograd.mode import is_grad_enabled
from numbagrad.autograd.op import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.backend import dtypes
from numbagrad.backend.expr import cast, where
from numbagrad.backend.layout import Layout
from numbagrad.backend.windows import Role, Windows, tap_count
from numbagrad.core.host import from_host
from numbagrad.core.maps import copy_of, filled
from numbagrad.core.tensor import Tensor
from numbagrad.ops.convolution_ops import convolve
from numbagrad.ops.creation import positions
from numbagrad.ops.patches import overlap_add, patches
from numbagrad.ops.pointwise import Pointwise
from numbagrad.ops.views import reshaped
from numbagrad.ops.window_arguments import channels_first, image_shape, in_format

_if_won = Pointwise(
    "max_pool_grad", lambda winner, tap, x: where(winner == cast(tap, winner.dtype), x, 0), raw=2
)


class _MaxPool(Op):
    """The maxima, and the tap that won each."""

    def __init__(self, windows: Windows, last: bool, x: Layout) -> None:
        self.name, self.windows, self.last = f"max_pool{len(windows)}d", windows, last
        image, self.image = channels_first(x, last), x.dense()
        batch, channels = self.leading = image.shape[:2]
        self.counts = [slide.count for slide in windows]
        self.pooled = x.dense(image_shape(batch, channels, self.counts, last))
        self.winners = self.pooled.dense(dtype=dtypes.computed_in(x.dtype))
        if tap_count(windows) > 1 << 24:
            raise ValueError(f"a window can hold 2**24 values at most, not {tap_count(windows)}")
        self.fusable = bool(x.size and self.pooled.size)
        self.spreaders: dict[Layout, Callable[..., Tensor] | None] = {}
        outputs = channels_first(self.pooled, last), channels_first(self.winners, last)
        if self.fusable and (kernel := x.device.plan_max_pool(windows, *outputs, image)):
            self.launches(kernel, [self.pooled, self.winners], 1)

    def forward(self, inputs: Tensors, scalars: Scalars) -> tuple[Tensor, Tensor]:
        taps = patches(channels_first(inputs[0].detach(), self.last), self.windows, -math.inf)
        taps = reshaped(taps, (*self.leading, tap_count(self.windows), *self.counts))
        winners = copy_of(in_format(taps.argmax(2), self.last), self.winners)
        return in_format(taps.max(2), self.last), winners

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (2,)

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        grad, winners, ones = grad[0], saved[2].detach(), (1,) * len(self.windows)
        if not is_grad_enabled() and (spread := self._spreader(grad._layout)):
            return (spread((grad, winners), ()),)
        winners, grad = (
            reshaped(channels_first(x, self.last), (*self.leading, *ones, *self.counts))
            for x in (winners, grad)
        )
        taps = positions(grad, (*(slide.taps for slide in self.windows), *ones))
        return (in_format(overlap_add(_if_won(winners, taps, grad), self.windows), self.last),)

    def _spreader(self, grad: Layout) -> Callable[..., Tensor] | None:
        if self.fusable and grad not in self.spreaders:
            layouts = (channels_first(x, self.last) for x in (self.image, grad, self.winners))
            kernel = grad.device.plan_max_pool_grad(self.windows, *layouts)
            self.spreaders[grad] = kernel and launcher(kernel, [self.image], 2)
        return self.spreaders.get(grad)


def _for_each_window(
    x: Tensor, last: bool, lines: Sequence[Sequence[int]], dtype: dtypes.DType
) -> Tensor:
    """The outer product of a line for each axis, in a shape that broadcasts against ``x``."""
    table = functools.reduce(np.multiply.outer, [np.array(line, np.int64) for line in lines])
    return from_host(table[..., None] if last else table, dtype, x._layout.device)


def _lengths(windows: Windows, padded: bool = False) -> list[list[int]]:
    """How many taps of each window lie in the image; or if ``padded``, in it and its padding."""
    lengths = []
    for slide in windows:
        margin = slide.before * padded
        starts = np.arange(slide.count) * slide.stride - slide.before
        inside = np.minimum(starts + slide.taps, slide.size + margin) - np.maximum(starts, -margin)
        lengths.append(np.maximum(inside, 0).tolist())
    return lengths


def _positions(winners: Tensor, windows: Windows, last: bool) -> Tensor:
    """From the number of a tap to its flat position in the image."""
    taps, flat, scale = winners.detach().astype(dtypes.int64), None, 1
    for inner, slide in enumerate(reversed(windows)):
        starts = positions(taps, (slide.count, *[1] * (inner + last))) * slide.stride - slide.before
        # Padding wins only where all is -inf, and then so does the nearest pixel.
        along = (starts + taps % slide.taps).clip(0, max(slide.size - 1, 0)) * scale
        flat = along if flat is None else flat + along
        taps, scale = taps // slide.taps, scale * slide.size
    assert flat is not None
    return flat.astype(dtypes.int32 if scale <= 1 << 31 else dtypes.int64)


def _some_are_empty(windows: Windows) -> bool:
    return any(s.taps <= s.before or (s.count - 1) * s.stride >= s.before + s.size for s in windows)


def window_maxima(x: Tensor, windows: Windows, last: bool, return_mask: bool) -> Any:
    """A window that holds only padding gives the lowest finite value, at position -1."""
    pooled, winners = dispatch(_MaxPool, (x,), windows, last)
    mask = _positions(winners, windows, last) if return_mask else None
    if _some_are_empty(windows):
        occupied = _for_each_window(x, last, _lengths(windows), dtypes.bool_)
        pooled = occupied.where(pooled, _LOWEST[x.dtype])
        mask = None if mask is None else occupied.where(mask, -1)
    return pooled if mask is None else (pooled, mask)


_LOWEST = {
    dtypes.float16: -65504.0,
    dtypes.bfloat16: -(2 - 2**-7) * 2.0**127,
    dtypes.float32: float(np.finfo(np.float32).min),
    dtypes.float64: float(np.finfo(np.float64).min),
}


def window_sums(x: Tensor, windows: Windows, last: bool, scale: float = 1.0) -> Tensor:
    """A convolution of each channel with taps that all equal ``scale``."""
    channels = x._layout.shape[-1 if last else 1]
    taps = filled(x._layout.dense((channels, 1, *(slide.taps for slide in windows))), scale)
    if not channels:
        shape = image_shape(len(x), 0, [slide.count for slide in windows], last)
        return reshaped(x, shape)
    return convolve(f"avg_pool{len(windows)}d", Role.FEATURES, windows, channels, last, x, taps)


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
    lengths = [[max(n, 1) for n in line] for line in _lengths(windows, padded=not exclusive)]
    means = sums / _for_each_window(x, last, lengths, sums.dtype)
    return (means if factor == 1 else means * factor).astype(x.dtype)
