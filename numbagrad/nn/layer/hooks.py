"""Functions that run around a layer's ``forward``."""

from __future__ import annotations

import warnings
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from numbagrad.nn.layer.layers import Layer


# The function, whether it takes keywords, and whether it is called after a failure too.
Hook: TypeAlias = tuple[Callable[..., Any], bool, bool]
Hooks: TypeAlias = OrderedDict[object, Hook]


def call_with_hooks(layer: Layer, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A hook may add or remove hooks; that counts from the next call."""
    output, after = None, iter(list(layer._forward_post_hooks.values()))

    def run_after(hook: Hook) -> Any:
        function, with_kwargs, _ = hook
        return function(layer, inputs, *[kwargs] * with_kwargs, output)

    try:
        for hook in list(layer._forward_pre_hooks.values()):
            inputs, kwargs = _run_before(hook, layer, inputs, kwargs)
        output = layer.forward(*inputs, **kwargs)
        for hook in after:
            result = run_after(hook)
            output = output if result is None else result
    except Exception:
        for hook in (hook for hook in after if hook[2]):
            try:
                run_after(hook)
            except Exception as error:
                warnings.warn(f"an always_call hook also failed: {error!r}", stacklevel=3)
        raise
    return output


def _run_before(
    hook: Hook, layer: Layer, inputs: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    function, with_kwargs, _ = hook
    result = function(layer, inputs, *[kwargs] * with_kwargs)
    if result is None:
        return inputs, kwargs
    if not with_kwargs:
        return result if isinstance(result, tuple) else (result,), kwargs
    if not isinstance(result, tuple) or len(result) != 2:
        raise RuntimeError(
            f"a pre-hook with kwargs must return None or (inputs, kwargs), got {result!r:.60}"
        )
    return result
