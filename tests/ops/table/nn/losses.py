import numpy as np
import scipy.special

from numbagrad.nn import functional as F
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import FLOATS, ORDERED, inexact
from tests.ops.inputs import fixed, indices, positive, values

X, LABELS, WEIGHT = values(5, 3), indices(5, below=3), positive(3)
SHARES = values(5, 3, low=0.1, high=0.6)
SOME_IGNORED = fixed([0, -100, 2, 1, -100], "int64")
REDUCTIONS = {"reduction": ["mean", "sum", "none"]}
BAD_REDUCTION = bad(ValueError, reduction="average", says="'average'")


def mse_loss(input, label, reduction="mean"):
    return {"mean": np.mean, "sum": np.sum, "none": np.asarray}[reduction]((input - label) ** 2)


def cross_entropy(
    input,
    label,
    weight=None,
    ignore_index=-100,
    reduction="mean",
    soft_label=False,
    axis=-1,
    use_softmax=True,
    label_smoothing=0.0,
):
    logs = np.moveaxis(input, axis, -1)
    logs = logs - scipy.special.logsumexp(logs, -1, keepdims=True) if use_softmax else np.log(logs)
    classes = logs.shape[-1]
    if soft_label:
        shares, counts = np.moveaxis(label, axis, -1), 1
    else:
        numbers = label.reshape(logs.shape[:-1])
        shares, counts = numbers[..., None] == np.arange(classes), numbers != ignore_index
    shares = (1 - label_smoothing) * shares + label_smoothing / classes
    weights = counts * (np.ones(logs.shape[:-1]) if weight is None else shares @ weight)
    losses = -weights * np.sum(shares * logs, -1)
    if reduction == "none":
        return np.expand_dims(losses, axis) if soft_label else losses.reshape(label.shape)
    return losses.sum() / ((weights.sum() or 1) if reduction == "mean" else 1)


def classification(*args, **options):
    return Case(F.cross_entropy, cross_entropy, *args, takes=FLOATS, vary=REDUCTIONS, **options)


CASES = [
    Case(
        F.mse_loss,
        mse_loss,
        X,
        X,
        takes=ORDERED,
        gives=inexact,
        vary=REDUCTIONS,
        rejects=[BAD_REDUCTION, bad(ValueError, X, values(4))],
    ),
    classification(
        X,
        LABELS,
        template=True,
        also=[
            call(X, SOME_IGNORED),
            call(X, SOME_IGNORED, reduction="none"),
            call(ignore_index=1),
            call(X, fixed([-100] * 5, "int64")),
            call(X, indices(5, 1, below=3, dtype="int32"), reduction="none"),
            call(values(3), indices(below=3)),
            call(values(2, 3, 4), indices(2, 4, below=3), axis=1, reduction="none"),
            call(values(5, 3, low=-90, high=90), LABELS),
        ],
        rejects=[
            BAD_REDUCTION,
            bad(ValueError, axis=2),
            bad(ValueError, label_smoothing=1.5),
            bad(ValueError, weight=positive(4), says=r"\[3\], got \[4\]"),
            bad(ValueError, X, fixed([0, 1, 3, 0, 0], "int64"), says="label 3 .* 3 classes"),
            bad(ValueError, X, fixed([0, -1, 0, 0, 0], "int64"), says="label -1"),
            bad(ValueError, X, indices(4, below=3), says=r"\[5, 3\].*\[4\]"),
            bad(TypeError, X, values(5), says="integer labels"),
            bad(TypeError, values(), indices(below=1)),
        ],
    ),
    classification(X, LABELS, WEIGHT, also=[call(X, SOME_IGNORED, WEIGHT)], label="weighted"),
    classification(
        X,
        LABELS,
        kwargs={"label_smoothing": 0.2},
        also=[call(X, SOME_IGNORED), call(X, SOME_IGNORED, WEIGHT)],
        label="smoothed",
    ),
    classification(
        X,
        SHARES,
        kwargs={"soft_label": True},
        also=[call(weight=WEIGHT), call(label_smoothing=0.2), call(axis=0, reduction="none")],
        label="soft",
    ),
    classification(
        SHARES,
        LABELS,
        kwargs={"use_softmax": False},
        also=[call(SHARES, SOME_IGNORED), call(SHARES, SHARES, soft_label=True)],
        label="probabilities",
    ),
]
