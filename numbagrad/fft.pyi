# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Discrete Fourier transforms.

The signal is first cut or padded with zeros to the length ``n``, or the lengths ``s``. ``norm``
says which direction is divided by the number of points: ``"backward"``, ``"forward"``, or with
``"ortho"`` both, by its root. Integers and half types are transformed in float32.
"""

from numbagrad.ops.signal.fft import (fftfreq as fftfreq, fftshift as fftshift,
    ifftshift as ifftshift, rfftfreq as rfftfreq)  # fmt: skip
from numbagrad.core.tensor import Tensor
from collections.abc import Sequence

def fft(
    x: Tensor, n: int | None = None, axis: int = -1, norm: str = "backward", name: str | None = None
) -> Tensor:
    """The discrete Fourier transform.

    It runs along one axis, at length ``n``."""

def fft2(
    x: Tensor,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
) -> Tensor:
    """The discrete Fourier transform.

    It runs along two axes, at lengths ``s``."""

def fftn(
    x: Tensor,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str = "backward",
    name: str | None = None,
) -> Tensor:
    """The discrete Fourier transform.

    It runs along ``axes``: by default the last ``len(s)``, or all."""

def hfft(
    x: Tensor, n: int | None = None, axis: int = -1, norm: str = "backward", name: str | None = None
) -> Tensor:
    """The real transform of a Hermitian signal, given the first half of it.

    It runs along one axis, at length ``n``."""

def hfft2(
    x: Tensor,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
) -> Tensor:
    """The real transform of a Hermitian signal, given the first half of it.

    It runs along two axes, at lengths ``s``."""

def hfftn(
    x: Tensor,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str = "backward",
    name: str | None = None,
) -> Tensor:
    """The real transform of a Hermitian signal, given the first half of it.

    It runs along ``axes``: by default the last ``len(s)``, or all."""

def ifft(
    x: Tensor, n: int | None = None, axis: int = -1, norm: str = "backward", name: str | None = None
) -> Tensor:
    """The inverse discrete Fourier transform.

    It runs along one axis, at length ``n``."""

def ifft2(
    x: Tensor,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
) -> Tensor:
    """The inverse discrete Fourier transform.

    It runs along two axes, at lengths ``s``."""

def ifftn(
    x: Tensor,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str = "backward",
    name: str | None = None,
) -> Tensor:
    """The inverse discrete Fourier transform.

    It runs along ``axes``: by default the last ``len(s)``, or all."""

def ihfft(
    x: Tensor, n: int | None = None, axis: int = -1, norm: str = "backward", name: str | None = None
) -> Tensor:
    """The first half of the Hermitian signal with this real transform.

    It runs along one axis, at length ``n``."""

def ihfft2(
    x: Tensor,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
) -> Tensor:
    """The first half of the Hermitian signal with this real transform.

    It runs along two axes, at lengths ``s``."""

def ihfftn(
    x: Tensor,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str = "backward",
    name: str | None = None,
) -> Tensor:
    """The first half of the Hermitian signal with this real transform.

    It runs along ``axes``: by default the last ``len(s)``, or all."""

def irfft(
    x: Tensor, n: int | None = None, axis: int = -1, norm: str = "backward", name: str | None = None
) -> Tensor:
    """The real signal with this half spectrum; of even length by default.

    It runs along one axis, at length ``n``."""

def irfft2(
    x: Tensor,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
) -> Tensor:
    """The real signal with this half spectrum; of even length by default.

    It runs along two axes, at lengths ``s``."""

def irfftn(
    x: Tensor,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str = "backward",
    name: str | None = None,
) -> Tensor:
    """The real signal with this half spectrum; of even length by default.

    It runs along ``axes``: by default the last ``len(s)``, or all."""

def rfft(
    x: Tensor, n: int | None = None, axis: int = -1, norm: str = "backward", name: str | None = None
) -> Tensor:
    """A real signal's transform, less the last axis's negative frequencies.

    It runs along one axis, at length ``n``."""

def rfft2(
    x: Tensor,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
) -> Tensor:
    """A real signal's transform, less the last axis's negative frequencies.

    It runs along two axes, at lengths ``s``."""

def rfftn(
    x: Tensor,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str = "backward",
    name: str | None = None,
) -> Tensor:
    """A real signal's transform, less the last axis's negative frequencies.

    It runs along ``axes``: by default the last ``len(s)``, or all."""
