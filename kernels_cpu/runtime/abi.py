"""The records and constants that planners and kernels share. Strides here are in bytes.

Every kernel is a task function ``(job, operands, task, scratch)``. ``job`` is the planner's
constant words, ``operands`` holds the buffers' addresses and then two words for each scalar, and
``scratch`` belongs to the running thread. Tasks are independent, and run in any order.
"""

from typing import NamedTuple

MAX_THREADS = 256
MAX_OPERANDS = 48
SCRATCH_BYTES = 1 << 20

# Words of the thread pool's state. Those that threads fight over have cache lines of their own.
THREAD_LIMIT, STARTED, BUSY, WORKER_MAIN, YIELD, SPARE_SCRATCH = range(6)
BOUNDS_ERROR, WATCHERS, REPORT = range(8, 11)  # Python objects
UNCLAIMED, FROM_BACK, FUNCTION, JOB, OPERANDS = range(16, 21)
FINISHED = 32
WORKERS = 48
# Words of each worker's record, which follow.
POOL, RANK, ASLEEP, LOCK, SCRATCH = range(5)
WORKER_WORDS = 16

INT_SCALAR, FLOAT_SCALAR, COMPLEX_SCALAR = range(3)


class Launch(NamedTuple):
    """Followed by the byte span of each buffer, the kind of each scalar, and the job."""

    pool: int
    function: int
    tasks: int
    lengthy: int  # worth releasing the GIL for
    buffers: int
    scalars: int


# A map can stage this many elements of any operand at a time.
STAGE_ELEMENTS = 1024
MAX_VECTOR_BYTES = 128  # the most of one operand that a formula's loop reads at once
STAGE_BYTES = 16 * STAGE_ELEMENTS
MAX_TILE_ROWS = STAGE_BYTES // MAX_VECTOR_BYTES


class MapJob(NamedTuple):
    """Operands as a stack of ``rows`` x ``columns`` planes.

    Followed by each operand's item size, row stride and column stride, then by the size and the
    operands' strides for each axis of the stack, innermost first.
    """

    function: int
    lanes: int
    operands: int
    outputs: int
    axes: int
    planes: int
    rows: int
    columns: int
    row_blocks: int
    column_blocks: int
    task_planes: int
    task_rows: int
    task_columns: int
    tile_rows: int
    tile_columns: int


# These fix the order of every sum: changing one changes results.
RUN = 16  # values that a lane adds before they join the wider total
ROW_LANE_BYTES = 128
ROW_SEGMENT = 16384
COLUMN_RUN = 8
COLUMN_SEGMENT = 256

MAX_COLUMN_BLOCK = 1024


class ReduceJob(NamedTuple):
    """Inputs as ``[outer, length, inner]``, reduced to ``[outer, segments, inner]``.

    Followed by the inputs' outer strides, their strides along ``length``, and their inner strides.
    """

    items: int
    task_items: int
    length: int
    segments: int
    inner: int
    block: int  # of the inner axis
    divisor: int  # of a mean
