import numpy as np
import scipy.special

from numbagrad.nn import functional as F
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import ORDERED, inexact, real_float
from tests.ops.inputs import fixed, positive, values

X, CHANCES = values(3, 4), values(3, 4, low=0.05, high=0.95)
REDUCTIONS = ["none", "mean", "sum"]
BAD_REDUCTION = bad(ValueError, reduction="average", says="reduction must be one of")
BAD_SHAPES = bad(ValueError, CHANCES, positive(4), says=r"\[3, 4\], got \[4\]")


def reduced(losses, reduction):
    if reduction == "batchmean":
        return np.sum(losses) / (len(losses) if np.ndim(losses) else 1)
    return {"mean": np.mean, "sum": np.sum, "none": np.asarray}[reduction](losses)


def l1(x, label, reduction):
    return reduced(np.abs(x - label), reduction)


def smooth_l1(x, label, reduction, is_huber, delta):
    return reduced(scipy.special.huber(delta, x - label) / (1 if is_huber else delta), reduction)


def binary_cross_entropy(x, label, weight=1, reduction="mean"):
    log_yes, log_no = (np.maximum(np.log(chance), -100) for chance in (x, 1 - x))
    return reduced(-weight * (label * log_yes + (1 - label) * log_no), reduction)


def kl_div(x, label, reduction, log_target):
    chance = np.exp(label) if log_target else label
    return reduced(scipy.special.xlogy(chance, chance) - chance * x, reduction)


CASES = [
    Case(
        F.l1_loss,
        l1,
        *(X, X),
        gives=real_float,
        vary={"reduction": REDUCTIONS},
        elementwise=True,
        rejects=[BAD_REDUCTION],
    ),
    Case(
        F.smooth_l1_loss,
        smooth_l1,
        *(X, X),
        kwargs={"delta": 1.3},
        takes=ORDERED,
        gives=inexact,
        vary={"reduction": REDUCTIONS, "is_huber": [True, False]},
        rejects=[
            BAD_REDUCTION,
            BAD_SHAPES,
            bad(ValueError, delta=-1.0, says="delta"),
            bad(ValueError, delta=np.nan, says="delta"),
        ],
    ),
    Case(
        F.binary_cross_entropy,
        binary_cross_entropy,
        *(CHANCES, CHANCES),
        takes=ORDERED,
        gives=inexact,
        vary={"reduction": REDUCTIONS},
        also=[call(CHANCES, CHANCES, positive(4), reduction=each) for each in REDUCTIONS],
        rejects=[
            BAD_REDUCTION,
            BAD_SHAPES,
            *(
                bad(ValueError, fixed([0.5, x]), fixed([1, 0]), reduction=each, says="1 of its 2")
                for x in (-1e-3, 1.001, np.inf, np.nan)
                for each in REDUCTIONS
            ),
        ],
    ),
    Case(
        F.kl_div,
        kl_div,
        *(values(3, 4, low=-3, high=0), CHANCES),
        takes=ORDERED,
        gives=inexact,
        vary={"reduction": [*REDUCTIONS, "batchmean"], "log_target": [False, True]},
        rejects=[BAD_REDUCTION, BAD_SHAPES],
    ),
]
