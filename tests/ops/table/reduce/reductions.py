import math

import numpy as np

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import ORDERED, accumulated, inexact, real_float
from tests.ops.inputs import values

X = values(2, 3, 4)
SPARSE = values(4, 3, 2, low=-1, high=1, then=lambda x: x * (x.real > 0))
BAD_AXES = [bad(ValueError, axis=3, says="-3 to 2, got 3"), bad(TypeError, axis=1.0, says="1.0")]


def reduction(op, reference, x=X, also=(), **options):
    def over_axes(x, axis=None, keepdim=False, **keywords):
        axes = tuple(axis) or None if isinstance(axis, list) else axis
        return reference(x, axis=axes, keepdims=keepdim, **keywords)

    also = [call(axis=0), call(axis=-1, keepdim=True), call(axis=[2, 0]), call(axis=[]), *also]
    rejects = [*BAD_AXES, bad(ValueError, axis=[0, -3], says="repeated")]
    return Case(op, over_axes, x, also=also, rejects=rejects, **options)


def position(op, reference, **options):
    def along_axis(x, axis=None, keepdim=False):
        return reference(x, axis, keepdims=keepdim)

    vary = {"axis": [None, 0, -1], "keepdim": [False, True]}
    rejects = [*BAD_AXES, bad(TypeError, dtype="float32")]
    return Case(
        op,
        along_axis,
        X,
        takes=ORDERED,
        gives="int64",
        vary=vary,
        also=[call(SPARSE, axis=0)],
        rejects=rejects,
        **options,
    )


def mean(x, **options):
    average = np.mean(x, **options)
    return average if x.dtype.kind in "bfc" else np.trunc(average)


def var(x, axis, keepdims, unbiased=True):
    count = x.size if axis is None else math.prod(np.take(x.shape, np.atleast_1d(axis)))
    if count <= unbiased:
        return np.full(np.sum(x, axis, keepdims=keepdims).shape, np.nan)
    return np.var(x, axis, ddof=int(unbiased), keepdims=keepdims)


def std(x, **options):
    return np.sqrt(var(x, **options))


NO_ROWS = call(values(0, 3), axis=1)
NO_TERMS = call(values(2, 0), axis=1)
BIASED = [call(unbiased=False), call(axis=1, unbiased=False), call(values(), unbiased=False)]

CASES = [
    reduction(ng.sum, np.sum, gives=accumulated, also=[NO_ROWS, NO_TERMS], template=True),
    reduction(ng.mean, mean, gives=lambda dtype: "float32" if dtype == "bool" else dtype),
    reduction(ng.prod, np.prod, gives=accumulated, also=[call(SPARSE, axis=2), NO_ROWS, NO_TERMS]),
    reduction(ng.max, np.max, aliases=[ng.amax], takes=ORDERED, template=True),
    reduction(ng.min, np.min, aliases=[ng.amin], takes=ORDERED),
    reduction(ng.all, np.all, SPARSE, gives="bool", also=[NO_ROWS, NO_TERMS]),
    reduction(ng.any, np.any, SPARSE, gives="bool", also=[NO_ROWS, NO_TERMS]),
    reduction(
        ng.logsumexp,
        np.logaddexp.reduce,
        takes=ORDERED,
        gives=inexact,
        also=[call(values(5, low=-120, high=120))],
    ),
    reduction(ng.var, var, gives=real_float, also=BIASED),
    reduction(ng.std, std, gives=real_float, also=BIASED),
    position(ng.argmax, np.argmax),
    position(ng.argmin, np.argmin),
]
