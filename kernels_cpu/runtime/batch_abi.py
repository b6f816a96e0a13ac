"""The records of a batch: many planned kernels that run as one launch."""

from typing import NamedTuple


class BatchPlan(NamedTuple):
    pool: int
    function: int  # runs one task of a batch
    task_bytes: int  # small kernels share a task until they have moved so much


class Member(NamedTuple):
    """One kernel of a batch, which has the tasks from ``first`` up to ``end``."""

    first: int
    end: int
    function: int
    job: int
    operands: int
