"""The part of ``Model`` that handles one batch, and its files."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagrad import amp, distributed
from numbagrad.backend import dtypes
from numbagrad.checkpoint.files import load, save_together
from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import one_of
from numbagrad.dispatch.grad_mode import no_grad
from numbagrad.distributed.parallel import DataParallel
from numbagrad.hapi.trial import check_layer
from numbagrad.metric import Metric
from numbagrad.nn import Layer
from numbagrad.nn.parameter import Parameter
from numbagrad.ops.create.creation import to_tensor
from numbagrad.ops.shape.joining import concat
from numbagrad.optimizer import Optimizer
from numbagrad.utils.nests import listed

_CASTING_KEYS = ("custom_white_list", "custom_black_list")
_SCALING_KEYS = (
    "init_loss_scaling",
    "incr_ratio",
    "decr_ratio",
    "incr_every_n_steps",
    "decr_every_n_nan_or_inf",
    "use_dynamic_loss_scaling",
)


def _tensors(batch: Any) -> list[Tensor]:
    return [to_tensor(x) for x in listed(batch)]


def _arrays(values: Any) -> list[NDArray[Any]]:
    return [x.numpy() if isinstance(x, Tensor) else np.asarray(x) for x in listed(values)]


def _precision(configs: Any) -> tuple[dict[str, Any], amp.GradScaler]:
    """The arguments of ``auto_cast``, and the scaler."""
    given: dict[str, Any] = (
        dict(configs) if configs and isinstance(configs, Mapping) else {"level": configs or "O0"}
    )
    level = one_of("the level of amp_configs", given.pop("level", "O1"), ["O0", "O1", "O2"])
    for key in given:
        one_of("a key of amp_configs", key, _CASTING_KEYS + _SCALING_KEYS)
    lists = {key: given.pop(key) for key in _CASTING_KEYS if key in given}
    return {"level": level, **lists}, amp.GradScaler(level != "O0", **given)


class Steps:
    def __init__(self, network: Layer) -> None:
        check_layer(network)
        self.network, self.mode = network, "train"
        self._replica: Layer | None = None
        if distributed.init_parallel_env():
            self._replica = DataParallel(network)
        self._unseen: int | None = None  # samples still to come, while ranks share an evaluation
        self.prepare()

    @named_in_errors
    def prepare(
        self,
        optimizer: Optimizer | None = None,
        loss: Callable[..., Any] | None = None,
        metrics: Metric | Sequence[Metric] | None = None,
        amp_configs: str | Mapping[str, Any] | None = None,
    ) -> None:
        """Choose the optimizer, the loss and the metrics.

        ``loss(*outputs, *labels)`` gives a tensor, or a list of them to be added. ``amp_configs``
        is a level of float16 training, or a dict of ``level``, the two custom lists of
        ``auto_cast``, and settings of ``GradScaler``.
        """
        if optimizer is not None and not hasattr(optimizer, "step"):
            raise TypeError(f"optimizer must be an Optimizer, got {type(optimizer).__name__}")
        if loss is not None and not callable(loss):
            raise TypeError(f"loss must be callable, got {type(loss).__name__}")
        for metric in listed(metrics):
            if not isinstance(metric, Metric):
                raise TypeError(f"metrics must be of class Metric, got {type(metric).__name__}")
        self._casting, self._scaler = _precision(amp_configs)
        self._optimizer, self._loss = optimizer, loss
        self._metrics: list[Metric] = listed(metrics)
        if self._casting["level"] == "O2":
            amp.decorate(self.network, optimizer, "O2")

    def parameters(self, include_sublayers: bool = True) -> list[Parameter]:
        """The network's parameters."""
        return self.network.parameters(include_sublayers)

    def _forward(self, mode: str, inputs: Any) -> list[Any]:
        self.mode, level = mode, self._casting["level"]
        network = self.network if self._replica is None or mode != "train" else self._replica
        if mode == "train":
            network.train()
        else:
            network.eval()
        if level == "O0" or (level == "O1" and mode != "train"):
            return listed(network(*_tensors(inputs)))
        with amp.auto_cast(**self._casting):
            outputs = listed(network(*_tensors(inputs)))
        return [
            x.astype("float32") if isinstance(x, Tensor) and x.dtype in dtypes.HALVES else x
            for x in outputs
        ]

    def _of_all_ranks(self, tensors: list[Tensor]) -> list[Tensor]:
        """Every rank's part of a shared batch, less the samples that only filled the last one."""
        if self._unseen is None:
            return tensors
        parts: list[list[Tensor]] = [[] for _ in tensors]
        for found, x in zip(parts, tensors, strict=True):
            distributed.all_gather(found, x)
        return [concat(found)[: self._unseen] for found in parts]

    def _results(self, losses: list[Tensor], judged: list[Any]) -> Any:
        with no_grad():
            scores = [metric.update(*_arrays(metric.compute(*judged))) for metric in self._metrics]
        return (_arrays(losses), scores) if losses and scores else _arrays(losses) or scores

    def _trainers(self) -> tuple[Optimizer, Callable[..., Any]]:
        if self._optimizer is None or self._loss is None:
            raise RuntimeError("Model: call prepare with an optimizer and a loss before training")
        return self._optimizer, self._loss

    def train_batch(self, inputs: Any, labels: Any = None, update: bool = True) -> Any:
        """One step; without ``update``, the gradients only add up.

        Returns the list of losses as arrays. If there are metrics, it returns that and a list of
        what each one's ``update`` gave.
        """
        loss = self._trainers()[1]
        judged = self._forward("train", inputs) + _tensors(labels)
        losses = listed(loss(*judged))
        self._scaler.scale(sum(losses[1:], losses[0])).backward()
        if update:
            self._update()
        return self._results(losses, judged)

    def _update(self) -> None:
        self._scaler.step(self._trainers()[0])
        self._scaler.update()
        self._clear_gradients()

    def _clear_gradients(self) -> None:
        self.network.clear_gradients()
        self._trainers()[0].clear_grad()  # it may also train the loss's own parameters

    @no_grad()
    def eval_batch(self, inputs: Any, labels: Any = None) -> Any:
        """Like ``train_batch``, in eval mode and with no step. With no loss, only the metrics."""
        judged = self._of_all_ranks(self._forward("eval", inputs) + _tensors(labels))
        return self._results([] if self._loss is None else listed(self._loss(*judged)), judged)

    @no_grad()
    def predict_batch(self, inputs: Any) -> list[NDArray[Any]]:
        """The network's outputs in eval mode, as a list of arrays."""
        return _arrays(self._of_all_ranks(self._forward("test", inputs)))

    def save(self, path: str | os.PathLike[str], training: bool = True) -> None:
        """Write ``path.pdparams``, and ``.pdopt`` and ``.pdscaler`` where there is such state.

        They replace the old files together: after an error or Ctrl-C, all are old or all are new.
        Only the first rank writes. ``training=False``, Paddle's export of a static graph, raises.
        """
        if not training:
            raise NotImplementedError("Model.save: training=False needs static graphs")
        stem = os.fspath(path)
        if not os.path.basename(stem):
            raise ValueError(f"Model.save: path must end in a name, got {stem!r}")
        if distributed.get_rank() == 0:
            states: dict[str, Any] = {f"{stem}.pdparams": self.network.state_dict()}
            for suffix, owner in {".pdopt": self._optimizer, ".pdscaler": self._scaler}.items():
                state = {} if owner is None else owner.state_dict()
                if state or os.path.exists(stem + suffix):  # old state would not suit these weights
                    states[stem + suffix] = state
            save_together(states)

    def load(
        self,
        path: str | os.PathLike[str],
        skip_mismatch: bool = False,
        reset_optimizer: bool = False,
    ) -> None:
        """Read what ``save`` wrote; the optimizer's state too, unless ``reset_optimizer``.

        A parameter that is missing or has another shape is an error. With ``skip_mismatch`` it
        keeps its value, with a warning, and the optimizer's state is not read.
        """
        stem = os.fspath(path).removesuffix(".pdparams").removesuffix(".pdopt")
        saved, own = load(f"{stem}.pdparams"), self.network.state_dict()
        for key, x in own.items():
            if key not in saved or list(saved[key].shape) != x.shape:
                found = f"shape {list(saved[key].shape)}" if key in saved else "nothing"
                problem = f"Model.load: {key} has shape {x.shape}, but the file has {found} for it"
                if not skip_mismatch:
                    raise ValueError(problem)
                warnings.warn(problem, stacklevel=2)
                saved.pop(key, None)
                reset_optimizer = True
        owners = {".pdopt": None if reset_optimizer else self._optimizer, ".pdscaler": self._scaler}
        states = [
            (owner, load(stem + suffix))
            for suffix, owner in owners.items()
            if owner is not None and os.path.exists(stem + suffix)
        ]
        self.network.load_state_dict(saved, strict=False)
        for owner, state in states:
            if state:
                owner.load_state_dict(state)
