"""The job of the attention kernels, and their use of scratch. Strides are in bytes."""

from typing import NamedTuple

BLOCK = 64  # of queries and of keys; it fixes the order of the sums
MAX_WIDTH = 256  # of a head, so that its blocks fit in scratch

# Scratch: some lines of statistics, three blocks of scores, and blocks of a head's width. Those
# that are named as rows have a position in each row, and the others one in each lane.
_SCORE_BYTES, _HEAD_BYTES = 8 * BLOCK * BLOCK, 8 * BLOCK * MAX_WIDTH
PEAKS, TOTALS, MEANS, REPORT = range(0, 4 * 8 * BLOCK, 8 * BLOCK)
SCORES, FACTORS, SCORE_GRADS, _HEADS = range(1 << 12, (1 << 12) + 4 * _SCORE_BYTES, _SCORE_BYTES)
QUERIES, SUMS, GRADS, QUERY_ROWS, GRAD_ROWS, SPARE, KEY_ROWS = (
    _HEADS + i * _HEAD_BYTES for i in range(7)
)
VALUE_ROWS = KEY_ROWS + _HEAD_BYTES // 2  # these two are for half types, widened to float32


class AttentionJob(NamedTuple):
    """Followed by four strides each for the query, the key, the value and the mask.

    A field that is named by a verb is the address of a part of the kernel, or 0 if there is none.
    """

    items: int
    task_items: int
    parts: int  # in backward, the items of one key head
    heads: int
    group: int  # the query heads that share a key head
    queries: int
    keys: int
    width: int
    value_width: int
    reach: int
    scalars: int  # where they start among the operands
    size: int  # the bytes of an input's element
    word: int  # and of one in scratch
    tile: int  # the bytes of matmul's panel
    key_pitch: int  # of rows in scratch
    value_pitch: int
    multiply: int  # these are matmul's
    fetch: int
    fetch_turned: int
    fetch_mask: int
    turn: int
    copy: int
    narrow: int
    scale: int  # and these attention's own
    hide: int
    draw: int
    weigh: int  # in backward, it differentiates
    normalise: int  # in backward, it gives the means
