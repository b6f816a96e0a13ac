"""Pooling to a given size, over windows that may differ in length."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from numbagrad.backend.dtypes import computed_in, float64, int32
from numbagrad.backend.layout import Layout, Shape
from numbagrad.backend.memo import memoised
from numbagrad.backend.resampling import Spans, Taps
from numbagrad.backend.windows import Slide, Windows
from numbagrad.core.host import from_host
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_real
from numbagrad.dispatch.keywords import INPUT
from numbagrad.dispatch.primitive import Op
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import run
from numbagrad.ops.create.random import rand
from numbagrad.ops.index.gathering import take_along_axis
from numbagrad.primitives.nn.data_format import FORMATS
from numbagrad.primitives.nn.peaks import plan_peaks
from numbagrad.primitives.nn.pooling import window_maxima, window_means
from numbagrad.primitives.nn.window_arguments import checked_format, image_sizes, per_axis
from numbagrad.primitives.resampling import MAX_TAPS, Means, resampler
from numbagrad.primitives.rows import Axes, take_rows
from numbagrad.primitives.views import reshaped

OutputSize: TypeAlias = "Ints | Sequence[int | None]"

_MOST_VISITS = 8  # of a pixel; windows that overlap more are quicker an axis at a time


def _counts(sizes: Shape, output_size: Any) -> Shape:
    if 0 in sizes:
        raise ValueError(f"an image of size {list(sizes)} has nothing to pool")
    if isinstance(output_size, list | tuple) and len(output_size) == len(sizes):
        output_size = [size if n is None else n for n, size in zip(output_size, sizes, strict=True)]
    return per_axis("output_size", output_size, len(sizes))


def _even_windows(sizes: Shape, counts: Shape) -> Windows | None:
    """With one pixel to spare, as from 13 to 6, each window takes in the first of the next."""
    windows = []
    for size, count in zip(sizes, counts, strict=True):
        stride, spare = divmod(size, count)
        if spare > 1 or not stride:
            return None
        windows.append(Slide(size, count, stride + spare, stride))
    return tuple(windows)


def _adaptive_spans(size: int, count: int) -> Spans:
    edges = np.arange(count + 1, dtype=np.int64) * size
    return edges[:-1] // count, -(-edges[1:] // count)


def _taps(spans: Spans) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """``[windows, taps]`` positions, which repeat a short window's last, and which are its own."""
    starts, stops = spans[0][:, None], spans[1][:, None]
    positions = starts + np.arange((stops - starts).max())
    return np.minimum(positions, stops - 1), positions < stops


def _summing(old: int, new: int, how: None) -> Taps:
    positions, own = _taps(_adaptive_spans(old, new))
    return Taps.of(old, np.where(own, positions, old).T)


@memoised
def _averager(x: Layout, axes: range, counts: Shape) -> Op | None:
    sizes = x.shape[axes.start : axes.stop]
    if any(size > MAX_TAPS * count for size, count in zip(sizes, counts, strict=True)):
        return None
    rules = tuple((axis, count, _summing, None) for axis, count in zip(axes, counts, strict=True))
    if not (summer := resampler(f"avg_pool{len(axes)}d", x, rules)):
        return None
    lengths = [stops - starts for starts, stops in map(_adaptive_spans, sizes, counts)]
    pixels = functools.reduce(np.multiply.outer, lengths)
    pixels = pixels[..., None] if axes.start == 1 else pixels
    return Means(summer, from_host(pixels, x.dtype, x.device))


def _average(rank: int, x: Tensor, output_size: OutputSize, data_format: str) -> Tensor:
    last = checked_format(x, data_format, rank)
    sizes, device = image_sizes(x, last), x._layout.device
    counts, axes = _counts(sizes, output_size), range(2 - last, 2 - last + rank)
    if max(counts) == 1:
        return x.mean(axes, keepdim=True)
    if windows := _even_windows(sizes, counts):
        return window_means(x, windows, last)
    dtype = x._layout.dtype
    result = x if computed_in(dtype) is dtype else x.astype(computed_in(dtype))
    if fused := _averager(result._layout, axes, counts):
        means: Tensor = run(fused, (result,))
        return means if result is x else means.astype(dtype)
    for axis, size, count in zip(axes, sizes, counts, strict=True):
        positions, own = _taps(_adaptive_spans(size, count))
        trailing = (1,) * (x.ndim - axis - 1)
        taps = take_rows(result, from_host(positions, None, device), Axes((axis,), axis))
        counted = from_host(own.reshape(own.shape + trailing), None, device)
        lengths = from_host(own.sum(1).reshape((count, *trailing)), result.dtype, device)
        result = counted.where(taps, 0).sum(axis + 1) / lengths
    return result.astype(x.dtype)


def _fused_maxima(x: Tensor, peaks: Op, return_mask: bool) -> Any:
    pooled, mask = run(peaks, (x if x._layout.contiguous else x.contiguous(),))
    return (pooled, mask.astype(int32)) if return_mask else pooled


@memoised
def _adaptive_peaks(x: Layout, counts: Shape) -> Op | None:
    return plan_peaks(x, list(map(_adaptive_spans, x.shape[2:], counts)))


def _maxima(x: Tensor, spans: Sequence[Spans], return_mask: bool) -> Any:
    batch, channels, *sizes = x._layout.shape
    table = np.zeros((1, 1), np.int64)  # the flat position of each tap of each window
    for size, (positions, _) in zip(sizes, map(_taps, spans), strict=True):
        joined = table[:, None, :, None] * size + positions[:, None, :]
        table = joined.reshape(len(table) * len(positions), -1)
    flat, rows = (
        reshaped(x, (batch, channels, math.prod(sizes))),
        from_host(table, None, x._layout.device),
    )
    winners = take_rows(flat.detach(), rows, Axes((2,), 2)).argmax(3, keepdim=True)
    mask = take_along_axis(rows[None, None], winners, 3)[..., 0]
    shape = (batch, channels, *(len(starts) for starts, _ in spans))
    pooled = reshaped(take_along_axis(flat, mask, 2), shape)
    return (pooled, reshaped(mask.astype(int32), shape)) if return_mask else pooled


def _adaptive_maxima(rank: int, x: Tensor, output_size: OutputSize, return_mask: bool) -> Any:
    sizes = image_sizes(x, checked_format(x, FORMATS[rank][0], rank))
    counts = _counts(sizes, output_size)
    if windows := _even_windows(sizes, counts):
        return window_maxima(x, windows, False, return_mask)
    if peaks := _adaptive_peaks(x._layout, counts):
        return _fused_maxima(x, peaks, return_mask)
    return _maxima(x, list(map(_adaptive_spans, sizes, counts)), return_mask)


def _fractional_spans(size: int, count: int, length: int, shift: float) -> Spans:
    """In float32, because Paddle's rounding decides where an edge falls."""
    real, u = np.float32, np.float32(shift)
    step = real(size - length) / real(max(count - bool(length), 1))
    if not length:  # the windows tile the axis, and the shift must leave room for the last one
        base = size // count
        u *= min(real(base + 2) / step - real(1), real(size + 1 - base) / step - real(count - 1))
    edges = ((np.arange(count + 1, dtype=real) + u) * step).astype(np.int64) - int(u * step)
    starts = np.minimum(np.maximum(edges[:-1], 0), size - 1)
    return starts, np.minimum(
        starts + length if length else np.maximum(edges[1:], starts + 1), size
    )


@memoised
def _fractional_peaks(x: Layout, *edges: bytes) -> Op | None:
    """Many shifts give the same starts and stops."""
    lines = [np.frombuffer(each, np.int64) for each in edges]
    return plan_peaks(x, list(zip(lines[::2], lines[1::2], strict=True)))


def _fractional_maxima(
    rank: int,
    x: Tensor,
    output_size: OutputSize,
    kernel_size: Ints | None,
    random_u: float | None,
    return_mask: bool,
) -> Any:
    sizes = image_sizes(x, checked_format(x, FORMATS[rank][0], rank))
    counts = _counts(sizes, output_size)
    lengths = (0,) * rank if kernel_size is None else per_axis("kernel_size", kernel_size, rank)
    axes = list(zip(sizes, counts, lengths, strict=True))
    if any(count + max(length - 1, 0) > size for size, count, length in axes):
        raise ValueError(
            f"output_size {list(counts)} with kernel_size {kernel_size} does not fit in an image "
            f"of size {list(sizes)}"
        )
    if random_u is not None and not 0 < as_real("random_u", random_u) < 1:
        raise ValueError(f"random_u must lie between 0 and 1, got {random_u}")
    shift = float(rand([], float64, device="cpu") if random_u is None else random_u)
    spans = [_fractional_spans(*axis, shift) for axis in axes]
    if math.prod(counts) * math.prod(lengths) <= _MOST_VISITS * math.prod(sizes):
        edges = [line.tobytes() for pair in spans for line in pair]
        if peaks := _fractional_peaks(x._layout, *edges):
            return _fused_maxima(x, peaks, return_mask)
    if kernel_size is None:
        return _maxima(x, spans, return_mask)
    # These may overlap, so they are picked from the windows at every pixel, and not copied out.
    slides = (Slide(n, int(at[-1]) + 1, k) for (n, _, k), (at, _) in zip(axes, spans, strict=True))
    pooled = window_maxima(x, tuple(slides), False, return_mask)
    results = pooled if return_mask else [pooled]
    for axis, (starts, _) in enumerate(spans, start=2):
        rows = from_host(starts, None, x._layout.device)
        results = [take_rows(each, rows, Axes((axis,), axis)) for each in results]
    return tuple(results) if return_mask else results[0]


@op("nn.functional.pooling", keywords=INPUT, replays=True)
def adaptive_avg_pool1d(x: Tensor, output_size: OutputSize, name: str | None = None) -> Tensor:
    """``adaptive_avg_pool2d`` over one axis."""
    return _average(1, x, output_size, "NCL")


@op("nn.functional.pooling", keywords=INPUT, replays=True)
def adaptive_avg_pool2d(
    x: Tensor, output_size: OutputSize, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """The means of ``output_size`` windows that cover ``[N, C, H, W]``; None keeps an axis's size.

    Window ``i`` of ``n`` runs from ``floor(i * size / n)`` up to ``ceil((i + 1) * size / n)``.
    """
    return _average(2, x, output_size, data_format)


@op("nn.functional.pooling", keywords=INPUT, replays=True)
def adaptive_avg_pool3d(
    x: Tensor, output_size: OutputSize, data_format: str = "NCDHW", name: str | None = None
) -> Tensor:
    """``adaptive_avg_pool2d`` over three axes."""
    return _average(3, x, output_size, data_format)


@op("nn.functional.pooling", keywords=INPUT | {"return_indices": "return_mask"}, replays=True)
def adaptive_max_pool1d(
    x: Tensor, output_size: OutputSize, return_mask: bool = False, name: str | None = None
) -> Any:
    """``adaptive_max_pool2d`` over one axis."""
    return _adaptive_maxima(1, x, output_size, return_mask)


@op("nn.functional.pooling", keywords=INPUT | {"return_indices": "return_mask"}, replays=True)
def adaptive_max_pool2d(
    x: Tensor, output_size: OutputSize, return_mask: bool = False, name: str | None = None
) -> Any:
    """``max_pool2d`` over the windows of ``adaptive_avg_pool2d``."""
    return _adaptive_maxima(2, x, output_size, return_mask)


@op("nn.functional.pooling", keywords=INPUT | {"return_indices": "return_mask"}, replays=True)
def adaptive_max_pool3d(
    x: Tensor, output_size: OutputSize, return_mask: bool = False, name: str | None = None
) -> Any:
    """``adaptive_max_pool2d`` over three axes."""
    return _adaptive_maxima(3, x, output_size, return_mask)


@op("nn.functional.pooling", keywords=INPUT | {"return_indices": "return_mask"})
def fractional_max_pool2d(
    x: Tensor,
    output_size: OutputSize,
    kernel_size: Ints | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    """``max_pool2d`` to ``output_size``, over windows at uneven steps.

    ``random_u``, between 0 and 1, shifts their edges; by default it is drawn anew in each call.
    Without a ``kernel_size`` the windows do not overlap.
    """
    return _fractional_maxima(2, x, output_size, kernel_size, random_u, return_mask)


@op("nn.functional.pooling", keywords=INPUT | {"return_indices": "return_mask"})
def fractional_max_pool3d(
    x: Tensor,
    output_size: OutputSize,
    kernel_size: Ints | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    """``fractional_max_pool2d`` over three axes."""
    return _fractional_maxima(3, x, output_size, kernel_size, random_u, return_mask)
