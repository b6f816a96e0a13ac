"""Convolution without a fused kernel: for each group, matrix products with the image's patches.

The windows are taken a piece at a time, so that memory does not grow with their overlap.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

from numbagrad.backend.layout import Layout, Shape
from numbagrad.backend.windows import Role, Windows
from numbagrad.core.maps import copy_into, filled
from numbagrad.core.tensor import Tensor, allocate, tensor_over
from numbagrad.primitives.matmul import product
from numbagrad.primitives.nn.patches import (
    add_windows,
    image_in,
    padded,
    padded_shape,
    pieces,
    windows_in,
)
from numbagrad.primitives.views import permuted, reshaped


class _Matrices:
    """Between ``[N, groups, ..., *counts]`` and the matrices that are multiplied.

    Those have a column for each window of a sample, or ``by_window`` a row for each of all samples.
    """

    def __init__(self, shape: Shape, rank: int, by_window: bool) -> None:
        batch, groups, axes = shape[0], shape[1], range(len(shape))
        depth, pixels = math.prod(shape[2:-rank]), math.prod(shape[-rank:])
        self.order = [1, 0, *axes[-rank:], *axes[2:-rank]] if by_window else list(axes)
        self.spelled_out = tuple(shape[axis] for axis in self.order)
        self.shape = (groups, batch * pixels, depth) if by_window else (*shape[:2], depth, pixels)

    def of(self, x: Tensor) -> Tensor:
        return reshaped(permuted(x, self.order), self.shape)

    def undone(self, matrices: Tensor) -> Tensor:
        inverse = sorted(range(len(self.order)), key=self.order.__getitem__)
        return permuted(reshaped(matrices, self.spelled_out), inverse)


def _grouped(x: Tensor, groups: int) -> Tensor:
    """A view with the channels as two axes."""
    (batch, channels, *sizes), (sample, step, *steps) = x._layout.shape, x._layout.strides
    each = channels // groups
    view = x._layout.strided((batch, groups, each, *sizes), (sample, each * step, step, *steps))
    return tensor_over(x._storage, x._offset, view)


def convolve_by_products(
    wanted: Role, windows: Windows, groups: int, given: Mapping[Role, Tensor], output: Layout
) -> Tensor:
    """The wanted operand, in the shape and dtype of ``output``. All have their channels first."""
    rank = len(windows)
    if wanted is Role.IMAGE:
        image = filled(output.dense(padded_shape(output.shape[:2], windows)), 0)
    else:
        image = padded(given[Role.IMAGE], windows, 0)
    features = allocate(output) if wanted is Role.FEATURES else given[Role.FEATURES]
    weight = filled(output, 0) if wanted is Role.WEIGHT else given[Role.WEIGHT]
    filters, *depth = weight._layout.shape
    matrix = reshaped(weight, (groups, filters // groups, math.prod(depth)))
    patches = windows_in(image, windows)
    for piece in pieces(patches, windows):
        taps, made = (_grouped(piece.of(x), groups) for x in (patches, features))
        # Copies should move long runs, and a product should not be thinner than it need be.
        counts = made._layout.shape[-rank:]
        by_window = counts[-1] < windows[-1].taps or math.prod(counts) < filters // groups
        of_taps, of_made = (_Matrices(x._layout.shape, rank, by_window) for x in (taps, made))
        if wanted is Role.FEATURES:
            x = of_taps.of(taps)
            y = product(x, matrix, flip_y=True) if by_window else product(matrix, x)
            copy_into(made, of_made.undone(y))
        elif wanted is Role.IMAGE:
            y = of_made.of(made)
            x = product(y, matrix) if by_window else product(matrix, y, flip_x=True)
            add_windows(taps, of_taps.undone(x), windows)
        else:
            x, y = of_taps.of(taps), of_made.of(made)
            part = product(y, x, flip_x=True) if by_window else product(y, x, flip_y=True).sum(0)
            matrix = matrix + part
    if wanted is Role.IMAGE:
        return image_in(image, windows)
    return features if wanted is Role.FEATURES else reshaped(matrix, output.shape)
