"""The records that the planners and kernels of convolution and pooling share.

Most of these kernels work on vectors of neighbouring channels, 64 bytes each. A task copies a box
of an image into scratch as one such vector for each pixel, padding included. All that it then does
is spelled out by tables of byte offsets, so they know nothing of strides, dilation or axes. The
kernels of a ``RunsJob`` or a ``PlanesJob`` read the images where they lie.

A field that ends in ``_at`` is the position of another record among the job's words.
"""

from typing import NamedTuple

from kernels_cpu.runtime.abi import SCRATCH_BYTES

VECTOR_BYTES = 64

# The end of scratch is a queue of cache lines, which a product fetches a few at a time. So the
# memory that is moved next arrives during the arithmetic. These are its words.
QUEUE_NEXT, QUEUE_END, QUEUE_SHARE, B_AHEAD, B_SHARE = range(5)
HAS_TINY, QUEUE_LINES = 5, 6  # the former is a flag, for pairs that have been staged
QUEUE_WORDS = 4096
QUEUE_OFFSET = SCRATCH_BYTES - 8 * QUEUE_WORDS


class Side(NamedTuple):
    """An operand in memory, and its place in scratch.

    Followed by a ``SideAxis`` for the batch and for each of three spatial axes.
    """

    move: int  # a function that moves a box in or out
    announce: int  # 0, or a function that puts a box's cache lines in the queue
    channels: int
    group_channels: int
    group_stride: int
    channel_stride: int
    transposes: int  # neighbouring pixels lie together, and not neighbouring channels
    vectors: int  # the offset of what a product reads or writes
    vector_stride: int
    transform: int  # 0, or a function that comes between those vectors and the box
    grid_at: int
    box: int  # its offset, if there is a transform


class SideAxis(NamedTuple):
    """Block ``i`` has the ``extent`` pixels from ``i * step - before``."""

    size: int
    stride: int
    blocks: int
    extent: int
    step: int
    before: int


class Grid(NamedTuple):
    """The small matrices of a transform. Followed by each one's offsets: of tiles, of points."""

    matrices: int
    tile_row: int
    tile_column: int
    point_row: int
    point_column: int


class Product(NamedTuple):
    """``C[row] = sum(A[row + term] * B[term])``. Followed by its phases."""

    function: int
    for_tiny: int  # 0, or the function for pairs with a tiny value among them
    phases: int
    b_vector_stride: int
    c_vector_stride: int
    b_is_distant: int  # then what follows it in memory is fetched meanwhile


class Phase(NamedTuple):
    """A row is a pair of offsets into A and C, and a term is a pair into A and B."""

    a: int
    b: int
    c: int
    rows_at: int
    rows: int  # of a weight gradient: for each channel
    terms_at: int
    terms: int  # of anything else: for each channel


class SlideJob(NamedTuple):
    """An item is a block of pixels, a group, and a chunk of the output's channels.

    The operands are the targets, the sources, and any packed weights, bias and flag. The sides of
    the first two kinds follow.
    """

    items: int
    task_items: int
    groups: int
    in_channels: int  # of a group, and likewise below
    in_chunk: int
    out_channels: int
    out_chunk: int
    targets: int
    sources: int
    weight_group_stride: int  # 0 without weights
    weight_chunk_stride: int
    has_bias: int
    has_flag: int
    pairs: int  # 1 if two channels make a term
    product_at: int


class PackJob(NamedTuple):
    """An item is a group, a vector of output channels, and a chunk of input channels.

    With ``pairs``, its last vector begins with the flag for tiny values.
    """

    items: int
    task_items: int
    vectors: int
    chunks: int
    chunk_stride: int
    pairs: int
    side_at: int


class WeightGradJob(NamedTuple):
    """An item sums over a slice of the blocks, for a group and a chunk of each side's channels."""

    items: int
    task_items: int
    blocks: int
    slice_blocks: int
    slice_stride: int
    groups: int
    in_channels: int
    in_chunk: int
    out_channels: int
    out_chunk: int
    image_at: int
    features_at: int
    weight_at: int
    product_at: int


class RepairJob(NamedTuple):
    """An item is a filter: the taps of a weight gradient that one of Winograd's tiles gives.

    Followed by a ``RepairAxis`` for the batch and for each of three spatial axes.
    """

    items: int
    task_items: int
    taps: int
    most_repairs: int  # beyond which a task sets the flag
    in_channels: int  # of a group, and likewise below
    out_channels: int
    image_channel: int  # strides
    features_channel: int


class RepairAxis(NamedTuple):
    """A ``Slide``, and the strides of the image and of the features."""

    size: int
    windows: int
    taps: int
    stride: int
    dilation: int
    before: int
    pixel: int
    feature: int


class RunsJob(NamedTuple):
    """For channels that stay apart and lie side by side, which need no scratch.

    An item is a run of a sample. Followed by a sample's runs.
    """

    items: int
    task_items: int
    runs: int
    pixel_bytes: int
    source_sample: int  # strides between samples
    target_sample: int
    source_step: int  # and between the pixels of a run
    target_step: int
    source_pace: int  # the bytes to prefetch for each vector of the target
    has_bias: int
    weight_bytes: int


class Run(NamedTuple):
    """Pixels of a row that have the same terms: pairs of offsets into the source and the weight."""

    source: int
    target: int
    pixels: int
    terms_at: int
    terms: int
    source_ahead: int  # where prefetching starts, from the run's first pixel
    target_ahead: int


PLANE_VECTOR_BYTES = 32  # of neighbouring pixels; it fixes the order of a weight gradient's sum


class PlaneAxis(NamedTuple):
    """What a kernel for planes is compiled for. The fields are those of a ``Walk``."""

    in_step: int
    extent: int
    taps: int
    phases: tuple[tuple[tuple[int, int], ...], ...]


class PlanesJob(NamedTuple):
    """For channels that stay apart and come first. An item is a channel of a sample.

    Followed by masks: for each vector of cells in a row, one for each position that a cell reads,
    and then one of the cells that exist.
    """

    items: int
    task_items: int
    channels: int
    source_height: int
    source_row: int  # in bytes, and likewise below
    target_height: int
    target_row: int
    top: int  # rows of padding
    left: int
    margin: int  # how far beyond either end of a row its loads may reach
    zeros_at: int  # a row of padding
    has_bias: int


def plane_lanes(lanes: int, in_step: int) -> list[int]:
    """The cell in each lane. At a stride, this order keeps shuffles within 16 bytes."""
    quarter = lanes // 4
    quarters = (0, 2, 1, 3) if in_step == 2 else range(4)
    return [at * quarter + i for at in quarters for i in range(quarter)]


# By the taps along an axis: Winograd's method evaluates at 0, at infinity, and at plus and minus
# these. For five, they lose the least of simple fractions; the usual 1 and 2 lose several times
# as much.
POINTS = {3: (1.0,), 5: (0.625, 1.5)}
# The outputs of a tile along an axis. With more, each would read pixels beyond its own window, and
# rely on their cancelling.
TILE = 2
