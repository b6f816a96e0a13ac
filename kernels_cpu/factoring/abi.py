"""The job of the factoring kernels: a schedule, a problem, then the stack of batch axes.

Strides are in bytes.
"""

from typing import NamedTuple

LINE = 64  # bytes of a cache line, and of one element of all the matrices in an interleaved group

# These fix the order of the sums: changing one changes results.
PANEL = 64  # columns that LU and Cholesky factor at a time
REFLECTORS = 32  # the same for QR
LEAF = 32  # rows that are substituted one by one
THIN_LEAF = 16  # the same, for few right-hand sides
DEPTH = 256  # terms that a product sums before it subtracts them

STRIP_BYTES = 512  # of a row of the right-hand sides that are solved for together
PACKING_BYTES = 160 << 10  # at the start of scratch; the rest can be a task's workspace

PRESENT, UPPER, UNIT, TRANSPOSED = 1, 2, 4, 8  # the bits of one triangle
TRIANGLE_BITS = 4


class Schedule(NamedTuple):
    """An item is a matrix, or an interleaved group of neighbours along the innermost batch axis.

    A matrix takes ``steps`` steps in turn, each of ``parts`` independent parts. A task does all
    that for its items. Or, if ``spread``, it does one part, and the step is a scalar of the launch.
    """

    axes: int
    operands: int  # but for the workspace, which follows them
    items: int
    task_items: int
    steps: int = 1
    parts: int = 1
    spread: int = False
    slot: int = 0  # bytes of each workspace in that operand; 0 if scratch serves instead
    sharers: int = 1  # neighbouring tasks that have the same workspace


class Problem(NamedTuple):
    copy: int  # the addresses of the routines
    update: int
    combine: int
    dots: int
    outputs: int
    rows: int
    columns: int
    a_row: int
    a_column: int
    swaps: int
    width: int = 0  # of the right-hand side, or of Q
    strip: int = 0  # right-hand sides that are solved for together
    height: int = 0  # of R
    has_b: int = False
    b_row: int = 0
    b_column: int = 0
    pivots: int = 0  # how many each matrix is given
    pivot_step: int = 0
    triangles: int = 0  # their bits, from the lowest
    pitch: int = 0  # of the rows in the workspace
    second: int = 0  # bytes from a determinant's sign to its logarithm, if those are wanted
