"""The geometry of convolution and pooling, as ops and back ends share it."""

from __future__ import annotations

import enum
import math
from typing import NamedTuple

from numbagrad.backend.layout import Layout, ceil_div


class Slide(NamedTuple):
    """How ``count`` windows lie along one axis of an image.

    Tap ``t`` of window ``i`` is at ``i * stride + t * dilation - before``. Outside ``range(size)``
    is padding.
    """

    size: int = 1
    count: int = 1  # type: ignore[assignment]
    taps: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0

    def reach(self, count: int) -> int:
        """The length that ``count`` neighbouring windows cover."""
        return (count - 1) * self.stride + (self.taps - 1) * self.dilation + 1


Windows = tuple[Slide, ...]  # for each of one to three spatial axes


def tap_count(windows: Windows) -> int:
    return math.prod(slide.taps for slide in windows)


def spread_waste(windows: Windows) -> float:
    """The strides in an image for each window: many if a window spans an axis.

    A kernel that sums over the taps of each pixel does this many times the work that is needed.
    """
    return math.prod(ceil_div(s.size, s.stride) / max(s.count, 1) for s in windows)


def in_three_axes(windows: Windows) -> Windows:
    return (*[Slide()] * (3 - len(windows)), *windows)


class Role(enum.IntEnum):
    """The operands of a convolution."""

    IMAGE = 0  # [N, C, *sizes]
    WEIGHT = 1  # [K, C / groups, *taps]
    FEATURES = 2  # [N, K, *counts]


class Convolution(NamedTuple):
    """One of three operands, to be computed from the other two.

    Each is the derivative of ``sum(features * convolved(image, weight))`` by itself. So the
    features are the convolution, the image is its transpose, and the weight its weight gradient.
    """

    wanted: Role
    windows: Windows
    groups: int
    image: Layout
    weight: Layout
    features: Layout
    bias: Layout | None  # contiguous, with a value for each channel of the wanted image or features

    @property
    def operands(self) -> list[Layout]:
        """In the order that the kernel takes them: the wanted one, the other two, and any bias."""
        given = [self.image, self.weight, self.features]
        return [given.pop(self.wanted), *given, *([self.bias] if self.bias else [])]
