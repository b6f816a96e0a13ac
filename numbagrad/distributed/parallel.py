"""A copy of a model on each rank, all of which get the same gradients."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from numbagrad.communication.collectives import copy_from_rank, describe
from numbagrad.communication.world import Group, main_channel
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_real
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.distributed.reducer import Reducer, copied
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.layer.state import IncompatibleKeys

if TYPE_CHECKING:
    from numbagrad.communication.channel import Channel


def _as_bytes(what: str, megabytes: Any) -> float:
    size = as_real(f"DataParallel: {what}", megabytes)
    if not size >= 0:
        raise ValueError(f"DataParallel: {what} cannot be negative, got {size}")
    return size * 2**20


def _copy_from_first_rank(channel: Channel, state: dict[str, Tensor]) -> None:
    channel.run(channel.meet, f"DataParallel of a model with {len(state)} tensors")
    for name, x in state.items():
        action = f"DataParallel of a model whose {name} is {describe(x)}"
        copy_from_rank(channel, action, x, 0, at_once=True)


class DataParallel(Layer):
    """Calls ``layers``, and averages its gradients over the ranks during each backward pass.

    All ranks start from rank 0's parameters and buffers. Gradients travel in buckets of
    ``comm_buffer_size`` MiB; the last, which backward cannot hide, has ``last_comm_buffer_size``.
    A parameter that only some ranks use is an error, unless ``find_unused_parameters``. The state
    dict is that of ``layers``. In a process that runs alone, this only calls ``layers``.
    """

    def __init__(
        self,
        layers: Layer,
        strategy: None = None,
        comm_buffer_size: float = 25,
        last_comm_buffer_size: float = 1,
        find_unused_parameters: bool = False,
        group: Group | None = None,
    ) -> None:
        if not isinstance(layers, Layer):
            raise TypeError(f"DataParallel: layers must be a Layer, got {type(layers).__name__}")
        if strategy is not None:
            raise ValueError("DataParallel: strategy must be None; mpiexec sets up the ranks")
        limit = _as_bytes("comm_buffer_size", comm_buffer_size)
        last_limit = _as_bytes("last_comm_buffer_size", last_comm_buffer_size)
        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers, self.find_unused_parameters = layers, bool(find_unused_parameters)
        self._syncs = True
        self._reducer: Reducer | None = None
        channel = main_channel("DataParallel", group)
        if channel is not None:
            parameters: dict[str, Tensor] = dict(layers.named_parameters())
            _copy_from_first_rank(channel, {**parameters, **dict(layers.named_buffers())})
            self._reducer = Reducer(parameters, (limit, last_limit), self.find_unused_parameters)

    def __getstate__(self) -> dict[str, Any]:
        settings = self._reducer and self._reducer.settings_of_copy()
        return {**super().__getstate__(), "_reducer": settings}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(settings := state["_reducer"], tuple):
            self._reducer = copied(*settings)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._reducer is not None and is_recording():
            self._reducer.enabled = self._syncs
            self._follow_parameters(self._reducer)
        return self._layers(*inputs, **kwargs)

    def _follow_parameters(self, reducer: Reducer) -> None:
        """A layer may have been added or replaced, and would otherwise differ between ranks."""
        parameters: dict[str, Tensor] = dict(self._layers.named_parameters())
        known = set(map(id, reducer.parameters.values()))
        if new := {name: x for name, x in parameters.items() if id(x) not in known}:
            _copy_from_first_rank(reducer.main, new)
        reducer.parameters = parameters
        reducer.watch()

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """After a forward pass in this block, backward adds to this rank's gradients alone.

        The next ordinary pass averages all that has been added up.
        """
        outer, self._syncs = self._syncs, False
        try:
            yield
        finally:
            self._syncs = outer

    def state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        *args: Any,
        **kwargs: Any,
    ) -> dict[str, Tensor]:
        """That of the wrapped layer, so a checkpoint serves with or without the wrapper."""
        return self._layers.state_dict(
            destination, include_sublayers, structured_name_prefix, *args, **kwargs
        )

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> IncompatibleKeys:
        """That of the wrapped layer. Every rank must load the same values."""
        return self._layers.set_state_dict(state_dict, use_structured_name)

    set_dict = load_dict = set_state_dict

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> IncompatibleKeys:
        """That of the wrapped layer."""
        return self._layers.load_state_dict(state_dict, strict, assign)
