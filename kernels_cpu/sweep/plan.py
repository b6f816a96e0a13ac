"""Plans a sweep as one kernel, which takes a few groups through all its steps while in cache."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from kernels_cpu.map.plan import element_work, lowered
from kernels_cpu.runtime.launch import bind, task_count
from kernels_cpu.runtime.loader import kernel_address
from kernels_cpu.sweep import abi as sweep_abi
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import computed_in
from numbagrad.backend.layout import Layout, ceil_div, round_up
from numbagrad.backend.seam import Signature
from numbagrad.backend.staging import plan_total
from numbagrad.backend.sweep import LoweredStep, Places, Sweep
from numbagrad.backend.sweep_frame import Frame

# These choose between orders of summation: changing one changes results.
_FEW_GROUPS, _FEW_OUTER, _LONG_ROW, _LONG_COLUMN = 16, 8, 1 << 19, 512
_WIDEST_STRIP, _TALL = 64, 4  # in columns; and the least ratio of its height to that
_BLOCKS, _BLOCK_ELEMENTS, _LEAST_BLOCK, _MOST_BLOCK = 256, 1 << 13, 16, 128  # for sums across

_ROW_TILE_BYTES = 1 << 13  # of an operand: all of them stay in the first-level cache
_MOST_ROWS = 64
# Rows are prefetched a tile ahead. Columns are a run ahead, or if that is far, further along.
_WIDE_BYTES, _ALONG_BYTES = 1024, 256
_COLUMN_TILE_BYTES = 1 << 18


class _Variant(NamedTuple):
    """All that many shapes have in common."""

    form: sweep_abi.SweepForm
    function: int
    work: int  # for each element
    rereads: bool


def plan_sweep(sweep: Sweep, frame: Frame) -> Kernel | None:
    if _is_in_strips(sweep, frame):
        frame = frame._replace(rows=False)
    members, rows = frame.segments * frame.length, frame.rows
    # The choice does not depend on the number of samples, and so neither do a sample's bits.
    if (
        rows
        and frame.outer * frame.groups < _FEW_GROUPS * max(frame.samples, 1)
        and members > _LONG_ROW
    ):
        return None  # passes can share a group among threads
    has_few_tasks = (not frame.samples and frame.outer < _FEW_OUTER) or frame.groups < _FEW_GROUPS
    if not rows and frame.length == 1 and members > _LONG_COLUMN and has_few_tasks:
        return None
    if sweep.schedule()[0].summed and (not rows or frame.segments > 1):
        return None
    itemsize = computed_in(sweep.dtype).itemsize
    variant = _variant_for(sweep, frame, sweep_abi.LANE_BYTES // itemsize)
    job, form, places = _job(variant, frame, itemsize), variant.form, variant.form.places

    words, buffers = list(job), list(frame.layouts)
    for place, (*between, _) in enumerate(frame.strides):
        if place in places.summed:  # a row for each item, aligned if there are several
            pitch = round_up(frame.length, form.lanes) if job.items > 1 else frame.length
            buffers[place] = buffers[place].strided((job.items, frame.length), (pitch, 1))
            words += pitch * places.dtypes[place].itemsize, 0, 0, 0, 0
        elif rows:
            words += 0, *between, job.tile * between[1]
        else:
            is_wide = between[2] >= _WIDE_BYTES
            words += 0, *between, _ALONG_BYTES if is_wide else job.run_segments * between[2]
    outputs, scalars = range(len(sweep.formula.outputs)), sweep.formula.scalars
    signature = Signature("sweep", buffers, outputs, scalars=scalars)
    kernel = bind(variant.function, words, ceil_div(job.items, job.task_items), signature)
    for place in places.summed if job.items > 1 else ():
        kernel = _with_summed_output(kernel, place, buffers[place])
    return kernel


def _is_in_strips(sweep: Sweep, frame: Frame) -> bool:
    """Whether each group is a narrow strip of columns, as in a group norm with the channels last.

    Its short rows would leave lanes idle, and be far apart in memory.
    """
    if not frame.rows or frame.length > _WIDEST_STRIP or frame.segments < _TALL * frame.length:
        return False
    pairs = zip(frame.strides, sweep.schedule()[0].grouped, strict=False)
    return all(
        shared or between == frame.length * along for (_, between, _, along), shared in pairs
    )


def _variant_for(sweep: Sweep, frame: Frame, lanes: int) -> _Variant:
    rows = frame.rows
    if (frame.length > 4 * lanes) if rows else (frame.groups * frame.length > lanes):
        lanes *= 2  # two chains of additions, and half the loop's own work
    stays = tuple([not each[3 if rows else 1] for each in frame.strides])
    ranks = tuple([len(layout.shape) for layout in frame.layouts])
    brief = rows and frame.segments == 1 and frame.length <= sweep_abi.ROW_RUN * lanes
    return _variant(sweep, stays, ranks, lanes, rows, brief, not rows and frame.length > 1)


@functools.cache
def _variant(
    sweep: Sweep,
    stays: tuple[bool, ...],
    ranks: tuple[int, ...],
    lanes: int,
    rows: bool,
    brief: bool,
    joins: bool,
) -> _Variant:
    """An operand ``stays`` if its stride along a vector is 0."""
    places, steps = sweep.lower(lowered, parks=True)
    repeats = tuple(shared or stay for stay, shared in zip(stays, places.grouped, strict=False))
    used = {at for step in steps for at in step.reads + step.writes}.difference(places.summed)
    # Parameters lack the first axis, and stay in cache.
    streams = [
        at for at, rank in enumerate(ranks) if at in used and not repeats[at] and rank == ranks[0]
    ]
    fetched = _shared_out(streams, places, steps) if rows else _at_first_use(streams, steps)
    form = sweep_abi.SweepForm(places, steps, repeats, fetched, lanes, rows, brief, joins)
    visits = [element_work(step.program) for step in steps if not places.once(step)]
    work = sum(visits) // min(len(visits), 2)
    return _Variant(form, kernel_address("sweep.jit", "build", form), work, len(visits) > 1)


def _job(variant: _Variant, frame: Frame, itemsize: int) -> sweep_abi.SweepJob:
    form, _, work, rereads = variant
    (outer, groups, segments, length, rows, *_), lanes = frame, form.lanes
    members, count = segments * length, outer * groups
    share = ceil_div(count, task_count(count * max(members, lanes * rows) * work))
    if rows:
        run = max(1, sweep_abi.ROW_RUN // ceil_div(length, lanes))
        tile = max(1, min(_ROW_TILE_BYTES // (members * itemsize), _MOST_ROWS))
    else:
        run = sweep_abi.COLUMN_RUN
        whole = lanes // math.gcd(lanes, length)  # so many groups fill their vectors
        tile, share = sweep_abi.MAX_TILE // length, round_up(share, max(4 * lanes // length, whole))
        # What is read again should stay in cache. If it cannot, long streams are best.
        if rereads and segments <= _LONG_COLUMN:
            tile = min(round_up(_COLUMN_TILE_BYTES // (members * itemsize), whole), tile)
    block = min(share, groups)
    if form.places.summed:
        block = max(ceil_div(count, _BLOCKS), _BLOCK_ELEMENTS // length, _LEAST_BLOCK)
        block = min(block, _MOST_BLOCK, groups)
    blocks = ceil_div(groups, block)
    return sweep_abi.SweepJob(
        outer * blocks, max(1, share // block), blocks, block, tile, groups, segments, run, length
    )


def _shared_out(
    operands: Sequence[int], places: Places, steps: Sequence[LoweredStep]
) -> tuple[tuple[int, ...], ...]:
    """For each step, what it prefetches: the more, the more arithmetic it has to hide that."""
    costs = [0 if places.once(step) else len(step.program.instructions) for step in steps]
    shares: list[tuple[int, ...]] = [()] * len(steps)
    for operand in operands:
        idlest = max(range(len(steps)), key=lambda at: costs[at] / (1 + len(shares[at])))
        shares[idlest] += (operand,)
    return tuple(shares)


def _at_first_use(
    operands: Sequence[int], steps: Sequence[LoweredStep]
) -> tuple[tuple[int, ...], ...]:
    waiting, shares = set(operands), []
    for step in steps:
        shares.append(tuple(sorted(waiting.intersection(step.reads + step.writes))))
        waiting.difference_update(shares[-1])
    return tuple(shares)


def _with_summed_output(kernel: Kernel, place: int, parts: Layout) -> Kernel:
    """``kernel`` leaves a row of totals for each item; this adds those up."""
    allocate, add, at = parts.device.allocate, plan_total(parts), 2 * place
    _, nbytes = parts.span()

    def staged(*args: Any) -> None:
        temporary = allocate(nbytes)
        kernel(*args[:at], temporary, 0, *args[at + 2 :])
        add(args[at], args[at + 1], temporary, 0)

    return staged
