"""The job of a pass of Fourier transforms, and the program that it runs on each tile.

A tile lies in scratch. Each of its rows is a vector of real parts and a vector of imaginary parts,
with one line in each lane. Strides and offsets are in bytes.
"""

from typing import NamedTuple

# How an operand lies in memory.
ALONG = 0  # the elements of a line are neighbours
ACROSS = 1  # the lanes are neighbours
SCATTERED = 2

# The kinds of step. A positive kind is a stage of butterflies of that radix.
CLEAR, MULTIPLY, UNTANGLE, TWIDDLE, TWIDDLE_LANES = range(-5, 0)
UNROLLED_RADICES = (2, 3, 4, 5, 7, 8)  # any other is odd, and takes a loop

WORK = 3 << 18  # where in scratch that loop keeps its inputs, beyond any tile


class FourierJob(NamedTuple):
    """Followed by each axis of the stack of tiles, innermost first.

    An axis has its size, then the strides of the target, the source and the twiddle factors.
    """

    tiles: int
    task_tiles: int
    axes: int
    width: int  # the lines that the tiles of the innermost axis share
    target_mode: int
    target_lane: int
    target_step: int
    source_mode: int
    source_lane: int
    source_step: int


class Moves(NamedTuple):
    """Between memory and a tile. A program starts with those of the target and of the source.

    Then come the number of steps, the steps, and the tables, whose offsets count from the start.
    """

    reals: int  # in a line
    parts: int  # of an element
    vectors: int  # a table of int32: where each lies in the tile
    factors: int  # a table of what each is multiplied by


class Step(NamedTuple):
    """Does its work ``times`` over. ``rows`` is a table of int32 offsets in the tile, and
    ``factors`` one of complex numbers.

    - ``CLEAR`` sets a vector to 0.
    - ``MULTIPLY`` takes a pair of rows, and writes the first times a factor to the second.
    - ``UNTANGLE`` takes a triple. From bins ``a`` and ``b`` it makes ``(a + b*) + w (a - b*)`` in
      the first row, and the conjugate of ``(a + b*) - w (a - b*)`` in the third.
    - ``TWIDDLE`` multiplies a row by the tile's own factors: number ``i * span + j`` by the product
      of factors ``span + i`` and ``j``. ``TWIDDLE_LANES`` has such factors for each lane.
    - A stage does a butterfly, with legs ``span`` rows apart. ``rows`` is the first one's offset.
    """

    kind: int
    times: int
    rows: int = 0
    factors: int = 0
    span: int = 0
    roots: int = 0  # for an odd radix: the cosines and sines of two outputs at a time
