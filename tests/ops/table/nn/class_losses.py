import numpy as np
import scipy.special

from numbagrad.nn import functional as F
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import INTEGERS, ORDERED, inexact
from tests.ops.inputs import fixed, indices, positive, values
from tests.ops.table.nn.pointwise_losses import BAD_REDUCTION, CHANCES, REDUCTIONS, X, reduced

LABELS = indices(3, below=4)
NEEDS_CLASSES = dict.fromkeys(["zero_dim", "empty"], "it needs an axis of classes")


def nll_loss(x, label, weight=None, ignore_index=-100, reduction="mean"):
    weight = np.ones(x.shape[1]) if weight is None else weight
    losses, total = np.zeros(label.shape), 0
    for at in np.ndindex(label.shape):
        if (chosen := int(label[at])) != ignore_index:
            losses[at] = -weight[chosen] * x[at[0], chosen, *at[1:]]
            total += weight[chosen]
    return losses.sum() / (total or 1) if reduction == "mean" else reduced(losses, reduction)


def with_logits(x, label, weight=1, reduction="mean", pos_weight=1):
    log_yes, log_no = scipy.special.log_expit(x), scipy.special.log_expit(-x)
    return reduced(-weight * (pos_weight * label * log_yes + (1 - label) * log_no), reduction)


def gather_tree(ids, parents):
    result = np.zeros_like(ids)
    for sample, last in np.ndindex(ids.shape[1:]):
        beam = last
        for time in reversed(range(len(ids))):
            result[time, sample, last] = ids[time, sample, beam]
            beam = parents[time, sample, beam]
    return result


CASES = [
    Case(
        F.gather_tree,
        gather_tree,
        *(values(4, 2, 3, low=0, high=9), indices(4, 2, 3, below=3)),
        takes=INTEGERS,
        rejects=[
            bad(ValueError, values(2, 3), indices(2, 3, below=3), says="3 axes"),
            bad(IndexError, values(2, 1, 1), fixed([[[0]], [[1]]], "int64")),
        ],
        skip=NEEDS_CLASSES,
    ),
    Case(
        F.nll_loss,
        nll_loss,
        *(X, LABELS),
        takes=ORDERED,
        gives=inexact,
        vary={"reduction": REDUCTIONS},
        also=[
            call(values(2, 3, 4), indices(2, 4, below=3), positive(3), ignore_index=1),
            call(values(2, 3, 4), indices(2, 4, below=3), ignore_index=1),
            call(X, fixed([3, 255, 0], "uint8"), ignore_index=255),
            call(X, fixed([-100] * 3, "int64")),
        ],
        rejects=[
            BAD_REDUCTION,
            bad(ValueError, X, fixed([0, -1, -100], "int64"), says="label -1 is out of range"),
            bad(ValueError, X, fixed([0, 4, 1], "int64"), says="label 4 is out of range"),
            bad(ValueError, X, indices(4, below=4), says="does not go with"),
            bad(ValueError, X, LABELS, positive(3), says="weight"),
        ],
        skip=NEEDS_CLASSES,
    ),
    Case(
        F.binary_cross_entropy_with_logits,
        with_logits,
        *(X, CHANCES),
        takes=ORDERED,
        gives=inexact,
        vary={"reduction": REDUCTIONS},
        also=[
            call(X, CHANCES, positive(3, 1), pos_weight=positive(4)),
            call(fixed([-90, 0, 90], differentiable=True), fixed([1, 1, 0])),
        ],
        rejects=[BAD_REDUCTION],
    ),
    Case(
        F.one_hot,
        lambda x, classes=0: np.eye(classes or int(x.max()) + 1)[x.astype(int)],
        *(values(2, 3, low=0, high=4), 5),
        takes=INTEGERS,
        gives="float32",
        also=[call(fixed([0, 2]))],
        rejects=[bad(IndexError, fixed([0, 5]), 5), bad(ValueError, fixed([0]), 0)],
    ),
    Case(
        F.label_smooth,
        lambda x, prior=0.25, epsilon=0.1: (1 - epsilon) * x + epsilon * prior,
        CHANCES,
        takes=ORDERED,
        gives=inexact,
        also=[call(CHANCES, positive(4), 0.3)],
        rejects=[bad(ValueError, epsilon=2), bad(ValueError, CHANCES, positive(3))],
        skip=NEEDS_CLASSES,
    ),
    Case(
        F.sequence_mask,
        lambda x, maxlen=None: (np.arange(maxlen or x.max()) < x[..., None]).astype(int),
        *(values(2, 3, low=0, high=4), 5),
        takes=ORDERED,
        gives="int64",
        gradient=False,
        also=[call(fixed([1, 0, 1]))],
        rejects=[bad(ValueError, fixed([1]), -1)],
    ),
]
