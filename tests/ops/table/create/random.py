import numpy as np
from scipy import stats

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import COMPLEX, FLOATS, INEXACT, INTEGERS
from tests.ops.expectations import Expectation, drawn_from
from tests.ops.inputs import DTYPE, values

MANY = [41, 49]


def drawn(distribution, shape, is_complex):
    """Each part of a complex sample has the distribution, but a normal one shares its variance."""
    if not is_complex:
        return drawn_from(distribution, shape)
    centre = 0
    if distribution.dist.name == "norm":
        centre, distribution = distribution.mean(), stats.norm(0, distribution.std() / np.sqrt(2))
    holds = drawn_from(distribution, shape).holds
    return Expectation(tuple(shape), lambda z: holds(np.stack([z.real - centre, z.imag])))


def sampler(op, distribution, also=(), rejects=(), **options):
    def reference(shape, dtype, **parameters):
        return drawn(distribution(**parameters), shape, dtype in COMPLEX)

    also = [call(shape=[]), call(shape=[0, 3]), *also]
    rejects = [bad(ValueError, shape=[-1]), bad(ValueError, device="tpu"), *rejects]
    kwargs = {"shape": MANY, "dtype": DTYPE, **options.pop("kwargs", {})}
    return Case(
        op, reference, kwargs=kwargs, also=also, rejects=rejects, **{"takes": INEXACT, **options}
    )


def normal(mean=0, std=1, shape=None):
    return drawn_from(stats.norm(mean, std), shape or np.broadcast(mean, std).shape)


def constants(*shape, **bounds):
    return values(*shape, differentiable=False, **bounds)


CASES = [
    sampler(ng.rand, stats.uniform),
    sampler(
        ng.uniform,
        lambda min=0, max=1: stats.uniform(min, max - min),
        also=[call(min=-3, max=5)],
        rejects=[bad(ValueError, min=2), bad(ValueError, max=np.inf)],
    ),
    sampler(ng.randn, stats.norm, aliases=[ng.standard_normal], template=True),
    sampler(
        ng.randint,
        stats.randint,
        kwargs={"low": 3, "high": 10},
        takes=INTEGERS,
        also=[call(low=0, high=128)],
        rejects=[bad(ValueError, low=10), bad(OverflowError, high=200, dtype="int8")],
    ),
    Case(
        ng.normal,
        normal,
        2.0,
        3.0,
        MANY,
        takes=["float32"],
        rejects=[bad(ValueError, 0, -1, MANY), bad(ValueError, 0, 1)],
        skip={"other_dtypes": "the dtype is always the default one"},
    ),
    Case(
        ng.normal,
        normal,
        constants(41, 1),
        constants(49, low=0.5),
        takes=FLOATS,
        label="tensors",
        skip={"other_dtypes": "a complex mean has a test of its own"},
    ),
    Case(
        ng.bernoulli,
        lambda x, p=None: drawn_from(stats.bernoulli(p or x), x.shape),
        values(*MANY, low=0.05, high=0.6),
        takes=FLOATS,
        gradient=False,
        also=[call(p=0.9)],
        rejects=[bad(ValueError, values(3, low=2, high=3))],
    ),
]
