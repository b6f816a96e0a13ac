"""The records that the planners of gather, scatter and sort share with their kernels."""

from typing import NamedTuple

from numbagrad.backend.lowering import Program

ADD_BYTES = 128  # of the totals that stay in registers while a run of rows is added


class MoveJob(NamedTuple):
    """A table of ``height`` rows and a list of ``rows``, each a stack of planes. Strides in bytes.

    Followed by the size, the table's stride and the list's for each axis of the stack.
    """

    height: int
    table_down: int
    table_across: int
    list_down: int
    list_across: int
    axes: int
    planes: int
    rows: int
    columns: int
    task_planes: int
    task_rows: int
    task_columns: int


class DirectJob(NamedTuple):
    """A table of ``height`` rows and a list of ``rows``, a column at a time. Strides in bytes."""

    height: int
    table_down: int
    table_across: int
    rows: int
    list_down: int
    list_across: int
    columns: int
    task_columns: int


class RowSum(NamedTuple):
    start: Program  # (the target's element) -> total
    add: Program  # (total, value) -> total
    finish: Program  # (total) -> the target's element


class SortJob(NamedTuple):
    length: int
    passes: int
    digit_bits: int
    first: int  # the pass to start from, in the hope that few keys agree in the higher digits
