"""The records that the planners of sorts and scans along an axis share with their kernels."""

from typing import NamedTuple

PAIR_BYTES = 16  # a key and its position
MAX_DIGIT_BITS = 11
COUNTER_BYTES = 8 << MAX_DIGIT_BITS
SCAN_LANES = 16


class OrderJob(NamedTuple):
    """The first ``kept`` of each contiguous row, found among ``room`` candidates at a time."""

    sort_pairs: int
    rows: int
    task_rows: int
    columns: int
    kept: int
    room: int
    spilled: int  # whether the candidates need more memory than scratch has


class RunningJob(NamedTuple):
    """Contiguous ``[outer, length, inner]``. An item is a block of ``inner`` at one ``outer``."""

    items: int
    task_items: int
    length: int
    inner: int
    blocks: int
    block: int  # the last also takes what is left over
    reverse: int
