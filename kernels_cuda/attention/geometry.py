"""What the planner and the kernels of attention agree on. Strides are in bytes."""

from typing import NamedTuple

from kernels_cuda.codegen.geometry import PATCH, TILE

ABREAST = TILE // PATCH  # the threads that share rows of a tile, or a single query


class Place(NamedTuple):
    """Where a block works: its head's start in each operand, then its positions."""

    query: int = 0
    key: int = 0
    value: int = 0
    mask: int = 0
    result: int = 0
    statistics: int = 0
    grad: int = 0
    means: int = 0  # for each query, the dot product of the result and its gradient
    query_grad: int = 0
    key_grad: int = 0
    value_grad: int = 0
    head: int = 0  # counted through the whole batch
    first: int = 0  # query
    top: int = 0  # key
    left: int = 0  # column of the output


OPERANDS = Place._fields.index("head")
RANK = 6  # a block's strip of columns, its keys, its queries, its head in two digits, its sample


class AttentionJob(NamedTuple):
    """A pitch is the stride between positions; ``heads`` stands for it in contiguous operands."""

    items: int  # blocks, or teams
    queries: int
    keys: int
    heads: int
    key_heads: int
    group: int  # the query heads that share a key head
    width: int
    value_width: int
    query_pitch: int
    key_pitch: int
    value_pitch: int
    mask_pitch: int
    mask_step: int
    has_mask: int
    drops: int
    reach: int
    segment: int  # the keys of one block; if not all, its sums are left for a merge


class MergeJob(NamedTuple):
    """Joins the sums over ``segments`` of the keys, which lie one whole output apart."""

    elements: int
    segments: int
    queries: int
    statistics_bytes: int
