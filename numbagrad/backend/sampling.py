"""Sampling: reading images at points, each of which is a weighted sum of a few pixels."""

from __future__ import annotations

import enum
from typing import NamedTuple

from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout


class Part(enum.IntEnum):
    VALUES = 0
    IMAGE_GRADIENT = 1
    GRID_GRADIENT = 2


class Sampling(NamedTuple):
    """Of contiguous images ``[N, C, *sizes]`` and points ``[N, P, rank]``, of one float dtype.

    ``taps`` takes a point's coordinates, and then the ``settings`` as int32 tensors. It gives each
    tap's int32 position in a plane, and then each one's weight. A tap outside the plane reads 0.
    Taps are added in order, and so are the points of an image's gradient.
    """

    wanted: Part
    taps: Formula
    settings: tuple[int, ...]
    image: Layout
    grid: Layout

    @property
    def operands(self) -> list[Layout]:
        """The output, the gradient of the values if that is not it, the image, and the grid."""
        values = self.image.dense((*self.image.shape[:2], self.grid.shape[1]))
        return [*[[], [self.image], [self.grid]][self.wanted], values, self.image, self.grid]
