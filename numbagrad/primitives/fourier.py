"""The discrete Fourier transform as an op. NumPy's pocketfft computes it on the host."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from numbagrad.backend import dtypes
from numbagrad.core.host import on_host
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_axes, as_ints, one_of
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import run
from numbagrad.primitives.counting import positions
from numbagrad.primitives.joining import concatenated
from numbagrad.primitives.pointwise import FLOATING, INEXACT, admit
from numbagrad.primitives.slicing import along

# The norm that puts the same factor on a transform in the other direction.
_MIRRORED = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def resized(x: Tensor, axis: int, size: int) -> Tensor:
    """Cut short, or continued with zeros."""
    shape = x.shape
    if size <= shape[axis]:
        return x if size == shape[axis] else along(x, axis, range(size))
    shape[axis] = size - shape[axis]
    return concatenated([x, filled(x._layout.dense(tuple(shape)), 0)], axis)


class _Fourier(Op):
    """``routine`` is NumPy's ``fftn``, ``ifftn``, ``rfftn`` or ``irfftn``."""

    def __init__(self, routine: str, sizes: Sequence[int], axes: Sequence[int], norm: str) -> None:
        self.name, self.sizes, self.axes, self.norm = routine, sizes, axes, norm

    def __call__(self, x: Tensor) -> Tensor:
        result: Tensor = run(self, (x,))
        return result

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        (x,) = inputs
        dtype = dtypes.real_part(x.dtype) if self.name == "irfftn" else dtypes.complex_of(x.dtype)

        def compute(array: Any) -> list[Any]:
            with np.errstate(all="ignore"):
                result = getattr(np.fft, self.name)(array, self.sizes, self.axes, self.norm)
                return [result.astype(dtype.numpy, copy=False)]

        return on_host(self.name, compute, x)[0]

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        last, size = self.axes[-1], self.sizes[-1]
        routine = {"fftn": "ifftn", "rfftn": "ifftn", "ifftn": "fftn", "irfftn": "rfftn"}[self.name]
        if self.name == "rfftn":
            grad = resized(grad, last, size)
        result = _Fourier(routine, self.sizes, self.axes, _MIRRORED[self.norm])(grad)
        if self.name == "irfftn":  # each inner frequency stands for its negative too
            bins = positions(grad, (size // 2 + 1, *[1] * (grad.ndim - 1 - last)))
            result = result * (1 + ((bins > 0) & (2 * bins < size)))
        return (result,)


def transform(kind: str, x: Tensor, sizes: Ints | None, axes: Ints | None, norm: str) -> Tensor:
    """``kind`` is ``fft``, ``rfft`` or ``hfft``, or one of them after an ``i``."""
    one_of("norm", norm, tuple(_MIRRORED))
    takes_half, gives_half = kind in ("irfft", "hfft"), kind in ("rfft", "ihfft")
    dtype = dtypes.computed_in(admit(FLOATING if gives_half else INEXACT, x.dtype))
    lengths = None if sizes is None else list(as_ints("the lengths", sizes))
    if axes is None:
        axes = range(-(x.ndim if lengths is None else len(lengths)), 0)
    chosen = as_axes(axes, x.ndim)
    if not chosen:
        raise ValueError(f"expected an axis to transform in shape {x.shape}")
    if lengths is None:
        lengths = [x.shape[axis] for axis in chosen]
        lengths[-1] = 2 * (lengths[-1] - 1) if takes_half else lengths[-1]
    if len(lengths) != len(chosen) or min(lengths) < 1:
        raise ValueError(
            f"expected a positive length for each of {len(chosen)} axes, got {lengths}"
        )

    x = x.astype(dtype if gives_half else dtypes.complex_of(dtype))
    for axis, length in zip(chosen, lengths, strict=True):
        x = resized(x, axis, length // 2 + 1 if takes_half and axis == chosen[-1] else length)
    if kind == "hfft":
        return _Fourier("irfftn", lengths, chosen, _MIRRORED[norm])(x.conj())
    if kind == "ihfft":
        return _Fourier("rfftn", lengths, chosen, _MIRRORED[norm])(x).conj()
    return _Fourier(f"{kind}n", lengths, chosen, norm)(x)
