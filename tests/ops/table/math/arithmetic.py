import numpy as np

import numbagrad as ng
from tests.ops.case import Case, bad, call, each
from tests.ops.dtypes import NUMBERS, ORDERED, REAL, inexact, real_float, real_part
from tests.ops.inputs import fixed, positive, values

X, POSITIVE = values(3, 4), positive(3, 4)


def bool_as_int64(dtype):
    """What a Python integer does to a tensor's dtype."""
    return "int64" if dtype == "bool" else dtype


def sign(x):
    return np.exp(1j * np.angle(x)) if np.iscomplexobj(x) else np.sign(x)


def clip(x, min=None, max=None):
    return np.clip(x, -np.inf if min is None else min, np.inf if max is None else max)


def scale(x, scale=1, bias=0, bias_after_scale=True):
    return x * scale + bias if bias_after_scale else (x + bias) * scale


# Odd sixteenths over eighths are never whole, which is where both ops jump.
DIVIDEND = values(
    3, 4, low=-9, high=9, then=lambda x: x // 1 + 1 / 16 if x.dtype.kind == "f" else x
)
DIVISOR = positive(3, 4, then=lambda x: x // 1 + 7 / 8 if x.dtype.kind == "f" else x)
ALPHA = {"alpha": 3}
BY_ZERO = bad(ZeroDivisionError, fixed([1, 2], "int32"), fixed([1, 0], "int32"))

CASES = [
    each(ng.add, np.add, X, X, operator="add"),
    each(
        ng.add,
        lambda x, y, alpha: x + alpha * y,
        X,
        X,
        kwargs=ALPHA,
        gives=bool_as_int64,
        label="alpha",
    ),
    each(
        ng.subtract,
        lambda x, y, alpha: x - alpha * y,
        X,
        X,
        kwargs=ALPHA,
        gives=bool_as_int64,
        label="alpha",
    ),
    each(ng.true_divide, np.divide, X, POSITIVE, gives=inexact),
    each(
        ng.divide,
        lambda x, y, rounding_mode: getattr(np, rounding_mode)(x / y),
        *(DIVIDEND, DIVISOR),
        takes=REAL,
        vary={"rounding_mode": ["trunc", "floor"]},
        rejects=[bad(ValueError, rounding_mode="up", says="'trunc', 'floor'")],
        label="rounded",
    ),
    Case(
        ng.scale,
        lambda x, s, act: np.tanh(x * s),
        POSITIVE,
        1,
        kwargs={"act": "tanh"},
        gives=inexact,
        label="act",
    ),
    each(ng.subtract, np.subtract, X, X, takes=NUMBERS, operator="sub", aliases=[ng.sub]),
    each(ng.multiply, np.multiply, X, X, operator="mul", aliases=[ng.mul], template=True),
    each(ng.divide, np.divide, X, POSITIVE, gives=inexact, operator="truediv", aliases=[ng.div]),
    each(
        ng.floor_divide,
        np.floor_divide,
        DIVIDEND,
        DIVISOR,
        takes=REAL,
        operator="floordiv",
        rejects=[BY_ZERO],
    ),
    each(
        ng.remainder,
        np.remainder,
        DIVIDEND,
        DIVISOR,
        takes=REAL,
        operator="mod",
        aliases=[ng.mod, ng.floor_mod],
        rejects=[BY_ZERO],
    ),
    each(
        ng.pow,
        np.power,
        POSITIVE,
        values(3, 4, low=0, high=3),
        takes=NUMBERS,
        operator="pow",
        slack=2,
    ),
    Case(
        ng.pow,
        np.power,
        X,
        2,
        gives=bool_as_int64,
        also=[call(X, 3)],
        label="small",
    ),
    Case(
        ng.pow,
        np.power,
        POSITIVE,
        0.5,
        gives=inexact,
        also=[call(POSITIVE, -0.5), call(POSITIVE, -1.0)],
        label="roots",
    ),
    Case(
        ng.add_n,
        sum,
        [X, X, X],
        also=[call([X])],
        rejects=[bad(ValueError, [X, values(4)]), bad(ValueError, [])],
    ),
    each(ng.neg, np.negative, takes=NUMBERS, operator="neg", aliases=[ng.negative]),
    each(ng.positive, np.copy, operator="pos"),
    each(ng.abs, np.abs, takes=NUMBERS, gives=real_part, operator="abs"),
    each(ng.sign, sign, takes=NUMBERS, aliases=[ng.sgn]),
    each(ng.copysign, np.copysign, X, X, takes=ORDERED, gives=inexact),
    each(ng.square, np.square, takes=NUMBERS),
    each(ng.reciprocal, np.reciprocal, POSITIVE, gives=inexact),
    each(ng.maximum, np.maximum, X, X, takes=ORDERED),
    each(ng.minimum, np.minimum, X, X, takes=ORDERED),
    each(ng.clip, clip, X, values(3, 4, high=0), positive(3, 4), takes=REAL, label="tensors"),
    Case(
        ng.clip,
        clip,
        X,
        gives=bool_as_int64,
        takes=ORDERED,
        kwargs={"min": -1, "max": 1},
        also=[call(min=None), call(max=None)],
        rejects=[bad(ValueError, min=2, max=1, says="2 and 1")],
        aliases=[ng.clamp],
    ),
    Case(
        ng.scale,
        scale,
        X,
        kwargs={"scale": 3.0, "bias": 2.0},
        vary={"bias_after_scale": [True, False]},
    ),
    each(ng.floor, np.floor, takes=REAL),
    each(ng.ceil, np.ceil, takes=REAL),
    each(ng.trunc, np.trunc, takes=REAL),
    each(ng.frac, lambda x: np.fmod(x, 1), takes=REAL),
    each(
        ng.round,
        np.round,
        values(3, 4, low=-30, high=30),
        takes=REAL,
        vary={"decimals": [0, -1]},
        also=[call(fixed([1.3125, 0.5625, 2.875], differentiable=True), decimals=1)],
        rejects=[bad(ValueError, decimals=99), bad(TypeError, decimals=0.5)],
    ),
    each(ng.real, np.real, gives=real_part),
    each(ng.imag, np.imag, gives=real_part),
    each(ng.conj, np.conj),
    each(ng.angle, lambda x: np.angle(x + 0), gives=real_float),  # -0.0 is not negative
]
