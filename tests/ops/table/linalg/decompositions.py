"""Decompositions, solvers and matrix functions, against SciPy on one matrix at a time."""

import numpy as np
import scipy.linalg as sl

import numbagrad as ng
from numbagrad import linalg
from numbagrad.core.errors import named_in_errors
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import HALVES, INEXACT, real_part
from tests.ops.inputs import fixed, values


def H(x):
    return x.conj().swapaxes(-1, -2) if isinstance(x, np.ndarray) else x.conj().matrix_transpose()


def widened(dtype):
    return "float32" if dtype in HALVES else dtype


def real(dtype):
    return real_part(widened(dtype))


def as_complex(dtype):
    return "complex128" if real(dtype) == "float64" else "complex64"


def _spread(array):
    """A growing diagonal keeps values apart, and matrices far from singular."""
    if array.ndim < 2:
        return array
    rows, columns = array.shape[-2:]
    return array / 4 + np.eye(rows, columns) * (1 + np.arange(columns))


def matrices(*shape, **options):
    return values(*shape, then=_spread, **options)


def hermitian(*shape):
    def symmetrise(array):
        return array if array.ndim < 2 else (_spread(array) + H(_spread(array))) / 2

    return values(*shape, then=symmetrise, differentiable=False)


def batched(function, ranks=(2, 2)):
    """``function`` of each matrix, or of each set of arguments with these ranks."""

    def reference(*args, **kwargs):
        if any(x.ndim < rank for x, rank in zip(args, ranks, strict=False)):
            raise ValueError("too few axes")
        cores = [x.shape[x.ndim - rank :] for x, rank in zip(args, ranks, strict=False)]
        pairs = list(zip(args, cores, strict=True))
        batch = np.broadcast_shapes(*[x.shape[: x.ndim - len(core)] for x, core in pairs])
        stacks = [np.broadcast_to(x, batch + core).reshape(-1, *core) for x, core in pairs]
        stand_ins = [np.eye(*core) if len(core) == 2 else np.ones(core) for core in cores]
        results = [
            function(*each, **kwargs) for each in [*zip(*stacks, strict=True)] or [stand_ins]
        ]
        columns = zip(*[y if isinstance(y, tuple) else (y,) for y in results], strict=True)
        return [np.array(y)[: len(stacks[0])].reshape(batch + np.shape(y[0])) for y in columns]

    return reference


def row(op, reference, *args, ranks=(2, 2), **options):
    options = {"takes": INEXACT, "gives": widened, "slack": 16, **options}
    return Case(op, batched(reference, ranks) if ranks else reference, *args, **options)


def invariant(function, *args, **options):
    """A function of a decomposition that is blind to its free phases, in both libraries."""

    def op(*args, **kwargs):
        return function(linalg, *args, **kwargs)

    def reference(*args, **kwargs):
        return function(np.linalg, *args, **kwargs)

    op.__name__ = function.__name__
    skip = dict.fromkeys(["other_dtypes", "zero_dim"], "the op's own row has it")
    options = {"takes": INEXACT[2:], "skip": skip, "slack": 64, **options}
    return row(named_in_errors(op), reference, *args, ranks=None, **options)


def cholesky_of_hermitian(library, x, upper):
    return library.cholesky((x + H(x)) / 2, upper=upper)


def eigh_projectors(library, x):
    w, v = library.eigh((x + H(x)) / 2)
    return w, v[..., None, :] * v.conj()[..., None, :, :]


def eigvalsh_of_hermitian(library, x):
    return library.eigvalsh((x + H(x)) / 2)


def svd_terms(library, x, full_matrices=False):
    u, s, vh = library.svd(x, full_matrices=full_matrices)
    return s, u[..., : s.shape[-1], None] * vh[..., None, : s.shape[-1], :]


def eig_projectors(library, x):
    w, v = library.eig(x)
    return w + 0j, v[..., None, :] * v.conj()[..., None, :, :] + 0j


def qr(x, mode="reduced"):
    factors = sl.qr(x, mode="full" if mode == "complete" else "economic")
    return factors[1] if mode == "r" else factors


def lu(x, get_infos=False):
    packed, pivots, info = sl.get_lapack_funcs("getrf", [x])(x)
    return (packed, pivots + 1, info)[: 2 + get_infos]


def lu_unpack(x, pivots):
    rows, k = len(x), min(x.shape)
    p = np.eye(rows)
    for at, other in enumerate(pivots.astype(int) - 1):
        p[:, [at, other]] = p[:, [other, at]]
    return p, np.tril(x, -1)[:, :k] + np.eye(rows, k), np.triu(x)[:k]


def lu_solve(b, x, pivots, trans):
    return sl.lu_solve((x, pivots.astype(int) - 1), b, "NTC".index(trans))


def triangular_solve(x, y, upper, transpose, unitriangular):
    return sl.solve_triangular(x, y, int(transpose), not upper, unitriangular)


def householder_product(x, tau):
    q = np.eye(len(x))
    for k, factor in enumerate(tau):
        v = np.concatenate([np.zeros(k), [1], x[k + 1 :, k]])
        q = q @ (np.eye(len(x)) - factor * np.outer(v, v.conj()))
    return q[:, : x.shape[1]]


def ormqr(x, tau, y, left, transpose):
    q = H(householder_product(x, tau)) if transpose else householder_product(x, tau)
    return q @ y if left else y @ q


def slogdet(x):
    determinant = batched(sl.det)(x)[0]
    return np.stack([determinant / abs(determinant), np.log(abs(determinant))])


def lstsq(x, y, driver):
    solution, _, rank, singular_values = sl.lstsq(x, y)
    residuals = (abs(x @ solution - y) ** 2).sum(0)
    return (
        solution,
        residuals if driver != "gelsy" and len(x) > x.shape[1] else np.zeros(0),
        rank,
        singular_values if driver != "gelsy" else np.zeros(0),
    )


def low_rank(op):
    """At full rank, the random projection loses nothing."""

    def product(x):
        u, s, v = op(x, q=3)
        return s, u * s.unsqueeze(-2) @ H(v)

    product.__name__ = f"{op.__name__}_product"
    return named_in_errors(product)


SQUARE, TALL, WIDE = matrices(2, 3, 3), matrices(2, 4, 2), matrices(2, 3)
SIDES, PIVOTS = values(2, 3, 2), fixed([2, 3, 3], "int32")
OBLONG = [call(TALL), call(WIDE)]
NOT_SQUARE = bad(ValueError, WIDE, says=r"\[2, 3\]")
SINGULAR = fixed([[1, 2], [2, 4]], differentiable=True)
NAN = bad(ValueError, fixed([[np.nan, 0], [0, 1]]), says="nan")
PLAIN = matrices(2, 3, 3, differentiable=False)

CASES = [
    row(
        linalg.inv,
        sl.inv,
        SQUARE,
        aliases=[ng.inverse],
        rejects=[NOT_SQUARE, bad(ValueError, SINGULAR, says="singular")],
    ),
    row(
        linalg.pinv,
        lambda x, rcond=None: sl.pinv(x, rtol=rcond),
        SQUARE,
        also=[*OBLONG, call(matrices(4, 3), rcond=0.5)],
        rejects=[NAN],
    ),
    row(
        linalg.det,
        sl.det,
        SQUARE,
        also=[call(SINGULAR)],
        rejects=[NOT_SQUARE],
        skip={"second_gradient": "differences beside a singular matrix are inexact"},
        label="singular",
    ),
    row(linalg.det, sl.det, SQUARE),
    row(linalg.slogdet, slogdet, SQUARE, ranks=None, rejects=[NOT_SQUARE]),
    row(
        linalg.solve,
        lambda x, y, left=True: sl.solve(x, y) if left else sl.solve(x.T, y.T).T,
        SQUARE,
        SIDES,
        also=[call(matrices(3, 3), SIDES), call(SQUARE, values(1, 3), left=False)],
        rejects=[bad(ValueError, SQUARE, values(4, 2)), bad(ValueError, SQUARE, values(3, 3, 1))],
    ),
    row(
        linalg.solve,
        sl.solve,
        SQUARE,
        values(2, 3),
        ranks=(2, 1),
        also=[call(SQUARE, values(3))],
        label="vectors",
    ),
    row(
        linalg.triangular_solve,
        triangular_solve,
        matrices(1, 3, 3),
        values(3, 2),
        vary={name: [True, False] for name in ("upper", "transpose", "unitriangular")},
        rejects=[bad(ValueError, fixed([[1, 1], [1, 0]]), values(2, 1), says="zero")],
    ),
    row(
        linalg.cholesky,
        lambda x, upper: sl.cholesky(x, lower=not upper),
        PLAIN,
        vary={"upper": [False, True]},
        rejects=[NOT_SQUARE, NAN, bad(ValueError, fixed([[1, 2], [2, 1]]), says="definite")],
    ),
    invariant(cholesky_of_hermitian, SQUARE, vary={"upper": [False, True]}),
    row(
        linalg.cholesky_solve,
        lambda x, y, upper: sl.cho_solve((y, not upper), x),
        SIDES,
        SQUARE,
        vary={"upper": [False, True]},
        takes=INEXACT[:4],
        skip={"other_dtypes": "SciPy reads only the real part of a complex diagonal"},
    ),
    row(
        linalg.cholesky_inverse,
        lambda x, upper: sl.inv(
            H(np.triu(x)) @ np.triu(x) if upper else np.tril(x) @ H(np.tril(x))
        ),
        SQUARE,
        vary={"upper": [False, True]},
    ),
    row(
        linalg.qr,
        qr,
        SQUARE,
        also=[*OBLONG, call(mode="r"), call(WIDE, mode="complete")],
        rejects=[bad(ValueError, mode="full")],
    ),
    row(
        linalg.qr,
        qr,
        values(2, 4, 2, differentiable=False),
        kwargs={"mode": "complete"},
        label="complete",
    ),
    row(
        linalg.lu,
        lu,
        values(2, 3, 3, then=lambda x: _spread(x)[..., ::-1, :] if x.ndim else x),
        gives=[widened, "int32", "int32"],
        also=[call(values(4, 2), get_infos=True), call(values(2, 4))],
    ),
    row(
        linalg.lu_unpack,
        lu_unpack,
        SQUARE,
        PIVOTS,
        ranks=(2, 1),
        also=[call(values(4, 3), PIVOTS), call(values(3, 4), PIVOTS)],
        rejects=[bad(ValueError, SQUARE, fixed([0, 1, 4], "int32"), says="pivots")],
    ),
    row(
        linalg.lu_solve, lu_solve, SIDES, SQUARE, PIVOTS, ranks=(2, 2, 1), vary={"trans": [*"NTC"]}
    ),
    row(
        linalg.householder_product,
        householder_product,
        values(2, 4, 3, low=-1, high=1),
        values(2, 2),
        ranks=(2, 1),
        rejects=[bad(ValueError, WIDE, values(2))],
    ),
    row(
        linalg.ormqr,
        ormqr,
        values(1, 3, 3, low=-1, high=1),
        values(1, 3, low=0, high=1),
        values(1, 3, 3),
        ranks=(2, 1, 2),
        vary={"left": [True, False], "transpose": [False, True]},
    ),
    row(
        linalg.svd,
        lambda x, full_matrices: sl.svd(x, full_matrices),
        matrices(2, 4, 2, differentiable=False),
        vary={"full_matrices": [False, True]},
        gives=[widened, real, widened],
        rejects=[NAN],
    ),
    invariant(
        svd_terms, SQUARE, also=[*OBLONG, call(TALL, full_matrices=True)], gives=[real, widened]
    ),
    row(linalg.svdvals, sl.svdvals, SQUARE, also=OBLONG, gives=real, rejects=[NAN]),
    row(
        linalg.eigh,
        lambda x: sl.eigh(x, driver="evd"),
        hermitian(2, 3, 3),
        gives=[real, widened],
        rejects=[NOT_SQUARE, NAN, bad(ValueError, UPLO="both")],
    ),
    invariant(eigh_projectors, SQUARE, gives=[real, widened]),
    row(
        linalg.eigvalsh,
        lambda x, UPLO: sl.eigvalsh(x, lower=UPLO == "L"),
        PLAIN,
        vary={"UPLO": ["L", "U"]},
        gives=real,
    ),
    invariant(eigvalsh_of_hermitian, SQUARE, gives=real),
    row(linalg.eig, sl.eig, PLAIN, gives=as_complex, rejects=[NOT_SQUARE, NAN]),
    invariant(
        eig_projectors,
        SQUARE,
        also=[call(values(2, 2, then=lambda x: x / 8 + [[1, -2], [3, 0]]))],
        gives=as_complex,
    ),
    row(linalg.eigvals, sl.eigvals, SQUARE, gives=as_complex),
    row(
        linalg.matrix_power, np.linalg.matrix_power, matrices(2, 2, 2), vary={"n": [2, 0, 1, 5, -3]}
    ),
    row(
        linalg.matrix_exp,
        sl.expm,
        values(2, 3, 3, low=-1, high=1),
        also=[call(fixed([[[0, 0], [0, 0]], [[-1, 6], [-6, -1]]], differentiable=True))],
        skip={"zero_dim": "as in Paddle, a number is its own matrix"},
    ),
    row(
        linalg.cond,
        np.linalg.cond,
        matrices(2, 2, 2),
        vary={"p": [None, -2, 1, np.inf, "fro", "nuc"]},
        gives=real,
    ),
    row(
        linalg.matrix_rank,
        lambda x, atol=None, **options: np.linalg.matrix_rank(x, **{"tol": atol, **options}),
        SQUARE,
        also=[call(SINGULAR), call(tol=1.5), call(atol=2.5), call(rtol=0.5), call(hermitian=True)],
        gives="int64",
        rejects=[bad(ValueError, tol=1, atol=1)],
    ),
    row(
        linalg.lstsq,
        lstsq,
        matrices(4, 2),
        values(4, 2),
        ranks=None,
        kwargs={"driver": "gelsd"},
        also=[call(WIDE, values(2, 1)), call(driver="gelsy")],
        gives=[widened, real, "int32", real],
        skip={"empty": "SciPy gives no rank", "zero_dim": "SciPy fails on an attribute"},
    ),
    row(
        low_rank(linalg.svd_lowrank),
        lambda x: (sl.svdvals(x), x),
        matrices(2, 4, 3),
        gives=[real, widened],
        slack=256,
    ),
    row(
        low_rank(linalg.pca_lowrank),
        lambda x: (sl.svdvals(x - x.mean(0)), x - x.mean(0)),
        matrices(2, 5, 3),
        gives=[real, widened],
        slack=256,
    ),
]

# Their rows above reach them through a product, since their vectors' signs are random.
NOT_OPS = [f"{owner}.{name}_lowrank" for owner in ("linalg", "Tensor") for name in ("svd", "pca")]
