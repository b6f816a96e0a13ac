"""Writes the job of a convolution or a pooling: its records, its tables, and its use of scratch."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernels_cpu.matmul.parts import multiplies_pairs
from kernels_cpu.runtime.loader import cpu_features, kernel_address
from kernels_cpu.windows.abi import (
    QUEUE_OFFSET,
    VECTOR_BYTES,
    Grid,
    Phase,
    Product,
    Side,
    SideAxis,
)
from kernels_cpu.windows.blocks import Cut, block_of
from numbagrad.backend.dtypes import DType, bfloat16, computed_in
from numbagrad.backend.layout import Layout, Shape, byte_strides, ceil_div, dense_strides

Offsets = NDArray[np.int64]

_NEAR_BYTES = 1 << 18  # an operand no larger than this is probably in a near cache already


class Area(NamedTuple):
    """Where the pixels or the points of each vector of channels lie."""

    start: int
    vector_stride: int
    point_stride: int = 0


def _sums(*lines: Sequence[int] | Offsets) -> Offsets:
    """Every sum of one offset from each line, in row-major order."""
    total = np.zeros(1, np.int64)
    for line in lines:
        total = np.add.outer(total, np.asarray(line, np.int64)).ravel()
    return total


def _box_strides(box: Shape) -> list[int]:
    return [stride * VECTOR_BYTES for stride in dense_strides(box)]


def _cell_offsets(cells: Shape, steps: Iterable[int], box: Shape) -> Offsets:
    axes = zip(cells, steps, _box_strides(box), strict=True)
    return _sums(*(np.arange(count) * step * stride for count, step, stride in axes))


def is_movable(image: Layout) -> bool:
    """Whether neighbouring pixels, or else neighbouring channels, lie together."""
    return _transposes(image) or image.strides[1] == 1


def _transposes(image: Layout) -> bool:
    return image.strides[-1] == 1 and (image.shape[1] == 1 or image.strides[1] != 1)


def _tile_shapes(kind: str) -> tuple[tuple[int, ...], ...]:
    """For a width of 1, 2 ... vectors, the heights of the tiles. They change no result."""
    wide = "avx512f" in cpu_features()
    if kind == "any pairs":  # it needs registers to take them apart
        return ((4, 1), (4, 1))[: 1 + wide]
    if kind in ("matrix", "pairs") and wide:
        return (8, 4, 2, 1), (8, 4, 2, 1), (6, 4, 2, 1), (6, 4, 2, 1)
    if kind == "maximum":  # it keeps two vectors for each row
        return ((4 if wide else 2, 1),)
    return ((9, 7, 4, 2, 1) if wide else (6, 4, 3, 2, 1),)


class Job:
    """Records are appended after a ``header``, which is filled in last.

    ``inner`` and ``inner_block`` are what the products see, after any transform.
    """

    def __init__(self, cut: Cut, dtype: DType, header: int) -> None:
        self.problem, self.block, self.dtype = cut.problem, cut.block, computed_in(dtype)
        self.inner = cut.problem.at_a_point()
        self.inner_block = block_of(self.inner.walks, cut.block.cells)
        self.chunk = cut.problem.summed(cut.in_chunk)
        self._words, self._scratch = [0] * header, 0

    def add(self, *parts: Iterable[int]) -> int:
        at = len(self._words)
        self._words.extend(itertools.chain(*parts))
        return at

    def pairs(self, first: Offsets, second: Offsets) -> int:
        return self.add(np.stack([first, second], 1).ravel().tolist())

    def cell_corners(self) -> tuple[Offsets, Offsets]:
        """Where each cell begins, in the box that it reads and in the one that it makes."""
        walks, block = self.inner.walks, self.inner_block
        return (
            _cell_offsets(block.cells, [walk.in_step for walk in walks], block.in_box),
            _cell_offsets(block.cells, [walk.out_step for walk in walks], block.out_box),
        )

    def cell_terms(self, source: Area) -> Iterator[tuple[int, Offsets, Offsets]]:
        """For each pixel of a cell: its offset, its terms' offsets, and their weights' numbers.

        The terms are those of a whole chunk, channel by channel.
        """
        walks, block = self.inner.walks, self.inner_block
        vector, lane = np.divmod(np.arange(self.chunk), self.problem.summed(self.inner.lanes))
        firsts = vector * source.vector_stride + lane * self.dtype.itemsize
        strides = np.array([_box_strides(block.in_box), dense_strides([w.taps for w in walks])]).T
        pixels = _cell_offsets(tuple(walk.out_step for walk in walks), [1] * 4, block.out_box)
        choices = itertools.product(*(walk.phases for walk in walks))
        for pixel, choice in zip(pixels.tolist(), choices, strict=True):
            pairs = zip(choice, strides, strict=True)
            offsets, taps = zip(*((np.reshape(x, (-1, 2)) * s).T for x, s in pairs), strict=True)
            yield (
                pixel,
                _sums(firsts, *offsets),
                _sums(np.arange(self.chunk) * self.inner.taps, *taps),
            )

    def finished(self, *header: int) -> list[int]:
        return [*header, *self._words[len(header) :]]

    def area(self, channels: int, length: int) -> Area:
        """Room in scratch. The strides are odd, so that they do not crowd a few cache sets."""
        point_stride = (length | 1) * VECTOR_BYTES
        area = Area(
            self._scratch, (self.problem.points * point_stride) | VECTOR_BYTES, point_stride
        )
        self._scratch += ceil_div(channels, self.problem.lanes) * area.vector_stride
        return area

    def image_side(
        self, image: Layout, area: Area, windowed: bool, inward: bool, padding: float = 0.0
    ) -> int:
        """The side that the cells read, if ``windowed``, or else the one that they make."""
        walks, block = self.problem.walks, self.block
        box = block.in_box if windowed else block.out_box
        steps = [walk.in_step if windowed else walk.out_step for walk in walks]
        batch_stride, channel_stride, *strides = byte_strides(image)
        missing = 3 - len(strides)
        axes = map(
            SideAxis,
            (image.shape[0], *[1] * missing, *image.shape[2:]),
            (batch_stride, *[0] * missing, *strides),
            block.counts,
            box,
            [step * count for step, count in zip(steps, block.cells, strict=True)],
            [walk.before * windowed for walk in walks],
        )
        transform = 0, 0
        if self.problem.winograd:
            tiles = _cell_offsets((*box[:2], *block.cells[2:]), [1, 1, *steps[2:]], box)
            operand = "image" if windowed else "features"
            transform = self._transform(operand, inward, _box_strides(box)[2:], tiles, area)
        elif self.problem.pairs == "samples":
            transform = self._pairing(False, block.cells[0], math.prod(box[1:]))
        elif self.problem.pairs and inward:
            transform = self._pairing(True, 1, math.prod(box))
        group = self.problem.in_channels if windowed else self.problem.out_channels
        channels = image.shape[1], group, group * channel_stride, channel_stride
        return self._side(
            image.dtype,
            channels,
            _transposes(image),
            list(axes),
            area,
            transform,
            box,
            inward,
            padding,
        )

    def weight_side(self, weight: Layout, area: Area, inward: bool, flip: bool) -> int:
        """A contiguous weight as an image, with a row of taps for each channel that is summed.

        With ``flip`` those channels are its first axis, as in a transposed convolution.
        """
        problem, (outer, inner, *_), size = (
            self.problem,
            byte_strides(weight),
            weight.dtype.itemsize,
        )
        paired = problem.pairs == "channels"
        taps, group, chunk = problem.taps, problem.out_channels, self.chunk * (1 + paired)
        summed = 1 if problem.lanewise else problem.in_channels
        if flip and not problem.lanewise:
            channels, row_stride = (problem.groups * group, group, summed * outer, inner), outer
        else:
            channels, row_stride = (weight.shape[0], group, group * outer, outer), inner
        single = SideAxis(1, 0, 1, 1, 1, 0)
        rows = SideAxis(summed, row_stride, ceil_div(summed, chunk), chunk, chunk, 0)
        axes = [single, single, rows, SideAxis(taps, size, 1, taps, taps, 0)]
        transform = self._pairing(False, self.chunk, taps) if paired else (0, 0)
        if problem.winograd:
            tile, sign = [walk.taps for walk in problem.walks[2:]], -1 if flip else 1
            strides = [sign * tile[1] * VECTOR_BYTES, sign * VECTOR_BYTES]
            starts = np.arange(0, chunk * taps, math.prod(tile))
            tiles = (starts + flip * (math.prod(tile) - 1)) * VECTOR_BYTES
            transform = self._transform("weight", inward, strides, tiles, area)
        return self._side(
            weight.dtype,
            channels,
            channels[3] != size,
            axes,
            area,
            transform,
            (chunk, taps),
            inward,
        )

    def _pairing(self, of_lanes: bool, runs: int, length: int) -> tuple[int, int]:
        return kernel_address("windows.pairs_jit", "build", of_lanes), self.add([runs, length])

    def _transform(
        self,
        operand: str,
        inward: bool,
        strides: Sequence[int],
        tiles: Offsets,
        area: Area,
    ) -> tuple[int, int]:
        down, across = self.problem.walks[2:]
        point_row = area.point_stride * across.extent
        at = self.add(Grid(len(tiles), strides[0], strides[1], point_row, area.point_stride))
        self.pairs(tiles, np.arange(len(tiles)) * VECTOR_BYTES)
        return kernel_address(
            "windows.winograd_jit", "build", operand, inward, down.taps, across.taps
        ), at

    def _side(
        self,
        dtype: DType,
        channels: tuple[int, int, int, int],
        transposes: bool,
        axes: Sequence[SideAxis],
        area: Area,
        transform: tuple[int, int],
        box: Shape,
        inward: bool,
        padding: float = 0.0,
    ) -> int:
        # All the areas are taken by now, and the sides use what follows them in turn.
        needed = self._scratch + math.prod(box) * VECTOR_BYTES * bool(transform[0])
        assert needed <= QUEUE_OFFSET
        move = kernel_address("windows.boxes_jit", "build", dtype, inward, padding)
        nbytes = channels[0] * math.prod(axis.size for axis in axes) * dtype.itemsize
        announce = (
            kernel_address("windows.boxes_jit", "build_announcer") if nbytes > _NEAR_BYTES else 0
        )
        side = Side(move, announce, *channels, transposes, *area[:2], *transform, self._scratch)
        return self.add(side, *axes)

    def product(
        self, kind: str, areas: Sequence[Area], phases: Sequence[Phase], b_bytes: int = 0
    ) -> int:
        """The phases, at each point of the areas A, B and C."""
        placed = [
            (
                *(
                    at + x.start + point * x.point_stride
                    for at, x in zip(phase, areas, strict=False)
                ),
                *phase[3:],
            )
            for point in range(self.problem.points)
            for phase in phases
        ]
        if self.problem.pairs:
            usual = "pairs" if multiplies_pairs(bfloat16) else "any pairs"
            functions = self._multiplier(usual), self._multiplier("any pairs")
        else:
            functions = self._multiplier(kind), 0
        strides = areas[1].vector_stride, areas[2].vector_stride
        return self.add(
            Product(*functions, len(placed), *strides, b_bytes > 2 * _NEAR_BYTES), *placed
        )

    def _multiplier(self, kind: str) -> int:
        return kernel_address("windows.products_jit", "build", self.dtype, kind, _tile_shapes(kind))
