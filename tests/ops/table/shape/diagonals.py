import numpy as np
import scipy.linalg

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import NUMBERS, accumulated
from tests.ops.inputs import values

X, MATRIX = values(3, 2, 4), values(3, 4)
OFFSETS = {"offset": [0, 1, -2, 7]}
FLAT = bad(ValueError, values(3), says="at least 2 axes")


def with_diagonal(x, y, offset=0, axis1=0, axis2=1):
    x.flat[np.arange(x.size).reshape(x.shape).diagonal(offset, axis1, axis2)] = y
    return x


def diag_embed(x, offset=0, dim1=-2, dim2=-1):
    side = x.shape[-1] + abs(offset)
    result = with_diagonal(np.zeros((*x.shape[:-1], side, side), x.dtype), x, offset, -2, -1)
    return np.moveaxis(result, [-2, -1], [dim1, dim2])


def diag(x, offset=0, padding_value=0):
    if x.ndim == 2:
        return np.diag(x, offset)
    return np.where(np.diagflat(np.ones(x.size), offset), np.diagflat(x, offset), padding_value)


def fill_diagonal(x, value, offset=0, wrap=False):
    if offset:
        return with_diagonal(x, value, offset)
    np.fill_diagonal(x, value, wrap)
    return x


def triangle(op, reference):
    vary = {"diagonal": [0, 1, -1, 9]}
    return Case(op, lambda x, diagonal: reference(x, diagonal), X, vary=vary, rejects=[FLAT])


def triangle_indices(op, reference):
    def stacked(row, col, offset=0):
        return np.stack(reference(row, offset, col))

    rejects = [bad(ValueError, -1, 2, says="negative"), bad(TypeError, dtype="float32")]
    return Case(op, stacked, 3, 4, gives="int64", vary=OFFSETS, rejects=rejects)


CASES = [
    Case(
        ng.diagonal,
        np.diagonal,
        X,
        vary=OFFSETS,
        also=[call(offset=1, axis1=-1, axis2=0)],
        rejects=[FLAT, bad(ValueError, axis1=1, says="repeated")],
    ),
    Case(ng.trace, np.trace, X, gives=accumulated, vary=OFFSETS, also=[call(axis1=2)]),
    Case(ng.diag_embed, diag_embed, values(2, 3), vary=OFFSETS, also=[call(offset=1, dim2=0)]),
    Case(ng.diagflat, lambda x, offset: np.diagflat(x, offset), values(2, 2), vary=OFFSETS),
    Case(
        ng.diag,
        diag,
        values(3),
        vary={"offset": [0, -1], "padding_value": [0, 1]},
        also=[call(MATRIX), call(MATRIX, 2)],
        rejects=[bad(ValueError, X, says="vector or a matrix")],
    ),
    Case(
        ng.diagonal_scatter,
        with_diagonal,
        MATRIX,
        values(3),
        also=[call(X, values(2, 2), -2, 2, 0)],
        rejects=[bad(ValueError, MATRIX, values(2), says="broadcast")],
    ),
    Case(ng.Tensor.fill_diagonal_tensor, with_diagonal, MATRIX, values(3), 1),
    Case(
        ng.Tensor.fill_diagonal_,
        fill_diagonal,
        values(7, 2),
        1,
        also=[call(wrap=True), call(MATRIX, 1, 2), call(MATRIX, 1, -1), call(values(2, 2, 2), 1)],
        rejects=[bad(ValueError, X, 1, says="equal")],
    ),
    triangle(ng.tril, np.tril),
    triangle(ng.triu, np.triu),
    triangle_indices(ng.tril_indices, np.tril_indices),
    triangle_indices(ng.triu_indices, np.triu_indices),
    Case(
        ng.block_diag,
        lambda inputs: scipy.linalg.block_diag(*inputs),
        [values(2, 3), values(2), values(), values(1, 2)],
        rejects=[bad(ValueError, [X], says="at most 2 axes")],
        also=[call([values(0, 2), values(2, 1)])],
    ),
    Case(
        ng.vander,
        lambda x, n=None, increasing=False: np.vander(x, n, increasing),
        values(3),
        takes=NUMBERS,
        vary={"n": [None, 0, 4], "increasing": [False, True]},
        rejects=[bad(ValueError, n=-1, says="negative")],
    ),
]
