"""The records that the planners of resampling share with their kernels."""

from typing import NamedTuple

GROUP = 4  # lines that share each shuffle's table entry


class ResampleJob(NamedTuple):
    """Followed by the tables, at these numbers of words from the job's start. Sizes are in bytes.

    A table starts with the place of each output's first entry, in bytes from the table's start,
    and that of the end. A tap is a source's offset and a weight, in a word each. In a table of
    shuffles an output is a vector, and an entry is the offset of a vector of sources, a byte for
    each lane with its pick or -1, and the lanes' weights if there are any.
    """

    lines: int  # of the output
    task_lines: int
    height: int  # of the output
    plane: int  # of the image
    old_line: int
    new_line: int
    pixel: int
    down: int
    across: int  # 0 if there is no such table


class PeakJob(NamedTuple):
    """Followed by the start and the stop of each window, on each of three axes in turn."""

    planes: int
    task_planes: int
    height: int
    width: int
    pixels: int
    layers: int  # of windows, like the next two
    rows: int
    columns: int
