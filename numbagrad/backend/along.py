"""Moving single elements between a table and a list of them, by their positions on one axis."""

from __future__ import annotations

import enum
from typing import NamedTuple

from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout


class Transfer(enum.IntEnum):
    TAKE = 0  # the listed element becomes the table's
    PUT = 1  # the table's becomes `combine(itself, the listed)`, in order along the axis
    DRAIN = 2  # a TAKE that leaves zero in the table, in the reverse order


class Along(NamedTuple):
    """For axis 1, ``listed[i, j]`` meets ``table[i, places[i, j]]``; likewise at any rank.

    All have any strides. The int64 places have the list's shape, and on the other axes the table is
    no smaller. A negative position counts from the end, and one out of range reads as zero.
    """

    transfer: Transfer
    axis: int
    table: Layout
    listed: Layout
    places: Layout
    combine: Formula | None = None
