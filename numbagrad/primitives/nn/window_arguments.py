"""From Paddle's arguments for convolution and pooling to the windows that they describe."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

from numbagrad.backend.dtypes import Kind
from numbagrad.backend.layout import Layout, Shape, ceil_div
from numbagrad.backend.windows import Slide, Windows
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_ints, one_of
from numbagrad.primitives.nn.data_format import FORMATS, has_channels_last
from numbagrad.primitives.views import permuted

Padding: TypeAlias = "str | Ints | Sequence[Sequence[int]]"
Pads = tuple[tuple[int, int], ...]  # before and after each spatial axis

_LIMIT = 1 << 31  # of a kernel size, stride, dilation or padding, so that no product overflows

Image = TypeVar("Image", Tensor, Layout)


def checked_format(x: Tensor, data_format: str, rank: int) -> bool:
    """Whether ``x``, which must be a batch of floating-point images, has its channels last."""
    last, layout = has_channels_last(data_format, FORMATS[rank]), x._layout
    if layout.dtype.kind is not Kind.FLOAT:
        raise TypeError(f"expected floating-point input, got {layout.dtype.name}")
    if len(layout.shape) != rank + 2:
        raise ValueError(f"expected input with the axes {data_format}, got shape {x.shape}")
    return last


def image_sizes(x: Tensor, last: bool) -> Shape:
    return x._layout.shape[1:-1] if last else x._layout.shape[2:]


def image_shape(batch: int, channels: int, sizes: Sequence[int], last: bool) -> Shape:
    return (batch, *sizes, channels) if last else (batch, channels, *sizes)


def channels_first(x: Image, last: bool) -> Image:
    """A view of ``x``, whose channels may be ``last``, as ``[N, C, ...]``."""
    return _reordered(x, [0, len(x.shape) - 1, *range(1, len(x.shape) - 1)]) if last else x


def _reordered(x: Image, axes: Sequence[int]) -> Image:
    return x.permuted(axes) if isinstance(x, Layout) else permuted(x, axes)


def per_axis(what: str, given: Any, rank: int, least: int = 1) -> Shape:
    """One integer for all the spatial axes, or one for each."""
    if type(given) is int and least <= given < _LIMIT:
        return (given,) * rank
    values = as_ints(what, given)
    if len(values) == 1:
        values *= rank
    if len(values) != rank:
        raise ValueError(f"{what} must be one integer or {rank}, got {list(values)}")
    if min(values) < least or max(values) >= _LIMIT:
        raise ValueError(f"{what} must be at least {least} and below 2**31, got {list(values)}")
    return values


def parsed_padding(padding: Any, rank: int, last: bool) -> Pads | str:
    """The padding of each axis, or "SAME" or "VALID"."""
    if type(padding) is int and 0 <= padding < _LIMIT:
        return ((padding, padding),) * rank
    if isinstance(padding, str):
        return one_of("padding", padding.upper(), ("SAME", "VALID"))
    if isinstance(padding, list | tuple) and padding and isinstance(padding[0], list | tuple):
        pairs = [as_ints("padding", pair) for pair in padding]
        if len(pairs) != rank + 2 or any(len(pair) != 2 for pair in pairs):
            raise ValueError(f"padding must have a pair for each of {rank + 2} axes, got {padding}")
        if any(pairs.pop(-1 if last else 1) + pairs.pop(0)):
            raise ValueError(f"the batch and the channels take no padding, got {padding}")
        padding = [end for pair in pairs for end in pair]
    ends = as_ints("padding", padding)
    if len(ends) == 2 * rank:
        ends = per_axis("padding", ends, 2 * rank, least=0)
        return tuple(zip(ends[::2], ends[1::2], strict=True))
    return tuple([(end, end) for end in per_axis("padding", ends, rank, least=0)])


def resolved_padding(padding: Pads | str, sizes: Shape, taps: Shape, strides: Shape) -> Pads:
    """Under "SAME" there are ``ceil(size / stride)`` windows, and an odd cell goes last."""
    if not isinstance(padding, str):
        return padding
    totals = [
        max((ceil_div(size, stride) - 1) * stride + length - size, 0) * (padding == "SAME")
        for size, length, stride in zip(sizes, taps, strides, strict=True)
    ]
    return tuple([(total // 2, total - total // 2) for total in totals])


def sliding(
    sizes: Shape, taps: Shape, strides: Shape, dilations: Shape, pads: Pads, ceil_mode: bool = False
) -> Windows:
    """All the windows that fit in a padded image.

    With ``ceil_mode`` also one that overhangs, unless it would start beyond the image.
    """
    windows = []
    for size, length, stride, dilation, (before, after) in zip(
        sizes, taps, strides, dilations, pads, strict=True
    ):
        room = size + before + after - (length - 1) * dilation - 1
        count = room // stride + 1
        if ceil_mode and room % stride and count * stride < before + size:
            count += 1
        if count < 1 and size:
            raise ValueError(
                f"a kernel of size {list(taps)} and dilation {list(dilations)} does not fit in an "
                f"image of size {list(sizes)} with padding {[list(pair) for pair in pads]}"
            )
        windows.append(Slide(size, max(count, 0), length, stride, dilation, before))
    return tuple(windows)
