import itertools
import math

import numpy as np

from numbagrad.nn import functional as F
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import ORDERED, inexact
from tests.ops.inputs import values

IMAGES = values(2, 2, 3, 4)
NUMPY_MODES = {
    "constant": "constant",
    "reflect": "reflect",
    "replicate": "edge",
    "circular": "wrap",
}


def pad(x, amounts, mode="constant", value=0, data_format="NC", pad_from_left_axis=True):
    pairs = [tuple(amounts[at : at + 2]) for at in range(0, len(amounts), 2)]
    if len(pairs) < x.ndim or not pad_from_left_axis:
        pairs = pairs[::-1] + [(0, 0)] * (not data_format.startswith("NC"))
    pairs = [(0, 0)] * (x.ndim - len(pairs)) + pairs
    options = {"constant_values": value} if mode == "constant" else {}
    whole = np.pad(x, np.maximum(pairs, 0), NUMPY_MODES[mode], **options)
    return whole[tuple(slice(max(-a, 0), b if b < 0 else None) for a, b in pairs)]


def keys(distance, a):
    if distance <= 1:
        return (a + 2) * distance**3 - (a + 3) * distance**2 + 1
    return a * (distance**3 - 5 * distance**2 + 8 * distance - 4) if distance < 2 else 0


def resampling(old, new, step, mode, align_corners=False, align_mode=0, antialias=False):
    """The matrix that resizes one axis."""
    matrix = np.zeros((new, old))
    step = (old - 1) / max(new - 1, 1) if align_corners else step
    for out, row in enumerate(matrix):
        at = out * step if align_corners or align_mode else (out + 0.5) * step - 0.5
        if mode == "nearest":
            row[int(out * step)] = 1
        elif mode == "area":
            row[out * old // new : math.ceil((out + 1) * old / new)] = 1
        elif antialias:
            distances = np.abs(np.arange(old) - at) / max(step, 1)
            row[:] = [keys(d, -0.5) if mode == "bicubic" else max(1 - d, 0) for d in distances]
        elif mode == "bicubic":
            for source in range(-3, old + 3):
                row[min(max(source, 0), old - 1)] += keys(abs(source - at), -0.75)
        else:
            row[:] = [np.interp(at, range(old), unit) for unit in np.eye(old)]
    return matrix / matrix.sum(1, keepdims=True)


def interpolate(x, size=None, scale_factor=None, mode="nearest", data_format="NC", **options):
    first = 2 if data_format.startswith("NC") else 1
    recompute = options.pop("recompute_scale_factor", False)
    for nth, old in enumerate(x.shape[first:][: x.ndim - 2]):
        new = int(size[nth]) if size else int(old * scale_factor)
        step = old / new if size or recompute else 1 / scale_factor
        matrix = resampling(old, new, step, mode, **options)
        x = np.moveaxis(np.tensordot(matrix, x, (1, first + nth)), 0, first + nth)
    return x


NO_SHRINKING = dict.fromkeys(["zero_dim", "empty"], "it needs an image")
ALIGNMENTS = [{}, {"align_corners": True}, {"align_mode": 1}]
SIZES = [{"size": [5, 3]}, {"scale_factor": 1.7}]

CASES = [
    Case(
        F.pad,
        pad,
        *(IMAGES, [2, 1, 0, 1]),
        vary={"mode": list(NUMPY_MODES), "data_format": ["NCHW", "NHWC"]},
        also=[
            call(values(2, 3), [1, 0, 2, 3], value=1),
            call(values(2, 3), [1, 0, 2, 3], pad_from_left_axis=False),
            call(IMAGES, [1, 2]),
            call(values(0, 3), [1, 2]),
            call(values(1, 2, 3), [7, 4], "circular"),
            *(call(IMAGES, [-1, 2, 1, -2], mode) for mode in ("constant", "reflect")),
        ],
        rejects=[
            bad(ValueError, IMAGES, [1, 2, 3], says="pairs"),
            bad(ValueError, IMAGES, [4, 0, 0, 0], "reflect", says="less than the 4"),
            bad(ValueError, IMAGES, [-3, -2], says="crop"),
            bad(ValueError, values(1, 1, 0), [1, 1], "replicate", says="empty"),
            bad(ValueError, mode="wrap", says="mode"),
            bad(ValueError, data_format="NCL", says="data_format"),
        ],
        skip=NO_SHRINKING,
    ),
    Case(
        F.interpolate,
        interpolate,
        IMAGES,
        vary={"scale_factor": [2, 1.7, 0.7], "data_format": ["NCHW", "NHWC"]},
        also=[
            call(values(1, 2, 2, 3, 2), [3, 2.5, 4]),
            call(values(0, 2, 3), [5]),
            call(values(1, 2, 1, 2), [2, 64]),
        ],
        rejects=[
            bad(ValueError, says="exactly one"),
            bad(ValueError, size=[2, 2], align_corners=True, says="align_corners"),
            bad(ValueError, size=[2, 2, 2], says="each of 2"),
            bad(ValueError, size=[2, 0], says="cannot resize"),
            bad(ValueError, size=[2, 2], align_mode=True, says="align_mode"),
            bad(ValueError, scale_factor=-1, says="positive"),
            bad(ValueError, size=[2, 2], mode="trilinear", says="5 axes"),
        ],
        skip=NO_SHRINKING,
        label="nearest",
    ),
    Case(
        F.interpolate,
        interpolate,
        IMAGES,
        kwargs={"mode": "bilinear"},
        takes=ORDERED,
        gives=inexact,
        vary={"size": [[4, 6]], "mode": ["bilinear", "bicubic", "area"]},
        also=[
            *(call(**size, **how) for size, how in itertools.product(SIZES, ALIGNMENTS)),
            call(scale_factor=1.7, recompute_scale_factor=True, data_format="NHWC"),
            call(size=[2, 5], mode="bicubic", align_corners=True),
            *(call(size=[4, 2], mode=mode, antialias=True) for mode in ("bilinear", "bicubic")),
            call(values(2, 2, 2, 17), [3, 3], data_format="NHWC"),
            call(values(2, 1, 5, 16), [2, 16], antialias=True),
            call(values(0, 1, 2, 16), [3, 16]),
            call(values(1, 2, 5), [3], mode="linear"),
            call(values(1, 1, 2, 3, 2), [3, 2, 1], mode="trilinear"),
            call(values(0, 2, 3), [5], mode="linear"),
        ],
        skip=NO_SHRINKING,
        slack=4,
        label="blended",
    ),
    Case(F.upsample, interpolate, IMAGES, [6, 5], skip=NO_SHRINKING),
]
