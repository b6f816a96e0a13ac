"""Padding with a constant, or with a tensor's own edges."""

from __future__ import annotations

import numpy as np

from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised
from numbagrad.backend.resampling import Taps
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_ints, as_number, one_of
from numbagrad.dispatch.classes import MOVES
from numbagrad.dispatch.keywords import INPUT
from numbagrad.dispatch.primitive import Op
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import run
from numbagrad.ops.shape.joining import concat
from numbagrad.primitives.nn.data_format import FORMATS, has_channels_last
from numbagrad.primitives.nn.padding import Margins, cropped, surrounded
from numbagrad.primitives.resampling import resampler
from numbagrad.primitives.slicing import along
from numbagrad.primitives.views import broadcast_view

PAD_MODES = ("constant", "reflect", "replicate", "circular")


def spatial_axes(x: Tensor, data_format: str | None) -> range:
    """The axes of a batch of images that are neither the batch's nor the channels'."""
    rank = len(x._layout.shape)
    if rank - 2 not in FORMATS:
        raise ValueError(f"expected 3 to 5 axes, got shape {x.shape}")
    if data_format is None:
        return range(2, rank)
    choices = (*FORMATS[rank - 2], *(("NCW", "NWC") if rank == 3 else ()))
    given = data_format.upper() if isinstance(data_format, str) else data_format
    return range(1, rank - 1) if has_channels_last(given, choices) else range(2, rank)


def _check_margins(size: int, axis: int, before: int, after: int, mode: str) -> None:
    widest = max(before, after, 0)
    if widest and not size:
        raise ValueError(f"axis {axis} is empty, so mode {mode!r} has nothing to pad it with")
    if mode == "reflect" and widest >= max(size, 1):
        raise ValueError(
            f"a reflected margin must be less than the {size} of axis {axis}, "
            f"got {before} and {after}"
        )
    if mode == "circular" and widest // (size or 1) > 1 << 16:
        raise ValueError(f"margins {before} and {after} wrap axis {axis} too many times")


def _extension(old: int, new: int, how: tuple[str, int]) -> Taps:
    mode, before = how
    places = np.arange(new)[None] - before
    if mode == "reflect":
        return Taps.of(old, old - 1 - abs(old - 1 - abs(places)))
    return Taps.of(old, places.clip(0, old - 1) if mode == "replicate" else places % old)


def _extended(x: Tensor, axis: int, before: int, after: int, mode: str) -> Tensor:
    shape = x._layout.shape
    size, left, right = shape[axis], max(before, 0), max(after, 0)
    if mode == "reflect":
        heads = [along(x, axis, range(left, 0, -1))]
        tails = [along(x, axis, range(size - 2, size - 2 - right, -1))]
    elif mode == "replicate":
        heads, tails = (
            [broadcast_view(along(x, axis, edge), (*shape[:axis], count, *shape[axis + 1 :]))]
            if count
            else []
            for edge, count in ((range(1), left), (range(size - 1, size), right))
        )
    else:
        (turns, rest), (later_turns, later_rest) = (divmod(n, size or 1) for n in (left, right))
        heads = [along(x, axis, range(size - rest, size)), *[x] * turns]
        tails = [*[x] * later_turns, along(x, axis, range(later_rest))]
    whole = concat([*heads, x, *tails], axis)
    return cropped(whole, axis, before, after) if min(before, after) < 0 else whole


@memoised
def _plan(x: Layout, amounts: tuple[int, ...], axes: range, mode: str) -> tuple[Margins, Op | None]:
    """Each axis's margins, and the fused op for a mode that copies the edges."""
    by_axis = dict(zip(axes, zip(amounts[::2], amounts[1::2], strict=True), strict=False))
    margins = tuple(by_axis.get(axis, (0, 0)) for axis in range(len(x.shape)))
    if mode == "constant":
        return margins, None
    rules = []
    for axis, (before, after) in by_axis.items():
        if before or after:
            _check_margins(x.shape[axis], axis, before, after, mode)
            rules.append((axis, max(before + x.shape[axis] + after, 0), _extension, (mode, before)))
    return margins, resampler("pad", x, tuple(sorted(rules)), moves=True)


@op("nn.functional.common", keywords=INPUT, anomaly=MOVES, replays=True)
def pad(
    x: Tensor,
    pad: Ints,
    mode: str = "constant",
    value: float = 0.0,
    data_format: str | None = None,
    pad_from_left_axis: bool = True,
    name: str | None = None,
) -> Tensor:
    """``x`` with margins, given in ``pad`` as pairs of before and after. A negative one crops.

    A pair for each spatial axis of ``data_format`` starts at the last: ``[left, right, top,
    bottom]``. A pair for every axis starts at the first, unless ``pad_from_left_axis`` is False.
    Any other number of pairs starts at the last axis.

    ``mode`` is ``"constant"``, which fills in ``value``, ``"reflect"``, ``"replicate"`` or
    ``"circular"``.
    """
    one_of("mode", mode, PAD_MODES)
    amounts, rank = as_ints("pad", pad), len(x._layout.shape)
    if len(amounts) % 2 or len(amounts) > 2 * rank:
        raise ValueError(f"pad must hold up to {rank} pairs of margins, got {list(amounts)}")
    axes = range(rank)[::-1]
    if rank - 2 in FORMATS and len(amounts) == 2 * (rank - 2):
        axes = spatial_axes(x, data_format)[::-1]
    elif len(amounts) == 2 * rank and pad_from_left_axis:
        axes = range(rank)
    margins, fused = _plan(x._layout, amounts, axes, mode)
    if fused:
        result: Tensor = run(fused, (x,))
        return result
    if mode == "constant" or not any(amounts):
        return surrounded(x, margins, as_number("value", value))
    for axis in axes:
        if any(margins[axis]):
            x = _extended(x, axis, *margins[axis], mode)
    return x
