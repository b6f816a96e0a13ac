import numpy as np
import scipy.special
from scipy.special import expit

from numbagrad.nn import functional as F
from tests.ops.case import Case, bad, call, each
from tests.ops.dtypes import ORDERED, REAL, inexact
from tests.ops.inputs import values

X = values(4, 5, low=-7, high=7)


def activation(op, reference, **options):
    return each(op, reference, X, takes=ORDERED, gives=inexact, **options)


def normaliser(op, reference, **options):
    return Case(
        op,
        lambda x, axis=-1: reference(x, axis) if x.size else x,
        values(2, 3, 4),
        takes=ORDERED,
        gives=inexact,
        also=[
            call(axis=0),
            call(axis=-2),
            call(values(2, 5, low=-120, high=120)),
            call(values(3, 0)),
        ],
        rejects=[bad(ValueError, axis=3, says="-3 to 2, got 3"), bad(TypeError, axis=[0, 1])],
        **options,
    )


def elu(x, alpha=1):
    return np.maximum(x, 0) + alpha * np.expm1(np.minimum(x, 0))


def gelu(x, approximate=False):
    if approximate:
        return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    return x * scipy.special.ndtr(x)


def softplus(x, beta=1, threshold=20):
    return np.where(beta * x > threshold, x, np.logaddexp(0, beta * x) / beta)


THRESHOLD = {"threshold": 1.5}

CASES = [
    each(F.relu, lambda x: np.maximum(x, 0), X, takes=REAL),
    activation(F.relu6, lambda x: np.clip(x, 0, 6)),
    activation(
        F.hardtanh,
        lambda x, min=-1, max=1: np.clip(x, min, max),
        also=[call(min=-3.0, max=2.0)],
        rejects=[bad(ValueError, min=2.0)],
    ),
    activation(
        F.hardsigmoid,
        lambda x, slope=0.1666667, offset=0.5: np.clip(slope * x + offset, 0, 1),
        also=[call(slope=0.125, offset=0.25)],
    ),
    activation(F.hardswish, lambda x: np.maximum(x, -3) * np.clip(x / 6 + 0.5, 0, 1)),
    activation(
        F.leaky_relu,
        lambda x, negative_slope=0.01: np.maximum(x, negative_slope * x),
        also=[call(negative_slope=0.3)],
        rejects=[bad(TypeError, negative_slope="1")],
    ),
    activation(F.elu, elu, also=[call(alpha=0.3)]),
    activation(
        F.selu,
        lambda x, scale=1.0507009873554805, alpha=1.6732632423543772: scale * elu(x, alpha),
        also=[call(scale=1.5, alpha=0.3)],
    ),
    activation(
        F.celu,
        lambda x, alpha=1: alpha * elu(x / alpha),
        also=[call(alpha=0.3)],
        rejects=[bad(ValueError, alpha=0)],
    ),
    activation(
        F.gelu,
        gelu,
        vary={"approximate": [False, True]},
        rejects=[bad(ValueError, approximate="erf")],
    ),
    activation(F.silu, lambda x: x * expit(x), aliases=[F.swish]),
    activation(F.mish, lambda x: x * np.tanh(softplus(x))),
    activation(F.softplus, softplus, also=[call(beta=2, threshold=3)]),
    activation(F.softsign, lambda x: x / (1 + np.abs(x))),
    activation(F.log_sigmoid, scipy.special.log_expit, aliases=[F.logsigmoid]),
    activation(F.tanhshrink, lambda x: x - np.tanh(x)),
    activation(F.hardshrink, lambda x, threshold: x * (abs(x) >= threshold), kwargs=THRESHOLD),
    activation(
        F.softshrink,
        lambda x, threshold: x - np.clip(x, -threshold, threshold),
        kwargs=THRESHOLD,
        rejects=[bad(ValueError, threshold=-1)],
    ),
    activation(
        F.thresholded_relu,
        lambda x, threshold=1, value=0: np.where(x <= threshold, value, x),
        also=[call(value=-3, **THRESHOLD)],
    ),
    normaliser(F.softmax, scipy.special.softmax),
    normaliser(F.log_softmax, scipy.special.log_softmax),
]
