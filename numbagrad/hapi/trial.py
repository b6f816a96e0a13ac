"""Running a network once, to watch its layers, and leaving no trace of that."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from numbagrad.core.random_state import default_generator
from numbagrad.dispatch.grad_mode import no_grad
from numbagrad.nn.layer.layers import Layer
from numbagrad.utils.tables import table


def check_layer(net: Any) -> None:
    if not isinstance(net, Layer):
        raise TypeError(f"the network must be a Layer, got {type(net).__name__}")


@contextlib.contextmanager
def _state_kept(layer: Layer) -> Iterator[None]:
    # Running statistics are frozen parameters with one axis; frozen weights are too large to copy.
    statistics = [x for x in layer.parameters(False) if x.stop_gradient and x.ndim <= 1]
    copies = [(x, x.inplace_version, x.clone()) for x in (*statistics, *layer.buffers(False))]
    training, buffers = layer.training, dict(layer._buffers)
    try:
        yield
    finally:
        layer.training = training
        for name, x in buffers.items():
            layer._buffers[name] = x
        for x, version, copy in copies:
            if x.inplace_version != version:
                x.set_value(copy)


def watch(
    net: Layer,
    inputs: Sequence[Any],
    layers: Sequence[Layer],
    hook: Callable[[Layer, tuple[Any, ...], Any], None],
) -> None:
    """Call ``net`` in eval mode, with ``hook(layer, inputs, output)`` after each of ``layers``."""
    with contextlib.ExitStack() as undo:
        undo.enter_context(no_grad())
        undo.enter_context(default_generator._replaying(default_generator.get_state()))
        for layer in net.sublayers(include_self=True):
            undo.enter_context(_state_kept(layer))
        for layer in layers:
            undo.callback(layer.register_forward_post_hook(hook).remove)
        net.eval()
        net(*inputs)


def layer_table(rows: Sequence[Sequence[Any]]) -> str:
    """A name, two shapes and some counts for each layer, closed by a rule."""
    text = table(rows, text_columns=range(3))
    return f"{text}\n{text.splitlines()[1]}"


def shapes_of(value: Any) -> Any:
    """Shapes, nested as the tensors are."""
    if isinstance(value, dict):
        return {key: shapes_of(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [shapes_of(item) for item in value]
    return list(value.shape) if hasattr(value, "shape") else None


def own_parameter_count(layer: Layer) -> int:
    return sum(int(x.size) for x in layer.parameters(include_sublayers=False))
