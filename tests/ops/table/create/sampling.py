import numpy as np
from scipy import stats

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import FLOATS, INEXACT, REAL
from tests.ops.expectations import Expectation, drawn_from
from tests.ops.inputs import fixed, indices, values
from tests.ops.table.create.random import MANY, constants, drawn

X = constants(*MANY)


def like(op, distribution, *args, **options):
    """An op that takes only the shape and dtype of its first argument."""

    def reference(x, *args, **kwargs):
        return drawn(distribution(*args, **kwargs), x.shape, np.iscomplexobj(x))

    return Case(op, reference, X, *args, **{"takes": FLOATS, **options})


def each_drawn(op, distribution, *args, **options):
    def reference(*parameters):
        return drawn_from(distribution(*parameters), np.broadcast(*parameters).shape)

    return Case(op, reference, *args, takes=FLOATS, gradient=False, **options)


def multinomial(x, num_samples=1, replacement=False):
    if not x.ndim:
        raise ValueError("no categories")

    def holds(draws):
        rows = np.reshape(draws, (-1, num_samples))
        distinct = replacement or all(len(set(row)) == num_samples for row in rows)
        return distinct and (np.take_along_axis(x, draws, -1) > 0).all()

    return Expectation((*x.shape[:-1], num_samples), holds)


NEGATIVE = bad(ValueError, values(3, low=-2, high=-1))
WEIGHTS = fixed([[1, 0, 2, 3], [0, 4, 1, 1]])

CASES = [
    like(ng.rand_like, stats.uniform, takes=INEXACT),
    like(ng.randn_like, stats.norm, takes=INEXACT),
    like(ng.randint_like, stats.randint, 2, 9, takes=REAL, skip={"other_dtypes": "it casts"}),
    like(ng.Tensor.uniform_, lambda min, max: stats.uniform(min, max - min), -1, 3, takes=INEXACT),
    like(ng.normal_, stats.norm, 1, 2, takes=INEXACT, rejects=[bad(ValueError, X, 0, -1)]),
    like(ng.log_normal_, lambda mean, std: stats.lognorm(std, scale=np.exp(mean)), 1, 0.5),
    like(ng.bernoulli_, stats.bernoulli, 0.3, rejects=[bad(ValueError, X, 2)]),
    like(
        ng.Tensor.exponential_,
        lambda lam: stats.expon(scale=1 / lam),
        3,
        rejects=[bad(ValueError, X, 0)],
    ),
    like(ng.cauchy_, stats.cauchy, 1, 2, rejects=[bad(ValueError, X, 0, 0)]),
    like(ng.geometric_, stats.geom, 0.2, rejects=[bad(ValueError, X, 0)]),
    like(ng.Tensor.random_, stats.randint, 3, 20, takes=REAL, rejects=[bad(ValueError, X, 3, 3)]),
    Case(
        ng.log_normal,
        lambda mean, std: drawn_from(stats.lognorm(std, scale=np.exp(mean)), mean.shape),
        X,
        0.5,
        takes=FLOATS,
        skip={"other_dtypes": "normal's row has it"},
    ),
    each_drawn(
        ng.poisson,
        stats.poisson,
        values(*MANY, low=0.1, high=30),
        rejects=[NEGATIVE],
    ),
    each_drawn(ng.standard_gamma, stats.gamma, values(*MANY, low=0.5, high=5), rejects=[NEGATIVE]),
    each_drawn(
        ng.binomial,
        stats.binom,
        indices(*MANY, low=1, below=100),
        values(49, low=0.02, high=0.98),
        gives="int64",
        rejects=[bad(ValueError, fixed([3], "int64"), fixed([1.5]))],
    ),
    Case(
        ng.multinomial,
        multinomial,
        values(3, 5, low=0.1),
        takes=FLOATS,
        gives="int64",
        also=[call(WEIGHTS, 3), call(WEIGHTS, 50, True), call(fixed([0, 0, 1, 0]))],
        rejects=[
            NEGATIVE,
            bad(ValueError, WEIGHTS, 4),
            bad(ValueError, WEIGHTS, 0),
            bad(ValueError, fixed([0, 0])),
        ],
    ),
]

NOT_OPS = ["Generator", "manual_seed", "get_cuda_rng_state", "set_cuda_rng_state"]
