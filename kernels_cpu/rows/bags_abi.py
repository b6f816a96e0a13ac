"""The job of the kernels for bags of rows."""

from typing import NamedTuple

VECTOR_BYTES = 64  # of totals; it fixes the order of a dot product's sum
MAX_TASK_COLUMNS = 4096  # so that a row of totals stays in the first-level cache


class BagJob(NamedTuple):
    height: int
    width: int
    samples: int
    bag: int  # the rows of each sample
    weighted: int
    share: int  # of a task: samples; or for the table, its rows and their terms counted together
    task_columns: int
