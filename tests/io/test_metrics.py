"""Metrics, against scikit-learn."""

import numpy as np
import pytest
from sklearn import metrics as reference

import numbagrad as ng
from numbagrad import metric


@pytest.mark.parametrize("form", [lambda y: y, lambda y: y[..., None], lambda y: np.eye(5)[y]])
@pytest.mark.parametrize("rows", [(40,), (8, 5)])
def test_accuracy(form, rows, rng):
    scores, labels = rng.normal(size=(2, 40, 5)).astype("f"), rng.integers(5, size=(2, 40))
    accuracy = metric.Accuracy((1, 3))
    for x, y in zip(scores, labels, strict=True):
        pair = ng.to_tensor(x.reshape(*rows, 5)), ng.to_tensor(form(y.reshape(rows)))
        due = [reference.top_k_accuracy_score(y, x, k=k) for k in (1, 3)]
        assert accuracy.update(accuracy.compute(*pair)) == pytest.approx(due)
        assert metric.accuracy(*pair, k=3).item() == pytest.approx(due[1])
    due = [
        reference.top_k_accuracy_score(labels.ravel(), scores.reshape(-1, 5), k=k) for k in (1, 3)
    ]
    assert accuracy.accumulate() == pytest.approx(due)
    accuracy.reset()
    assert (accuracy.accumulate(), accuracy.name()) == ([0, 0], ["acc_top1", "acc_top3"])


def test_accuracy_gives_its_counts(device):
    correct, total = ng.zeros([1], "int32"), ng.zeros([], "int32")
    share = metric.accuracy(ng.eye(4), ng.to_tensor([0, 1, 2, -100]), 1, correct, total)
    assert (share.tolist(), share.dtype) == (0.75, ng.float32)
    assert (correct.tolist(), total.tolist()) == ([3], 4)


@pytest.mark.parametrize(
    ("measure", "score"),
    [
        (metric.Precision(), lambda y, p: reference.precision_score(y, p > 0.5)),
        (metric.Recall(), lambda y, p: reference.recall_score(y, p > 0.5)),
        (metric.Auc(), reference.roc_auc_score),
        (metric.Auc("PR"), reference.average_precision_score),
    ],
)
def test_binary_metrics(measure, score, rng):
    chances = rng.integers(16, size=(200, 1)) / 15
    labels = (rng.random((200, 1)) < chances).astype("int64")
    given = np.hstack([1 - chances, chances]) if measure.name() == "auc" else chances
    assert measure.accumulate() == 0
    measure.update(given[:70], labels[:70])
    measure.update(ng.to_tensor(given[70:]), ng.to_tensor(labels[70:, 0]))
    assert measure.accumulate() == pytest.approx(score(labels, chances))
    with pytest.raises(ValueError, match="200 scores for 3 labels"):
        measure.update(given, labels[:3])


def test_bad_input():
    with pytest.raises(ValueError, match=r"labels of shape \[2\]"):
        metric.accuracy(ng.eye(3), ng.to_tensor([0, 1]))
    with pytest.raises(ValueError, match="probabilities"):
        metric.Auc().update([[2, -1]], [0])
    with pytest.raises(TypeError, match="abstract"):
        metric.Metric()
