"""Every convolution and pooling in one form: cells of pixels, each pixel a sum of terms."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

from kernels_cpu.windows.abi import POINTS, TILE, VECTOR_BYTES
from numbagrad.backend.dtypes import computed_in
from numbagrad.backend.layout import Layout, ceil_div, round_up
from numbagrad.backend.windows import Slide, Windows, in_three_axes

_LARGEST_CELL = 10_000  # pixels; no larger one would fit in scratch


class Walk(NamedTuple):
    """One axis as a run of cells, each of which makes ``out_step`` pixels of the output.

    Cell ``i`` reads the ``extent`` pixels from ``i * in_step - before``. ``phases`` has, for each
    pixel that it makes, the position among those and the tap of each of its terms.
    """

    cells: int
    in_step: int = 1
    extent: int = 1
    before: int = 0
    out_step: int = 1
    taps: int = 1
    phases: tuple[tuple[tuple[int, int], ...], ...] = (((0, 0),),)

    def reach(self, cells: int) -> int:
        return (cells - 1) * self.in_step + self.extent


def _forward_walk(slide: Slide) -> Walk:
    terms = tuple((tap * slide.dilation, tap) for tap in range(slide.taps))
    return Walk(slide.count, slide.stride, slide.reach(1), slide.before, 1, slide.taps, (terms,))


def _backward_walk(slide: Slide) -> Walk:
    """From the windows to the image. Each pixel within a stride is reached by its own few taps."""
    reached = [
        divmod(tap * slide.dilation - slide.before, slide.stride) for tap in range(slide.taps)
    ]
    first, last = reached[0][0], reached[-1][0]
    phases: list[list[tuple[int, int]]] = [[] for _ in range(slide.stride)]
    for tap, (cell, pixel) in enumerate(reached):
        phases[pixel].append((last - cell, tap))
    cells, terms = ceil_div(slide.size, slide.stride), tuple(map(tuple, phases))
    return Walk(cells, 1, last - first + 1, last, slide.stride, slide.taps, terms)


def _mixing_walk(channels: int, filters: int, backward: bool) -> Walk:
    """The few channels of a group as one more axis, along which every tap differs."""
    taps = [[(c, k * channels + c) for c in range(channels)] for k in range(filters)]
    if backward:
        taps = [[(k, k * channels + c) for k in range(filters)] for c in range(channels)]
    read, made = len(taps[0]), len(taps)
    return Walk(1, read, read, 0, made, channels * filters, tuple(map(tuple, taps)))


class Problem(NamedTuple):
    """If ``lanewise``, channels stay apart, and a group is just a vector of them."""

    walks: tuple[Walk, ...]  # the batch, and three spatial axes
    groups: int
    in_channels: int  # of a group
    out_channels: int
    lanes: int
    lanewise: bool = False
    points: int = 1  # of Winograd's method, which takes the last two axes
    pairs: Literal["", "channels", "samples"] = ""  # whose bfloat16 values share a word

    @property
    def transforms(self) -> bool:
        """Whether a box is staged, and then made into what the products read."""
        return self.points > 1 or bool(self.pairs)

    @property
    def winograd(self) -> bool:
        return self.points > 1

    @property
    def taps(self) -> int:
        return math.prod(walk.taps for walk in self.walks)

    def summed(self, channels: int) -> int:
        """How many words of these input channels add to each output."""
        return 1 if self.lanewise else ceil_div(channels, 1 + (self.pairs == "channels"))

    def of_batch(self, batch: int) -> Problem:
        return self._replace(walks=(Walk(batch), *self.walks[1:]))

    def rounded(self) -> Problem:
        """With the cells of each long axis rounded, so that many sizes share a choice of method."""
        steps = [
            1 << max(walk.cells.bit_length() - 2, 0) if walk.cells > 16 else 1
            for walk in self.walks
        ]
        pairs = zip(self.walks, steps, strict=True)
        return self._replace(walks=tuple(x._replace(cells=round_up(x.cells, n)) for x, n in pairs))

    def by_two_samples(self) -> Problem:
        """For a weight gradient, which sums over them."""
        twos = Walk(ceil_div(self.walks[0].cells, 2), 2, 2, 0, 2)
        return self._replace(walks=(twos, *self.walks[1:]), pairs="samples")

    def in_tiles(self) -> Problem | None:
        """The same by Winograd's method, if that applies."""
        walks, points = list(self.walks), 1
        for axis, walk in enumerate(self.walks[2:], start=2):
            plain = walk.in_step == walk.out_step == 1 and walk.extent == walk.taps
            if not plain or walk.taps not in (1, *POINTS):
                return None
            if walk.taps > 1:
                cells, extent = ceil_div(walk.cells, TILE), walk.reach(TILE)
                walks[axis] = Walk(cells, TILE, extent, walk.before, TILE, walk.taps)
                points *= extent
        return self._replace(walks=tuple(walks), points=points) if points > 1 else None

    def at_a_point(self) -> Problem:
        """What is left to do at each point, where a tile is a pixel with one tap."""
        if self.pairs == "samples":
            return self.of_batch(self.walks[0].cells)
        if not self.winograd:
            return self
        tiles = [Walk(walk.cells) for walk in self.walks[2:]]
        return self._replace(walks=(*self.walks[:2], *tiles), points=1)


def problem_of(
    windows: Windows, groups: int, source: Layout, target: Layout, backward: bool = False
) -> Problem | None:
    """Operands with an axis more than the windows need have each group's channels on it."""
    if math.prod(max(slide.taps, slide.stride) for slide in windows) > _LARGEST_CELL:
        return None
    walk = _backward_walk if backward else _forward_walk
    lanes = VECTOR_BYTES // computed_in(source.dtype).itemsize
    walks = [Walk(source.shape[0]), *map(walk, in_three_axes(windows))]
    if len(source.shape) > 2 + len(windows):
        image, features = (target, source) if backward else (source, target)
        walks[1] = _mixing_walk(image.shape[2], features.shape[2], backward)
    if source.shape[1] == target.shape[1] == groups:
        return Problem(tuple(walks), ceil_div(groups, lanes), lanes, lanes, lanes, lanewise=True)
    return Problem(
        tuple(walks), groups, source.shape[1] // groups, target.shape[1] // groups, lanes
    )
