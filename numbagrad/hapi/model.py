"""``Model``'s loops over data."""

from __future__ import annotations

import inspect
import itertools
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from numbagrad import distributed
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.random_state import default_generator
from numbagrad.core.tensor import Tensor
from numbagrad.hapi.callback import Callback, Folder, LRScheduler, ModelCheckpoint, positive
from numbagrad.hapi.model_summary import InputSize, ModelSummary, summary
from numbagrad.hapi.plateaus import EarlyStopping
from numbagrad.hapi.progress import ProgBarLogger
from numbagrad.hapi.steps import Steps
from numbagrad.io import (
    DataLoader,
    Dataset,
    DistributedBatchSampler,
    IterableDataset,
    TensorDataset,
)
from numbagrad.io.randomness import shuffler
from numbagrad.nn import Layer
from numbagrad.ops.create.creation import to_tensor
from numbagrad.static import InputSpec
from numbagrad.utils.nests import flatten, listed

Data: TypeAlias = "Dataset[Any] | Iterable[Any]"
Callbacks: TypeAlias = Callback | Sequence[Callback] | None
Specs: TypeAlias = InputSpec | Sequence[InputSpec] | Mapping[str, InputSpec] | None


def _batches(
    data: Any, batch_size: int, workers: int, shuffle: bool = False, drop_last: bool = False
) -> Iterable[Any]:
    if hasattr(data, "__array__") and not isinstance(data, Dataset):
        rows = data if isinstance(data, Tensor) else np.asarray(data)
        if isinstance(rows, Tensor) or rows.dtype != object:  # objects are ready batches
            data = TensorDataset([rows])
    if isinstance(data, IterableDataset):
        return DataLoader(data, batch_size=batch_size, drop_last=drop_last, num_workers=workers)
    if isinstance(data, Dataset):
        sampler = DistributedBatchSampler(data, batch_size, shuffle=shuffle, drop_last=drop_last)
        return DataLoader(data, batch_sampler=sampler, num_workers=workers)
    if not isinstance(data, Iterable):
        raise TypeError(f"Model: expected a Dataset or batches, got {type(data).__name__}")
    return data


def _length(batches: Any, limit: int | None = None) -> int | None:
    try:
        return min(len(batches), limit or len(batches))
    except (TypeError, ValueError):  # a stream
        return None


def _reshuffle(batches: Any) -> None:
    """Draw the next pass's order from the random state; the first rank's, if there are several."""
    sampler, ranks = getattr(batches, "batch_sampler", None), distributed.get_world_size()
    if type(sampler) is DistributedBatchSampler and sampler.shuffle and sampler.nranks == ranks:
        drawn = to_tensor(shuffler(default_generator).randint(1 << 30), place="cpu")
        distributed.broadcast(drawn, 0)
        sampler.set_epoch(int(drawn))


class _LossOverPass:
    """The batches' losses: their total if each is a sum, or else their mean, weighted by size."""

    def __init__(self, loss: Any) -> None:
        self._adds = getattr(loss, "reduction", None) == "sum"
        self._totals, self._samples = np.zeros(1), 0

    def add(self, losses: list[float], size: int) -> list[float]:
        if size:  # the mean of an empty batch is nan
            self._totals = self._totals + np.multiply(losses, 1 if self._adds else size)
            self._samples += size
        divisor = 1 if self._adds else self._samples
        return (self._totals / divisor).tolist() if self._samples else losses


def _notify(callbacks: list[Callback], event: str, *arguments: Any) -> None:
    for callback in callbacks:
        getattr(callback, f"on_{event}")(*arguments)


def _specs(given: Specs, order: Sequence[str]) -> list[InputSpec]:
    specs = [given[x] for x in order if x in given] if isinstance(given, Mapping) else listed(given)
    for spec in specs:
        if not isinstance(spec, InputSpec):
            raise TypeError(f"Model: expected an InputSpec, got {type(spec).__name__}")
    return specs


class Model(Steps):
    """A network with loops to train it, evaluate it and predict with it. Call ``prepare`` first.

    Of a batch's fields, the first go to the network: as many as ``inputs`` describes, or else as
    many as its ``forward`` has parameters. The rest are labels. Under ``mpiexec``, the ranks share
    the batches of a ``Dataset``.
    """

    def __init__(self, network: Layer, inputs: Specs = None, labels: Specs = None) -> None:
        super().__init__(network)
        parameters = inspect.signature(network.forward).parameters.values()
        names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
        self._inputs, self._labels = _specs(inputs, names), _specs(labels, names)
        self._input_count = len(self._inputs or names) or 1
        self.stop_training = False

    def fit(
        self,
        train_data: Data | None = None,
        eval_data: Data | None = None,
        batch_size: int | Sequence[int] = 1,
        epochs: int = 1,
        eval_freq: int = 1,
        log_freq: int = 10,
        save_dir: Folder = None,
        save_freq: int = 1,
        verbose: int = 2,
        drop_last: bool = False,
        shuffle: bool = True,
        num_workers: int = 0,
        callbacks: Callbacks = None,
        accumulate_grad_batches: int = 1,
        num_iters: int | None = None,
    ) -> None:
        """Train, and evaluate on ``eval_data`` after the first epoch and every ``eval_freq``.

        Data is a ``Dataset``, an array with a sample in each row, or a source of ready batches such
        as a ``DataLoader``. A pair of batch sizes is for training and evaluation. ``num_iters``, a
        number of batches, replaces ``epochs``, or only limits them if the data has no length. A
        ``ProgBarLogger``, a ``ModelCheckpoint`` and an ``LRScheduler`` join ``callbacks``, unless
        it has their kind.
        """
        self._trainers()
        sizes = listed(batch_size)
        if len(sizes) not in (1, 2):
            raise ValueError(f"fit: batch_size must be one size or two, got {batch_size}")
        accumulate = positive("fit: accumulate_grad_batches", accumulate_grad_batches)
        eval_freq = positive("fit: eval_freq", eval_freq)
        left = None if num_iters is None else positive("fit: num_iters", num_iters)
        batches = _batches(train_data, sizes[0], num_workers, shuffle, drop_last)
        held_out = None if eval_data is None else _batches(eval_data, sizes[-1], num_workers)
        if steps := _length(batches, left):
            epochs = epochs if left is None else -(-left // steps)
        defaults = [ModelCheckpoint(save_freq, save_dir), LRScheduler()]
        chosen = self._enlist(callbacks, log_freq, verbose, defaults, epochs, steps)
        for stopper in (each for each in chosen if isinstance(each, EarlyStopping)):
            stopper.save_dir = save_dir or stopper.save_dir
            if held_out is None:
                warnings.warn("fit: EarlyStopping does nothing without eval_data", stacklevel=2)
        self.stop_training, logs = False, {}
        self._clear_gradients()  # an interrupted fit may have left some
        _notify(chosen, "train_begin", None)
        for epoch in range(epochs):
            if left == 0 or self._must_stop():
                break
            _reshuffle(batches)
            _notify(chosen, "epoch_begin", epoch, None)
            if self._must_stop():
                break
            logs = self._run("train", batches, chosen, left, accumulate)[0]
            left = left and left - logs["step"] - 1
            _notify(chosen, "epoch_end", epoch, logs)
            if held_out is not None and epoch % eval_freq == 0:
                self._assess("eval", held_out, chosen)
        _notify(chosen, "train_end", logs)
        distributed.barrier()  # so that every rank finds what the first has saved

    def evaluate(
        self,
        eval_data: Data,
        batch_size: int = 1,
        log_freq: int = 10,
        verbose: int = 2,
        num_workers: int = 0,
        callbacks: Callbacks = None,
        num_iters: int | None = None,
    ) -> dict[str, Any]:
        """The ``"loss"`` and each metric over all the data, by name.

        The batches' losses are averaged, weighted by their sizes. Those of a layer with
        ``reduction="sum"`` are added.
        """
        limit = None if num_iters is None else positive("evaluate: num_iters", num_iters)
        batches = _batches(eval_data, batch_size, num_workers)
        logs = self._assess("eval", batches, self._enlist(callbacks, log_freq, verbose), limit)[0]
        return {name: logs[name] for name in self._result_names()}

    def predict(
        self,
        test_data: Data,
        batch_size: int = 1,
        num_workers: int = 0,
        stack_outputs: bool = False,
        verbose: int = 1,
        callbacks: Callbacks = None,
    ) -> list[Any]:
        """For each of the network's outputs, a tuple of an array per batch, or those joined."""
        batches = _batches(test_data, batch_size, num_workers)
        by_batch = self._assess("predict", batches, self._enlist(callbacks, 2, verbose))[1]
        outputs = list(zip(*by_batch, strict=True))
        if stack_outputs:
            return [np.concatenate([np.atleast_1d(x) for x in parts]) for parts in outputs]
        return outputs

    def summary(
        self, input_size: InputSize | None = None, dtype: DTypeLike | None = None
    ) -> ModelSummary:
        """``summary`` of the network, by default for the ``inputs`` that describe it."""
        return summary(self.network, input_size or self._inputs or None, dtype)

    def _must_stop(self) -> bool:
        """Whether any rank has set ``stop_training``, since all must end together."""
        if self._replica is not None:
            votes = to_tensor(int(self.stop_training), place="cpu")
            distributed.all_reduce(votes)
            self.stop_training = bool(votes)
        return self.stop_training

    def _result_names(self) -> list[str]:
        names = [name for metric in self._metrics for name in listed(metric.name())]
        return names if self._loss is None else ["loss", *names]

    def _enlist(
        self,
        given: Callbacks,
        log_freq: int,
        verbose: int,
        defaults: Sequence[Callback] = (),
        epochs: int | None = None,
        steps: int | None = None,
    ) -> list[Callback]:
        """The callbacks of a run, told about it."""
        chosen: list[Callback] = listed(given)
        for each in chosen:
            if not isinstance(each, Callback):
                raise TypeError(f"Model: expected a Callback, got {each!r:.60}")
        if verbose and not any(isinstance(each, ProgBarLogger) for each in chosen):
            chosen.insert(0, ProgBarLogger(log_freq, verbose))
        chosen += [x for x in defaults if not any(isinstance(each, type(x)) for each in chosen)]
        params = {"batch_size": None, "epochs": epochs, "steps": steps, "verbose": verbose}
        for each in chosen:
            each.set_model(self)
            each.set_params({**params, "metrics": self._result_names()})
        return chosen

    def _assess(
        self, mode: str, batches: Iterable[Any], callbacks: list[Callback], limit: int | None = None
    ) -> tuple[dict[str, Any], list[Any]]:
        names = {"metrics": self._result_names()} if mode == "eval" else {}
        _notify(callbacks, f"{mode}_begin", {"steps": _length(batches, limit), **names})
        logs, outputs = self._run(mode, batches, callbacks, limit)
        _notify(callbacks, f"{mode}_end", logs)
        return logs, outputs

    def _run(
        self,
        mode: str,
        batches: Iterable[Any],
        callbacks: list[Callback],
        limit: int | None,
        accumulate: int = 1,
    ) -> tuple[dict[str, Any], list[Any]]:
        """One pass: its last logs, and each batch's predictions."""
        logs: dict[str, Any] = {}
        outputs, last = [], _length(batches, limit) or limit
        sampler, seen = getattr(batches, "batch_sampler", None), 0
        ranks = sampler.nranks if isinstance(sampler, DistributedBatchSampler) else 1
        shared = len(sampler.dataset) if sampler and ranks > 1 and mode != "train" else None
        update, loss = True, _LossOverPass(self._loss)
        self._reset_metrics()
        for step, batch in enumerate(itertools.islice(batches, limit)):
            fields = flatten(batch)
            inputs, labels = fields[: self._input_count], fields[self._input_count :]
            _notify(callbacks, f"{mode}_batch_begin", step, logs)
            self._unseen = None if shared is None else shared - seen
            size = min(len(fields[0]) * ranks, self._unseen or sys.maxsize)
            try:
                if mode == "train":
                    update = (step + 1) % accumulate == 0 or step + 1 == last
                    logs |= self._named(self.train_batch(inputs, labels, update))
                elif mode == "eval":
                    logs |= self._named(self.eval_batch(inputs, labels))
                    if self._loss is not None:
                        logs["loss"] = loss.add(logs["loss"], size)
                else:
                    outputs.append(self.predict_batch(inputs))
            finally:
                self._unseen, seen = None, seen + size
            logs |= {"step": step, "batch_size": size}
            _notify(callbacks, f"{mode}_batch_end", step, logs)
            if mode == "train" and self._must_stop():
                break
        if not update:  # the last batch was not known for the last
            self._update()
        self._reset_metrics()
        if not logs and mode != "predict":
            raise ValueError(f"Model: the {mode} data gave no batch; a generator lasts one pass")
        return logs, outputs

    def _named(self, results: Any) -> dict[str, Any]:
        values = [value for metric in self._metrics for value in listed(metric.accumulate())]
        if self._loss is not None:
            values.insert(
                0, [float(np.mean(loss)) for loss in (results[0] if self._metrics else results)]
            )
        return dict(zip(self._result_names(), values, strict=True))

    def _reset_metrics(self) -> None:
        for metric in self._metrics:
            metric.reset()
