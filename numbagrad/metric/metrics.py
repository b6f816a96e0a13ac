"""The metrics. Their counts are exact integers, kept on the host."""

from __future__ import annotations

import abc
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_ints, one_of
from numbagrad.ops.reduce.sorting import topk


def _hits(scores: Tensor, label: Tensor, k: int) -> Tensor:
    """Whether each of the ``k`` best classes is the label, which may be one-hot."""
    if label.shape == scores.shape and scores.ndim and scores.shape[-1] > 1:
        label = label.argmax(-1)
    rows = scores.shape[:-1]
    if label.shape not in (rows, [*rows, 1]):
        raise ValueError(
            f"labels of shape {label.shape} do not suit scores of shape {scores.shape}"
        )
    hits: Tensor = topk(scores.detach(), k)[1] == label.detach().unsqueeze(-1).flatten(len(rows))
    return hits


@named_in_errors
def accuracy(
    input: Tensor,
    label: Tensor,
    k: int = 1,
    correct: Tensor | None = None,
    total: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The share of samples whose label is among the ``k`` best scores, as a float32 tensor.

    ``correct`` and ``total``, if given, are set to the two counts.
    """
    right, samples = _hits(input, label, k).sum(), math.prod(input.shape[:-1])
    for target, count in ((correct, right), (total, samples)):
        if target is not None:
            target.set_value(np.full(target.shape, int(count)))
    return right.astype("float32") / max(samples, 1)


class Metric(abc.ABC):
    """The base class: ``update`` with each batch, then ``accumulate``, then ``reset``."""

    @abc.abstractmethod
    def reset(self) -> None:
        """Forget all batches."""

    @abc.abstractmethod
    def update(self, *args: Any, **kwargs: Any) -> Any:
        """Count one batch, given what ``compute`` returned."""

    @abc.abstractmethod
    def accumulate(self) -> Any:
        """The value over all batches so far."""

    @abc.abstractmethod
    def name(self) -> Any:
        """A name, or one for each value."""

    def compute(self, *args: Any, **kwargs: Any) -> Any:
        """What ``update`` takes, from a model's outputs and labels; by default those themselves."""
        return args


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0


class Accuracy(Metric):
    """Top-k accuracy: a float, or a list of them if ``topk`` has several entries."""

    def __init__(self, topk: Sequence[int] = (1,), name: str | None = None) -> None:
        self.topk = as_ints("Accuracy: topk", topk)
        if min(self.topk, default=0) < 1:
            raise ValueError(f"Accuracy: topk must hold integers from 1 up, got {topk}")
        self.maxk, self._name = max(self.topk), name or "acc"
        self.reset()

    def reset(self) -> None:
        self.total, self.count = [0.0] * len(self.topk), [0] * len(self.topk)

    @named_in_errors
    def compute(self, pred: Tensor, label: Tensor, *args: Any) -> Tensor:
        """For each sample, 1 or 0 for each of its best classes: whether that is the label."""
        return _hits(pred, label, min([self.maxk, *pred.shape[-1:]])).astype("float32")

    def update(self, correct: Any, *args: Any) -> Any:
        """Count what ``compute`` returned. The result is the accuracy of this batch alone."""
        hits = np.asarray(correct)
        samples = math.prod(hits.shape[:-1])
        rights = [float(hits[..., :k].sum(dtype=np.float64)) for k in self.topk]
        self.total = [old + new for old, new in zip(self.total, rights, strict=True)]
        self.count = [old + samples for old in self.count]
        return self._shares(rights, samples)

    def accumulate(self) -> Any:
        return self._shares(self.total, self.count[0])

    def _shares(self, rights: list[float], samples: int) -> Any:
        shares = [_ratio(right, samples) for right in rights]
        return shares if len(shares) > 1 else shares[0]

    def name(self) -> list[str]:
        return [self._name if self.maxk == 1 else f"{self._name}_top{k}" for k in self.topk]


def _paired(owner: Metric, scores: Any, labels: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    scores, labels = np.asarray(scores).reshape(-1), np.asarray(labels).reshape(-1)
    if scores.size != labels.size:
        raise ValueError(
            f"{type(owner).__name__}: got {scores.size} scores for {labels.size} labels"
        )
    return scores, labels


class Precision(Metric):
    """Of the samples whose probability is at least 0.5, the share whose label is 1."""

    def __init__(self, name: str = "precision") -> None:
        self._name = name
        self.reset()

    def reset(self) -> None:
        self.tp = self.fp = 0

    def update(self, preds: Any, labels: Any) -> None:
        """Count one probability and one label for each sample."""
        scores, truth = _paired(self, preds, labels)
        chosen = truth[scores >= 0.5]
        self.tp += int((chosen == 1).sum())
        self.fp += int((chosen != 1).sum())

    def accumulate(self) -> float:
        return _ratio(self.tp, self.tp + self.fp)

    def name(self) -> str:
        return self._name


class Recall(Metric):
    """Of the samples whose label is 1, the share whose probability is above 0.5."""

    def __init__(self, name: str = "recall") -> None:
        self._name = name
        self.reset()

    def reset(self) -> None:
        self.tp = self.fn = 0

    def update(self, preds: Any, labels: Any) -> None:
        """Count one probability and one label for each sample."""
        scores, truth = _paired(self, preds, labels)
        found = scores[truth == 1] > 0.5
        self.tp += int(found.sum())
        self.fn += int((~found).sum())

    def accumulate(self) -> float:
        return _ratio(self.tp, self.tp + self.fn)

    def name(self) -> str:
        return self._name


class Auc(Metric):
    """The area under the ``"ROC"`` curve, or the ``"PR"`` one (the average precision).

    Probabilities are rounded down to multiples of ``1 / num_thresholds``.
    """

    def __init__(self, curve: str = "ROC", num_thresholds: int = 4095, name: str = "auc") -> None:
        self._curve, self._name = one_of("Auc: curve", curve, ["ROC", "PR"]), name
        self._num_thresholds = as_int("Auc: num_thresholds", num_thresholds)
        if self._num_thresholds < 1:
            raise ValueError(f"Auc: num_thresholds must be positive, got {num_thresholds}")
        self.reset()

    def reset(self) -> None:
        self._counts = np.zeros((2, self._num_thresholds + 1), np.int64)  # by label and bin

    def update(self, preds: Any, labels: Any) -> None:
        """Count the probabilities ``[N, 2]`` of the two classes, and a label for each sample."""
        both = np.asarray(preds)
        if both.ndim != 2 or both.shape[1] < 2:
            raise ValueError(f"Auc: preds must have shape [N, 2], got {list(both.shape)}")
        scores, truth = _paired(self, both[:, 1], labels)
        if not ((scores >= 0) & (scores <= 1)).all():
            raise ValueError("Auc: preds must be probabilities, from 0 to 1")
        scores = scores.astype(np.float64 if scores.itemsize > 4 else np.float32)
        bins = (scores * self._num_thresholds).astype(np.int64)
        np.add.at(self._counts, ((truth != 0).astype(np.int64), bins), 1)

    def accumulate(self) -> float:
        negatives, positives = self._counts[:, ::-1].astype(np.float64)
        found = positives.cumsum()
        if self._curve == "PR":
            precisions = found / np.maximum(found + negatives.cumsum(), 1)
            return _ratio(math.fsum(precisions * positives), found[-1])
        return _ratio(math.fsum(negatives * (found - positives / 2)), found[-1] * negatives.sum())

    def name(self) -> str:
        return self._name
