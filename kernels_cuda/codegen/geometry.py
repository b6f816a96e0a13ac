"""What planners and kernels agree on: how threads find their elements. Strides are in bytes.

A kernel numbers its work, and reads each number as digits, one for each axis. A digit moves every
coordinate by that axis's stride for it. Coordinates are addresses, or positions such as a column.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from numbagrad.backend.layout import ceil_div
from numbagrad.backend.lowering import Program

WARP = 32
BLOCK = 256  # threads, in every kernel
WIDE_BYTES = 16  # the most that one instruction moves

# A matmul block computes a square tile, and each of its threads a square patch of that.
TILE, PATCH, TILE_DEPTH = 64, 4, 16

SCAN_LANES = 4  # neighbouring elements that a thread sums by itself

# A pass of the sort orders keys by one digit. A block has a thread for each value of that digit.
DIGIT_BITS = BLOCK.bit_length() - 1
SORT_TILE = 8 * BLOCK  # keys, for each block

# Many more than fit at once, so that the last and part-empty wave is a small share of the work.
_BLOCKS_PER_MULTIPROCESSOR = 64

# The instructions of a formula, over all its lanes, beyond which arithmetic hides the cost of
# narrow accesses, and more lanes would only take registers and time to compile.
_UNROLLED_INSTRUCTIONS = 1024
_LIBRARY_INSTRUCTIONS = 200


class Axis(NamedTuple):
    """One digit: how many values it takes, and how far each moves each coordinate."""

    size: int
    strides: Sequence[int]


class ReduceJob(NamedTuple):
    """A group of ``team`` by ``width`` threads reduces one segment of neighbouring columns."""

    groups: int
    width_bits: int
    team_bits: int
    length: int
    segment: int
    inner: int
    divisor: int  # of a mean


class MatmulJob(NamedTuple):
    """The sizes of one product, and the strides of its operands."""

    rows: int
    columns: int
    depth: int
    a_row: int
    a_depth: int
    b_depth: int
    b_column: int


class RowJob(NamedTuple):
    """Moves between ``length`` listed rows and a table of ``height``, ``pitch`` bytes apart."""

    chunks: int
    columns: int
    length: int
    height: int
    pitch: int
    step: int  # between columns of the table
    listed_pitch: int
    listed_step: int


def loop_blocks(chunks: int, multiprocessors: int) -> int:
    """The size of a grid whose threads loop over ``chunks``."""
    return min(ceil_div(chunks, BLOCK), _BLOCKS_PER_MULTIPROCESSOR * multiprocessors)


def axis_words(axes: Sequence[Axis]) -> list[int]:
    """For each axis, innermost first: its size, how to divide by that, and its strides."""
    return [word for size, strides in axes for word in (size, *reciprocal(size), *strides)]


def reciprocal(divisor: int) -> tuple[int, int]:
    """``(m, s)`` such that ``n // divisor == 2 * n * m >> 64 + s`` for ``0 <= n < 2**63``.

    The top bit of ``m`` is always set, so it is given as the int64 with the same bits.
    """
    shift = log2_ceil(divisor)
    return ceil_div(1 << 63 + shift, divisor) - (1 << 64), shift


def padded(axes: Sequence[Axis], ranks: Sequence[int]) -> list[Axis]:
    """The axes, filled up to the next of ``ranks``, so that few ranks need a kernel each."""
    rank = next((rank for rank in ranks if rank >= len(axes)), len(axes))
    return [*axes, *[Axis(1, [0] * len(axes[0].strides))] * (rank - len(axes))]


def lane_count(program: Program, itemsize: int) -> int:
    """How many neighbouring elements of this size a thread evaluates ``program`` on."""
    cost = sum(_LIBRARY_INSTRUCTIONS if x.op == "library" else 1 for x in program.instructions)
    lanes = WIDE_BYTES // itemsize
    while lanes > 1 and lanes * cost > _UNROLLED_INSTRUCTIONS:
        lanes //= 2
    return lanes


def log2_ceil(n: int) -> int:
    return (n - 1).bit_length()
