import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.inputs import values

X, MATRIX = values(2, 3, 4), values(3, 4)
PARTS = [values(2, 3), values(2, 3)]
BY_STRIDES = {"strided": "it depends on the strides; test_views covers them"}
TAKES_DATA = {"not_a_tensor": "it takes any data"}


def unflatten(x, axis, shape):
    axis = range(x.ndim)[axis]
    return x.reshape(
        *x.shape[:axis], *np.empty(x.shape[axis]).reshape(shape).shape, *x.shape[axis + 1 :]
    )


def crop(x, shape, offsets):
    for axis, (size, start) in enumerate(zip(shape, offsets, strict=True)):
        x = x.take(np.arange(start, x.shape[axis] if size == -1 else start + size), axis)
    return x


def unfold(x, axis, size, step):
    windows = sliding_window_view(x, size, axis)
    return windows.take(np.arange(0, windows.shape[axis], step), axis)


def as_strided(x, shape, stride):
    return x.ravel()[np.tensordot(stride, np.indices(shape), 1)]


def stacker(op, reference):
    also = [call([values(3), values(3)]), call([values(), values()]), call([X, X])]
    return Case(op, reference, PARTS, also=also, rejects=[bad(ValueError, [])])


def splitter(op, axis):
    def reference(x, cuts, axis=axis):
        return np.array_split(x, cuts, axis if x.ndim > 1 else 0)

    rejects = [bad(ValueError, X, 0, says="0 parts"), bad(ValueError, values(), 2)]
    return Case(op, reference, X, 3, also=[call(X, [1, -1]), call(X, [2, 1, 9])], rejects=rejects)


def at_least(op, reference):
    return Case(op, reference, values(3), also=[call(values(), MATRIX, X)], skip=TAKES_DATA)


CASES = [
    Case(ng.ravel, np.ravel, X),
    Case(
        ng.permute,
        lambda x, *dims: x.transpose(*dims),
        X,
        [2, 0, 1],
        also=[call(X, 1, -1, 0), call(MATRIX, 0, 1)],
    ),
    Case(ng.swapaxes, np.swapaxes, X, 0, -1, rejects=[bad(ValueError, values(), 0, 1)]),
    Case(ng.swapdims, np.swapaxes, X, 1, 2),
    Case(ng.unflatten, unflatten, X, -1, [2, -1], rejects=[bad(ValueError, X, 1, [2, -1])]),
    Case(
        ng.view,
        lambda x, *shape: x.reshape(*shape),
        X,
        [-1, 4],
        also=[call(X, 4, 6), call(X, -1)],
        rejects=[bad(ValueError, X, [5, -1])],
        skip=BY_STRIDES,
    ),
    Case(
        ng.view_as,
        lambda x, other: x.reshape(other.shape),
        MATRIX,
        values(6, 2),
        rejects=[bad(ValueError, X, MATRIX)],
        skip=BY_STRIDES,
    ),
    Case(
        ng.narrow,
        lambda x, dim, start, length: x.take(np.arange(start, start + length), dim),
        *(X, 1, 1, 2),
        also=[call(X, -1, -3, 2)],
        rejects=[
            bad(ValueError, X, 1, 2, 2, says="no 2 elements"),
            bad(ValueError, values(), 0, 0, 1),
        ],
    ),
    Case(
        ng.crop,
        crop,
        *(X, [-1, 2, -1], [0, 1, 2]),
        rejects=[bad(ValueError, X, [1, 1]), bad(ValueError, X, [3, 1, 1], says="no 3 elements")],
    ),
    Case(
        ng.unfold,
        unfold,
        *(values(2, 7, 2), 1, 3, 2),
        also=[call(values(2, 7), 1, 2, 3), call(X, 0, 2, 1)],
        rejects=[bad(ValueError, X, 0, 3, 1), bad(ValueError, X, 0, 1, 0)],
    ),
    Case(
        ng.as_strided,
        as_strided,
        *(MATRIX, [2, 3], [1, 4]),
        also=[call(MATRIX, [3, 3], [2, 1]), call(MATRIX, [2, 2], [0, 5])],
        rejects=[bad(ValueError, MATRIX, [2], [12]), bad(ValueError, MATRIX, [2], [-1])],
        skip=BY_STRIDES,
    ),
    at_least(ng.atleast_1d, np.atleast_1d),
    at_least(ng.atleast_2d, np.atleast_2d),
    at_least(ng.atleast_3d, np.atleast_3d),
    stacker(ng.hstack, np.hstack),
    stacker(ng.vstack, np.vstack),
    stacker(ng.row_stack, np.vstack),
    stacker(ng.column_stack, np.column_stack),
    stacker(ng.dstack, np.dstack),
    splitter(ng.tensor_split, 0),
    splitter(ng.vsplit, 0),
    splitter(ng.hsplit, 1),
    splitter(ng.dsplit, 2),
    Case(
        ng.unstack,
        lambda x, axis: list(np.moveaxis(x, axis, 0)),
        X,
        vary={"axis": [0, -1]},
        rejects=[bad(ValueError, num=3, says="size 2")],
    ),
    Case(
        ng.Tensor.split_with_sizes,
        lambda x, sizes, dim: np.split(x, np.cumsum(sizes)[:-1], dim),
        *(X, [1, 0, 3], 2),
    ),
]
