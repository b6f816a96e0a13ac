import itertools

import numpy as np
from scipy import special, stats

from numbagrad.nn import functional as F
from tests.ops.case import Case, bad, call, each
from tests.ops.dtypes import FLOATS, INTEGERS, ORDERED, inexact
from tests.ops.inputs import fixed, indices, positive, values
from tests.ops.table.nn.class_losses import LABELS, NEEDS_CLASSES, with_logits
from tests.ops.table.nn.pointwise_losses import BAD_REDUCTION, CHANCES, REDUCTIONS, X, reduced

SIGNS = fixed([[1, -1, 1, 1], [-1, -1, 1, -1], [1, 1, -1, 1]], "int64")
BAD_LABEL = bad(ValueError, X, fixed([0, 4, 1], "int64"), says="label 4 is out of range")


def loss(op, each_loss, *args, rejects=(), reductions=("none",), **options):
    """``each_loss`` is the unreduced reference. Most ops share the code that reduces."""

    def reference(*args, reduction="none", **kwargs):
        return reduced(each_loss(*args, **kwargs), reduction)

    usual = {"takes": ORDERED, "gives": inexact, "skip": NEEDS_CLASSES, "slack": 2}
    return Case(
        op,
        reference,
        *args,
        kwargs={"reduction": "none"},
        vary={"reduction": reductions},
        rejects=[BAD_REDUCTION, *rejects],
        **{**usual, **options},
    )


def hinge(x):
    return np.maximum(x, 0)


def cosine(x, y, axis=-1, eps=1e-8):
    x, y = np.broadcast_arrays(x, y)
    lengths = np.linalg.norm(x, axis=axis) * np.linalg.norm(y, axis=axis)
    return (x * y).sum(axis) / np.maximum(lengths, eps)


def cosine_embedding(x, y, sign, margin):
    alike = (x * y).sum(1) / np.sqrt(((x * x).sum(1) + 1e-11) * ((y * y).sum(1) + 1e-11))
    return np.where(sign == 1, 1 - alike, hinge(alike - margin))


def distance(x, y, p=2, epsilon=1e-6, keepdim=False):
    return np.linalg.norm(x - y + epsilon, p, -1, keepdim)


def triplet(x, near, far, margin=1, p=2, swap=False):
    nearest = np.minimum(distance(x, far, p), distance(near, far, p) if swap else np.inf)
    return hinge(distance(x, near, p) - nearest + margin)


def focal(x, label, normalizer=1, alpha=0.25, gamma=2):
    right = np.where(label == 1, special.expit(x), special.expit(-x))
    return (
        -np.where(label == 1, alpha, 1 - alpha) * (1 - right) ** gamma * np.log(right) / normalizer
    )


def poisson(x, count, log_input=True, full=False):
    rate, log_rate = (np.exp(x), x) if log_input else (x, np.log(x + 1e-8))
    stirling = special.xlogy(count, count) - count + np.log(2 * np.pi * np.maximum(count, 1)) / 2
    return rate - count * log_rate + full * (count > 1) * stirling


def gaussian(x, label, variance, full=False):
    deviation = np.sqrt(variance[..., None] if variance.ndim < x.ndim else variance)
    return -stats.norm.logpdf(label, x, deviation) - (not full) * np.log(2 * np.pi) / 2


def multi_margin(x, label, p=1, margin=1, weight=(1, 1, 1, 1)):
    return [
        weight[k] * np.sum(hinge(margin - row[k] + np.delete(row, k)) ** p) / len(row)
        for row, k in zip(x, label.astype(int), strict=True)
    ]


def multi_label_margin(x, label):
    losses = []
    for row, listed in zip(x, label.astype(int), strict=True):
        targets = list(itertools.takewhile(lambda k: k >= 0, listed))
        losses += [sum(hinge(1 - row[k] + np.delete(row, targets)).sum() for k in targets) / 4]
    return losses


def dice(x, label):
    truth = np.eye(x.shape[-1])[label[..., 0].astype(int)]
    return np.mean(1 - 2 * (x * truth).sum((1, 2)) / ((x + truth).sum((1, 2)) + 1e-5))


def npair(anchor, other, labels):
    logs = special.log_softmax(anchor @ other.T, 1)
    entropy = np.mean([-row[labels == k].mean() for row, k in zip(logs, labels, strict=True)])
    return entropy + 0.0005 * np.sum(anchor**2 + other**2) / len(anchor)


def softmax_loss(x, label, return_softmax=False):
    losses = -np.take_along_axis(special.log_softmax(x, 1), label.reshape(-1, 1).astype(int), 1)
    return (losses, special.softmax(x, 1)) if return_softmax else losses


def arcface(x, label, margin1=1, margin2=0.5, margin3=0, scale=64):
    turned = np.cos(margin1 * np.arccos(x) + margin2) - margin3
    return softmax_loss(scale * np.where(label[:, None] == np.arange(4), turned, x), label)


def adaptive(x, label, head, tails, cutoffs, bias=0):
    logs = special.log_softmax(x @ head + bias, 1)
    parts = [
        logs[:, cutoffs[0] + at, None] + special.log_softmax(x @ first @ second, 1)
        for at, (first, second) in enumerate(tails)
    ]
    found = np.hstack([logs[:, : cutoffs[0]], *parts])[range(len(x)), label.astype(int)]
    return found, -found.mean()


def ctc(x, labels, times, counts, blank=0, reduction="mean"):
    """By listing every path."""
    chances, losses = special.softmax(x, 2), []
    for n, (steps, count) in enumerate(zip(times.astype(int), counts.astype(int), strict=True)):
        total = sum(
            chances[range(steps), n, path].prod()
            for path in itertools.product(range(x.shape[2]), repeat=steps)
            if [k for k, _ in itertools.groupby(path) if k != blank] == list(labels[n, :count])
        )
        losses += [-np.log(total or 1) / (max(count, 1) if reduction == "mean" else 1)]
    return reduced(losses, reduction)


def transducer(x, labels, times, counts, blank, fastemit_lambda):
    def chance(n, t, u):
        """Of finishing from here."""
        if t == times[n]:
            return float(u == counts[n])
        total = np.exp(x[n, t, u, blank]) * chance(n, t + 1, u)
        if u < counts[n]:
            total += np.exp(x[n, t, u, int(labels[n, u])]) * chance(n, t, u + 1)
        return total

    return [-np.log(chance(n, 0, 0)) for n in range(len(x))]


def ints(data):
    return fixed(data, "int64")


FRAMES, WORDS = values(4, 4, 3), ints([[1, 1], [2, 9], [1, 2], [2, 2]])
LATTICE = (values(2, 3, 3, 3), ints([[1, 2], [2, -1]]), ints([3, 2]), ints([2, 1]))
TAILS = [[values(3, 2), values(2, 2)], [values(3, 1), values(1, 2)]]
ON_FLOATS = {"takes": FLOATS, "skip": NEEDS_CLASSES, "slack": 4}
ON_REALS = {**ON_FLOATS, "takes": ORDERED, "gives": inexact}

CASES = [
    each(F.square_error_cost, lambda x, y: (x - y) ** 2, X, X, takes=ORDERED, gives=inexact),
    Case(
        F.log_loss,
        lambda x, y: -y * np.log(x + 1e-4) - (1 - y) * np.log(1 - x + 1e-4),
        *(CHANCES, CHANCES),
        takes=ORDERED,
        gives=inexact,
    ),
    loss(
        F.margin_ranking_loss,
        lambda x, y, sign, margin: hinge(sign * (y - x) + margin),
        *(X, X, SIGNS, 0.3),
    ),
    loss(F.hinge_embedding_loss, lambda x, sign: np.where(sign == 1, x, hinge(1 - x)), X, SIGNS),
    loss(F.soft_margin_loss, lambda x, sign: np.log1p(np.exp(-sign * x)), X, SIGNS),
    loss(
        F.multi_label_soft_margin_loss,
        lambda x, y, weight: with_logits(x, y, weight, "none").mean(-1),
        *(X, CHANCES, positive(4)),
        reductions=REDUCTIONS,
    ),
    loss(
        F.sigmoid_focal_loss,
        focal,
        *(X, indices(3, 4, below=2), positive(1), 0.4, 1.5),
        also=[call(fixed([-200, 200], differentiable=True), ints([0, 1]), positive(1), gamma=0.5)],
    ),
    loss(
        F.poisson_nll_loss,
        poisson,
        *(positive(3, 4), positive(3, 4)),
        also=[call(log_input=False, full=True)],
        rejects=[bad(ValueError, epsilon=0)],
        slack=8,
    ),
    loss(
        F.gaussian_nll_loss,
        gaussian,
        *(X, X, positive(3)),
        also=[call(X, X, positive(3, 4), full=True)],
        rejects=[bad(ValueError, X, X, positive(4)), bad(ValueError, X, X, fixed([1, -1, 1]))],
    ),
    Case(
        F.cosine_similarity,
        cosine,
        *(X, values(1, 4)),
        vary={"axis": [1, 0]},
        rejects=[bad(ValueError, axis=2)],
        **ON_REALS,
    ),
    Case(
        F.pairwise_distance,
        distance,
        *(X, values(4)),
        vary={"p": [2, 3, np.inf]},
        also=[call(keepdim=True, epsilon=0.5)],
        **ON_REALS,
    ),
    loss(
        F.cosine_embedding_loss,
        cosine_embedding,
        *(X, X, ints([1, -1, -1]), -0.5),
    ),
    loss(F.triplet_margin_loss, triplet, X, X, X, also=[call(margin=2, p=3, swap=True)], slack=8),
    loss(
        F.triplet_margin_with_distance_loss,
        triplet,
        *(X, X, X),
        rejects=[bad(ValueError, margin=-1), bad(ValueError, X, X, values(4))],
        slack=8,
    ),
    Case(F.npair_loss, npair, X, X, ints([5, 2, 5]), **ON_REALS),
    loss(
        F.multi_margin_loss,
        multi_margin,
        *(X, LABELS),
        reductions=REDUCTIONS,
        takes=FLOATS,
        also=[call(X, LABELS, 2, 0.7, positive(4))],
        rejects=[BAD_LABEL],
    ),
    loss(
        F.multi_label_margin_loss,
        multi_label_margin,
        *(X, ints([[3, 0, -1, 1], [-1, 0, 0, 0], [1, 1, 2, -1]])),
        takes=FLOATS,
    ),
    Case(F.dice_loss, dice, positive(2, 3, 4), indices(2, 3, 1, below=4), **ON_FLOATS),
    Case(
        F.softmax_with_cross_entropy,
        softmax_loss,
        *(X, indices(3, 1, below=4)),
        also=[call(X, LABELS, return_softmax=True)],
        **ON_FLOATS,
    ),
    loss(
        F.margin_cross_entropy,
        arcface,
        *(values(3, 4, low=-0.9, high=0.9), LABELS, 1.2, 0.3, 0.1, 3.0),
        reductions=REDUCTIONS,
        rejects=[BAD_LABEL, bad(ValueError, group=1, says="group")],
        **ON_FLOATS,
    ),
    Case(
        F.class_center_sample,
        lambda label, *_: np.unique(label, return_inverse=True)[::-1],
        *(fixed([7, 2, 2, 5]), 9, 2),
        takes=INTEGERS,
        rejects=[bad(ValueError, fixed([1]), 2, 3), bad(ValueError, fixed([2]), 2, 1)],
        skip=NEEDS_CLASSES,
    ),
    Case(
        F.adaptive_log_softmax_with_loss,
        adaptive,
        *(values(5, 3), ints([0, 3, 5, 1, 4]), values(3, 4), TAILS, [2, 4, 6], values(4)),
        rejects=[bad(ValueError, values(1, 3), ints([0]), values(3, 4), TAILS, [2, 4], says="6")],
        **{**ON_FLOATS, "slack": 16},
    ),
    Case(
        F.ctc_loss,
        ctc,
        *(FRAMES, WORDS, ints([4, 3, 4, 2]), ints([2, 1, 0, 2])),
        vary={"reduction": ["mean", "none"]},
        also=[call(values(3, 1, 3), ints([[0, 1]]), ints([3]), ints([2]), blank=2)],
        rejects=[
            bad(ValueError, FRAMES, WORDS, ints([5] * 4), ints([1] * 4), says="input_lengths"),
            bad(ValueError, FRAMES, WORDS, ints([4] * 4), ints([3] * 4), says="label_lengths"),
            bad(ValueError, FRAMES, WORDS, ints([4] * 4), ints([2] * 4), says="label 9"),
            bad(ValueError, blank=3, says="blank"),
        ],
        **ON_FLOATS,
    ),
    loss(
        F.rnnt_loss,
        transducer,
        *(*LATTICE, 0, 0.0),
        reductions=REDUCTIONS,
        rejects=[bad(ValueError, *LATTICE[:2], ints([0, 1]), ints([1, 1]), says="input_lengths")],
        **ON_FLOATS,
    ),
]
