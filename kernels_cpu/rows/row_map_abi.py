"""The record of a map over chosen rows."""

from typing import NamedTuple


class RowMapJob(NamedTuple):
    """Followed by the item size of each table, and then that of the values."""

    function: int  # the formula's loop
    lanes: int
    add: int  # the loop that adds two rows of values
    add_lanes: int
    tables: int
    height: int
    columns: int
    rows: int
    task_rows: int
