"""Window functions for spectral analysis.

A ``periodic`` window is the symmetric one that is a sample longer, less its last sample. ``layout``
and ``pin_memory`` are hints that change no result.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from numbagrad.backend import dtypes
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.errors import named_in_errors
from numbagrad.core.maps import filled
from numbagrad.core.place import PlaceLike
from numbagrad.core.tensor import Tensor
from numbagrad.ops.arguments import as_int, as_real
from numbagrad.ops.creation import arange, new_layout

__all__ = ["bartlett_window", "blackman_window", "hamming_window", "hann_window"]


def _sampled(
    profile: Callable[[Tensor], Tensor],
    length: int,
    periodic: bool,
    dtype: DTypeLike | None,
    device: PlaceLike | None,
    requires_grad: bool,
) -> Tensor:
    """``profile`` at even steps from -1 to 1."""
    layout = new_layout([as_int("window_length", length)], dtype, device)
    if layout.dtype.kind is not dtypes.Kind.FLOAT:
        raise TypeError(f"dtype must be a floating-point type, got {layout.dtype.name}")
    if layout.size <= 1:
        window = filled(layout, 1)
    else:
        span = layout.size - (not periodic)
        steps = arange(-span, 2 * layout.size - span, 2, dtypes.float64, device=device)
        window = profile(steps / span).astype(layout.dtype)
    window.stop_gradient = not requires_grad
    return window


@named_in_errors
def bartlett_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: DTypeLike | None = "float32",
    layout: str | None = None,
    device: PlaceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """The triangle ``1 - abs(t)``, for ``t`` from -1 to 1."""

    def profile(t: Tensor) -> Tensor:
        return 1 - t.abs()

    return _sampled(profile, window_length, periodic, dtype, device, requires_grad)


@named_in_errors
def hann_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: DTypeLike | None = "float32",
    layout: str | None = None,
    device: PlaceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """``(1 + cos(pi * t)) / 2``, for ``t`` from -1 to 1."""

    def profile(t: Tensor) -> Tensor:
        return 0.5 + 0.5 * (math.pi * t).cos()

    return _sampled(profile, window_length, periodic, dtype, device, requires_grad)


@named_in_errors
def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    *,
    dtype: DTypeLike | None = "float32",
    layout: str | None = None,
    device: PlaceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """``alpha + beta * cos(pi * t)``, for ``t`` from -1 to 1."""

    def profile(t: Tensor) -> Tensor:
        return as_real("alpha", alpha) + as_real("beta", beta) * (math.pi * t).cos()

    return _sampled(profile, window_length, periodic, dtype, device, requires_grad)


@named_in_errors
def blackman_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: DTypeLike | None = "float32",
    layout: str | None = None,
    device: PlaceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """``0.42 + 0.5 * cos(pi * t) + 0.08 * cos(2 * pi * t)``, for ``t`` from -1 to 1."""

    def profile(t: Tensor) -> Tensor:
        return 0.42 + 0.5 * (math.pi * t).cos() + 0.08 * (2 * math.pi * t).cos()

    return _sampled(profile, window_length, periodic, dtype, device, requires_grad)
