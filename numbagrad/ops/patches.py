"""Copying an image's windows out, and adding them back: each is the other's gradient.

Convolution and pooling are composed of these two on a back end without fused kernels.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from typing import Any

from numbagrad.autograd.dispatch import dispatch
from numbagrad.autograd.op import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.backend.dtypes import DType, Kind, computed_in
from numbagrad.backend.expr import cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, Shape
from numbagrad.backend.windows import Slide, Windows, tap_count
from numbagrad.core.errors import named_in_errors
from numbagrad.core.maps import copy_into, copy_of, filled, map_into
from numbagrad.core.tensor import Ints, Tensor, tensor_over
from numbagrad.ops.arguments import as_ints
from numbagrad.ops.views import reshaped
from numbagrad.ops.window_arguments import per_axis, sliding

__all__ = ["fold", "unfold"]


def _padded_shape(leading: Shape, windows: Windows) -> Shape:
    return (*leading, *(max(s.reach(s.count), s.before + s.size) for s in windows))


def _image_in(padded: Tensor, windows: Windows) -> Tensor:
    layout = padded._layout
    shift = sum(s.before * step for s, step in zip(windows, layout.strides[2:], strict=True))
    inside = layout.strided((*layout.shape[:2], *(s.size for s in windows)), layout.strides)
    return tensor_over(padded._storage, padded._offset + shift * layout.dtype.itemsize, inside)


def _windows_in(padded: Tensor, windows: Windows, taps: tuple[range, ...]) -> Tensor:
    """``[N, C, *taps, *counts]`` over the memory of ``padded``. Its elements may overlap."""
    layout = padded._layout
    steps = list(zip(windows, layout.strides[2:], strict=True))
    tap_strides = [s.dilation * step for s, step in steps]
    view = layout.strided(
        (*layout.shape[:2], *map(len, taps), *(s.count for s in windows)),
        (*layout.strides[:2], *tap_strides, *(s.stride * step for s, step in steps)),
    )
    shift = sum(run.start * step for run, step in zip(taps, tap_strides, strict=True))
    return tensor_over(padded._storage, padded._offset + shift * layout.dtype.itemsize, view)


class _Unfold(Op):
    name = "unfold"

    def __init__(self, windows: Windows, padding: float, x: Layout) -> None:
        self.windows, self.padding = windows, padding
        self.padded = x.dense(_padded_shape(x.shape[:2], windows))

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        (padded,) = inputs
        if padded._layout.shape != self.padded.shape:
            padded = filled(self.padded, self.padding)
            copy_into(_image_in(padded, self.windows), inputs[0])
        every_tap = tuple([range(slide.taps) for slide in self.windows])
        return copy_of(_windows_in(padded, self.windows, every_tap))

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (overlap_add(grad, self.windows),)


def _disjoint_runs(slide: Slide) -> list[range]:
    """The taps, in runs within which no two windows touch the same pixel."""
    length = (
        slide.taps if slide.count == 1 else slide.stride // math.gcd(slide.stride, slide.dilation)
    )
    return [range(slide.taps)[at : at + length] for at in range(0, slide.taps, length)]


@functools.cache
def _adding(dtype: DType) -> Formula:
    wide = computed_in(dtype)
    return Formula.trace(lambda total, x: total + cast(x, wide), [wide, dtype])


class _Fold(Op):
    name = "fold"

    def __init__(self, windows: Windows, patches: Layout) -> None:
        self.windows = windows
        self.padded = patches.dense(
            _padded_shape(patches.shape[:2], windows), computed_in(patches.dtype)
        )
        self.output = patches.dense((*patches.shape[:2], *(slide.size for slide in windows)))

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        (x,), total = inputs, filled(self.padded, 0)
        layout = x._layout
        for taps in itertools.product(*map(_disjoint_runs, self.windows)) if x.size else ():
            target = _windows_in(total, self.windows, taps)
            shift = sum(map(operator.mul, [run.start for run in taps], layout.strides[2:]))
            part = layout.strided(target._layout.shape, layout.strides)
            source = tensor_over(x._storage, x._offset + shift * layout.dtype.itemsize, part)
            map_into(_adding(layout.dtype), (target, target, source))
        if self.padded is self.output:
            return total
        return copy_of(_image_in(total, self.windows), self.output)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (patches(grad, self.windows),)


def patches(x: Tensor, windows: Windows, padding: float = 0) -> Tensor:
    """The windows of ``[N, C, *sizes]``, as ``[N, C, *taps, *counts]``."""
    result: Tensor = dispatch(_Unfold, (x,), windows, padding)
    return result


def overlap_add(x: Tensor, windows: Windows) -> Tensor:
    """The transpose of ``patches``: each pixel is the sum of the taps that lie on it."""
    result: Tensor = dispatch(_Fold, (x,), windows)
    return result


def patches_shape(batch: int, channels: int, windows: Windows) -> Shape:
    return (batch, channels, *(s.taps for s in windows), *(s.count for s in windows))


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


@named_in_errors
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


@named_in_errors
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
