"""The jobs of matrix products, and their use of scratch. Strides are in bytes.

Every product of floats has one order of summation, which depends on its depth alone: a chain of
fused multiply-adds in each block, the bias, the blocks in turn, and any slices in double precision.
A field that is named by a verb is the address of a part of the kernel, or 0 if it is not needed.
"""

from typing import NamedTuple

from kernels_cpu.runtime.abi import SCRATCH_BYTES

# These fix that order: changing one changes results.
DEPTH_BLOCK = 256
DEPTH_SLICE = 64 * DEPTH_BLOCK

LINE = 64  # bytes: the vector of a tile, and the gap that keeps panels out of each other's sets
TILE_ROWS = 6
STRIP_WIDTH = 8  # a strip of a transposed A is padded to this many rows, to be copied as vectors
GROUP_ROWS = 8 * TILE_ROWS  # packed together, so that whole lines of a transposed A are used
SLAB_BYTES = 1 << 18  # of packed B, so that it stays in the second-level cache
MOST_ROW_BYTES = 1 << 14  # of a task's part of a row

# Offsets in scratch. It begins with the least exponents in B and in A, for pairs.
BIAS = LINE
QUEUE, QUEUE_LINES = BIAS + MOST_ROW_BYTES, 2048  # of addresses, which the tiles prefetch
PACKED_A = QUEUE + 8 * QUEUE_LINES + 8 * LINE
PACKED_B = 11 * MOST_ROW_BYTES
TOTALS = PACKED_B + SLAB_BYTES + 2 * MOST_ROW_BYTES
TOTALS_BYTES = SCRATCH_BYTES - TOTALS


class TileJob(NamedTuple):
    """Followed by the size and the strides of A and B for each batch axis, innermost first."""

    rows: int
    columns: int
    depth: int
    a_row: int
    a_depth: int
    b_depth: int
    b_column: int
    c_column: int
    has_bias: int
    bias_row: int
    bias_column: int
    task_rows: int
    task_columns: int
    size: int  # the bytes of an operand's element
    word: int  # and of a total
    panel_row: int
    panel: int  # strides in packed B
    packed_row: int  # and in packed A
    packed_step: int
    packed_strip: int
    multiply: int
    axes: int = 0
    batches: int = 1
    task_batches: int = 1
    fetches: int = 0  # 1 if the operands are too large to be in a near cache
    pairs: int = 0  # 1 if a packed word holds two steps of the depth
    totals_row: int = 0  # in scratch; 0 if the totals are the output
    pack_a: int = 0
    pack_b: int = 0
    multiply_tiny: int = 0  # for pairs whose products may be subnormal
    widen: int = 0
    narrow: int = 0


THIN_SPAN_BYTES = 1 << 14  # of the running sums, which must stay in the first-level cache
THIN_A_ROW = 8 * DEPTH_BLOCK + 4 * LINE  # in scratch, with room for padding


class ThinJob(NamedTuple):
    """Followed by the size and the two inputs' strides for each batch axis, innermost first."""

    rows: int
    columns: int
    depth: int
    thin: int  # which input has the few rows
    a_row: int
    a_depth: int
    a_column: int  # unless 0, each column has a row of its own
    b_depth: int
    b_column: int
    c_row: int
    c_column: int
    c_batch: int
    has_bias: int
    bias_row: int
    bias_column: int
    axes: int
    batches: int
    task_batches: int
    task_columns: int
    span: int  # the columns that are summed side by side
    word: int
    accumulate: int
    widen: int
    narrow: int


SUM_BYTES = 2 * LINE  # of each part, that are added at a time


class SumJob(NamedTuple):
    """Adds ``count`` parts, each of ``rows`` by ``columns``, in turn."""

    count: int  # type: ignore[assignment]
    rows: int
    columns: int
    task_vectors: int
    has_bias: int
    bias_rows: int
    bias_row: int
    bias_column: int
