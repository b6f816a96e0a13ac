"""With one seed the mask is fixed, so each op is an affine function, which two calls reveal."""

import numpy as np

import numbagrad as ng
from numbagrad.nn import functional as F
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import FLOATS
from tests.ops.inputs import values

SELU_FLOOR = -1.7580993408473766


def seeded(op):
    def repeatable(*args, **kwargs):
        ng.seed(5)
        return op(*args, **kwargs)

    return repeatable


def rows(op, shape, saturates=False, **options):
    """Which elements are dropped is checked in ``tests/nn/test_dropout.py``."""

    def reference(x, p=0.5, mode="upscale_in_train", **kwargs):
        zero, one = (seeded(op)(ng.full(x.shape, at), p, **kwargs).numpy() for at in (0, 1))
        kept = one != zero
        if not saturates:
            return kept * x / (1 - p if mode == "upscale_in_train" and p < 1 else 1)
        mean, variance = p * SELU_FLOOR, (1 - p) * (1 + p * SELU_FLOOR**2)
        return (np.where(kept, x, SELU_FLOOR) - mean) / np.sqrt(variance)

    x, name = values(*shape), op.__name__
    return [
        Case(
            op,
            lambda x, **_: x if x.ndim or op in (F.dropout, F.alpha_dropout) else x[0],
            x,
            kwargs={"training": False},
            takes=FLOATS,
            rejects=[bad(ValueError, p=1.5), bad(TypeError, p="half")],
        ),
        Case(seeded(op), reference, x, takes=FLOATS, name=name, label="training", **options),
    ]


CASES = [
    *rows(
        F.dropout,
        (3, 5),
        also=[call(p=0.2, mode="downscale_in_infer"), call(axis=1), call(p=1)],
    ),
    *rows(F.dropout1d, (2, 3, 2)),
    *rows(F.dropout2d, (2, 3, 1, 2)),
    *rows(F.dropout3d, (2, 3, 1, 1, 2)),
    *rows(F.alpha_dropout, (3, 5), saturates=True, also=[call(p=0.2)]),
    *rows(F.feature_alpha_dropout, (2, 3, 2), saturates=True),
]
