"""Copying an image's windows out, and adding them back: each is the other's gradient."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType, computed_in
from numbagrad.backend.expr import cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, Shape, ceil_div
from numbagrad.backend.memo import memoised
from numbagrad.backend.windows import Windows, tap_count
from numbagrad.core.maps import copy_into, copy_of, filled, plan_map
from numbagrad.core.tensor import Tensor, tensor_over
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch

_PIECE = 1 << 21  # elements of patches; it fixes the order of a composite's sums


@memoised
def padded_shape(leading: Shape, windows: Windows) -> Shape:
    return (*leading, *(max(s.reach(s.count), s.before + s.size) for s in windows))


def _window(x: Layout, runs: Mapping[int, range]) -> tuple[Layout, int]:
    """Just a run of some axes, and its offset."""
    shape, shift = list(x.shape), 0
    for axis, run in runs.items():
        shape[axis], shift = len(run), shift + run.start * x.strides[axis]
    return x.strided(shape, x.strides), shift * x.dtype.itemsize


def _part(x: Tensor, runs: Mapping[int, range]) -> Tensor:
    """A view outside the graph."""
    view, shift = _window(x._layout, runs)
    return tensor_over(x._storage, x._offset + shift, view)


def image_in(padded: Tensor, windows: Windows) -> Tensor:
    return _part(
        padded, {at: range(s.before, s.before + s.size) for at, s in enumerate(windows, 2)}
    )


def padded(x: Tensor, windows: Windows, value: float) -> Tensor:
    """``[N, C, *sizes]`` with room for every window. It may be ``x`` itself."""
    shape = padded_shape(x._layout.shape[:2], windows)
    if shape == x._layout.shape:
        return x
    result = filled(x._layout.dense(shape), value)
    copy_into(image_in(result, windows), x)
    return result


@memoised
def _overlapping(padded: Layout, windows: Windows) -> Layout:
    steps = list(zip(windows, padded.strides[2:], strict=True))
    strides = [s.dilation * step for s, step in steps] + [s.stride * step for s, step in steps]
    shape = patches_shape(padded.shape[0], padded.shape[1], windows)
    return padded.strided(shape, (*padded.strides[:2], *strides))


def windows_in(padded: Tensor, windows: Windows) -> Tensor:
    """``[N, C, *taps, *counts]`` over the memory of ``padded``. Its elements may overlap."""
    return tensor_over(padded._storage, padded._offset, _overlapping(padded._layout, windows))


def _runs(size: int, length: int) -> list[range]:
    return [range(size)[at : at + length] for at in range(0, size, length)]


class Piece(NamedTuple):
    """Some neighbouring windows of some samples."""

    samples: range
    windows: tuple[range, ...]

    def of(self, x: Tensor) -> Tensor:
        """Its part of ``[N, ..., *counts]``."""
        return _part(x, {0: self.samples, **dict(enumerate(self.windows, -len(self.windows)))})


def pieces(patches: Tensor, windows: Windows) -> list[Piece]:
    """Cuts what ``windows_in`` gives into parts that are small enough to copy."""
    batch, channels = patches._layout.shape[:2]
    room, cuts = _PIECE // max(channels * tap_count(windows), 1), list[list[range]]()
    for size in (*(slide.count for slide in reversed(windows)), batch):
        if not size:
            return []
        cuts.insert(0, _runs(size, ceil_div(size, ceil_div(size, max(room, 1)))))
        room //= size
    return [Piece(runs[0], runs[1:]) for runs in itertools.product(*cuts)]


@functools.cache
def _adding(dtype: DType) -> Formula:
    wide = computed_in(dtype)
    return Formula.trace(lambda total, x: total + cast(x, wide), [wide, dtype])


@memoised
def _adders(target: Layout, x: Layout, windows: Windows) -> list[tuple[Kernel, int, int]]:
    """Each launch of ``add_windows``, with its offsets in the two.

    No launch may touch a pixel twice. So along each axis it takes one window, or a run of taps
    that no other window reaches: whichever needs fewer.
    """
    rank, shape, cuts = len(windows), x.shape, []
    for axis, slide in enumerate(windows, -rank):
        length = slide.stride // math.gcd(slide.stride, slide.dilation)
        if shape[axis] < ceil_div(slide.taps, length):
            cuts.append([(axis, run) for run in _runs(shape[axis], 1)])
        else:
            cuts.append([(axis - rank, run) for run in _runs(slide.taps, length)])
    plan = functools.cache(lambda total, term: plan_map(_adding(x.dtype), [total], [total, term]))
    launches = []
    for parts in map(dict, itertools.product(*cuts)):
        (total, to), (term, at) = _window(target, parts), _window(x, parts)
        launches.append((plan(total, term), to, at))
    return launches


def add_windows(target: Tensor, x: Tensor, windows: Windows) -> None:
    """Adds ``[..., *taps, *counts]`` to a part of what ``windows_in`` gives."""
    total, start = target._storage, target._offset
    for kernel, to, at in _adders(target._layout, x._layout, windows):
        kernel(total, start + to, total, start + to, x._storage, x._offset + at)


class _Unfold(Op):
    name = "unfold"

    def __init__(self, windows: Windows, x: Layout) -> None:
        self.windows = windows

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        return copy_of(windows_in(padded(inputs[0], self.windows, 0), self.windows))

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (overlap_add(grad, self.windows),)


class _Fold(Op):
    name = "fold"

    def __init__(self, windows: Windows, patches: Layout) -> None:
        self.windows = windows
        self.padded = patches.dense(
            padded_shape(patches.shape[:2], windows), computed_in(patches.dtype)
        )
        self.output = patches.dense((*patches.shape[:2], *(slide.size for slide in windows)))

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        (x,), total = inputs, filled(self.padded, 0)
        if x.size:
            add_windows(windows_in(total, self.windows), x, self.windows)
        if self.padded is self.output:
            return total
        return copy_of(image_in(total, self.windows), self.output)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (patches(grad, self.windows),)


def patches(x: Tensor, windows: Windows) -> Tensor:
    """The windows of ``[N, C, *sizes]``, as ``[N, C, *taps, *counts]``."""
    result: Tensor = dispatch(_Unfold, (x,), windows)
    return result


def overlap_add(x: Tensor, windows: Windows) -> Tensor:
    """The transpose of ``patches``: each pixel is the sum of the taps that lie on it."""
    result: Tensor = dispatch(_Fold, (x,), windows)
    return result


def patches_shape(batch: int, channels: int, windows: Windows) -> Shape:
    return (batch, channels, *(s.taps for s in windows), *(s.count for s in windows))
