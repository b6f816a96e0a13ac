"""The job of a matrix product with very few rows. Strides are in bytes."""

from typing import NamedTuple

MAX_ROWS = 4
MAX_SPAN_BYTES = 1 << 14  # of the running sums, which must stay in the first-level cache


class ThinJob(NamedTuple):
    """Followed by the size and the two inputs' strides for each batch axis, innermost first."""

    columns: int
    depth: int
    thin: int  # which input has the few rows
    a_row: int
    a_depth: int
    b_depth: int
    b_column: int
    c_row: int
    c_column: int
    has_bias: int
    bias_row: int
    bias_column: int
    axes: int
    batches: int
    task_batches: int
    task_columns: int
    span: int  # the columns that are summed side by side
