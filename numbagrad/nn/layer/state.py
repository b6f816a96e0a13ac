"""Gathering a layer's state, and copying saved values back into it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from numbagrad.backend.dtypes import bfloat16
from numbagrad.core.tensor import Tensor
from numbagrad.nn.parameter import plan_move
from numbagrad.ops.convert.dlpack import from_dlpack
from numbagrad.ops.create.creation import to_tensor

if TYPE_CHECKING:
    from numbagrad.nn.layer.layers import Layer


class IncompatibleKeys(NamedTuple):
    """The keys that a state dict lacked, and those that the layer had no use for."""

    missing_keys: list[str]
    unexpected_keys: list[str]


def gather_state(
    layer: Layer,
    state: dict[str, Tensor],
    prefix: str = "",
    deep: bool = True,
    use_hooks: bool = False,
    keep_vars: bool = True,
    above: tuple[int, ...] = (),
) -> dict[str, Tensor]:
    for name, x in {**layer._parameters, **layer._buffers}.items():
        if x is not None and name not in layer._non_persistable_buffer_names_set:
            state[prefix + name] = x if keep_vars else x.detach()
    above = (*above, id(layer))
    for name, below in layer._sub_layers.items() if deep else ():
        if below is not None and id(below) not in above:
            state = gather_state(
                below, state, f"{prefix}{name}.", True, use_hooks, keep_vars, above
            )
    for hook in list(layer._state_dict_hooks.values()) if use_hooks else ():
        result = hook[0](state)
        state = state if result is None else result
    return state


def compare_keys(own: Mapping[str, Tensor], given: Mapping[str, Any]) -> IncompatibleKeys:
    if not hasattr(given, "keys"):
        raise TypeError(f"expected a dict of values by path, got {type(given).__name__}")
    return IncompatibleKeys([k for k in own if k not in given], [k for k in given if k not in own])


def copy_state(own: Mapping[str, Tensor], given: Mapping[str, Any], assign: bool = False) -> None:
    """Every value is checked and converted before the first is written."""
    staged = [(x, _converted(key, x, given[key], assign)) for key, x in own.items() if key in given]
    if assign:
        for commit in [plan_move(x, value.place, value.dtype) for x, value in staged]:
            commit()
    for x, value in staged:
        x.set_value(value)


def _converted(key: str, x: Tensor, value: Any, assign: bool) -> Tensor:
    if isinstance(value, np.ndarray) and value.dtype == np.uint16 and x.is_floating_point():
        value = value.view(bfloat16.numpy)  # as Paddle hands bfloat16 to NumPy
    elif hasattr(value, "__dlpack__") and not isinstance(value, Tensor | np.ndarray):
        # Another library's tensor, which cannot pass through NumPy if it is bfloat16.
        value = from_dlpack(value.detach() if hasattr(value, "detach") else value)
    like = value if assign and isinstance(value, Tensor) and value.is_floating_point() else x
    try:
        copy = to_tensor(value, like.dtype, like.place)
    except (TypeError, ValueError, OverflowError) as error:
        raise type(error)(f"{key}: {vars(error).get('_reason', error)}") from None
    if copy.shape != x.shape:
        raise ValueError(f"{key} has shape {x.shape}, but got {copy.shape}")
    return copy
