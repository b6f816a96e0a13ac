"""Convolution and its transpose, over one to three spatial axes."""

from __future__ import annotations

import functools
import warnings

from numbagrad.backend.dtypes import Kind, promote
from numbagrad.backend.layout import Shape
from numbagrad.backend.memo import memoised
from numbagrad.backend.windows import Role, Slide, Windows
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_int
from numbagrad.dispatch.classes import HALF
from numbagrad.dispatch.keywords import INPUT
from numbagrad.dispatch.registry import op
from numbagrad.primitives.nn.convolution import convolve
from numbagrad.primitives.nn.window_arguments import (
    Padding,
    Pads,
    checked_format,
    image_sizes,
    parsed_padding,
    per_axis,
    resolved_padding,
    sliding,
)
from numbagrad.primitives.views import reshaped


def _checked_groups(x: Tensor, weight: Tensor, groups: int, last: bool, transposed: bool) -> int:
    groups, shape = as_int("groups", groups), weight._layout.shape
    if len(shape) != len(x._layout.shape) or 0 in shape[2:]:
        raise ValueError(f"input of shape {x.shape} does not go with a weight of {weight.shape}")
    if groups < 1 or shape[0] % groups:
        raise ValueError(f"groups must be a positive divisor of {shape[0]}, got {groups}")
    channels, expected = x._layout.shape[-1 if last else 1], shape[0 if transposed else 1]
    expected *= 1 if transposed else groups
    if channels != expected:
        raise ValueError(
            f"a weight of shape {weight.shape} with groups={groups} takes {expected} channels, "
            f"but input of shape {x.shape} has {channels}"
        )
    return groups


def _operands(first: Tensor, second: Tensor, bias: Tensor | None, channels: int) -> list[Tensor]:
    """In their common dtype."""
    inputs = [first, second]
    if bias is not None:
        if bias._layout.shape != (channels,):
            if bias.size not in (1, channels):
                raise ValueError(f"bias must have shape [{channels}], got {bias.shape}")
            bias = reshaped(bias, (bias.size,)).expand([channels])
        inputs.append(bias if bias._layout.contiguous else bias.contiguous())
    if first._layout.dtype is second._layout.dtype is inputs[-1]._layout.dtype:
        return inputs
    dtype = functools.reduce(promote, [x.dtype for x in inputs])
    if dtype.kind is not Kind.FLOAT:
        raise TypeError(f"expected floating-point operands, got {dtype.name}")
    return [x.astype(dtype) for x in inputs]


@memoised
def _windows(
    sizes: Shape,
    taps: Shape,
    strides: Shape,
    dilations: Shape,
    padding: Pads | str,
    transposed: bool = False,
) -> Windows:
    """If ``transposed``, ``sizes`` counts the windows, and the image is the least that has them."""
    if padding == "SAME" and max(dilations) > 1:
        warnings.warn('as in Paddle, padding="SAME" sets the dilation to 1', stacklevel=8)
        dilations = (1,) * len(sizes)
    pads = resolved_padding(padding, sizes, taps, strides)
    if not transposed:
        return sliding(sizes, taps, strides, dilations, pads)
    slides = [Slide(0, *axis) for axis in zip(sizes, taps, strides, dilations, strict=True)]
    return tuple(
        slide._replace(size=slide.reach(slide.count) - before - after, before=before)
        for slide, (before, after) in zip(slides, pads, strict=True)
    )


def _conv(
    rank: int,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Ints,
    padding: Padding,
    dilation: Ints,
    groups: int,
    data_format: str,
) -> Tensor:
    last = checked_format(x, data_format, rank)
    groups, shape = _checked_groups(x, weight, groups, last, False), weight._layout.shape
    steps = per_axis("stride", stride, rank), per_axis("dilation", dilation, rank)
    windows = _windows(image_sizes(x, last), shape[2:], *steps, parsed_padding(padding, rank, last))
    inputs = _operands(x, weight, bias, shape[0])
    return convolve(f"conv{rank}d", Role.FEATURES, windows, groups, last, *inputs)


def _enlarged(windows: Windows, output_padding: Ints, output_size: Ints | None) -> Windows:
    """A stride gives images of several sizes the same windows; these two arguments choose one."""
    least, strides = [s.size for s in windows], [s.stride for s in windows]
    extra = per_axis("output_padding", output_padding, len(windows), least=0)
    if output_size is None:
        if any(more >= max(s.stride, s.dilation) for more, s in zip(extra, windows, strict=True)):
            raise ValueError(
                f"output_padding must be less than the stride or the dilation, got {list(extra)}"
            )
        sizes = [size + more for size, more in zip(least, extra, strict=True)]
    elif any(extra):
        raise ValueError("give output_padding or output_size, not both")
    else:
        sizes = list(per_axis("output_size", output_size, len(windows)))
        most = [size + stride - 1 for size, stride in zip(least, strides, strict=True)]
        if not all(a <= size <= b for a, size, b in zip(least, sizes, most, strict=True)):
            raise ValueError(f"output_size must be from {least} to {most}, got {sizes}")
    if min(sizes) < 0:
        raise ValueError(f"the padding leaves an output of size {sizes}")
    return tuple([s._replace(size=size) for s, size in zip(windows, sizes, strict=True)])


def _conv_transpose(
    rank: int,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Ints,
    padding: Padding,
    output_padding: Ints,
    dilation: Ints,
    groups: int,
    output_size: Ints | None,
    data_format: str,
) -> Tensor:
    last = checked_format(x, data_format, rank)
    groups, shape = _checked_groups(x, weight, groups, last, True), weight._layout.shape
    steps = per_axis("stride", stride, rank), per_axis("dilation", dilation, rank)
    pads = parsed_padding(padding, rank, last)
    windows = _windows(image_sizes(x, last), shape[2:], *steps, pads, transposed=True)
    windows = _enlarged(windows, output_padding, output_size)
    inputs = _operands(weight, x, bias, shape[1] * groups)
    return convolve(f"conv{rank}d_transpose", Role.IMAGE, windows, groups, last, *inputs)


@op("nn.functional.conv", keywords=INPUT, autocast=HALF, replays=True)
def conv1d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    dilation: Ints = 1,
    groups: int = 1,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """``conv2d`` over one axis: ``[N, C, L]`` with a weight of ``[K, C / groups, taps]``."""
    return _conv(1, x, weight, bias, stride, padding, dilation, groups, data_format)


@op("nn.functional.conv", keywords=INPUT, autocast=HALF, replays=True)
def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    dilation: Ints = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Correlates ``[N, C, H, W]`` with ``K`` filters, a weight of ``[K, C / groups, kH, kW]``.

    ``padding`` is one integer, one for each spatial axis, a before and an after for each in a flat
    list, a pair for each axis of ``x``, "VALID" for none, or "SAME" for ``ceil(size / stride)``
    outputs. Each of the ``groups`` of filters sees its own share of the channels.
    """
    return _conv(2, x, weight, bias, stride, padding, dilation, groups, data_format)


@op("nn.functional.conv", keywords=INPUT, replays=True)
def conv3d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    dilation: Ints = 1,
    groups: int = 1,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """``conv2d`` over three axes: ``[N, C, D, H, W]`` with ``[K, C / groups, kD, kH, kW]``."""
    return _conv(3, x, weight, bias, stride, padding, dilation, groups, data_format)


@op("nn.functional.conv", keywords=INPUT, replays=True)
def conv1d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
    output_size: Ints | None = None,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """``conv2d_transpose`` over one axis. Note that ``groups`` comes before ``dilation``."""
    settings = stride, padding, output_padding, dilation, groups, output_size, data_format
    return _conv_transpose(1, x, weight, bias, *settings)


@op("nn.functional.conv", keywords=INPUT, replays=True)
def conv2d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    output_padding: Ints = 0,
    dilation: Ints = 1,
    groups: int = 1,
    output_size: Ints | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """The gradient of ``conv2d`` by its input, with a weight of ``[C, K / groups, kH, kW]``.

    An axis gets ``(size - 1) * stride + dilation * (taps - 1) + 1`` outputs, less its padding and
    plus its ``output_padding``. ``output_size`` states the result's size instead of the latter.
    """
    settings = stride, padding, output_padding, dilation, groups, output_size, data_format
    return _conv_transpose(2, x, weight, bias, *settings)


@op("nn.functional.conv", keywords=INPUT, replays=True)
def conv3d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
    output_size: Ints | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """``conv2d_transpose`` over three axes. Note that ``groups`` comes before ``dilation``."""
    settings = stride, padding, output_padding, dilation, groups, output_size, data_format
    return _conv_transpose(3, x, weight, bias, *settings)
