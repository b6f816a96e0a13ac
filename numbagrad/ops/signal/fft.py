"""The functions of ``numbagrad.fft``, most of them derived from a few forms."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Protocol

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, index, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.core.dtype import DTypeLike, dtype_or_default
from numbagrad.core.maps import map_into
from numbagrad.core.place import PlaceLike, device_at
from numbagrad.core.tensor import Ints, Tensor, allocate
from numbagrad.dispatch.arguments import as_axes, as_int, as_ints, as_real
from numbagrad.dispatch.keywords import DIM, FACTORY, INPUT, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.primitives.fourier import transform


class _OfOneAxis(Protocol):
    def __call__(
        self,
        x: Tensor,
        n: int | None = None,
        axis: int = -1,
        norm: str = "backward",
        name: str | None = None,
    ) -> Tensor: ...


class _OfAxes(Protocol):
    def __call__(
        self,
        x: Tensor,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = ...,
        norm: str = "backward",
        name: str | None = None,
    ) -> Tensor: ...


def _family(kind: str, summary: str) -> tuple[_OfOneAxis, _OfAxes, _OfAxes]:
    def one(
        x: Tensor,
        n: int | None = None,
        axis: int = -1,
        norm: str = "backward",
        name: str | None = None,
    ) -> Tensor:
        """It runs along one axis, at length ``n``."""
        return transform(kind, x, None if n is None else as_int("n", n), as_int("axis", axis), norm)

    def two(
        x: Tensor,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = (-2, -1),
        norm: str = "backward",
        name: str | None = None,
    ) -> Tensor:
        """It runs along two axes, at lengths ``s``."""
        if axes is not None and len(as_ints("axes", axes)) != 2:
            raise ValueError(f"expected two axes, got {axes}")
        return transform(kind, x, s, axes, norm)

    def many(
        x: Tensor,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        norm: str = "backward",
        name: str | None = None,
    ) -> Tensor:
        """It runs along ``axes``: by default the last ``len(s)``, or all."""
        return transform(kind, x, s, axes, norm)

    function: Any
    for function, suffix in ((one, ""), (two, "2"), (many, "n")):
        function.__name__ = function.__qualname__ = kind + suffix
        function.__doc__ = f"{summary}\n\n{function.__doc__}"
    of_axes = op("fft", keywords=UNARY | {"dim": "axes"})
    return op("fft", keywords=UNARY | DIM)(one), of_axes(two), of_axes(many)


fft, fft2, fftn = _family("fft", "The discrete Fourier transform.")
ifft, ifft2, ifftn = _family("ifft", "The inverse discrete Fourier transform.")
rfft, rfft2, rfftn = _family(
    "rfft", "A real signal's transform, less the last axis's negative frequencies."
)
irfft, irfft2, irfftn = _family(
    "irfft", "The real signal with this half spectrum; of even length by default."
)
hfft, hfft2, hfftn = _family(
    "hfft", "The real transform of a Hermitian signal, given the first half of it."
)
ihfft, ihfft2, ihfftn = _family(
    "ihfft", "The first half of the Hermitian signal with this real transform."
)


@functools.cache
def _frequency(dtype: DType) -> Formula:
    def frequency(negatives: Expr, count: Expr, duration: Expr) -> Expr:
        signed = where(index < negatives, index, index - count)
        return cast(cast(signed, dtypes.float64) / duration, dtype)

    return Formula.trace(frequency, [], [dtypes.int64, dtypes.int64, dtypes.float64])


def _frequencies(
    n: int, d: float, dtype: DTypeLike | None, device: PlaceLike | None, onesided: bool
) -> Tensor:
    count, spacing, wanted = as_int("n", n), as_real("d", d), dtype_or_default(dtype)
    if count < 1 or spacing == 0:
        raise ValueError(f"expected a positive n and a non-zero d, got {n} and {d}")
    if wanted.kind < dtypes.Kind.FLOAT:
        raise TypeError(f"dtype must be a floating-point or complex type, got {wanted.name}")
    bins = count // 2 + 1 if onesided else count
    result = allocate(Layout(device_at(device), wanted, (bins,)))
    negatives = bins if onesided else (count + 1) // 2  # where they start
    map_into(_frequency(wanted), (result,), negatives, count, count * spacing)
    return result


@op("fft", keywords=FACTORY)
def fftfreq(
    n: int,
    d: float = 1.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """The frequency at each position of the ``fft`` of ``n`` samples that lie ``d`` apart."""
    return _frequencies(n, d, dtype, device, onesided=False)


@op("fft", keywords=FACTORY)
def rfftfreq(
    n: int,
    d: float = 1.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """The frequency at each position of the ``rfft`` of ``n`` samples that lie ``d`` apart."""
    return _frequencies(n, d, dtype, device, onesided=True)


def _shifted(x: Tensor, axes: Ints | None, direction: int) -> Tensor:
    chosen = as_axes(range(x.ndim) if axes is None else axes, x.ndim)
    return (
        x.roll([direction * (x.shape[axis] // 2) for axis in chosen], chosen)
        if chosen
        else x.clone()
    )


@op("fft", keywords=INPUT | {"dim": "axes"})
def fftshift(x: Tensor, axes: Ints | None = None, name: str | None = None) -> Tensor:
    """Roll a spectrum along ``axes``, by default all, to put frequency 0 in the middle."""
    return _shifted(x, axes, 1)


@op("fft", keywords=INPUT | {"dim": "axes"})
def ifftshift(x: Tensor, axes: Ints | None = None, name: str | None = None) -> Tensor:
    """Undo ``fftshift``."""
    return _shifted(x, axes, -1)
