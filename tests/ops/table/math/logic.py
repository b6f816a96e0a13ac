import numpy as np

import numbagrad as ng
from tests.ops.case import Case, bad, call, each
from tests.ops.dtypes import INTEGRAL, ORDERED
from tests.ops.inputs import fixed, mask, values

X, BITS = values(3, 4), values(3, 4, low=-128, high=127)
# Few distinct values, so that there are ties and zeros.
COARSE = values(4, 6, low=-1, high=1, then=lambda x: x if x.dtype == bool else np.round(x))
SPECIAL = call(fixed([0, np.nan, np.inf, -np.inf, -3e38], "float32"))
TOLERANCES = {"rtol": [1e-5, 0.6], "atol": [1e-8, 1.1]}
NANS = call(*[fixed([np.nan, np.inf, 1], "float32")] * 2, equal_nan=True)


def predicate(op, reference, *args, **options):
    return each(op, reference, *(args or [COARSE, COARSE]), gives="bool", **options)


CASES = [
    predicate(ng.equal, np.equal, operator="eq", aliases=[ng.eq]),
    predicate(ng.not_equal, np.not_equal, operator="ne", aliases=[ng.ne]),
    predicate(ng.less_than, np.less, takes=ORDERED, operator="lt", aliases=[ng.lt, ng.less]),
    predicate(ng.less_equal, np.less_equal, takes=ORDERED, operator="le", aliases=[ng.le]),
    predicate(
        ng.greater_than, np.greater, takes=ORDERED, operator="gt", aliases=[ng.gt, ng.greater]
    ),
    predicate(ng.greater_equal, np.greater_equal, takes=ORDERED, operator="ge", aliases=[ng.ge]),
    predicate(ng.logical_and, np.logical_and),
    predicate(ng.logical_or, np.logical_or),
    predicate(ng.logical_xor, np.logical_xor),
    predicate(ng.logical_not, np.logical_not, COARSE),
    predicate(ng.isnan, np.isnan, X, also=[SPECIAL]),
    predicate(ng.isinf, np.isinf, X, also=[SPECIAL]),
    predicate(ng.isfinite, np.isfinite, X, also=[SPECIAL]),
    predicate(
        ng.isclose, np.isclose, vary=TOLERANCES, also=[NANS], rejects=[bad(TypeError, rtol="1")]
    ),
    Case(ng.allclose, np.allclose, X, X, gives="bool", also=[call(atol=9), NANS]),
    Case(
        ng.equal_all,
        np.array_equal,
        COARSE,
        COARSE,
        gives="bool",
        also=[call(fixed([1, 0]), fixed([1, 0])), call(fixed([1, 1]), fixed([1]))],
    ),
    each(ng.bitwise_and, np.bitwise_and, BITS, BITS, takes=INTEGRAL, operator="and"),
    each(ng.bitwise_or, np.bitwise_or, BITS, BITS, takes=INTEGRAL, operator="or"),
    each(ng.bitwise_xor, np.bitwise_xor, BITS, BITS, takes=INTEGRAL, operator="xor"),
    each(
        ng.bitwise_not,
        np.invert,
        BITS,
        takes=INTEGRAL,
        operator="invert",
        aliases=[ng.bitwise_invert],
    ),
    each(
        ng.where,
        np.where,
        mask(3, 4),
        X,
        X,
        also=[call(mask(3, 4), X, True)],
        rejects=[bad(TypeError, X, X, X, says="bool.*float32")],
    ),
]
