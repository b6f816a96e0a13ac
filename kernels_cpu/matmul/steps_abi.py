"""The job of a recurrence: two kernels in turn, at each step. Strides are in bytes."""

from typing import NamedTuple


class StepsJob(NamedTuple):
    """Followed by each operand's stride between steps, then by each one's between tasks.

    Then come the two stages of a whole task, and the two of the last, which may have fewer rows.
    """

    operands: int
    tasks: int
    first_step: int
    last_step: int


class Stage(NamedTuple):
    """One planned kernel."""

    function: int
    tasks: int
    first_operand: int
    job: int  # where its words start among the recurrence's
