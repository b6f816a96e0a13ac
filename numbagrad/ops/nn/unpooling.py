"""Putting pooled maxima back where they came from."""

from __future__ import annotations

import math

from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_ints, one_of
from numbagrad.dispatch.keywords import INPUT
from numbagrad.dispatch.registry import op
from numbagrad.primitives.along import put_along
from numbagrad.primitives.generating import constant
from numbagrad.primitives.index_checks import checked_index
from numbagrad.primitives.nn.data_format import FORMATS
from numbagrad.primitives.nn.window_arguments import checked_format, per_axis
from numbagrad.primitives.transfer import operand_on
from numbagrad.primitives.views import reshaped


def _unpool(
    rank: int,
    x: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None,
    padding: Ints,
    data_format: str,
    output_size: Ints | None,
) -> Tensor:
    checked_format(x, one_of("data_format", data_format, FORMATS[rank][:1]), rank)
    if indices._layout.shape != x._layout.shape:
        raise ValueError(f"indices must have the shape of x, {x.shape}; got {indices.shape}")
    batch, channels, *counts = x._layout.shape
    taps, pads = per_axis("kernel_size", kernel_size, rank), per_axis("padding", padding, rank, 0)
    strides = taps if stride is None else per_axis("stride", stride, rank)
    sizes = usual = [
        (count - 1) * step + length - 2 * pad
        for count, step, length, pad in zip(counts, strides, taps, pads, strict=True)
    ]
    if output_size is not None:
        given = as_ints("output_size", output_size)
        sizes = list(per_axis("output_size", given[2:] if len(given) == x.ndim else given, rank))
        if any(abs(a - b) >= step for a, b, step in zip(sizes, usual, strides, strict=True)):
            raise ValueError(f"output_size must be less than a stride from {usual}, got {sizes}")
    if min(sizes) < 0:
        raise ValueError(f"the padding leaves an output of size {sizes}")
    flat, pixels = (batch, channels, math.prod(counts)), math.prod(sizes)
    targets = checked_index(operand_on(indices, x._layout.device), pixels, wrap=False)
    zeros = constant(x._layout.dense((batch, channels, pixels)), 0)
    result = put_along(zeros, reshaped(targets, flat), reshaped(x, flat), 2, flat, "assign")
    return reshaped(result, (batch, channels, *sizes))


@op("nn.functional.pooling", keywords=INPUT, replays=True)
def max_unpool1d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    data_format: str = "NCL",
    output_size: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """``max_unpool2d`` over one axis."""
    return _unpool(1, x, indices, kernel_size, stride, padding, data_format, output_size)


@op("nn.functional.pooling", keywords=INPUT, replays=True)
def max_unpool2d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    data_format: str = "NCHW",
    output_size: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """Zeros in the size of the image that ``max_pool2d`` pooled, with ``x`` at its ``indices``.

    A stride leaves that size open; it is the smallest, unless ``output_size`` states another.
    """
    return _unpool(2, x, indices, kernel_size, stride, padding, data_format, output_size)


@op("nn.functional.pooling", keywords=INPUT, replays=True)
def max_unpool3d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    data_format: str = "NCDHW",
    output_size: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """``max_unpool2d`` over three axes."""
    return _unpool(3, x, indices, kernel_size, stride, padding, data_format, output_size)
