import numpy as np
from scipy.special import expit

from numbagrad.nn import functional as F
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import FLOATS, ORDERED, inexact
from tests.ops.expectations import Expectation
from tests.ops.inputs import values

X = values(2, 4, 6)
ON_REALS = {"takes": ORDERED, "gives": inexact}
NEEDS_AXES = dict.fromkeys(["zero_dim", "empty"], "its axes must fit its other arguments")


def prelu(x, weight, data_format="NCL"):
    return np.where(x > 0, x, x * (weight[:, None] if data_format == "NCL" else weight))


def glu(x, axis):
    first, second = np.split(x, 2, axis)
    return first * expit(second)


def swiglu(x, y=None):
    x, y = np.split(x, 2, -1) if y is None else (x, y)
    return x * expit(x) * y


def maxout(x, groups, axis=1):
    return np.stack([part.max(axis) for part in np.split(x, x.shape[axis] // groups, axis)], axis)


CASES = [
    Case(
        F.prelu,
        prelu,
        *(X, values(4)),
        also=[call(X, values(1)), call(X, values(6), "NLC")],
        rejects=[bad(ValueError, X, values(6), says="each channel")],
        skip=NEEDS_AXES,
        **ON_REALS,
    ),
    Case(
        F.rrelu,
        lambda x, lower, upper, training: np.maximum(x, x * (lower + upper) / 2),
        *(X, 0.1, 0.4, False),
        takes=FLOATS,
        rejects=[bad(ValueError, X, 0.5, 0.4)],
    ),
    Case(
        F.glu,
        glu,
        X,
        vary={"axis": [-1, 1]},
        rejects=[bad(ValueError, values(3))],
        skip=NEEDS_AXES,
        **ON_REALS,
    ),
    Case(F.swiglu, swiglu, X, X, also=[call(X)], **ON_REALS),
    Case(
        F.maxout,
        maxout,
        *(X, 2),
        takes=FLOATS,
        also=[call(X, 3, -1)],
        rejects=[bad(ValueError, X, 3), bad(ValueError, X, 0)],
        skip=NEEDS_AXES,
    ),
    Case(
        F.gumbel_softmax,
        lambda x, hard: Expectation(x.shape, lambda y: np.allclose(y.sum(-1), 1, atol=0.02)),
        values(2, 5, differentiable=False),
        takes=FLOATS,
        vary={"hard": [False, True]},
        rejects=[bad(ValueError, temperature=0)],
        skip={"zero_dim": "it needs an axis of classes"},
    ),
    Case(
        F.bilinear,
        lambda x, y, weight, bias=0: np.einsum("ni,kij,nj->nk", x, weight, y) + bias,
        *(values(2, 3), values(2, 4), values(5, 3, 4), values(1, 5)),
        rejects=[bad(ValueError, values(2, 3), values(2, 4), values(5, 4, 3))],
        skip=NEEDS_AXES,
        slack=16,
        **ON_REALS,
    ),
]
