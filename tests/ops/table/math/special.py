import numpy as np
from scipy import special

import numbagrad as ng
from tests.ops.case import bad, each
from tests.ops.dtypes import ORDERED, inexact
from tests.ops.inputs import fixed, positive, values

POSITIVE, CHANCE = positive(2, 3, high=14), values(2, 3, low=0.05, high=0.95)
WIDE = values(2, 3, low=-30, high=30)


def function(op, reference, *args, **options):
    return each(op, reference, *args, takes=ORDERED, gives=inexact, **options)


def logit(x, eps=None):
    return special.logit(x if eps is None else np.clip(x, eps, 1 - eps))


def multigammaln(x, p):
    return sum(special.gammaln(x - k / 2) for k in range(p)) + p * (p - 1) / 4 * np.log(np.pi)


BELOW_ZERO = bad(ValueError, fixed([-1.0]), fixed([1.0]), says="negative")

CASES = [
    function(ng.lgamma, special.gammaln, POSITIVE, aliases=[ng.gammaln]),
    function(ng.digamma, special.digamma, POSITIVE, slack=3),
    function(
        ng.polygamma,
        lambda x, n: special.polygamma(n, x),
        POSITIVE,
        kwargs={"n": 1},
        rejects=[bad(ValueError, n=-1), bad(TypeError, n=0.5)],
    ),
    function(
        ng.multigammaln,
        multigammaln,
        values(2, 3, low=2, high=9),
        kwargs={"p": 2},
        rejects=[bad(ValueError, p=0)],
    ),
    function(ng.gammainc, special.gammainc, POSITIVE, POSITIVE, slack=8, rejects=[BELOW_ZERO]),
    function(ng.gammaincc, special.gammaincc, POSITIVE, POSITIVE, slack=8),
    function(ng.erfinv, special.erfinv, values(2, 3, low=-0.95, high=0.95)),
    function(ng.i0, special.i0),
    function(ng.i0e, special.i0e, WIDE),
    function(ng.i1, special.i1),
    function(ng.i1e, special.i1e, WIDE),
    function(ng.sinc, np.sinc),
    function(ng.logit, logit, CHANCE, vary={"eps": [None, 0.25]}),
]
