"""Cuts a convolution or a pooling into blocks that fit in scratch.

The cut fixes the order of the sums. So it depends on shapes alone: costs are the cycles of one
nominal CPU, and not of this one, and the tasks are sized for many threads however few there are.
All candidates are costed at once, in arrays whose axes are the block, the chunk of the output's
channels and the chunk of the input's, by arithmetic that is exactly rounded.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kernels_cpu.windows.problems import Problem, Walk
from numbagrad.backend.layout import Shape, ceil_div, round_up
from numbagrad.backend.memo import memoised

_MOST_VECTORS = 11_000  # in a task's scratch; with the weights they should stay in the second cache
_SPARE_TASKS = 6  # a job takes as long as if it had this many more tasks, for the idle threads

# Cycles for one vector.
_MULTIPLY, _LANEWISE, _MOVE, _STORE, _FETCH, _TRANSFORM = 0.5, 1.0, 4.0, 1.5, 2.0, 3.0
_PAIR = 1.0
_RUN, _CALL = 60, 300  # for a run of neighbouring pixels, and for a block
# A weight gradient's tile reads two lines for each pixel. More than these leave the first cache.
_NEAR_DEPTH, _DISTANT = 200, 1.2


Numbers = Any  # one, or an array with one for each candidate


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


def _even(size: int, most: Numbers, multiple: int = 1) -> Numbers:
    """The length of the fewest equal parts, none longer than ``most``."""
    return np.minimum(round_up(ceil_div(size, ceil_div(size, most)), multiple), size)


# Blocks of many sizes: whole rows, which move fastest, and bands, which read fewer pixels twice.
_SIZES: Numbers = np.repeat([factor << power for power in range(11) for factor in (1, 3)], 4)[
    :, None, None
]
_BANDS = np.tile([1, 2, 4, 8], len(_SIZES) // 4)[:, None, None]


def _blocks(walks: Sequence[Walk]) -> Block:
    cells = [_even(walks[-1].cells, ceil_div(_SIZES, np.minimum(_BANDS, walks[-2].cells)))]
    for walk in walks[-2::-1]:
        cells.insert(0, _even(walk.cells, np.maximum(_SIZES // math.prod(cells), 1)))
    return block_of(walks, tuple(cells))


@functools.lru_cache(256)
def _chunks(channels: int, lanes: int, multiples: Sequence[float]) -> Numbers:
    return np.unique([_even(channels, int(n * lanes), lanes if n >= 1 else 1) for n in multiples])


class _Costs(NamedTuple):
    """Of one vector of channels in a block, on one side."""

    vectors: Numbers  # that it keeps in scratch
    cycles: Numbers


def _side_costs(problem: Problem, block: Block, box: Shape) -> _Costs:
    pixels = math.prod(box)
    run: Numbers = box[-1] * np.where(block.counts[-1] == 1, box[-2], 1)  # whole rows move as one
    cycles = pixels / run * (_RUN + _MOVE * round_up(run, problem.lanes))
    if not problem.winograd:
        kept = pixels // 2 if problem.pairs == "samples" else pixels
        return _Costs(kept, cycles + _PAIR * pixels * problem.transforms)
    points = (math.prod((*box[:2], *block.cells[2:])) | 1) * problem.points
    return _Costs(points, cycles + _TRANSFORM * points)


def _rate(problem: Problem, rows: Numbers, vectors: Numbers) -> Numbers:
    """Cycles for a multiply-add. Small tiles wait for their loads, and for their last result."""
    if problem.lanewise:
        return _LANEWISE * (1 + 2 / rows)
    return _MULTIPLY * (1 + 0.25 / vectors) * (1 + (1 + 2 * (rows % 2)) / rows)


def _crowding(vectors: Numbers) -> Numbers:
    return 1 + 0.05 * vectors / _MOST_VECTORS


def _quickest(
    problem: Problem, block: Block, held: Numbers, duration: Numbers, *rest: Numbers
) -> Cut | None:
    """Of the candidates that fit. ``rest`` is the other numbers of a cut, in their order."""
    duration = np.where(held <= _MOST_VECTORS, duration, np.inf)
    at = np.unravel_index(duration.argmin(), duration.shape)
    if duration[at] == np.inf:
        return None

    def chosen(x: Numbers) -> Any:
        return x.item(*(i % size for i, size in zip(at[-x.ndim :], x.shape, strict=True)))

    work, items, *chunks = map(chosen, rest)
    best = block_of(problem.walks, tuple(map(chosen, block.cells)))
    return Cut(chosen(duration), work, items, problem, best, *chunks)


@memoised
def cut_slide(
    problem: Problem, sources: int = 1, targets: int = 1, in_chunk: int = 0
) -> Cut | None:
    """The quickest cut, or None if not even one cell fits. Only ``in_chunk`` orders its sums."""
    lanes, terms = problem.lanes, problem.points * problem.at_a_point().taps
    summed = problem.summed(problem.in_channels)
    weights = problem.groups * ceil_div(problem.out_channels, lanes) * summed * terms
    packing = weights * (_MOVE + _TRANSFORM * problem.winograd)
    fetch = _FETCH if weights > _MOST_VECTORS / 2 else 0.1
    ins: Numbers = (
        np.array([in_chunk]) if in_chunk else _chunks(problem.in_channels, lanes, (1, 2, 4, 8, 16))
    )
    outs = _chunks(problem.out_channels, lanes, (1, 2, 4, 8, 16, 32))[:, None]
    block = _blocks(problem.walks)
    source, target = (_side_costs(problem, block, x) for x in (block.in_box, block.out_box))
    rows, vectors = math.prod(block.cells), ceil_div(outs, lanes)
    items = math.prod(block.counts) * problem.groups * ceil_div(problem.out_channels, outs)

    boxes = np.maximum(math.prod(block.in_box), math.prod(block.out_box)) * problem.transforms
    held = (
        sources * ceil_div(ins, lanes) * source.vectors + targets * vectors * target.vectors + boxes
    )
    if problem.pairs:  # a chunk of the weights is staged too
        held = np.maximum(held, (ins + 1) * problem.taps)
    each = sources * ceil_div(problem.in_channels, lanes) * source.cycles
    each = each + vectors * (targets * target.cycles)
    each += vectors * summed * terms * (rows * _rate(problem, rows, vectors) + fetch)
    each = each + ceil_div(problem.in_channels, ins) * (_CALL + _STORE * vectors * target.vectors)
    # A tile's weights are read again for each few rows, so they must stay near.
    each *= _crowding(held + np.minimum(vectors, 4) * problem.summed(ins) * problem.taps)
    duration = each * (items + _SPARE_TASKS) + packing
    return _quickest(problem, block, held, duration, each * items, items, ins, outs)


@memoised
def cut_weight_grad(problem: Problem) -> Cut | None:
    """Each slice of the blocks gives a gradient of its own, and these are then added."""
    lanes, terms = problem.lanes, problem.points * problem.at_a_point().taps
    ins = _chunks(problem.in_channels, lanes, (1,) if problem.lanewise else (0.25, 1, 2, 4, 8))
    outs = _chunks(problem.out_channels, lanes, (1, 2, 4, 8))[:, None]
    block = _blocks(problem.walks)
    image, features = (_side_costs(problem, block, x) for x in (block.in_box, block.out_box))
    depth, blocks = math.prod(block.cells), math.prod(block.counts)
    distance = 1 if problem.lanewise else np.where(depth <= _NEAR_DEPTH, 1, _DISTANT)
    vectors, in_vectors, rows = ceil_div(outs, lanes), ceil_div(ins, lanes), problem.summed(ins)
    sums = vectors * rows * terms

    boxes = np.maximum(math.prod(block.in_box), math.prod(block.out_box))
    held = sums + in_vectors * image.vectors + vectors * features.vectors
    held += np.maximum(boxes, rows * problem.taps * problem.winograd) * problem.transforms
    each = _CALL + in_vectors * image.cycles + vectors * features.cycles
    each += sums * (depth * _rate(problem, rows * terms, vectors) * distance + _STORE)
    each *= _crowding(held)
    finish = (
        3 * _MOVE * vectors * rows * problem.taps + _CALL + _TRANSFORM * sums * problem.winograd
    )
    parts = (
        problem.groups * ceil_div(problem.in_channels, ins) * ceil_div(problem.out_channels, outs)
    )
    # This many slices balance the cost of finishing one against that of idle threads.
    best = np.sqrt(_SPARE_TASKS * blocks * each / (parts * finish))
    length = ceil_div(blocks, np.rint(best).clip(1, 256).astype(np.int64))
    tasks, task = parts * ceil_div(blocks, length), length * each + finish
    duration = task * (tasks + _SPARE_TASKS)
    return _quickest(problem, block, held, duration, task * tasks, tasks, ins, outs, length)
