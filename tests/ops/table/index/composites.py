import numpy as np

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import FLOATS, INTEGERS, same
from tests.ops.inputs import fixed, indices, mask, values

X = values(3, 4)
FAR = fixed([[-13, 3], [12, -1]], "int64")
COLUMNS = fixed([[1, 1], [0, 3]], "int64")
SHAPED = {"zero_dim": "the shapes must fit", "empty": "the shapes must fit"}


def masked_scatter(x, flags, value):
    flags = np.broadcast_to(flags, x.shape)
    x[flags] = value.ravel()[: flags.sum()]
    return x


def slice_scatter(x, value, axes, *bounds):
    picks = dict(zip(axes, map(slice, *bounds), strict=True))
    x[tuple(picks.get(axis, slice(None)) for axis in range(x.ndim))] = value
    return x


def select_scatter(x, value, axis, index):
    np.moveaxis(x, axis, 0)[index] = value
    return x


def scatter_nd(index, updates, shape):
    result = np.zeros(shape, updates.dtype)
    np.add.at(result, tuple(index.T), updates)
    return result


def scatter_reduce(x, dim, index, src, reduce="sum"):
    at = list(np.indices(index.shape))
    given, at[dim] = src[tuple(at)], index
    {"sum": np.add, "prod": np.multiply}[reduce].at(x, tuple(at), given)
    return x


CASES = [
    Case(
        ng.take,
        np.take,
        X,
        indices(2, 3, low=-12, below=12),
        also=[call(X, FAR, mode="wrap"), call(X, FAR, mode="clip")],
        rejects=[bad(IndexError, X, FAR, says="12"), bad(TypeError, X, X, says="integers")],
    ),
    Case(ng.take_along_dim, np.take_along_axis, X, indices(3, 2, below=4), 1),
    Case(
        ng.index_sample,
        lambda x, index: np.take_along_axis(x, index, 1),
        X,
        indices(3, 5, below=4),
        rejects=[bad(ValueError, X, COLUMNS, says="one height")],
    ),
    Case(
        ng.multiplex,
        lambda inputs, index: np.stack(inputs)[index.ravel(), np.arange(len(index))],
        [X, X],
        indices(3, 1, below=2, dtype="int32"),
        rejects=[bad(IndexError, [X, X], fixed([2], "int32")), bad(ValueError, [X, X], COLUMNS)],
    ),
    Case(
        ng.shard_index,
        lambda ids, *_, ignore_value: np.where(ids // 7 == 1, ids % 7, ignore_value),
        *(values(9, 1, low=0, high=19), 20, 3, 1),
        kwargs={"ignore_value": 99},
        takes=INTEGERS,
        rejects=[bad(IndexError, fixed([20]), 20, 3, 1), bad(ValueError, fixed([2]), 20, 3, 3)],
    ),
    Case(
        ng.masked_scatter,
        masked_scatter,
        *(X, mask(3, 4), values(2, 6)),
        also=[call(X, fixed([True, False, True, False], "bool"), values(7))],
        rejects=[bad(ValueError, X, fixed(True, "bool"), values(7), says="12 values")],
    ),
    Case(
        ng.slice_scatter,
        slice_scatter,
        *(X, values(3, 2), [1], [1], [9], [2]),
        also=[call(X, values(1), [0, 1], [-1, 0], [0, 3], [-1, 1])],
        rejects=[
            bad(ValueError, X, X, [1], [1], [9], [2]),
            bad(ValueError, values(), X, 0, 0, 1, 1),
        ],
    ),
    Case(
        ng.select_scatter,
        select_scatter,
        *(X, values(3), 1, -1),
        rejects=[bad(IndexError, X, values(3), 1, 4)],
    ),
    Case(ng.scatter_nd, scatter_nd, indices(5, 2, below=2), values(5, 2), [2, 3, 2], skip=SHAPED),
    Case(ng.scatter_add, scatter_reduce, X, 1, COLUMNS, X, skip=SHAPED),
    Case(
        ng.scatter_reduce,
        scatter_reduce,
        *(X, 1, COLUMNS, X),
        vary={"reduce": ["sum", "prod"]},
        skip=SHAPED,
    ),
    Case(
        ng.Tensor.top_p_sampling,
        lambda x, ps: [x.max(1, keepdims=True), x.argmax(1)[:, None]],
        values(3, 4, low=0.1, high=0.4),
        fixed([0.05] * 3, "float32"),
        takes=FLOATS,
        gives=[same, "int64"],
        rejects=[bad(ValueError, X, values(2), says="3 rows"), bad(ValueError, mode="greedy")],
        skip=SHAPED,
    ),
]
