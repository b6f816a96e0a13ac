"""Dropout. For one seed it drops the same elements on every device and at any thread count."""

from __future__ import annotations

import functools
from typing import Any

from numbagrad.backend import dtypes, philox
from numbagrad.backend.device import Kernel
from numbagrad.backend.expr import Expr, cast, index, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, ceil_div
from numbagrad.backend.memo import memoised
from numbagrad.core.maps import plan_map
from numbagrad.core.random_state import default_generator
from numbagrad.core.tensor import Ints, Tensor, allocate, tensor_over
from numbagrad.dispatch.arguments import as_axes, as_real, check_floating, one_of
from numbagrad.dispatch.keywords import INPUT
from numbagrad.dispatch.registry import op
from numbagrad.primitives.nn.data_format import FORMATS, has_channels_last
from numbagrad.primitives.nn.masking import masked
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.writes import check_writable, write

_MODES = ("upscale_in_train", "downscale_in_infer")
_DRAW_BITS = 16
_DRAWS = 8  # from each counter
_SELU_FLOOR = -1.6732632423543772 * 1.0507009873554805


@functools.cache
def _flags() -> Formula:
    """Eight bools, as the bytes of one int64."""

    def draw(key: Expr, stream: Expr, threshold: Expr) -> Expr:
        # Two draws at a time, 32 bits apart: one that is kept carries into the bit above it.
        pairs = 1 | 1 << 32
        rest = cast(((1 << _DRAW_BITS) - threshold) * pairs, dtypes.uint64)
        words = philox.wide_words(philox.random_words(key, index, stream))
        draws = [word >> shift & 0xFFFF * pairs for word in words for shift in (0, _DRAW_BITS)]
        a, b, c, d = ((x + rest >> _DRAW_BITS & pairs) << 8 * at for at, x in enumerate(draws))
        return cast(a | b | c | d, dtypes.int64)

    return Formula.trace(draw, [], [dtypes.int64] * 3)


@memoised
def _drawer(like: Layout) -> tuple[Kernel, Layout, Layout]:
    packed = like.dense((ceil_div(like.size, _DRAWS),), dtypes.int64)
    return plan_map(_flags(), [packed], []), packed, like.dense(dtype=dtypes.bool_)


def survivors(like: Layout, p: float) -> Tensor:
    """Bools in the shape of ``like``, each False with probability ``p``."""
    draw, packed, flags = _drawer(like)
    storage = allocate(packed)._storage
    draw(storage, 0, *default_generator._take(), round(p * (1 << _DRAW_BITS)))
    return tensor_over(storage, 0, flags)


def as_probability(what: str, p: Any) -> float:
    chance = p if type(p) is float else as_real(what, p)
    if not 0 <= chance <= 1:
        raise ValueError(f"{what} must be from 0 to 1, got {chance}")
    return chance


def _draws_along(x: Tensor, axes: Ints | None) -> Layout:
    if axes is None:
        return x._layout
    return _kept_along(x._layout, as_axes(axes, len(x._layout.shape)))


@memoised
def _kept_along(x: Layout, axes: tuple[int, ...]) -> Layout:
    return x.dense(tuple(n if at in axes else 1 for at, n in enumerate(x.shape)))


@op("nn.functional.common", keywords=INPUT)
def dropout(
    x: Tensor,
    p: float | Tensor = 0.5,
    axis: Ints | None = None,
    training: bool = True,
    inplace: bool = False,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """While ``training``, set each element to 0 with probability ``p``.

    To keep the mean, the rest are divided by ``1 - p``; with ``mode="downscale_in_infer"`` the
    result is multiplied by that when not training instead. With ``axis``, there is one draw for
    each position along those axes, which the other axes share.
    """
    chance, upscales = as_probability("p", p), one_of("mode", mode, _MODES) == _MODES[0]
    check_floating(x)
    draws = _draws_along(x, axis)
    if not chance or (upscales and not training):
        return x
    if inplace:
        check_writable(x)
    if training:
        scale = 1 / (1 - chance) if upscales and chance < 1 else 1.0
        result = masked(survivors(draws, chance), x, scale)
    else:
        result = x * (1 - chance)
    if not inplace:
        return result
    write(x, result, derived=True)
    return x


def _channel_axes(x: Tensor, data_format: str, rank: int) -> tuple[int, int]:
    last = has_channels_last(data_format, FORMATS[rank])
    if x.ndim != len(data_format):
        raise ValueError(f"expected {len(data_format)} axes, {data_format}, got shape {x.shape}")
    return 0, rank + 1 if last else 1


@op("nn.functional.common")
def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """``dropout`` of whole channels of ``[N, C, L]`` or ``[C, L]``, for each sample apart."""
    if input.ndim not in (2, 3):
        raise ValueError(f"expected shape [N, C, L] or [C, L], got {input.shape}")
    return dropout(input, p, range(input.ndim - 1), training, inplace)


@op("nn.functional.common", keywords=INPUT)
def dropout2d(
    x: Tensor,
    p: float = 0.5,
    training: bool = True,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """``dropout`` of whole channels of images, for each sample apart."""
    return dropout(x, p, _channel_axes(x, data_format, 2), training)


@op("nn.functional.common", keywords=INPUT)
def dropout3d(
    x: Tensor,
    p: float = 0.5,
    training: bool = True,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """``dropout`` of whole channels of volumes, for each sample apart."""
    return dropout(x, p, _channel_axes(x, data_format, 3), training)


_saturated = Pointwise(
    "alpha_dropout", lambda keep, x, a, b: where(keep, x, _SELU_FLOOR) * a + b, raw=1
)


def _saturate(x: Tensor, p: float, training: bool, axes: Ints | None) -> Tensor:
    chance = as_probability("p", p)
    check_floating(x)
    if not training or not chance:
        return x
    scale = ((1 - chance) * (1 + chance * _SELU_FLOOR**2)) ** -0.5 if chance < 1 else 0.0
    keep = survivors(_draws_along(x, axes), chance)
    return _saturated(keep, x, scale, -scale * _SELU_FLOOR * chance)


@op("nn.functional.common", keywords=INPUT)
def alpha_dropout(
    x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None
) -> Tensor:
    """Dropout for ``selu``: to that function's lower limit, keeping mean 0 and variance 1."""
    return _saturate(x, p, training, None)


@op("nn.functional.common", keywords=INPUT)
def feature_alpha_dropout(
    x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None
) -> Tensor:
    """``alpha_dropout`` of whole channels of ``[N, C, ...]``."""
    if x.ndim < 2:
        raise ValueError(f"expected shape [N, C, ...], got {x.shape}")
    return _saturate(x, p, training, (0, 1))
