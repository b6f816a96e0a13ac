"""The record that the planner of sampling shares with its kernels."""

from typing import NamedTuple

LANES = 16


class SampleJob(NamedTuple):
    """Followed by the formula's settings. An item is a block of one sample's points or channels."""

    items: int
    task_items: int
    blocks: int  # in a sample
    block: int
    channels: int
    points: int
    pixels: int
