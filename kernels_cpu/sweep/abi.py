"""What the planner and the kernel of a sweep share."""

from typing import NamedTuple

from numbagrad.backend.sweep import LoweredStep, Places

# These fix the order of every sum: changing one changes results.
LANE_BYTES = 64
ROW_RUN = 32  # vectors that are added before they join the wider total
COLUMN_RUN = 8

MAX_TILE = 1024


class SweepForm(NamedTuple):
    """What a kernel is compiled for."""

    places: Places
    steps: tuple[LoweredStep, ...]
    repeats: tuple[bool, ...]  # for each operand, whether all lanes of a vector are one element
    fetched: tuple[tuple[int, ...], ...]  # for each step, the operands that it prefetches
    lanes: int
    rows: bool
    brief: bool  # a row is a single run, and needs only one loop
    joins: bool  # a group is ``length`` neighbouring columns


class SweepJob(NamedTuple):
    """An item is a ``block`` of neighbouring groups, which are visited a ``tile`` at a time.

    Followed by each operand's strides in bytes: between items, outer positions, groups and
    segments, and then how far ahead to prefetch.
    """

    items: int
    task_items: int
    blocks: int  # for each outer position
    block: int
    tile: int
    groups: int
    segments: int
    run_segments: int
    length: int
