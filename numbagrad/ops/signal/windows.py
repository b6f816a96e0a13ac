"""Window functions for spectral analysis.

A ``periodic`` window is the symmetric one that is a sample longer, less its last sample. ``layout``
is a hint that changes no result.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, index
from numbagrad.backend.formula import Formula
from numbagrad.backend.maths.special import bessel_i
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.maps import filled, map_into
from numbagrad.core.place import PlaceLike
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.dispatch.arguments import as_int, as_real
from numbagrad.dispatch.keywords import NEW_LEAF
from numbagrad.dispatch.registry import op
from numbagrad.ops.create.creation import new_layout

Profile = Callable[..., Expr]  # of a position from -1 to 1, and of the window's parameters


def _triangle(t: Expr) -> Expr:
    return 1 - maths.absolute(t)


def _raised_cosine(t: Expr, alpha: Expr, beta: Expr) -> Expr:
    return alpha + beta * maths.cos(math.pi * t)


def _blackman(t: Expr) -> Expr:
    return 0.42 + 0.5 * maths.cos(math.pi * t) + 0.08 * maths.cos(2 * math.pi * t)


def _kaiser(t: Expr, beta: Expr) -> Expr:
    peak, scaled_i0 = maths.absolute(beta), bessel_i(0, True)  # i0 itself would overflow
    argument = peak * maths.sqrt(1 - t * t)
    return scaled_i0(argument) / scaled_i0(peak) * maths.exp(argument - peak)


@functools.cache
def _sampler(profile: Profile, dtype: DType, parameters: int) -> Formula:
    def sample(span: Expr, *values: Expr) -> Expr:
        return cast(profile((cast(2 * index, dtypes.float64) - span) / span, *values), dtype)

    return Formula.trace(sample, [], [dtypes.float64] * (1 + parameters))


def _sampled(
    profile: Profile,
    length: int,
    periodic: bool,
    dtype: DTypeLike | None,
    layout_name: str | None,
    device: PlaceLike | None,
    *parameters: float,
) -> Tensor:
    """``profile`` at even steps from -1 to 1."""
    if layout_name not in (None, "strided"):
        raise ValueError(f"layout must be 'strided', got {layout_name!r}")
    layout = new_layout([as_int("window_length", length)], dtype, device)
    if layout.dtype.kind is not dtypes.Kind.FLOAT:
        raise TypeError(f"dtype must be a floating-point type, got {layout.dtype.name}")
    if layout.size <= 1:
        return filled(layout, 1)
    result, span = allocate(layout), layout.size - (not periodic)
    map_into(_sampler(profile, layout.dtype, len(parameters)), (result,), span, *parameters)
    return result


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
    return _sampled(_triangle, window_length, periodic, dtype, layout, device)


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
    return _sampled(_raised_cosine, window_length, periodic, dtype, layout, device, 0.5, 0.5)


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
    weights = as_real("alpha", alpha), as_real("beta", beta)
    return _sampled(_raised_cosine, window_length, periodic, dtype, layout, device, *weights)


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
    return _sampled(_blackman, window_length, periodic, dtype, layout, device)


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
    return _sampled(_kaiser, window_length, periodic, dtype, layout, device, as_real("beta", beta))
