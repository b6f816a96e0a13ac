import functools

import numpy as np
from scipy.ndimage import map_coordinates

from numbagrad.nn import functional as F
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import FLOATS
from tests.ops.inputs import fixed, values
from tests.ops.table.nn.resizing import NO_SHRINKING

FORMATS = {"data_format": ["NCHW", "NHWC"]}


def in_either_format(reference):
    def either(x, *args, data_format="NCHW"):
        if data_format == "NCHW":
            return reference(x, *args)
        return np.moveaxis(reference(np.moveaxis(x, 3, 1), *args), 1, 3)

    return either


def pixel_shuffle(x, r):
    result = np.zeros((len(x), x.shape[1] // r**2, x.shape[2] * r, x.shape[3] * r), x.dtype)
    for i, j in np.ndindex(r, r):
        result[:, :, i::r, j::r] = x[:, i * r + j :: r * r]
    return result


def pixel_unshuffle(x, r):
    channels = [x[:, c, i::r, j::r] for c, i, j in np.ndindex(x.shape[1], r, r)]
    return np.stack(channels, 1)


def channel_shuffle(x, groups):
    return x[:, np.arange(x.shape[1]).reshape(groups, -1).T.ravel()]


def temporal_shift(x, frames):
    result = np.zeros_like(x)
    for frame, channel in np.ndindex(x.shape[:2]):
        source = frame + {0: -1, 1: 1}.get(4 * channel // x.shape[1], 0)
        if source // frames == frame // frames:
            result[frame, channel] = x[source, channel]
    return result


def affine_grid(theta, shape, align_corners):
    edges = [1 if align_corners else 1 - 1 / n for n in shape[2:]]
    lines = [np.linspace(-edge, edge, n) for edge, n in zip(edges, shape[2:], strict=True)]
    points = [*np.meshgrid(*lines, indexing="ij")[::-1], np.ones(shape[2:])]
    return np.einsum("nij,j...->n...i", theta, points)


def grid_sample(x, grid, mode="bilinear", padding_mode="zeros", align_corners=True):
    sizes, unit = np.array(x.shape[2:]), (grid[..., ::-1] + 1) / 2
    points = np.moveaxis(unit * (sizes - 1) if align_corners else unit * sizes - 0.5, -1, 1)
    mirror = "mirror" if align_corners else "reflect"
    outside = {"zeros": "grid-constant", "border": "nearest", "reflection": mirror}[padding_mode]
    sample = functools.partial(map_coordinates, order=int(mode != "nearest"), mode=outside)
    return np.array([[sample(plane, points[n]) for plane in x[n]] for n in range(len(x))])


def shuffle(op, reference, factor, unfit):
    return Case(
        op,
        in_either_format(reference),
        *(values(6, 4, 2, 4), factor),
        vary=FORMATS,
        rejects=[bad(ValueError, values(6, 4, 2, 4), n, says="divide") for n in (0, unfit)],
        skip=NO_SHRINKING,
    )


IMAGES = values(2, 2, 3, 4)
POINTS = fixed([[[[-0.3, 0.2], [0.9, -1.2]]], [[[-2.6, 0.7], [1.1, 3.4]]]], differentiable=True)

CASES = [
    shuffle(F.pixel_shuffle, pixel_shuffle, 2, 4),
    shuffle(F.pixel_unshuffle, pixel_unshuffle, 2, 4),
    shuffle(F.channel_shuffle, channel_shuffle, 2, 3),
    shuffle(F.temporal_shift, temporal_shift, 3, 4),
    Case(
        F.affine_grid,
        affine_grid,
        *(values(2, 2, 3), [2, 1, 3, 4]),
        takes=FLOATS,
        vary={"align_corners": [True, False]},
        also=[call(values(1, 3, 4), [1, 1, 2, 3, 2], False)],
        rejects=[bad(ValueError, values(2, 3, 3), [2, 1, 3, 4])],
        skip=NO_SHRINKING,
        slack=2,
    ),
    Case(
        F.grid_sample,
        grid_sample,
        *(IMAGES, POINTS),
        takes=FLOATS,
        vary={"padding_mode": ["zeros", "border", "reflection"], "align_corners": [True, False]},
        also=[
            call(mode="nearest"),
            *(call(values(2, 17, 2, 2), POINTS, mode) for mode in ("bilinear", "nearest")),
            call(values(1, 2, 2, 3, 2), values(1, 1, 2, 2, 3, low=-1, high=1)),
        ],
        rejects=[bad(ValueError, IMAGES, values(2, 1, 2, 3)), bad(ValueError, mode="bicubic")],
        skip=NO_SHRINKING,
        slack=16,
    ),
]
