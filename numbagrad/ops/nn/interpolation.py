"""Resizing images. Every mode is separable, so the axes are resampled one after another.

Which inputs an output reads, and their weights, follow from the sizes alone, and are planned once.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numbagrad.backend import dtypes
from numbagrad.backend.device import Device
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import where
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised, memoised_table
from numbagrad.backend.resampling import Taps
from numbagrad.core.host import from_host
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_real, one_of
from numbagrad.dispatch.classes import ALWAYS_FLOAT32
from numbagrad.dispatch.keywords import INPUT
from numbagrad.dispatch.primitive import Op
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import run
from numbagrad.ops.nn.padding import spatial_axes
from numbagrad.primitives.counting import positions
from numbagrad.primitives.nn.bags import blend_rows
from numbagrad.primitives.pointwise import FLOATING, Pointwise, admit
from numbagrad.primitives.resampling import MAX_TAPS, resampler
from numbagrad.primitives.rows import WIDE_ROW, Axes, take_rows
from numbagrad.primitives.views import broadcast_view, reshaped

Scales = float | Sequence[float] | Tensor
_Table = tuple[NDArray[Any], NDArray[Any]]  # positions and weights, both [taps, outputs]

_MODES = ("nearest", "linear", "bilinear", "trilinear", "bicubic", "area")
_SPATIAL_RANK = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}
_MAX_CHAIN = 16  # terms that may be added one by one; a reduction is more accurate beyond


class _Axis(NamedTuple):
    """Of one axis. Output ``i`` lies at input ``(i + shift) * step - shift``."""

    mode: str
    old: int
    new: int
    step: float
    shift: float
    antialias: bool


def _tent(distance: NDArray[Any]) -> NDArray[Any]:
    return np.maximum(1 - distance, 0)  # type: ignore[no-any-return]


def _cubic(distance: NDArray[Any], a: float) -> NDArray[Any]:
    """Keys' convolution kernel."""
    near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
    far = (((distance - 5) * distance + 8) * distance - 4) * a
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def _point_taps(axis: _Axis) -> _Table:
    centres = (np.arange(axis.new) + axis.shift) * axis.step - axis.shift
    if axis.mode == "bicubic":
        rows = np.floor(centres) + np.arange(-1, 3)[:, None]
        weights = _cubic(np.abs(rows - centres), -0.75)
    else:
        centres = np.maximum(centres, 0)
        rows = np.floor(centres) + np.arange(2)[:, None]
        weights = _tent(np.abs(rows - centres))
    return rows.clip(0, axis.old - 1), weights


def _antialiased_taps(axis: _Axis) -> _Table:
    """The kernel is stretched to the output's spacing, and renormalised at the edges."""
    stretch, cubic = max(axis.step, 1), axis.mode == "bicubic"
    reach, centres = stretch * (1 + cubic), (np.arange(axis.new) + 0.5) * axis.step
    first = np.maximum(np.floor(centres - reach + 0.5), 0)
    rows = first + np.arange(2 * math.ceil(reach) + 1)[:, None]
    distances = np.abs(rows + 0.5 - centres) / stretch
    weights = (_cubic(distances, -0.5) if cubic else _tent(distances)) * (rows < axis.old)
    return np.where(weights == 0, axis.old, rows), weights / weights.sum(0)


def _area_taps(axis: _Axis) -> _Table:
    edges = np.arange(axis.new + 1) * axis.old
    first, stop = edges[:-1] // axis.new, -(-edges[1:] // axis.new)
    rows = first + np.arange((stop - first).max())[:, None]
    return np.where(rows < stop, rows, axis.old), (rows < stop) / (stop - first)


def _weighted_taps(axis: _Axis) -> _Table:
    plan = _area_taps if axis.mode == "area" else _point_taps
    return (_antialiased_taps if axis.antialias else plan)(axis)


@memoised_table
def _taps(axis: _Axis, dtype: DType, device: Device) -> tuple[Tensor, Tensor]:
    rows, weights = _weighted_taps(axis)
    return from_host(rows.astype(np.int64), None, device), from_host(weights, dtype, device)


@memoised_table
def _taps_by_output(axis: _Axis, dtype: DType, device: Device) -> list[Tensor]:
    return [reshaped(each.T, (each.size,)) for each in _taps(axis, dtype, device)]


def _nearest_inputs(axis: _Axis) -> NDArray[np.int64]:
    # In float32, so that an output on the border of two inputs takes the same one as in Paddle.
    # On very long axes that would miss by whole inputs.
    real: Any = np.float32 if max(axis.old, axis.new) <= 1 << 22 else np.float64
    places = np.arange(axis.new, dtype=real) * real(axis.step)
    inputs: NDArray[np.int64] = np.minimum(places.astype(np.int64), axis.old - 1)
    return inputs


@memoised_table
def _nearest_rows(axis: _Axis, device: Device) -> Tensor:
    return from_host(_nearest_inputs(axis), None, device)


def _as_taps(old: int, new: int, axis: _Axis) -> Taps:
    if axis.mode == "nearest":
        return Taps.of(old, _nearest_inputs(axis)[None])
    return Taps.of(old, *_weighted_taps(axis))


def _has_long_sums(axis: _Axis) -> bool:
    """Which a reduction adds more accurately: in the result, or for nearest in the gradient."""
    if axis.mode == "nearest":
        return axis.new > MAX_TAPS * axis.old and axis.new % axis.old == 0
    return (axis.mode == "area" or axis.antialias) and axis.old > MAX_TAPS * axis.new


def _in_order(plans: dict[int, _Axis]) -> list[int]:
    """The last axis is the dearest to gather along, so it goes when the image is smallest."""
    return sorted(plans, key=lambda at: (True, -at) if plans[at].step < 1 else (False, at))


def _nearest(x: Tensor, plans: dict[int, _Axis]) -> Tensor:
    shape, dtype = x._layout.shape, x._layout.dtype
    factors = [plans[at].new // n if at in plans else 1 for at, n in enumerate(shape)]
    # Whole factors repeat each element, which is one copy, and one sum for the gradient. Gathers
    # are quicker, but their gradient adds one by one, and rounds a half type for each axis.
    if (max(factors) > _MAX_CHAIN or dtypes.computed_in(dtype) is not dtype) and all(
        each.new % each.old == 0 and each.step == each.old / each.new for each in plans.values()
    ):
        pairs = list(zip(shape, factors, strict=True))
        spaced = reshaped(x, tuple(n for size in shape for n in (size, 1)))
        copies = broadcast_view(spaced, tuple(n for pair in pairs for n in pair)).clone()
        return reshaped(copies, tuple(size * factor for size, factor in pairs))
    for at in _in_order(plans):
        x = take_rows(x, _nearest_rows(plans[at], x._layout.device), Axes((at,), at))
    return x


_weighted = Pointwise("interpolate", lambda x, weight: x * weight)
_in_plane = Pointwise(
    "interpolate", lambda plane, row, old, none: where(row < old, plane * old + row, none)
)


def _blend_wide(x: Tensor, at: int, axis: _Axis) -> Tensor:
    """Where whole vectors lie behind the axis, an output is one bag of the rows of all planes."""
    before, behind = x._layout.shape[:at], x._layout.shape[at + 1 :]
    rows, weights = _taps_by_output(axis, x._layout.dtype, x._layout.device)
    planes, taps = math.prod(before), rows.size // axis.new
    rows = _in_plane(positions(x, (planes, 1)), rows, axis.old, planes * axis.old)
    weights, bags = broadcast_view(weights, rows._layout.shape), (planes * axis.new, taps)
    table = reshaped(x, (planes * axis.old, math.prod(behind)))
    blend = blend_rows("interpolate", table, reshaped(rows, bags), reshaped(weights, bags))
    return reshaped(blend, (*before, axis.new, *behind))


def _blended(x: Tensor, plans: dict[int, _Axis]) -> Tensor:
    dtype = x._layout.dtype
    working = dtypes.computed_in(dtype)
    for at in _in_order(plans):
        rows, weights = _taps(plans[at], working, x._layout.device)
        if math.prod(x._layout.shape[at + 1 :]) >= WIDE_ROW and len(rows) <= _MAX_CHAIN:
            x = _blend_wide(x.astype(working), at, plans[at])
        else:
            weights = reshaped(weights, (*weights.shape, *[1] * (x.ndim - at - 1)))
            x = _weighted.summed(take_rows(x, rows, Axes((at,), at)), weights, axes=[at])
    return x.astype(dtype)


def _one_each(what: str, values: Sequence[Any], count: int) -> Sequence[Any]:
    if len(values) not in (1, count):
        raise ValueError(f"{what} must have an entry for each of {count} axes, got {list(values)}")
    return list(values) * (count // len(values))


def _as_reals(what: str, given: Any) -> list[float]:
    if type(given) in (list, tuple) and {*map(type, given)} <= {int, float}:
        return [*map(float, given)]
    given = given.tolist() if isinstance(given, Tensor | np.ndarray) else given
    return [as_real(what, each) for each in (given if isinstance(given, list | tuple) else [given])]


def _as_sizes(given: Any, count: int) -> Sequence[int]:
    """Fractions are dropped, so that ``[height / 2, width / 2]`` will do."""
    return _one_each("size", [int(each) for each in _as_reals("size", given)], count)


def _as_scales(given: Any, count: int) -> Sequence[float]:
    scales = _one_each("scale_factor", _as_reals("scale_factor", given), count)
    if not all(0 < scale < math.inf for scale in scales):
        raise ValueError(f"scale_factor must be positive and finite, got {given}")
    return scales


def _scaled(size: int, scale: float) -> int:
    """Rounded down, unless only the factor's own rounding falls short, as in ``49 * (64 / 49)``."""
    product = size * scale
    whole, is_single = math.ceil(product), (math.frexp(scale)[0] * 2**24).is_integer()
    slack = min(product * 2.0 ** (-22 if is_single else -50), 1e-3)
    return whole if whole - product <= slack else int(product)


@memoised
def _plan(
    x: Layout,
    axes: range,
    sizes: tuple[int, ...],
    scales: tuple[float, ...],
    mode: str,
    align_corners: bool,
    align_mode: int,
    recompute: bool,
    antialias: bool,
) -> tuple[dict[int, _Axis], Op | None]:
    """Of ``sizes`` or else ``scales``: each axis, unless none changes, and the fused op."""
    olds = [x.shape[at] for at in axes]
    news = list(sizes or map(_scaled, olds, scales))
    if min(*olds, *news) < 1 or max(news) >= 1 << 31:
        raise ValueError(f"cannot resize an image of size {olds} to {news}")
    if news == olds:  # whatever the factor was
        return {}, None
    shift = 0 if align_corners or (align_mode and mode != "bicubic") else 0.5
    plans = {}
    for nth, (at, old, new) in enumerate(zip(axes, olds, news, strict=True)):
        step = old / new if sizes or recompute else 1 / scales[nth]
        if align_corners:
            step = (old - 1) / (new - 1) if new > 1 else 0
        plans[at] = _Axis(mode, old, new, step, shift, antialias)
    if any(map(_has_long_sums, plans.values())):
        return plans, None
    rules = tuple((at, axis.new, _as_taps, axis) for at, axis in plans.items())
    return plans, resampler("interpolate", x, rules)


@op("nn.functional.common", keywords=INPUT, autocast=ALWAYS_FLOAT32, replays=True)
def interpolate(
    x: Tensor,
    size: Ints | None = None,
    scale_factor: Scales | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """A batch of images with 1 to 3 spatial axes, resized to ``size`` or by ``scale_factor``.

    ``mode`` is ``"nearest"``, ``"linear"``, ``"bilinear"``, ``"trilinear"``, ``"bicubic"`` or
    ``"area"``. Pixels are squares whose outer edges line up; with ``align_corners`` the centres of
    the corner pixels do, and with ``align_mode=1`` in a linear mode only those of the first.
    ``recompute_scale_factor`` spaces the samples by the rounded size, not by the factor given.
    ``antialias`` widens the bilinear or bicubic kernel when shrinking.
    """
    mode = one_of("mode", mode.lower() if isinstance(mode, str) else mode, _MODES)
    axes = spatial_axes(x, data_format)
    if _SPATIAL_RANK.get(mode, len(axes)) != len(axes):
        raise ValueError(f"mode {mode!r} needs {_SPATIAL_RANK[mode] + 2} axes, got shape {x.shape}")
    if isinstance(align_mode, bool) or align_mode not in (0, 1):  # PyTorch has a flag in its place
        raise ValueError(f"align_mode must be 0 or 1, got {align_mode!r}")
    if align_corners and mode == "nearest":
        raise ValueError("align_corners has no meaning in mode 'nearest'")
    if antialias and mode not in ("bilinear", "bicubic"):
        raise ValueError(f"antialias needs mode 'bilinear' or 'bicubic', got {mode!r}")
    if (size is None) == (scale_factor is None):
        raise ValueError("exactly one of size and scale_factor must be given")
    if size is not None and recompute_scale_factor:
        raise ValueError("recompute_scale_factor needs scale_factor, not size")
    sizes = () if size is None else tuple(_as_sizes(size, len(axes)))
    scales = () if sizes else tuple(_as_scales(scale_factor, len(axes)))
    if mode != "nearest" and (dtype := admit(FLOATING, x._layout.dtype)) is not x._layout.dtype:
        x = x.astype(dtype)
    options = bool(align_corners), int(align_mode), bool(recompute_scale_factor), bool(antialias)
    plans, fused = _plan(x._layout, axes, sizes, scales, mode, *options)
    if fused:
        result: Tensor = run(fused, (x,))
        return result
    if not plans:
        return x.clone()
    return _nearest(x, plans) if mode == "nearest" else _blended(x, plans)


@op("nn.functional.common", keywords=INPUT, autocast=ALWAYS_FLOAT32, replays=True)
def upsample(
    x: Tensor,
    size: Ints | None = None,
    scale_factor: Scales | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """``interpolate``, without its last two options."""
    return interpolate(x, size, scale_factor, mode, align_corners, align_mode, data_format)
