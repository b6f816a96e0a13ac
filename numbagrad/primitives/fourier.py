"""The discrete Fourier transform as an op: a kernel for each axis, or else NumPy on the host."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from numbagrad.backend import dtypes
from numbagrad.backend.chain import Chain
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.fourier import Fourier, inner_bins
from numbagrad.backend.fourier_plans import plan_transform
from numbagrad.backend.layout import Layout, Shape
from numbagrad.backend.memo import keep, memoised
from numbagrad.core.host import on_host
from numbagrad.core.maps import do_nothing, filled
from numbagrad.core.tensor import Ints, Tensor, allocate
from numbagrad.dispatch.arguments import as_axes, as_ints, one_of
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import run
from numbagrad.primitives.joining import concatenated
from numbagrad.primitives.pointwise import FLOATING, INEXACT, admit
from numbagrad.primitives.slicing import along

_NORMS = ("backward", "ortho", "forward")


def resized(x: Tensor, axis: int, size: int) -> Tensor:
    """Cut short, or continued with zeros."""
    shape = x.shape
    if size <= shape[axis]:
        return x if size == shape[axis] else along(x, axis, range(size))
    shape[axis] = size - shape[axis]
    return concatenated([x, filled(x._layout.dense(tuple(shape)), 0)], axis)


class _Transform(NamedTuple):
    """A ``Fourier`` along each axis in turn. A real input meets the first; an output, the last."""

    axes: tuple[int, ...]
    lengths: tuple[int, ...]
    shape: Shape  # of the output
    dtype: DType  # of the output
    inverse: bool
    scale: float
    doubled: bool


class _Fourier(Op):
    def __init__(self, transform: _Transform, x: Layout) -> None:
        axes, lengths, shape, dtype, inverse, scale, doubled = self.transform = transform
        is_half = dtype.kind is Kind.FLOAT or (x.dtype.kind is Kind.FLOAT and shape != x.shape)
        self.name = f"{'i' * inverse}{'r' * is_half}fftn"
        self.adjoint = _Transform(
            axes[::-1], lengths[::-1], x.shape, x.dtype, not inverse, scale, doubled
        )
        output = x.dense(shape, dtype)
        allocate(output)  # a length that memory cannot hold must fail before its tables are made
        kernel = _plan_axes(transform, output, x) if output.size else do_nothing
        if kernel is not None:
            self.launches(kernel, [output], inputs=1)

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        return on_host(self.name, functools.partial(_in_numpy, self.transform), *inputs)[0]

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        layout = grad._layout
        return (run(self.gradient_plan(layout, _Fourier, self.adjoint, layout), (grad,)),)


def _plan_axes(transform: _Transform, output: Layout, x: Layout) -> Kernel | None:
    """Planned from the last axis back, since one that works in place needs no temporary."""
    chain, launches = Chain(output, x), []
    target, source, last = chain.target, chain.source, len(transform.axes) - 1
    for step in range(last, -1, -1):
        axis, after = transform.axes[step], target.layout
        order = [*range(axis), *range(axis + 1, len(x.shape)), axis]
        shape = (*after.shape[:axis], x.shape[axis], *after.shape[axis + 1 :])
        before = x.dense(shape, dtypes.complex_of(x.dtype)) if step else x
        fourier = Fourier(
            after.permuted(order),
            before.permuted(order),
            transform.lengths[step],
            transform.inverse,
            transform.scale if step == last else 1.0,
            transform.doubled and before.dtype is not after.dtype,
        )
        if step and before is after and (kernel := plan_transform(fourier._replace(in_place=True))):
            source = target
        elif kernel := plan_transform(fourier):
            source = chain.temporary(before) if step else chain.source
        else:
            return None
        launches.append((kernel, target, source))
        target = source
    for launch in reversed(launches):
        chain.launch(*launch)
    return chain.kernel()


def _in_numpy(transform: _Transform, array: Any) -> list[Any]:
    routine, norm = (np.fft.ifft, "forward") if transform.inverse else (np.fft.fft, "backward")
    axes, lengths = transform.axes, transform.lengths
    to_real = transform.dtype.kind is Kind.FLOAT

    def double(lines: Any, step: int) -> None:
        bins = inner_bins(lengths[step])
        np.moveaxis(lines, axes[step], 0)[bins.start : bins.stop] *= 2

    with np.errstate(all="ignore"):
        array = array.astype(np.complex128)
        if transform.doubled and to_real:
            double(array, -1)
        for axis, length in zip(axes, lengths, strict=True):
            array = routine(array, length, axis, norm).take(range(transform.shape[axis]), axis)  # type: ignore[arg-type]
        if transform.doubled and not to_real:
            double(array, 0)
        return [
            ((array.real if to_real else array) * transform.scale).astype(transform.dtype.numpy)
        ]


@memoised
def _described(
    kind: str, shape: Shape, dtype: DType, sizes: Shape | None, axes: Shape | None, norm: str
) -> tuple[_Transform, list[tuple[int, int]]]:
    """The transform, and the axes of the input that must first be resized, with their sizes."""
    if axes is None:
        axes = tuple(range(-len(shape if sizes is None else sizes), 0))
    chosen = as_axes(axes, len(shape))
    if not chosen:
        raise ValueError(f"expected an axis to transform in shape {list(shape)}")
    takes_half, gives_half = kind in ("irfft", "hfft"), kind in ("rfft", "ihfft")
    lengths = [shape[axis] for axis in chosen] if sizes is None else list(sizes)
    if takes_half and sizes is None:
        lengths[-1] = 2 * (lengths[-1] - 1)
    if len(lengths) != len(chosen) or min(lengths) < 1:
        raise ValueError(
            f"expected a positive length for each of {len(chosen)} axes, got {lengths}"
        )

    taken = dict(zip(chosen, lengths, strict=True))
    given = taken.copy()
    if takes_half or gives_half:
        (taken if takes_half else given)[chosen[-1]] = lengths[-1] // 2 + 1
    inverse, order = kind.startswith("i"), 1 if takes_half else -1
    points = math.prod(min(length, 1 << 62) for length in lengths)
    divided = norm == ("backward" if inverse else "forward")
    transform = _Transform(
        chosen[::order],
        tuple(lengths[::order]),
        tuple(given.get(axis, size) for axis, size in enumerate(shape)),
        dtypes.real_part(dtype) if takes_half else dtypes.complex_of(dtype),
        inverse,
        math.sqrt(1 / points) if norm == "ortho" else 1 / points if divided else 1.0,
        takes_half,
    )
    # The kernels pad a line themselves, but not an empty one.
    return transform, [(axis, n) for axis, n in taken.items() if not 0 < shape[axis] <= n]


_plans: dict[Hashable, _Fourier] = {}  # by the call, where its input is used as it is


def transform(kind: str, x: Tensor, sizes: Ints | None, axes: Ints | None, norm: str) -> Tensor:
    """``kind`` is ``fft``, ``rfft`` or ``hfft``, or one of them after an ``i``."""
    if type(norm) is not str or norm not in _NORMS:
        one_of("norm", norm, _NORMS)
    if sizes is not None:
        sizes = (sizes,) if type(sizes) is int else as_ints("the lengths", sizes)
    if axes is not None:
        axes = (axes,) if type(axes) is int else as_ints("axis", axes)
    layout = x._layout
    op = _plans.get(key := (kind, layout, sizes, axes, norm))
    if op is None:
        domain = FLOATING if kind in ("rfft", "ihfft") else INEXACT
        dtype = dtypes.computed_in(admit(domain, layout.dtype))
        dtype = dtypes.complex_of(dtype) if kind in ("irfft", "hfft") else dtype
        planned, resizings = _described(kind, layout.shape, dtype, sizes, axes, norm)
        if resizings or dtype is not layout.dtype:
            for axis, size in resizings:
                x = resized(x, axis, size)
            return transform(kind, x.astype(dtype), sizes, axes, norm)
        op = keep(_plans, key, _Fourier(planned, layout))
    result: Tensor = run(op, (x,))
    return result
