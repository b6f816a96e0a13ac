import functools
import itertools

import numpy as np

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.inputs import values

X, MATRIX, THIN = values(2, 3, 4), values(3, 4), values(1, 3, 1)
BAD_AXIS = bad(ValueError, axis=7, says="got 7")


def reshape(x, shape):
    return x.reshape([size or x.shape[axis] for axis, size in enumerate(shape)])


def flatten(x, start_axis=0, stop_axis=-1):
    return x.reshape(*x.shape[:start_axis], -1, *x.shape[stop_axis:][1:])


def squeeze(x, axis=None):
    return x.squeeze(None if axis is None else tuple(a for a in np.ravel(axis) if x.shape[a] == 1))


def expand(x, shape):
    sizes = [x.shape[at - len(shape)] if size == -1 else size for at, size in enumerate(shape)]
    return np.broadcast_to(x, sizes)


def split(x, num_or_sections, axis=0):
    if isinstance(num_or_sections, int):
        return np.split(x, num_or_sections, axis)
    rest = x.shape[axis] - sum(size for size in num_or_sections if size > 0)
    ends = itertools.accumulate(rest if size == -1 else size for size in num_or_sections)
    return np.split(x, list(ends)[:-1], axis)


def unbind(x, axis=0):
    return list(np.moveaxis(x, axis, 0))


CASES = [
    Case(ng.numel, np.size, X, gives="int64"),
    Case(
        ng.reshape,
        reshape,
        X,
        [4, -1],
        also=[
            call(X, [0, 12]),
            call(values(1), []),
            call(values(), [1, 1]),
            call(values(0, 3), [3, -1]),
        ],
        rejects=[
            bad(ValueError, X, [5, -1], says=r"\[2, 3, 4\].*\[5, -1\]"),
            bad(ValueError, X, [-1, -1]),
        ],
    ),
    Case(
        ng.flatten,
        flatten,
        X,
        also=[call(start_axis=1), call(stop_axis=-2)],
        rejects=[bad(ValueError, start_axis=2, stop_axis=1)],
    ),
    Case(ng.squeeze, squeeze, THIN, vary={"axis": [None, 0, 1, [-1, 1]]}, rejects=[BAD_AXIS]),
    Case(
        ng.unsqueeze,
        lambda x, axis: functools.reduce(np.expand_dims, np.ravel(axis), x),
        MATRIX,
        vary={"axis": [0, -1, [1, 0]]},
        rejects=[BAD_AXIS],
    ),
    Case(
        ng.transpose,
        np.transpose,
        X,
        [2, 0, 1],
        also=[call(X, [-2, 0, 2]), call(values(), [])],
        rejects=[bad(ValueError, X, [0, 1]), bad(ValueError, X, [0, 1, 1])],
    ),
    Case(ng.t, np.transpose, MATRIX, also=[call(values(3))], rejects=[bad(ValueError, X)]),
    Case(ng.Tensor.T.fget, np.transpose, X, name="T"),
    Case(
        ng.moveaxis,
        np.moveaxis,
        X,
        0,
        -1,
        also=[call(X, [0, 2], [1, 0]), call(values(), [], [])],
        rejects=[bad(ValueError, X, [0, 1], [0])],
    ),
    Case(
        ng.expand,
        expand,
        THIN,
        [2, 2, -1, 4],
        aliases=[ng.broadcast_to],
        also=[call(THIN, [0, 3, 1]), call(values(), [2])],
        rejects=[bad(ValueError, THIN, [1, 4, 1]), bad(ValueError, THIN, [-1, 1, 3, 1])],
    ),
    Case(
        ng.expand_as,
        lambda x, y: np.broadcast_to(x, y.shape),
        THIN,
        values(2, 3, 4, differentiable=False),
        rejects=[bad(ValueError, X, THIN)],
    ),
    Case(
        ng.tile,
        np.tile,
        MATRIX,
        [2, 1, 3],
        also=[call(MATRIX, [2]), call(MATRIX, [0, 1])],
        rejects=[bad(ValueError, MATRIX, [-1])],
    ),
    Case(
        ng.flip,
        np.flip,
        X,
        vary={"axis": [0, [-1, 1]]},
        also=[call(values(), axis=[])],
        rejects=[BAD_AXIS],
    ),
    Case(
        ng.concat,
        np.concatenate,
        [MATRIX, values(1, 4), MATRIX],
        also=[call([X, values(2, 0, 4), values(2, 1, 4)], axis=-2), call([X])],
        aliases=[ng.cat, ng.concatenate],
        rejects=[
            BAD_AXIS,
            bad(ValueError, [MATRIX, values(3, 5)], says=r"\[3, 4\] and \[3, 5\]"),
            bad(ValueError, []),
            bad(TypeError, [X, 1.0]),
        ],
        template=True,
    ),
    Case(
        ng.stack,
        np.stack,
        [MATRIX, MATRIX],
        vary={"axis": [0, 1, -1]},
        rejects=[BAD_AXIS, bad(ValueError, [MATRIX, X])],
    ),
    Case(
        ng.split,
        split,
        X,
        2,
        also=[call(X, [1, -1, 0, 1], axis=-1), call(X, 1)],
        rejects=[BAD_AXIS, bad(ValueError, X, 3), bad(ValueError, X, [1, 2])],
    ),
    Case(
        ng.chunk, np.split, X, 2, vary={"axis": [0, -1]}, rejects=[BAD_AXIS, bad(ValueError, X, 0)]
    ),
    Case(ng.unbind, unbind, X, vary={"axis": [0, -2]}, rejects=[BAD_AXIS]),
]
