"""The record of a transfer along an axis."""

from typing import NamedTuple

LANES = 16


class AlongJob(NamedTuple):
    """A stack of planes, whose rows or columns run along the axis. Strides are in bytes.

    Followed by the size, and the strides of the table, list and index, for each axis of the stack.
    """

    height: int
    pitch: int  # of the table's indexed axis
    axes: int
    planes: int
    rows: int
    columns: int
    task_planes: int
    task_rows: int
    task_columns: int
    vectors: int  # whether neighbours with equal positions are neighbours in the table too
    dense: int  # whether the columns run along the axis, and no operand has gaps on it
    list_start: int
    index_start: int
    table_down: int
    list_down: int
    index_down: int
    table_across: int
    list_across: int
    index_across: int
