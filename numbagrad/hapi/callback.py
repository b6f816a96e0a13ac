"""The base class of callbacks, and the two that every fit has."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, TypeAlias

from numbagrad import distributed
from numbagrad.dispatch.arguments import as_int
from numbagrad.optimizer import lr

if TYPE_CHECKING:
    from numbagrad.hapi.model import Model

Logs: TypeAlias = dict[str, Any] | None
Folder: TypeAlias = str | os.PathLike[str] | None


def positive(what: str, value: Any) -> int:
    if (number := as_int(what, value)) < 1:
        raise ValueError(f"{what} must be at least 1, got {value}")
    return number


def say(text: str, end: str = "\n") -> None:
    """Print, on the first rank only."""
    if distributed.get_rank() == 0:
        print(text, end=end, flush=True)


class Callback:
    """The base class: override the events of interest. ``self.model`` is the running ``Model``.

    After a batch, ``logs`` holds ``step``, ``batch_size``, the ``loss`` as a list, and each metric.
    They cover the pass so far, except that a training loss is the latest batch's. Set
    ``self.model.stop_training`` to end a fit after the current batch.
    """

    model: Model
    params: dict[str, Any]

    def __init__(self) -> None:
        self.params = {}

    def set_params(self, params: dict[str, Any]) -> None:
        """Receive the run's ``epochs``, ``steps``, ``verbose`` and the names of its ``metrics``."""
        self.params = params

    def set_model(self, model: Model) -> None:
        """Receive the model, before a run."""
        self.model = model

    def on_train_begin(self, logs: Logs = None) -> None:
        """Before the first epoch."""

    def on_train_end(self, logs: Logs = None) -> None:
        """After the last epoch, with its logs."""

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        """Before each epoch, counted from 0."""

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        """After an epoch's training, and before its evaluation."""

    def on_eval_begin(self, logs: Logs = None) -> None:
        """Before an evaluation, with its ``steps`` and the names of its ``metrics``."""

    def on_eval_end(self, logs: Logs = None) -> None:
        """After an evaluation, with its results."""

    def on_predict_begin(self, logs: Logs = None) -> None:
        """Before a prediction, with its ``steps``."""

    def on_predict_end(self, logs: Logs = None) -> None:
        """After a prediction."""

    def on_train_batch_begin(self, step: int, logs: Logs = None) -> None:
        """Before each batch of training."""

    def on_train_batch_end(self, step: int, logs: Logs = None) -> None:
        """After each batch of training."""

    def on_eval_batch_begin(self, step: int, logs: Logs = None) -> None:
        """Before each batch of evaluation."""

    def on_eval_batch_end(self, step: int, logs: Logs = None) -> None:
        """After each batch of evaluation."""

    def on_predict_batch_begin(self, step: int, logs: Logs = None) -> None:
        """Before each batch of prediction."""

    def on_predict_batch_end(self, step: int, logs: Logs = None) -> None:
        """After each batch of prediction."""


class ModelCheckpoint(Callback):
    """Saves as ``save_dir/<epoch>`` every ``save_freq`` epochs, and as ``save_dir/final``."""

    def __init__(self, save_freq: int = 1, save_dir: Folder = None) -> None:
        super().__init__()
        self.save_freq, self.save_dir = positive("save_freq", save_freq), save_dir

    def _save(self, name: str) -> None:
        if self.save_dir:
            path = os.path.abspath(os.path.join(self.save_dir, name))
            self.model.save(path)
            if self.params["verbose"]:
                say(f"save checkpoint at {path}")

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if epoch % self.save_freq == 0:
            self._save(str(epoch))

    def on_train_end(self, logs: Logs = None) -> None:
        self._save("final")


class LRScheduler(Callback):
    """Steps the optimizer's scheduler, if it has one, after each batch or after each epoch."""

    def __init__(self, by_step: bool = True, by_epoch: bool = False) -> None:
        super().__init__()
        if by_step and by_epoch:
            raise ValueError("LRScheduler: by_epoch needs by_step=False")
        self.by_step, self.by_epoch = by_step, by_epoch

    def _step(self) -> None:
        optimizer = self.model._optimizer
        if optimizer is not None and isinstance(optimizer._learning_rate, lr.LRScheduler):
            optimizer._learning_rate.step()

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if self.by_epoch:
            self._step()

    def on_train_batch_end(self, step: int, logs: Logs = None) -> None:
        if self.by_step:
            self._step()
