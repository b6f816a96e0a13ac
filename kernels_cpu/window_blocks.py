"""Cuts a convolution or a pooling into blocks that fit in scratch.

The cut fixes the order of the sums. So it depends on shapes alone: costs are the cycles of one
nominal CPU, and not of this one, and the tasks are sized for many threads however few there are.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kernels_cpu.window_abi import POINT_COUNT
from numbagrad.backend.layout import Shape, ceil_div, round_up
from numbagrad.backend.windows import Slide

_MOST_VECTORS = 11_000  # in a task's scratch; with the weights they should stay in the second cache
_SPARE_TASKS = 6  # a job takes as long as if it had this many more tasks, for the idle threads

# Cycles for one vector.
_MULTIPLY, _LANEWISE, _MOVE, _STORE, _FETCH, _TRANSFORM = 0.5, 1.0, 4.0, 1.5, 2.0, 3.0
_RUN, _CALL = 60, 300  # for a run of neighbouring pixels, and for a block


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


def forward_walk(slide: Slide) -> Walk:
    terms = tuple((tap * slide.dilation, tap) for tap in range(slide.taps))
    return Walk(slide.count, slide.stride, slide.reach(1), slide.before, 1, slide.taps, (terms,))


def backward_walk(slide: Slide) -> Walk:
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


def mixing_walk(channels: int, filters: int, backward: bool) -> Walk:
    """The few channels of a group as one more axis, along which every tap differs."""
    taps = [[(c, k * channels + c) for c in range(channels)] for k in range(filters)]
    if backward:
        taps = [[(k, k * channels + c) for k in range(filters)] for c in range(channels)]
    read, made = len(taps[0]), len(taps)
    return Walk(1, read, read, 0, made, channels * filters, tuple(map(tuple, taps)))


class Problem(NamedTuple):
    """If ``lanewise``, channels stay apart, and a group is just a vector of them."""

    walks: tuple[Walk, ...]
    groups: int
    in_channels: int  # of a group
    out_channels: int
    lanes: int
    lanewise: bool = False
    winograd: bool = False

    @property
    def taps(self) -> int:
        return math.prod(walk.taps for walk in self.walks)

    @property
    def terms(self) -> int:
        """The multiplications in a cell, for each pair of channels."""
        return POINT_COUNT ** sum(w.taps > 1 for w in self.walks) if self.winograd else self.taps

    def in_tiles(self) -> Problem | None:
        """The same by Winograd's method, if that applies."""
        plain = all(w.in_step == w.out_step == 1 and w.extent == w.taps for w in self.walks)
        known = self.walks[1].taps == 1 and all(w.taps in (1, 3, 5) for w in self.walks)
        if not plain or not known or self.taps == 1 or self.lanewise:
            return None
        walks = [
            walk._replace(cells=ceil_div(walk.cells, n), in_step=n, extent=POINT_COUNT, out_step=n)
            if walk.taps > 1
            else walk
            for walk in self.walks
            for n in [POINT_COUNT + 1 - walk.taps]
        ]
        return self._replace(walks=tuple(walks), winograd=True)


class Block(NamedTuple):
    """So many cells along each axis."""

    cells: Shape
    counts: Shape  # of such blocks
    in_box: Shape
    out_box: Shape


class Cut(NamedTuple):
    duration: float
    work: float  # in all
    block: Block
    in_chunk: int
    out_chunk: int
    slice_blocks: int = 0  # of a weight gradient


def _even(size: int, most: int, multiple: int = 1) -> int:
    """The length of the fewest equal parts, none longer than ``most``."""
    return min(round_up(ceil_div(size, ceil_div(size, most)), multiple), size)


def _blocks(walks: Sequence[Walk]) -> Iterator[Block]:
    """Of many sizes: whole rows, which move fastest, and bands, which read fewer pixels twice."""
    found = set()
    for most in (factor << power for power in range(11) for factor in (1, 3)):
        for band in (1, 2, 4, 8):
            cells = [_even(walks[-1].cells, ceil_div(most, min(band, walks[-2].cells)))]
            for walk in walks[-2::-1]:
                cells.insert(0, _even(walk.cells, max(most // math.prod(cells), 1)))
            found.add(tuple(cells))
    for block in sorted(found):
        pairs = list(zip(walks, block, strict=True))
        yield Block(
            block,
            tuple(ceil_div(walk.cells, n) for walk, n in pairs),
            tuple(walk.reach(n) for walk, n in pairs),
            tuple(walk.out_step * n for walk, n in pairs),
        )


def _chunks(channels: int, lanes: int, multiples: Sequence[float]) -> list[int]:
    return sorted({_even(channels, int(n * lanes), lanes if n >= 1 else 1) for n in multiples})


class _Costs(NamedTuple):
    """Of one vector of channels in a block, on one side."""

    vectors: int  # that it keeps in scratch
    cycles: float


def _side_costs(problem: Problem, block: Block, box: Shape) -> _Costs:
    pixels = math.prod(box)
    run = box[-1] * (box[-2] if block.counts[-1] == 1 else 1)  # whole rows move as one
    cycles = pixels / run * (_RUN + _MOVE * round_up(run, problem.lanes))
    if not problem.winograd:
        return _Costs(pixels, cycles)
    points = (math.prod(block.cells) | 1) * problem.terms
    return _Costs(points, cycles + _TRANSFORM * points)


def _rate(problem: Problem, rows: int, vectors: int) -> float:
    """Cycles for a multiply-add. Small tiles wait for their loads, and for their last result."""
    if problem.lanewise:
        return _LANEWISE * (1 + 2 / rows)
    return _MULTIPLY * (1 + 0.25 / vectors) * (1 + (1 + 2 * (rows % 2)) / rows)


def _crowding(vectors: int) -> float:
    return 1 + 0.05 * vectors / _MOST_VECTORS


@functools.lru_cache(64)
def cut_slide(problem: Problem, sources: int = 1, targets: int = 1) -> Cut | None:
    """The quickest cut, or None if not even one cell fits."""
    lanes, terms, cuts = problem.lanes, problem.terms, []
    summed = 1 if problem.lanewise else problem.in_channels
    weights = problem.groups * ceil_div(problem.out_channels, lanes) * summed * terms
    packing = weights * (_MOVE + _TRANSFORM * problem.winograd)
    fetch = _FETCH if weights > _MOST_VECTORS / 2 else 0.1
    in_chunks = _chunks(problem.in_channels, lanes, (1, 2, 4, 8, 16))
    out_chunks = _chunks(problem.out_channels, lanes, (1, 2, 4, 8, 16, 32))
    for block in _blocks(problem.walks):
        source, target = (_side_costs(problem, block, x) for x in (block.in_box, block.out_box))
        rows, boxes = math.prod(block.cells), math.prod(block.in_box) * problem.winograd
        for out_chunk in out_chunks:
            vectors = ceil_div(out_chunk, lanes)
            items = math.prod(block.counts) * problem.groups
            items *= ceil_div(problem.out_channels, out_chunk)
            fixed = sources * ceil_div(problem.in_channels, lanes) * source.cycles
            fixed += vectors * (targets * target.cycles)
            fixed += vectors * summed * terms * (rows * _rate(problem, rows, vectors) + fetch)
            for in_chunk in in_chunks:
                held = sources * ceil_div(in_chunk, lanes) * source.vectors
                held += targets * vectors * target.vectors + boxes
                if held <= _MOST_VECTORS:
                    passes = ceil_div(problem.in_channels, in_chunk)
                    each = fixed + passes * (_CALL + _STORE * vectors * target.vectors)
                    # A tile's weights are read again for each few rows, so they must stay near.
                    each *= _crowding(held + min(vectors, 4) * in_chunk * problem.taps)
                    duration = each * (items + _SPARE_TASKS) + packing
                    cuts.append(Cut(duration, each * items, block, in_chunk, out_chunk))
    return min(cuts, default=None)


@functools.lru_cache(64)
def cut_weight_grad(problem: Problem) -> Cut | None:
    """Each slice of the blocks gives a gradient of its own, and these are then added."""
    lanes, terms, cuts = problem.lanes, problem.terms, []
    in_chunks = _chunks(
        problem.in_channels, lanes, (1,) if problem.lanewise else (0.25, 1, 2, 4, 8)
    )
    out_chunks = _chunks(problem.out_channels, lanes, (1, 2, 4, 8))
    for block in _blocks(problem.walks):
        image, features = (_side_costs(problem, block, x) for x in (block.in_box, block.out_box))
        depth, blocks = math.prod(block.cells), math.prod(block.counts)
        for out_chunk in out_chunks:
            for in_chunk in in_chunks:
                vectors, in_vectors = ceil_div(out_chunk, lanes), ceil_div(in_chunk, lanes)
                rows = 1 if problem.lanewise else in_chunk
                sums = vectors * rows * terms
                held = sums + in_vectors * image.vectors + vectors * features.vectors
                held += max(math.prod(block.in_box), rows * problem.taps) * problem.winograd
                if held > _MOST_VECTORS:
                    continue
                each = _CALL + in_vectors * image.cycles + vectors * features.cycles
                each += sums * (depth * _rate(problem, rows * terms, vectors) + _STORE)
                each *= _crowding(held)
                finish = 3 * _MOVE * vectors * rows * problem.taps + _CALL
                finish += _TRANSFORM * sums * problem.winograd
                parts = problem.groups * ceil_div(problem.in_channels, in_chunk)
                parts *= ceil_div(problem.out_channels, out_chunk)
                # This many slices balance the cost of finishing one against that of idle threads.
                best = math.sqrt(_SPARE_TASKS * blocks * each / (parts * finish))
                length = ceil_div(blocks, min(max(round(best), 1), 256))
                tasks, task = parts * ceil_div(blocks, length), length * each + finish
                duration = task * (tasks + _SPARE_TASKS)
                cuts.append(Cut(duration, task * tasks, block, in_chunk, out_chunk, length))
    return min(cuts, default=None)
