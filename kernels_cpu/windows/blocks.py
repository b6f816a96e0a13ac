"""Cuts a convolution or a pooling into blocks that fit in scratch.

The cut fixes the order of the sums. So it depends on shapes alone: costs are the cycles of one
nominal CPU, and not of this one, and the tasks are sized for many threads however few there are.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from kernels_cpu.windows.problems import Problem, Walk
from numbagrad.backend.layout import Shape, ceil_div, round_up
from numbagrad.backend.memo import memoised

_MOST_VECTORS = 11_000  # in a task's scratch; with the weights they should stay in the second cache
_SPARE_TASKS = 6  # a job takes as long as if it had this many more tasks, for the idle threads

# Cycles for one vector.
_MULTIPLY, _LANEWISE, _MOVE, _STORE, _FETCH, _TRANSFORM = 0.5, 1.0, 4.0, 1.5, 2.0, 3.0
_RUN, _CALL = 60, 300  # for a run of neighbouring pixels, and for a block
# A weight gradient's tile reads two lines for each pixel. More than these leave the first cache.
_NEAR_DEPTH, _DISTANT = 200, 1.2


class Block(NamedTuple):
    """So many cells along each axis."""

    cells: Shape
    counts: Shape  # of such blocks
    in_box: Shape
    out_box: Shape


def block_of(walks: Sequence[Walk], cells: Shape) -> Block:
    pairs = list(zip(walks, cells, strict=True))
    return Block(
        cells,
        tuple(ceil_div(walk.cells, n) for walk, n in pairs),
        tuple(walk.reach(n) for walk, n in pairs),
        tuple(walk.out_step * n for walk, n in pairs),
    )


class Cut(NamedTuple):
    duration: float
    work: float  # in all
    items: int
    problem: Problem
    block: Block
    in_chunk: int
    out_chunk: int
    slice_blocks: int = 0  # of a weight gradient


def _even(size: int, most: int, multiple: int = 1) -> int:
    """The length of the fewest equal parts, none longer than ``most``."""
    return min(round_up(ceil_div(size, ceil_div(size, most)), multiple), size)


def _blocks(walks: Sequence[Walk]) -> list[Block]:
    """Of many sizes: whole rows, which move fastest, and bands, which read fewer pixels twice."""
    found = set()
    for most in (factor << power for power in range(11) for factor in (1, 3)):
        for band in (1, 2, 4, 8):
            cells = [_even(walks[-1].cells, ceil_div(most, min(band, walks[-2].cells)))]
            for walk in walks[-2::-1]:
                cells.insert(0, _even(walk.cells, max(most // math.prod(cells), 1)))
            found.add(tuple(cells))
    return [block_of(walks, cells) for cells in sorted(found)]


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
    points = (math.prod((*box[:2], *block.cells[2:])) | 1) * problem.points
    return _Costs(points, cycles + _TRANSFORM * points)


def _rate(problem: Problem, rows: int, vectors: int) -> float:
    """Cycles for a multiply-add. Small tiles wait for their loads, and for their last result."""
    if problem.lanewise:
        return _LANEWISE * (1 + 2 / rows)
    return _MULTIPLY * (1 + 0.25 / vectors) * (1 + (1 + 2 * (rows % 2)) / rows)


def _crowding(vectors: int) -> float:
    return 1 + 0.05 * vectors / _MOST_VECTORS


@memoised
def cut_slide(problem: Problem, sources: int = 1, targets: int = 1) -> Cut | None:
    """The quickest cut, or None if not even one cell fits."""
    lanes, terms, cuts = problem.lanes, problem.points * problem.at_a_point().taps, []
    summed = problem.summed(problem.in_channels)
    weights = problem.groups * ceil_div(problem.out_channels, lanes) * summed * terms
    packing = weights * (_MOVE + _TRANSFORM * problem.winograd)
    fetch = _FETCH if weights > _MOST_VECTORS / 2 else 0.1
    in_chunks = _chunks(problem.in_channels, lanes, (1, 2, 4, 8, 16))
    out_chunks = _chunks(problem.out_channels, lanes, (1, 2, 4, 8, 16, 32))
    for block in _blocks(problem.walks):
        source, target = (_side_costs(problem, block, x) for x in (block.in_box, block.out_box))
        rows = math.prod(block.cells)
        boxes = max(math.prod(block.in_box), math.prod(block.out_box)) * problem.winograd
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
                    cuts.append(
                        Cut(duration, each * items, items, problem, block, in_chunk, out_chunk)
                    )
    return min(cuts, default=None)


@memoised
def cut_weight_grad(problem: Problem) -> Cut | None:
    """Each slice of the blocks gives a gradient of its own, and these are then added."""
    lanes, terms, cuts = problem.lanes, problem.points * problem.at_a_point().taps, []
    in_chunks = _chunks(
        problem.in_channels, lanes, (1,) if problem.lanewise else (0.25, 1, 2, 4, 8)
    )
    out_chunks = _chunks(problem.out_channels, lanes, (1, 2, 4, 8))
    for block in _blocks(problem.walks):
        image, features = (_side_costs(problem, block, x) for x in (block.in_box, block.out_box))
        depth, blocks = math.prod(block.cells), math.prod(block.counts)
        distance = 1 if depth <= _NEAR_DEPTH or problem.lanewise else _DISTANT
        for out_chunk in out_chunks:
            for in_chunk in in_chunks:
                vectors, in_vectors = ceil_div(out_chunk, lanes), ceil_div(in_chunk, lanes)
                rows = problem.summed(in_chunk)
                sums = vectors * rows * terms
                held = sums + in_vectors * image.vectors + vectors * features.vectors
                held += max(math.prod(block.in_box), rows * problem.taps) * problem.winograd
                if held > _MOST_VECTORS:
                    continue
                each = _CALL + in_vectors * image.cycles + vectors * features.cycles
                each += sums * (depth * _rate(problem, rows * terms, vectors) * distance + _STORE)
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
                cuts.append(
                    Cut(duration, task * tasks, tasks, problem, block, in_chunk, out_chunk, length)
                )
    return min(cuts, default=None)
