"""The job of a matrix product whose right operand was packed beforehand. Strides are in bytes."""

from typing import NamedTuple


class PackedJob(NamedTuple):
    rows: int
    columns: int
    depth: int
    a_row: int
    has_bias: int
    task_rows: int
    task_panels: int
