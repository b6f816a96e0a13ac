"""Functions that run around a layer's ``forward``."""

from __future__ import annotations

import warnings
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from numbagrad.nn.layer import Layer


class Hook(NamedTuple):
    function: Callable[..., Any]
    with_kwargs: bool = False
    always_call: bool = False


Hooks: TypeAlias = OrderedDict[object, Hook]


class HookRemoveHelper:
    """What registering a hook on a layer returns."""

    def __init__(self, hooks: Hooks, hook: Hook, prepend: bool = False) -> None:
        if not callable(hook.function):
            raise TypeError(f"a hook must be callable, got {type(hook.function).__name__}")
        self._hooks, self._key = hooks, object()  # a number could recur in an unpickled layer
        hooks[self._key] = hook
        hooks.move_to_end(self._key, last=not prepend)

    def remove(self) -> None:
        """Take the hook off, if it is still on."""
        self._hooks.pop(self._key, None)


def call_with_hooks(layer: Layer, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A hook may add or remove hooks; that counts from the next call."""
    output, after = None, iter(list(layer._forward_post_hooks.values()))

    def run_after(hook: Hook) -> Any:
        return hook.function(layer, inputs, *[kwargs] * hook.with_kwargs, output)

    try:
        for hook in list(layer._forward_pre_hooks.values()):
            inputs, kwargs = _run_before(hook, layer, inputs, kwargs)
        output = layer.forward(*inputs, **kwargs)
        for hook in after:
            result = run_after(hook)
            output = output if result is None else result
    except Exception:
        for hook in (hook for hook in after if hook.always_call):
            try:
                run_after(hook)
            except Exception as error:
                warnings.warn(f"an always_call hook also failed: {error!r}", stacklevel=3)
        raise
    return output


def _run_before(
    hook: Hook, layer: Layer, inputs: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    result = hook.function(layer, inputs, *[kwargs] * hook.with_kwargs)
    if result is None:
        return inputs, kwargs
    if not hook.with_kwargs:
        return result if isinstance(result, tuple) else (result,), kwargs
    if not isinstance(result, tuple) or len(result) != 2:
        raise RuntimeError(
            f"a pre-hook with kwargs must return None or (inputs, kwargs), got {result!r:.60}"
        )
    return result
