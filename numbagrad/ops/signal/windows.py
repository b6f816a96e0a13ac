"""Window functions for spectral analysis.

A ``periodic`` window is the symmetric one that is a sample longer, less its last sample. ``layout``
is a hint that changes no result.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from numbagrad.backend import dtypes
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.maps import filled
from numbagrad.core.place import PlaceLike
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_real
from numbagrad.dispatch.keywords import NEW_LEAF
from numbagrad.dispatch.registry import op
from numbagrad.ops.create.creation import arange, full, new_layout


def _sampled(
    profile: Callable[[Tensor], Tensor],
    length: int,
    periodic: bool,
    dtype: DTypeLike | None,
    layout_name: str | None,
    device: PlaceLike | None,
) -> Tensor:
    """``profile`` at even steps from -1 to 1."""
    if layout_name not in (None, "strided"):
        raise ValueError(f"layout must be 'strided', got {layout_name!r}")
    layout = new_layout([as_int("window_length", length)], dtype, device)
    if layout.dtype.kind is not dtypes.Kind.FLOAT:
        raise TypeError(f"dtype must be a floating-point type, got {layout.dtype.name}")
    if layout.size <= 1:
        return filled(layout, 1)
    span = layout.size - (not periodic)
    steps = arange(-span, 2 * layout.size - span, 2, dtypes.float64, device=device)
    return profile(steps / span).astype(layout.dtype)


@op("tensor", keywords=NEW_LEAF)
def bartlett_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: DTypeLike | None = "float32",
    layout: str | None = None,
    device: PlaceLike | None = None,
) -> Tensor:
    """The triangle ``1 - abs(t)``, for ``t`` from -1 to 1."""

    def profile(t: Tensor) -> Tensor:
        return 1 - t.abs()

    return _sampled(profile, window_length, periodic, dtype, layout, device)


@op("tensor", keywords=NEW_LEAF)
def hann_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: DTypeLike | None = "float32",
    layout: str | None = None,
    device: PlaceLike | None = None,
) -> Tensor:
    """``(1 + cos(pi * t)) / 2``, for ``t`` from -1 to 1."""

    def profile(t: Tensor) -> Tensor:
        return 0.5 + 0.5 * (math.pi * t).cos()

    return _sampled(profile, window_length, periodic, dtype, layout, device)


@op("tensor", keywords=NEW_LEAF)
def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    *,
    dtype: DTypeLike | None = "float32",
    layout: str | None = None,
    device: PlaceLike | None = None,
) -> Tensor:
    """``alpha + beta * cos(pi * t)``, for ``t`` from -1 to 1."""

    def profile(t: Tensor) -> Tensor:
        return as_real("alpha", alpha) + as_real("beta", beta) * (math.pi * t).cos()

    return _sampled(profile, window_length, periodic, dtype, layout, device)


@op("tensor", keywords=NEW_LEAF)
def blackman_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: DTypeLike | None = "float32",
    layout: str | None = None,
    device: PlaceLike | None = None,
) -> Tensor:
    """``0.42 + 0.5 * cos(pi * t) + 0.08 * cos(2 * pi * t)``, for ``t`` from -1 to 1."""

    def profile(t: Tensor) -> Tensor:
        return 0.42 + 0.5 * (math.pi * t).cos() + 0.08 * (2 * math.pi * t).cos()

    return _sampled(profile, window_length, periodic, dtype, layout, device)


@op("tensor", keywords=NEW_LEAF)
def kaiser_window(
    window_length: int,
    periodic: bool = True,
    beta: float = 12.0,
    *,
    dtype: DTypeLike | None = "float32",
    layout: str | None = None,
    device: PlaceLike | None = None,
) -> Tensor:
    """``i0(beta * sqrt(1 - t * t)) / i0(beta)``, for ``t`` from -1 to 1."""

    def profile(t: Tensor) -> Tensor:
        peak = full([], abs(as_real("beta", beta)), t.dtype, device=t.place)
        argument = peak * (1 - t * t).sqrt()
        return argument.i0e() / peak.i0e() * (argument - peak).exp()  # i0 itself would overflow

    return _sampled(profile, window_length, periodic, dtype, layout, device)
