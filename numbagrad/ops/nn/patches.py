"""Copying an image's windows out, and adding them back: each is the other's gradient.

Without fused kernels, convolution and pooling do the same a piece at a time.
"""

from __future__ import annotations

import math

from numbagrad.backend.dtypes import Kind
from numbagrad.backend.layout import Shape
from numbagrad.backend.windows import Windows, tap_count
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_ints
from numbagrad.dispatch.keywords import INPUT
from numbagrad.dispatch.registry import op
from numbagrad.primitives.nn.patches import overlap_add, patches, patches_shape
from numbagrad.primitives.nn.window_arguments import per_axis, sliding
from numbagrad.primitives.views import reshaped


def _blocks(sizes: Shape, kernel: Ints, strides: Ints, paddings: Ints, dilations: Ints) -> Windows:
    ends = as_ints("paddings", paddings)
    if len(ends) not in (1, 2, 4):
        raise ValueError(f"paddings must be 1, 2 or 4 integers, got {list(ends)}")
    top, left, bottom, right = per_axis("paddings", ends * (4 // len(ends)), 4, least=0)
    return sliding(
        sizes,
        per_axis("kernel_sizes", kernel, 2),
        per_axis("strides", strides, 2),
        per_axis("dilations", dilations, 2),
        ((top, bottom), (left, right)),
    )


def _check_input(x: Tensor, axes: str, rank: int) -> None:
    if x._layout.dtype.kind < Kind.FLOAT:
        raise TypeError(f"expected floating-point or complex input, got {x.dtype.name}")
    if x.ndim != rank:
        raise ValueError(f"expected input of shape {axes}, got {x.shape}")


@op(
    "nn.functional.common",
    keywords=INPUT
    | {
        "dilation": "dilations",
        "kernel_size": "kernel_sizes",
        "padding": "paddings",
        "stride": "strides",
    },
    replays=True,
)
def unfold(
    x: Tensor,
    kernel_sizes: Ints,
    strides: Ints = 1,
    paddings: Ints = 0,
    dilations: Ints = 1,
    name: str | None = None,
) -> Tensor:
    """Each window of ``[N, C, H, W]`` as a column of ``[N, C * taps, windows]``.

    Four ``paddings`` are the top, the left, the bottom and the right.
    """
    _check_input(x, "[N, C, H, W]", 4)
    batch, channels, *sizes = x._layout.shape
    windows = _blocks(tuple(sizes), kernel_sizes, strides, paddings, dilations)
    columns = math.prod(slide.count for slide in windows)
    return reshaped(patches(x, windows), (batch, channels * tap_count(windows), columns))


@op(
    "nn.functional.common",
    keywords=INPUT
    | {
        "dilation": "dilations",
        "kernel_size": "kernel_sizes",
        "output_size": "output_sizes",
        "padding": "paddings",
        "stride": "strides",
    },
    replays=True,
)
def fold(
    x: Tensor,
    output_sizes: Ints,
    kernel_sizes: Ints,
    strides: Ints = 1,
    paddings: Ints = 0,
    dilations: Ints = 1,
    name: str | None = None,
) -> Tensor:
    """The transpose of ``unfold``: adds each column to its window of ``[N, C, *output_sizes]``."""
    _check_input(x, "[N, C * taps, windows]", 3)
    sizes = per_axis("output_sizes", output_sizes, 2)
    windows = _blocks(sizes, kernel_sizes, strides, paddings, dilations)
    (batch, rows, columns), taps = x._layout.shape, tap_count(windows)
    expected = math.prod(slide.count for slide in windows)
    if rows % taps or columns != expected:
        raise ValueError(f"expected input of shape [N, C * {taps}, {expected}], got {x.shape}")
    return overlap_add(reshaped(x, patches_shape(batch, rows // taps, windows)), windows)
