import numpy as np

from numbagrad.nn import functional as F
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import FLOATS, INEXACT
from tests.ops.inputs import values
from tests.ops.windows import conv, conv_transpose

IMAGE, LAST, WEIGHT = values(2, 2, 4, 5), values(1, 4, 3, 2), values(4, 2, 3, 2)
LINE, VOLUME = values(2, 2, 6), values(1, 2, 3, 3, 4)


def convolution(op, reference, *args, **options):
    return Case(op, reference, *args, takes=FLOATS, slack=4, **options)


def unfold(x, kernel_sizes, strides=1, paddings=(0, 0, 0, 0), dilations=1):
    """A convolution with a filter for each tap of each channel."""
    (batch, channels, _, _), (top, left, bottom, right) = x.shape, paddings
    rows = channels * kernel_sizes[0] * kernel_sizes[1]
    filters = np.eye(rows).reshape(rows, channels, *kernel_sizes)
    y = conv(x, filters, None, strides, [top, bottom, left, right], dilations)
    return y.reshape(batch, rows, y.shape[2] * y.shape[3])


def fold(x, output_sizes, kernel_sizes, **settings):
    """The transpose of the matrix that ``unfold`` is."""
    (batch, rows, columns), (height, width) = x.shape, output_sizes
    taps = kernel_sizes[0] * kernel_sizes[1]
    matrix = unfold(np.eye(height * width).reshape(-1, 1, height, width), kernel_sizes, **settings)
    y = np.einsum("nctw,ptw->ncp", x.reshape(batch, rows // taps, taps, columns), matrix)
    return y.reshape(batch, rows // taps, height, width)


BLOCKS = {"strides": [2, 1], "paddings": [1, 0, 0, 2], "dilations": [1, 2]}

CASES = [
    convolution(
        F.conv2d,
        conv,
        *(IMAGE, WEIGHT, values(4)),
        template=True,
        also=[
            call(stride=2, padding="SAME"),
            call(stride=[1, 3], padding=[2, 0, 0, 1], dilation=[2, 1]),
            call(IMAGE, values(4, 1, 1, 1), groups=2, padding=[[0, 0], [0, 0], [1, 0], [0, 0]]),
            call(LAST, values(2, 1, 2, 2), values(2), groups=2, padding=1, data_format="NHWC"),
            call(values(0, 2, 3, 3), WEIGHT, values(4)),
            call(values(1, 0, 3, 3), values(2, 0, 2, 2), values(2)),
        ],
        rejects=[
            bad(ValueError, LAST, WEIGHT, says="takes 2 channels"),
            bad(ValueError, IMAGE, values(4, 2, 5, 1), says="does not fit"),
            bad(ValueError, IMAGE, WEIGHT, values(3), says="bias"),
            bad(ValueError, LINE, WEIGHT, says="NCHW"),
            bad(ValueError, groups=3, says="groups"),
            bad(ValueError, stride=0, says="stride"),
            bad(ValueError, dilation=[1, 1, 1], says="dilation"),
            bad(ValueError, padding=-1, says="padding"),
            bad(ValueError, padding="FULL", says="padding"),
            bad(ValueError, padding=[[0, 0], [1, 0], [0, 0], [0, 0]], says="no padding"),
            bad(ValueError, data_format="NCL", says="data_format"),
        ],
    ),
    convolution(
        F.conv1d,
        conv,
        *(LINE, values(3, 2, 3), values(3)),
        also=[
            call(stride=2, padding=[1, 2], dilation=2),
            call(values(1, 5, 2), values(1, 2, 2), padding="VALID", data_format="NLC"),
        ],
        skip={"empty": "the row of conv2d has empty inputs"},
    ),
    convolution(
        F.conv3d,
        conv,
        *(VOLUME, values(2, 2, 2, 1, 3), values(2)),
        also=[call(stride=[2, 1, 2], padding=[1, 0, 1])],
        skip={"empty": "the row of conv2d has empty inputs"},
    ),
    convolution(
        F.conv2d_transpose,
        conv_transpose,
        *(values(2, 2, 2, 3), values(2, 3, 3, 2), values(3)),
        also=[
            call(stride=2, padding=1, output_padding=[1, 0]),
            call(stride=[1, 3], dilation=[2, 1], output_size=[6, 10]),
            call(LAST, values(2, 1, 2, 3), groups=2, stride=2, padding="SAME", data_format="NHWC"),
            call(values(0, 4, 3, 3), WEIGHT, values(2)),
        ],
        rejects=[
            bad(ValueError, IMAGE, WEIGHT, says="takes 4 channels"),
            bad(ValueError, output_padding=1, says="output_padding"),
            bad(ValueError, stride=2, output_size=9, says="output_size"),
            bad(ValueError, stride=2, output_size=[6, 6], output_padding=1, says="not both"),
            bad(ValueError, padding=3, says="padding"),
        ],
    ),
    convolution(
        F.conv1d_transpose,
        conv_transpose,
        *(LINE, values(2, 2, 3), values(2)),
        also=[call(LINE, values(2, 2, 2), stride=2, padding=[0, 1], groups=2, dilation=2)],
        skip={"empty": "the row of conv2d_transpose has an empty input"},
    ),
    convolution(
        F.conv3d_transpose,
        conv_transpose,
        *(values(1, 2, 2, 2, 2), values(2, 1, 2, 1, 3), values(1)),
        also=[call(stride=[2, 2, 1], padding=[0, 0, 1])],
        skip={"empty": "the row of conv2d_transpose has an empty input"},
    ),
    Case(
        F.unfold,
        unfold,
        *(IMAGE, [2, 3]),
        takes=INEXACT,
        also=[call(**BLOCKS), call(values(0, 1, 2, 3), [2, 2])],
        skip={"method": "the method of this name is another op"},
        label="columns",
        rejects=[bad(ValueError, IMAGE, 5), bad(ValueError, paddings=[1, 1, 1])],
    ),
    Case(
        F.fold,
        fold,
        *(values(2, 8, 6), [3, 4], [2, 2]),
        takes=INEXACT,
        slack=2,
        also=[
            call(values(1, 4, 8), [3, 4], [2, 2], **BLOCKS),
            call(values(0, 4, 1), [2, 2], [2, 2]),
        ],
        rejects=[bad(ValueError, strides=2, says=r"C \* 4, 2")],
    ),
]
