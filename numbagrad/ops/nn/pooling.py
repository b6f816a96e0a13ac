"""Pooling over windows of one size, in one to three spatial axes."""

from __future__ import annotations

import functools
import math
from typing import Any

from numbagrad.backend.dtypes import DType, computed_in, float64
from numbagrad.backend.expr import cast
from numbagrad.backend.windows import Windows, tap_count
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_real
from numbagrad.dispatch.keywords import INPUT, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.primitives.lengths import in_double, square_root
from numbagrad.primitives.nn.pooling import window_maxima, window_means, window_sums
from numbagrad.primitives.nn.window_arguments import (
    Padding,
    checked_format,
    image_sizes,
    parsed_padding,
    per_axis,
    resolved_padding,
    sliding,
)
from numbagrad.primitives.pointwise import Pointwise


def _windows(
    rank: int,
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None,
    padding: Padding,
    ceil_mode: bool,
    data_format: str,
) -> tuple[Windows, bool]:
    """Also whether the channels are last."""
    last = checked_format(x, data_format, rank)
    sizes, taps = image_sizes(x, last), per_axis("kernel_size", kernel_size, rank)
    strides = taps if stride is None else per_axis("stride", stride, rank)
    given = parsed_padding(padding, rank, last)
    if given == "VALID" and ceil_mode:
        raise ValueError('ceil_mode cannot be used with padding="VALID"')
    pads = resolved_padding(given, sizes, taps, strides)
    return sliding(sizes, taps, strides, (1,) * rank, pads, bool(ceil_mode)), last


def _average(x: Tensor, windows: Windows, last: bool, exclusive: bool, divisor: Any) -> Tensor:
    factor = 1.0
    if divisor is not None:
        if not 0 < abs(as_real("divisor_override", divisor)) < math.inf:
            raise ValueError(f"divisor_override must be finite and not 0, got {divisor}")
        factor = tap_count(windows) / float(divisor)
    return window_means(x, windows, last, bool(exclusive), factor)


_squared = Pointwise("lp_pool", lambda x: in_double(x) * in_double(x))


@functools.cache
def _root(dtype: DType) -> Pointwise:
    return Pointwise("lp_pool", lambda total: cast(square_root(total), dtype))


def _norm(x: Tensor, windows: Windows, last: bool, norm_type: float) -> Tensor:
    power = as_real("norm_type", norm_type)
    if not power or math.isnan(power):
        raise ValueError(f"norm_type cannot be {power}")
    if power == math.inf:
        largest: Tensor = window_maxima(x, windows, last, False)
        return largest
    if power == 2:
        squares = window_sums(_squared(x), windows, last)
        return _root(x.dtype)(squares)
    wide = computed_in(x.dtype) if power == 1 else float64  # powers soon leave float32's range
    sums = window_sums(x.astype(wide) ** power, windows, last)
    if power > 1:  # the root is infinitely steep at 0, where the norm has a kink
        vanishes = sums == 0
        norms: Tensor = vanishes.where(0, vanishes.where(1, sums) ** (1 / power))
    else:
        norms = sums ** (1 / power)
    return norms.astype(x.dtype)


@op("nn.functional.pooling", keywords=INPUT | {"return_indices": "return_mask"}, replays=True)
def max_pool1d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Any:
    """``max_pool2d`` over one axis."""
    windows, last = _windows(1, x, kernel_size, stride, padding, ceil_mode, "NCL")
    return window_maxima(x, windows, last, return_mask)


@op("nn.functional.pooling", keywords=INPUT | {"return_indices": "return_mask"}, replays=True)
def max_pool2d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Any:
    """The largest value in each window of ``[N, C, H, W]``. The first of equals gets the gradient.

    ``stride`` is ``kernel_size`` by default, and ``padding`` is as for ``conv2d``. ``ceil_mode``
    adds a last window that overhangs, if it holds a pixel. With ``return_mask`` the result is a
    pair, whose second tensor holds each maximum's flat position in its image, as int32.
    """
    windows, last = _windows(2, x, kernel_size, stride, padding, ceil_mode, data_format)
    return window_maxima(x, windows, last, return_mask)


@op("nn.functional.pooling", keywords=INPUT | {"return_indices": "return_mask"}, replays=True)
def max_pool3d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Any:
    """``max_pool2d`` over three axes."""
    windows, last = _windows(3, x, kernel_size, stride, padding, ceil_mode, data_format)
    return window_maxima(x, windows, last, return_mask)


@op("nn.functional.pooling", keywords=INPUT, replays=True)
def avg_pool1d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    exclusive: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Tensor:
    """``avg_pool2d`` over one axis."""
    windows, last = _windows(1, x, kernel_size, stride, padding, ceil_mode, "NCL")
    return _average(x, windows, last, exclusive, None)


@op("nn.functional.pooling", keywords=UNARY, replays=True)
def avg_pool2d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """The mean of each window of ``[N, C, H, W]``; the windows are those of ``max_pool2d``.

    Padding counts as zeros unless ``exclusive``. ``divisor_override`` multiplies each mean by the
    size of a whole window over itself.
    """
    windows, last = _windows(2, x, kernel_size, stride, padding, ceil_mode, data_format)
    return _average(x, windows, last, exclusive, divisor_override)


@op("nn.functional.pooling", keywords=UNARY, replays=True)
def avg_pool3d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """``avg_pool2d`` over three axes."""
    windows, last = _windows(3, x, kernel_size, stride, padding, ceil_mode, data_format)
    return _average(x, windows, last, exclusive, divisor_override)


@op("nn.functional.pooling", keywords=INPUT, replays=True)
def lp_pool1d(
    x: Tensor,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """``lp_pool2d`` over one axis."""
    windows, last = _windows(1, x, kernel_size, stride, padding, ceil_mode, data_format)
    return _norm(x, windows, last, norm_type)


@op("nn.functional.pooling", keywords=INPUT, replays=True)
def lp_pool2d(
    x: Tensor,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """``sum(x ** p) ** (1 / p)`` over the windows of ``max_pool2d``; the maximum if p is inf."""
    windows, last = _windows(2, x, kernel_size, stride, padding, ceil_mode, data_format)
    return _norm(x, windows, last, norm_type)
