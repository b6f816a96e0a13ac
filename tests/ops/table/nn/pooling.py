import math

import numpy as np

from numbagrad.nn import functional as F
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import FLOATS, same
from tests.ops.inputs import fixed, positive, values
from tests.ops.windows import (
    adaptive_spans,
    avg_pool,
    in_either_format,
    max_pool,
    maxima,
    pooled,
    sliding_spans,
)

LINE, IMAGE, VOLUME = values(2, 2, 7), values(1, 2, 5, 6), values(1, 2, 4, 3, 4)
LAST = call(values(2, 4, 5, 2), [3, 2], stride=2, padding="SAME", data_format="NHWC")
OVERLAPPING = {"stride": 1, "padding": 1}
BAD_WINDOWS = [
    bad(ValueError, IMAGE, 7, says="does not fit"),
    bad(ValueError, IMAGE, 0, says="kernel_size"),
    bad(ValueError, LINE, 2, says="NCHW"),
    bad(ValueError, padding="VALID", ceil_mode=True, says="ceil_mode"),
]


def pool(op, reference, x, *args, also=(), **options):
    no_images = call(x.resized((0, *x.shape[1:])), *args)
    return Case(op, reference, x, *args, takes=FLOATS, also=[*also, no_images], **options)


def masked(op, reference, *args, also=(), **options):
    also = [*also, call(return_mask=True)]
    return pool(op, reference, *args, gives=[same, "int32"], also=also, **options)


@in_either_format
def lp_pool(x, norm_type, kernel_size, **settings):
    spans = sliding_spans(x.shape[2:], kernel_size, **settings)
    return pooled(x, spans, lambda values, *_: np.linalg.norm(values, norm_type, axis=-1))


@in_either_format
def adaptive_avg_pool(x, output_size):
    return pooled(x, adaptive_spans(x.shape[2:], output_size), lambda values, *_: values.mean(-1))


@in_either_format
def adaptive_max_pool(x, output_size, return_mask=False):
    return maxima(x, adaptive_spans(x.shape[2:], output_size), return_mask)


@in_either_format
def fractional_max_pool(x, output_size, kernel_size=None, random_u=None, return_mask=False):
    spans = []
    for size, count in zip(x.shape[2:], output_size, strict=True):
        if kernel_size:
            step, u = (size - kernel_size) / (count - 1), random_u
        else:
            step, base = size / count, size // count
            u = random_u * min((base + 2) / step - 1, (size + 1 - base) / step - count + 1)
        edges = [int((i + u) * step) - int(u * step) for i in range(count + 1)]
        stops = [at + kernel_size for at in edges] if kernel_size else edges[1:]
        spans.append(list(map(range, edges[:-1], stops)))
    return maxima(x, spans, return_mask)


@in_either_format
def max_unpool(x, indices, kernel_size, output_size=None):
    sizes = output_size or [n * kernel_size for n in x.shape[2:]]
    result = np.zeros((*x.shape[:2], math.prod(sizes)))
    for at in np.ndindex(*x.shape):
        result[(*at[:2], indices[at])] = x[at]
    return result.reshape(*x.shape[:2], *sizes)


def unpool(op, rank, **options):
    shape = (1, 2, *[1] * (rank - 1), 2)
    indices = fixed(np.reshape([1, 2, 0, 3], shape), "int32")
    skip = dict.fromkeys(["empty", "zero_dim"], "the indices have a fixed shape")
    return Case(op, max_unpool, values(*shape), indices, 2, takes=FLOATS, skip=skip, **options)


CASES = [
    masked(F.max_pool1d, max_pool, LINE, 3, also=[call(stride=2, padding=[0, 1])]),
    masked(
        F.max_pool2d,
        max_pool,
        *(IMAGE, 2),
        also=[call(ceil_mode=True), call(**OVERLAPPING, return_mask=True), LAST],
        rejects=BAD_WINDOWS,
        template=True,
    ),
    masked(F.max_pool3d, max_pool, VOLUME, [2, 3, 2], also=[call(stride=2, padding=[0, 1, 1])]),
    pool(F.avg_pool1d, avg_pool, LINE, 3, also=[call(**OVERLAPPING, exclusive=False)], slack=2),
    pool(
        F.avg_pool2d,
        avg_pool,
        *(IMAGE, 2),
        also=[call(ceil_mode=True), call(**OVERLAPPING), call(divisor_override=3), LAST],
        rejects=[*BAD_WINDOWS, bad(ValueError, divisor_override=0)],
        slack=2,
    ),
    pool(F.avg_pool3d, avg_pool, VOLUME, [2, 3, 2], also=[call(stride=2, padding=1)], slack=2),
    pool(F.lp_pool1d, lp_pool, LINE, 2, 3, also=[call(**OVERLAPPING)], slack=2),
    pool(
        F.lp_pool2d,
        lp_pool,
        *(positive(1, 2, 4, 5), 3, 2),
        also=[call(ceil_mode=True, data_format="NHWC"), call(positive(1, 1, 4, 4), math.inf, 2)],
        rejects=[bad(ValueError, IMAGE, 0, 2, says="norm_type")],
        slack=2,
    ),
    pool(F.adaptive_avg_pool1d, adaptive_avg_pool, LINE, 3, also=[call(LINE, 9)], slack=2),
    pool(
        F.adaptive_avg_pool2d,
        adaptive_avg_pool,
        *(IMAGE, [3, 4]),
        also=[call(IMAGE, 1), call(IMAGE, [None, 2]), call(data_format="NHWC")],
        rejects=[bad(ValueError, IMAGE, 0), bad(ValueError, values(1, 1, 0, 2), 1)],
        slack=2,
    ),
    pool(F.adaptive_avg_pool3d, adaptive_avg_pool, VOLUME, [2, 2, 3], slack=2),
    masked(F.adaptive_max_pool1d, adaptive_max_pool, LINE, 3),
    masked(F.adaptive_max_pool2d, adaptive_max_pool, IMAGE, [3, 4], also=[call(IMAGE, [None, 2])]),
    masked(F.adaptive_max_pool3d, adaptive_max_pool, VOLUME, [2, 2, 3]),
    masked(
        F.fractional_max_pool2d,
        fractional_max_pool,
        *(IMAGE, [3, 4]),
        kwargs={"random_u": 0.3},
        also=[call(kernel_size=2)],
        rejects=[bad(ValueError, random_u=1), bad(ValueError, kernel_size=4)],
    ),
    masked(
        F.fractional_max_pool3d, fractional_max_pool, VOLUME, [3, 2, 2], kwargs={"random_u": 0.7}
    ),
    unpool(F.max_unpool1d, 1),
    unpool(
        F.max_unpool2d,
        2,
        also=[call(output_size=[3, 5])],
        rejects=[
            bad(ValueError, output_size=[4, 4], says="output_size"),
            bad(IndexError, output_size=[1, 3], says="index 3"),
        ],
    ),
    unpool(F.max_unpool3d, 3),
]
