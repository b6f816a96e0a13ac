import collections

import numpy as np

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import ORDERED, same
from tests.ops.inputs import fixed, values

X = values(2, 5, 3)
TIES = fixed([[1, 0, 2, 1, 0, 1], [2, 2, 0, 0, 1, 1]])
BAD_AXIS = bad(ValueError, axis=3, says="-3 to 2, got 3")
PAIRS = {"takes": ORDERED, "gives": [same, "int64"]}


def argsort(x, axis=-1, descending=False):
    keys = np.atleast_1d(x).astype(float)
    return np.argsort(-keys if descending else keys, axis, kind="stable").reshape(x.shape)


def sort(x, axis=-1, descending=False):
    return np.take_along_axis(x, argsort(x, axis, descending), axis) if x.ndim else x


def topk(x, k, axis=-1, largest=True):
    return [np.take(f(x, axis, largest), np.arange(k), axis) for f in (sort, argsort)]


def kthvalue(x, k, axis=-1, keepdim=False):
    return [np.take(f(x, axis), [k - 1] if keepdim else k - 1, axis) for f in (sort, argsort)]


def mode(x, axis=-1, keepdim=False):
    def position(line):
        counts = collections.Counter(line.tolist())
        return np.flatnonzero(line == min(counts, key=lambda v: (-counts[v], v)))[-1:]

    found = np.apply_along_axis(position, axis, x)
    both = np.take_along_axis(x, found, axis), found
    return both if keepdim else [each.squeeze(axis) for each in both]


SORTS = {
    "takes": ORDERED,
    "vary": {"axis": [0, 1, -1], "descending": [False, True]},
    "also": [call(TIES), call(TIES, descending=True)],
    "rejects": [BAD_AXIS],
}

CASES = [
    Case(ng.sort, sort, X, **SORTS),
    Case(ng.argsort, argsort, X, gives="int64", **SORTS),
    Case(ng.msort, lambda x: sort(x, 0), X, takes=ORDERED),
    Case(
        ng.topk,
        topk,
        X,
        2,
        vary={"axis": [1, -1], "largest": [True, False]},
        also=[call(TIES, 2), call(values(40), 3), call(X, 0)],
        rejects=[BAD_AXIS, bad(ValueError, X, 4, says="got 4"), bad(ValueError, values(), 2)],
        **PAIRS,
    ),
    Case(
        ng.kthvalue,
        kthvalue,
        X,
        2,
        vary={"axis": [1, -1], "keepdim": [False, True]},
        also=[call(TIES, 4)],
        rejects=[BAD_AXIS, bad(ValueError, X, 0, says="got 0"), bad(ValueError, values(), 2)],
        **PAIRS,
    ),
    Case(
        ng.mode,
        mode,
        X,
        vary={"axis": [1, -1], "keepdim": [False, True]},
        also=[call(TIES)],
        rejects=[BAD_AXIS, bad(ValueError, values(2, 0), says="empty")],
        skip={"zero_dim": "the reference needs an axis"},
        **PAIRS,
    ),
]
