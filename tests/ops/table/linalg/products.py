"""Einstein sums, other products, norms and distances."""

import functools

import numpy as np
import scipy.spatial.distance

import numbagrad as ng
from numbagrad import linalg
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import FLOATS, INEXACT, NUMBERS, real_part
from tests.ops.inputs import fixed, positive, values

A, B, VECTOR, STACK = values(3, 4), values(4, 2), values(4), values(2, 3, 4)
POINTS = values(2, 3, 2)
ORDERS = [2, 0, 1, 3, 0.5, -1, np.inf, -np.inf]


def composite(op, reference, *args, **options):
    return Case(op, reference, *args, **{"slack": 8, **options})


def measure(op, reference, *args, **options):
    return composite(op, reference, *args, **{"takes": INEXACT, "gives": real_part, **options})


def vector_norm(x, p=2, axis=None, keepdim=False):
    axis = tuple(axis) if isinstance(axis, list) else axis
    return np.linalg.vector_norm(x, axis=axis, keepdims=keepdim, ord=p)


def matrix_norm(x, p="fro", axis=(-2, -1), keepdim=False):
    return np.linalg.norm(x, p, tuple(axis), keepdim)


def norm(x, p=None, axis=None, keepdim=False):
    if isinstance(axis, list) or p == "nuc":
        return matrix_norm(x, p or 2, axis or [0, 1], keepdim)
    return vector_norm(x, 2 if p in (None, "fro") else p, axis, keepdim)


def cdist(x, y, p=2, compute_mode=None):
    if x.ndim < 2:
        raise ValueError("not a matrix")
    return np.linalg.norm(x[..., :, None, :] - y[..., None, :, :], p, axis=-1)


def pdist(x, p=2):
    if np.iscomplexobj(x):
        return cdist(x, x, p)[np.triu_indices(len(x), 1)]
    return scipy.spatial.distance.pdist(x, "minkowski", p=p) if len(x) else np.zeros(0)


def renorm(x, p, axis, max_norm):
    others = tuple(np.delete(range(x.ndim), axis))
    return x * np.minimum(1, max_norm / (abs(x) ** p).sum(others, keepdims=True) ** (1 / p))


def add_product(input, x, y, beta=1, alpha=1):
    return beta * input + alpha * (x @ y)


def cov(x, rowvar=True, ddof=True, fweights=None, aweights=None):
    return np.cov(x, rowvar=rowvar, ddof=int(ddof), fweights=fweights, aweights=aweights)


SAMPLES, COUNTS = values(3, 5), fixed([1, 2, 0, 3, 1], "int64")
NO_STATISTICS = dict.fromkeys(["zero_dim", "empty"], "NumPy's shapes are irregular here")

CASES = [
    composite(
        ng.einsum,
        np.einsum,
        "ij,jk->ik",
        A,
        B,
        also=[
            call("bij,jk", STACK, B),
            call("bji, bjk -> kbi", STACK, POINTS),
            call("...ij,...j->...i", values(2, 1, 3, 2), values(2, 2)),
            call("ii", values(3, 3)),
            call("iji->ji", values(2, 3, 2)),
            call("ijk->j", STACK),
            call("i,j->ji", VECTOR, values(2)),
            call("ij,ij->", A, values(1, 4)),
            call("ij,jk,k,->i", A, B, values(2), values()),
            call("ij,jk->ik", values(2, 0), values(0, 3)),
        ],
        rejects=[
            bad(ValueError, "ij,jk", A, A, says="'j'"),
            bad(ValueError, "ij,jk", A),
            bad(ValueError, "ijk", A),
            bad(ValueError, "ii", A),
            bad(ValueError, "ij->k", A),
            bad(ValueError, "i..j", A),
            bad(TypeError, "ij", "text"),
        ],
    ),
    composite(ng.matrix_transpose, np.matrix_transpose, STACK),
    composite(
        ng.addmm,
        add_product,
        values(3, 2),
        A,
        B,
        takes=INEXACT,
        also=[call(values(2), A, B, beta=2, alpha=3)],
        rejects=[bad(ValueError, A, A, B)],
    ),
    composite(
        ng.baddbmm,
        add_product,
        values(2, 3, 1),
        STACK,
        values(2, 4, 2),
        takes=INEXACT,
        kwargs={"beta": 3},
    ),
    composite(
        ng.inner,
        np.inner,
        STACK,
        values(2, 4),
        also=[call(VECTOR, VECTOR)],
        rejects=[bad(ValueError, A, B)],
    ),
    composite(ng.outer, np.outer, A, VECTOR, aliases=[ng.ger]),
    composite(ng.kron, np.kron, values(2, 3), values(2, 1, 2)),
    composite(
        ng.cross,
        lambda x, y, axis=1: np.cross(x, y, axis=axis),
        values(2, 3, 3),
        values(2, 3, 3),
        takes=NUMBERS,
        also=[call(values(2, 3), values(3), axis=-1)],
        rejects=[bad(ValueError, B, B), bad(ValueError, A, A, axis=1)],
    ),
    composite(
        ng.vecdot,
        lambda x, y, axis=-1: np.sum(x.conj() * y, axis),
        STACK,
        A,
        takes=NUMBERS,
        vary={"axis": [-1, 1]},
    ),
    composite(
        ng.tensordot,
        np.tensordot,
        STACK,
        values(3, 4, 2),
        also=[call(A, B, axes=1), call(VECTOR, B, axes=0), call(axes=[[2, 0], [1, -1]])],
        rejects=[bad(ValueError, axes=1), bad(ValueError, axes=4), bad(ValueError, axes=[0, 0])],
    ),
    composite(
        linalg.multi_dot,
        functools.partial(functools.reduce, np.matmul),
        [A, B, values(2, 3)],
        also=[call([values(3), A, B, values(2)])],
        rejects=[bad(ValueError, [A]), bad(ValueError, [A, B, A])],
    ),
    measure(
        linalg.vector_norm,
        vector_norm,
        POINTS,
        vary={"p": ORDERS},
        also=[call(p=3, axis=[0, 2], keepdim=True), call(axis=-1)],
        rejects=[bad(TypeError, p="fro")],
    ),
    measure(
        linalg.matrix_norm,
        matrix_norm,
        POINTS,
        vary={"p": ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]},
        also=[call(p=1, axis=[2, 0], keepdim=True)],
        rejects=[bad(ValueError, p=3), bad(ValueError, VECTOR)],
    ),
    measure(
        ng.norm,
        norm,
        A,
        vary={"p": [None, "fro", 1], "axis": [None, 1, [0, 1]]},
        also=[call(p="nuc"), call(keepdim=True)],
        rejects=[bad(ValueError, p="max")],
    ),
    measure(ng.dist, lambda x, y, p: vector_norm(x - y, p), A, VECTOR, vary={"p": [2, 1, np.inf]}),
    measure(
        ng.cdist,
        cdist,
        POINTS,
        values(2, 2, low=3, high=4),
        vary={"p": [2, 1]},
        also=[call(compute_mode="use_mm_for_euclid_dist")],
        rejects=[bad(ValueError, A, B), bad(ValueError, p=-1), bad(ValueError, compute_mode="mm")],
    ),
    measure(ng.pdist, pdist, B, vary={"p": [2, 1]}),
    measure(
        ng.renorm,
        renorm,
        POINTS,
        2,
        1,
        2.25,
        takes=FLOATS,
        also=[call(VECTOR, 1, 0, 1)],
        rejects=[bad(ValueError, A, 0, 1, 1)],
    ),
    composite(
        linalg.cov,
        cov,
        SAMPLES,
        takes=INEXACT,
        also=[
            call(rowvar=False, ddof=False),
            call(VECTOR),
            call(fweights=COUNTS),
            call(fweights=COUNTS, aweights=positive(5, dtype="float64", differentiable=False)),
        ],
        rejects=[
            bad(ValueError, STACK),
            bad(ValueError, fweights=positive(5)),
            bad(ValueError, aweights=VECTOR),
        ],
        skip=NO_STATISTICS,
    ),
    composite(
        linalg.corrcoef,
        np.corrcoef,
        SAMPLES,
        takes=INEXACT,
        vary={"rowvar": [True, False]},
        skip=NO_STATISTICS,
    ),
]
