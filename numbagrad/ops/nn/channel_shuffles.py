"""Moving elements between the channels of images and their other axes."""

from __future__ import annotations

from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_real
from numbagrad.dispatch.classes import MOVES
from numbagrad.dispatch.keywords import INPUT
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import dispatch
from numbagrad.ops.nn.padding import spatial_axes
from numbagrad.ops.shape.joining import concat
from numbagrad.primitives.nn.padding import surrounded
from numbagrad.primitives.nn.regrouping import Regroup
from numbagrad.primitives.views import reshaped


def _sizes(x: Tensor, data_format: str) -> dict[str, int]:
    """By the letters of the axes, in their order."""
    if x.ndim != 4:
        raise ValueError(f"expected 4 axes, got shape {x.shape}")
    letters = "nchw" if spatial_axes(x, data_format)[0] == 2 else "nhwc"
    return dict(zip(letters, x._layout.shape, strict=True))


def _divisor(what: str, value: int, power: int, *sizes: int) -> int:
    factor = as_int(what, value)
    if factor < 1 or any(size % factor**power for size in sizes):
        squared = "squared " * (power == 2)
        raise ValueError(f"{what} {squared}must be positive and divide {list(sizes)}, got {factor}")
    return factor


def _regrouped(
    x: Tensor, axes: dict[str, int], old: dict[str, str], new: dict[str, str], **parts: int
) -> Tensor:
    """A copy in which each axis consists of the parts that ``new`` names, not those in ``old``."""
    sizes = {**axes, **parts}
    before, after = ("".join(each.get(axis, axis) for axis in axes) for each in (old, new))
    apart, order = tuple(sizes[part] for part in before), tuple(map(before.index, after))
    shape = [1] * len(axes)
    for at, axis in enumerate(axes):
        for part in new.get(axis, axis):
            shape[at] *= sizes[part]
    result: Tensor = dispatch(Regroup, (x,), apart, order, tuple(shape))
    return result


_IN_CHANNELS, _IN_SPACE = {"c": "cij"}, {"h": "hi", "w": "wj"}


@op("nn.functional.vision", keywords=INPUT, anomaly=MOVES, replays=True)
def pixel_shuffle(
    x: Tensor, upscale_factor: int, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """``[N, C * r * r, H, W]`` as ``[N, C, H * r, W * r]``: ``r * r`` channels make a square."""
    axes = _sizes(x, data_format)
    r = _divisor("upscale_factor", upscale_factor, 2, axes["c"])
    return _regrouped(x, axes, _IN_CHANNELS, _IN_SPACE, c=axes["c"] // r**2, i=r, j=r)


@op("nn.functional.vision", keywords=INPUT, anomaly=MOVES, replays=True)
def pixel_unshuffle(
    x: Tensor, downscale_factor: int, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """The inverse of ``pixel_shuffle``."""
    axes = _sizes(x, data_format)
    r = _divisor("downscale_factor", downscale_factor, 1, axes["h"], axes["w"])
    parts = {"h": axes["h"] // r, "w": axes["w"] // r, "i": r, "j": r}
    return _regrouped(x, axes, _IN_SPACE, _IN_CHANNELS, **parts)


@op("nn.functional.vision", keywords=INPUT, anomaly=MOVES, replays=True)
def channel_shuffle(
    x: Tensor, groups: int, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """The channels cut into ``groups`` and interleaved: the first of each, then the second..."""
    axes = _sizes(x, data_format)
    count = _divisor("groups", groups, 1, axes["c"])
    return _regrouped(x, axes, {"c": "gc"}, {"c": "cg"}, g=count, c=axes["c"] // count)


@op("nn.functional.extension", anomaly=MOVES, replays=True)
def temporal_shift(
    x: Tensor,
    seg_num: int,
    shift_ratio: float = 0.25,
    name: str | None = None,
    data_format: str = "NCHW",
) -> Tensor:
    """For clips of ``seg_num`` frames along the first axis, mixes each frame with its neighbours.

    The first ``shift_ratio`` of the channels come from the frame before, and as many again from the
    frame after. Beyond a clip's ends they are 0.
    """
    axes, ratio = _sizes(x, data_format), as_real("shift_ratio", shift_ratio)
    frames = _divisor("seg_num", seg_num, 1, axes["n"])
    if not 0 <= ratio <= 0.5:
        raise ValueError(f"shift_ratio must be from 0 to 0.5, got {ratio}")
    axis, first, second = list(axes).index("c") + 1, *(int(axes["c"] * n * ratio) for n in (1, 2))
    clips = reshaped(x, (axes["n"] // frames, frames, *x._layout.shape[1:]))
    parts = clips.split([first, second - first, axes["c"] - second], axis)
    for at, shift in enumerate((1, -1)):
        parts[at] = surrounded(parts[at], ((0, 0), (shift, -shift), (0, 0), (0, 0), (0, 0)))
    return reshaped(concat(parts, axis), x._layout.shape)
