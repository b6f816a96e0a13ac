import itertools

import numpy as np

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.inputs import fixed, values

X = values(2, 3, 4)


def meshgrid(*vectors, indexing="ij"):
    return np.meshgrid(
        *(vectors[0] if isinstance(vectors[0], list) else vectors), indexing=indexing
    )


def cartesian_prod(vectors):
    return np.array([*itertools.product(*map(np.ravel, vectors))]).reshape(-1, len(vectors))


def combinations(x, r=2, with_replacement=False):
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    return np.array([*choose(x, r)]).reshape(-1, r)


CASES = [
    Case(ng.reverse, np.flip, X, 1),
    Case(
        ng.roll,
        np.roll,
        X,
        5,
        vary={"axis": [None, 1, -1]},
        also=[call(X, [-1, 4, 1], [2, 1, 2])],
        rejects=[bad(ValueError, axis=[0, 1], says="a shift for each")],
    ),
    Case(
        ng.rot90,
        np.rot90,
        X,
        vary={"k": [1, 2, -1, 4], "axes": [(0, 1), (2, 0)]},
        rejects=[bad(ValueError, axes=[0], says="two axes")],
    ),
    Case(ng.Tensor.repeat, lambda x, *counts: np.tile(x, counts), values(2, 3), 2, 1, 2),
    Case(
        ng.repeat_interleave,
        np.repeat,
        X,
        2,
        vary={"axis": [None, 1]},
        also=[call(X, fixed([0, 3, 1, 0], "int32"), axis=2), call(X, fixed([0, 0], "int64"), 0)],
        rejects=[
            bad(ValueError, X, -1, says="negative"),
            bad(ValueError, X, fixed([1, -1], "int64"), 0, says="negative"),
            bad(ValueError, X, fixed([1, 1], "int64"), 1, says="shape"),
            bad(ValueError, output_size=3, says="48"),
        ],
    ),
    Case(ng.broadcast_tensors, lambda x: np.broadcast_arrays(*x), [values(2, 1), values(3)]),
    Case(
        ng.meshgrid,
        meshgrid,
        values(2),
        values(3),
        values(4),
        vary={"indexing": ["ij", "xy"]},
        also=[call([values(2), values(3)])],
        rejects=[bad(ValueError, X, says="vectors"), bad(ValueError, indexing="ji")],
    ),
    Case(ng.cartesian_prod, cartesian_prod, [values(2), values(3), values(2)]),
    Case(
        ng.combinations,
        combinations,
        values(4),
        vary={"r": [2, 3, 5], "with_replacement": [False, True]},
        rejects=[bad(ValueError, r=-1), bad(MemoryError, values(100), 50)],
    ),
]
