"""Callbacks that act when a result of evaluation stops improving."""

from __future__ import annotations

import math
import os
import re
import warnings

import numpy as np

from numbagrad.dispatch.arguments import one_of
from numbagrad.hapi.callback import Callback, Folder, Logs, say
from numbagrad.metric import Accuracy, Auc, Precision, Recall
from numbagrad.optimizer import lr
from numbagrad.utils.nests import listed


def _names(anywhere: str, as_words: str) -> re.Pattern[str]:
    parts, words = ("|".join(names.split()) for names in (anywhere, as_words))
    return re.compile(f"{parts}|(?<![a-z])({words})(?![a-z])")


_LOWER_IS_BETTER = _names(
    "loss error perplexity entropy distance divergence brier",
    "err cost r?mse r?msle mae s?mape nll ppl [wc]er eer fid ece fpr fnr kld?",
)
_HIGHER_IS_BETTER = _names(
    "acc auc precision recall sensitivity specificity score similarity reward correlation",
    "f1 fbeta m?ap auroc auprc roc prec [mf]?iou m?dice p?snr ssim bleu rougel? r2 ndcg mrr hits? "
    "mcc kappa tpr tnr corr pearsonr? spearmanr? em",
)


class _Watcher(Callback):
    def __init__(
        self, monitor: str, mode: str, patience: int, verbose: int, min_delta: float
    ) -> None:
        super().__init__()
        self.monitor, self.patience, self.verbose = monitor, patience, verbose
        self.mode = one_of(f"{type(self).__name__}: mode", mode, ["auto", "min", "max"])
        self.min_delta = abs(min_delta)
        self._restart()

    def _direction(self) -> int | None:
        """1 if higher is better, -1 if lower is, and None if nothing tells."""
        if self.mode != "auto":
            return 1 if self.mode == "max" else -1
        if _LOWER_IS_BETTER.search(self.monitor.lower()):  # first, for names such as dice_loss
            return -1
        if _HIGHER_IS_BETTER.search(self.monitor.lower()):
            return 1
        metrics = self.model._metrics if hasattr(self, "model") else []
        standard = (x for x in metrics if isinstance(x, Accuracy | Auc | Precision | Recall))
        return 1 if any(self.monitor in listed(x.name()) for x in standard) else None

    def _restart(self) -> None:
        self._sign = self._direction() or -1
        self.best, self.wait, self._epoch = -self._sign * math.inf, 0, 0

    def on_train_begin(self, logs: Logs = None) -> None:
        if self._direction() is None:
            message = f"cannot tell whether a higher {self.monitor!r} is better, and assumes not"
            warnings.warn(
                f"{type(self).__name__} {message}; pass mode='min' or 'max'", stacklevel=4
            )
        self._restart()

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self._epoch = epoch

    def on_eval_end(self, logs: Logs = None) -> None:
        if logs is None or self.monitor not in logs:
            known = self.params.get("metrics")
            message = f"{type(self).__name__}: {self.monitor!r} is not among the results, {known}"
            warnings.warn(message, stacklevel=2)
            return
        current = float(np.ravel(logs[self.monitor])[0])
        improved = self._sign * (current - self.best) > self.min_delta
        self.best, self.wait = (current, 0) if improved else (self.best, self.wait + 1)
        self._react(improved)

    def _react(self, improved: bool) -> None:
        raise NotImplementedError

    def _report(self, text: str) -> None:
        if self.verbose:
            say(f"Epoch {self._epoch + 1}: {text}")


class EarlyStopping(_Watcher):
    """Ends a fit once ``patience`` evaluations in a row have not improved ``monitor``.

    To improve is to beat the best so far, or ``baseline``, by more than ``min_delta``. In mode
    ``"auto"``, higher is better for the built-in metrics and for names such as ``f1`` or ``miou``,
    and lower for losses and errors; any other name is minimised, with a warning. With
    ``save_best_model`` and a ``save_dir`` for the fit, the best is saved as ``best_model``.
    """

    def __init__(
        self,
        monitor: str = "loss",
        mode: str = "auto",
        patience: int = 0,
        verbose: int = 1,
        min_delta: float = 0,
        baseline: float | None = None,
        save_best_model: bool = True,
    ) -> None:
        self.baseline, self.save_best_model = baseline, save_best_model
        self.save_dir: Folder = None
        super().__init__(monitor, mode, patience, verbose, min_delta)

    @property
    def best_value(self) -> float:
        """The best result so far."""
        return self.best

    def _restart(self) -> None:
        super()._restart()
        if self.baseline is not None:
            self.best = self.baseline

    def _react(self, improved: bool) -> None:
        if improved and self.save_best_model and self.save_dir:
            self.model.save(os.path.join(self.save_dir, "best_model"))
        if not improved and self.wait >= self.patience:
            self.model.stop_training = True
            self._report(f"stopping early; the best {self.monitor} was {self.best:.4g}")


class ReduceLROnPlateau(_Watcher):
    """Multiplies the learning rate by ``factor`` after ``patience`` evaluations with no gain.

    It then rests for ``cooldown`` evaluations, and never goes below ``min_lr``. ``monitor``,
    ``mode`` and ``min_delta`` are as for ``EarlyStopping``.
    """

    def __init__(
        self,
        monitor: str = "loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 1,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        if not 0 <= factor < 1:
            raise ValueError(f"ReduceLROnPlateau: factor must be in [0, 1), got {factor}")
        self.factor, self.cooldown, self.min_lr = factor, cooldown, min_lr
        super().__init__(monitor, mode, patience, verbose, min_delta)

    def _restart(self) -> None:
        super()._restart()
        self.cooldown_counter = 0

    def in_cooldown(self) -> bool:
        """Whether it is resting after a reduction."""
        return self.cooldown_counter > 0

    def _react(self, improved: bool) -> None:
        optimizer = self.model._optimizer
        if optimizer is None or isinstance(optimizer._learning_rate, lr.LRScheduler):
            warnings.warn("ReduceLROnPlateau needs an optimizer without a scheduler", stacklevel=2)
            return
        if self.in_cooldown():
            self.cooldown_counter -= 1
            self.wait = 0 if improved or self.in_cooldown() else 1
        if self.wait >= max(self.patience, 1) and optimizer.get_lr() > self.min_lr:
            optimizer.set_lr(max(optimizer.get_lr() * self.factor, self.min_lr))
            self.cooldown_counter, self.wait = self.cooldown, 0
            self._report(f"the learning rate is now {optimizer.get_lr():.4g}")
