import numpy as np
import scipy.integrate

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import ORDERED, accumulated, inexact
from tests.ops.inputs import fixed, values

X = values(2, 5, 3)
WIDE = values(3, 18)  # enough columns to be scanned side by side
AXES = {"axis": [None, 0, 1, -1]}
BAD_AXIS = bad(ValueError, axis=3, says="-3 to 2, got 3")
ZEROS = fixed([[2, 0, 3, 1], [0, 2, 0, 3], [1, 2, 3, 0]], differentiable=True)


def running_extreme(op, ufunc):
    def reference(x, axis=None):
        x, axis = (x.ravel(), 0) if axis is None else (x, axis)
        extremes, found = ufunc.accumulate(x, axis), np.zeros(x.shape, int)
        for at in np.ndindex(x.shape):
            line = x[(*at[: axis % x.ndim], slice(at[axis] + 1), *at[axis % x.ndim + 1 :])]
            found[at] = np.flatnonzero(line == extremes[at])[-1]
        return extremes, found

    also = [call(WIDE, axis=0), call(fixed([1, 1, 0, 0, 1, 2]))]
    rejects = [BAD_AXIS, bad(TypeError, dtype="float32")]
    gives = [lambda dtype: dtype, "int64"]
    return Case(op, reference, X, takes=ORDERED, gives=gives, vary=AXES, also=also, rejects=rejects)


def diff(x, n=1, axis=-1, **ends):
    return np.diff(x, n, axis, **ends)


def integral(op, reference):
    def by_rule(y, x=None, dx=1.0, axis=-1):
        return reference(y, x, dx=dx, axis=axis)

    also = [call(dx=0.5, axis=0), call(X, values(5), axis=1), call(X, X, axis=-2)]
    rejects = [
        bad(ValueError, X, values(3), dx=1.0, says="both"),
        bad(ValueError, X, values(2), says="a point for each"),
        bad(ValueError, values(), says="0-d"),
    ]
    return Case(op, by_rule, X, gives=inexact, also=also, rejects=rejects, slack=2)


CASES = [
    Case(
        ng.cumsum,
        np.cumsum,
        X,
        gives=accumulated,
        vary=AXES,
        also=[call(WIDE, axis=0)],
        rejects=[BAD_AXIS],
    ),
    Case(
        ng.cumprod,
        lambda x, dim=None: np.cumprod(x, dim),
        values(2, 3),
        gives=lambda dtype: "int64" if dtype == "bool" else dtype,
        vary={"dim": [None, 0, -1]},
        also=[call(ZEROS, dim=1), call(ZEROS, dim=0), call(WIDE, dim=0)],
    ),
    Case(
        ng.logcumsumexp,
        lambda x, axis=None: np.logaddexp.accumulate(x.ravel() if axis is None else x, axis or 0),
        X,
        takes=ORDERED,
        gives=inexact,
        vary=AXES,
        also=[call(values(6, low=-120, high=120))],
        rejects=[BAD_AXIS],
    ),
    running_extreme(ng.cummax, np.maximum),
    running_extreme(ng.cummin, np.minimum),
    Case(
        ng.diff,
        diff,
        values(2, 5, 3, low=0),
        vary={"n": [1, 2], "axis": [1, -1]},
        also=[call(prepend=values(2, 5, 1), append=values(2, 5, 2)), call(n=9)],
        rejects=[bad(ValueError, n=0, says="at least 1")],
    ),
    integral(ng.trapezoid, scipy.integrate.trapezoid),
    integral(ng.cumulative_trapezoid, scipy.integrate.cumulative_trapezoid),
]
