"""The job of the attention kernels. Strides are in bytes."""

from typing import NamedTuple

BLOCK = 64  # of queries and of keys; it fixes the order of the sums
MAX_WIDTH = 256  # of a head, so that its blocks fit in scratch


class AttentionJob(NamedTuple):
    """Followed by four strides each for the query, the key, the value and the mask."""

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
    has_mask: int
    drops: int
    scalars: int  # where they start among the operands
