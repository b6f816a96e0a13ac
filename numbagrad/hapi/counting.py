"""Counting a network's arithmetic by Paddle's rules, so that the figures can be compared."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numbagrad import nn
from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.interceptors import intercepting
from numbagrad.hapi.model_summary import blank_input
from numbagrad.hapi.products import ProductCounter, convolution_cost, transposed_cost
from numbagrad.hapi.trial import check_layer, layer_table, own_parameter_count, shapes_of, watch
from numbagrad.nn.layer.rnn_cells import StandardCell


def _convolution(layer: Any, x: Tensor, y: Tensor) -> int:
    return convolution_cost(layer.weight, layer.bias)


def _transposed(layer: Any, x: Tensor, y: Tensor) -> int:
    return transposed_cost(layer.weight, layer.bias, layer._groups)


def _adaptive_mean(layer: Any, x: Tensor, y: Tensor) -> int:
    return math.prod(old // new for old, new in zip(x.shape, y.shape, strict=True)) + 1


_COST_PER_OUTPUT: dict[tuple[type, ...], Callable[[Any, Tensor, Tensor], int]] = {
    (nn.Conv1D, nn.Conv2D, nn.Conv3D): _convolution,
    (nn.Conv1DTranspose, nn.Conv2DTranspose, nn.Conv3DTranspose): _transposed,
    (nn.AdaptiveAvgPool1D, nn.AdaptiveAvgPool2D, nn.AdaptiveAvgPool3D): _adaptive_mean,
    (nn.Linear,): lambda layer, x, y: x.shape[-1],
    (nn.BatchNorm, nn.BatchNorm2D): lambda layer, x, y: 2,
    (nn.AvgPool1D, nn.AvgPool2D, nn.AvgPool3D, nn.LeakyReLU): lambda layer, x, y: 1,
    (nn.ReLU, nn.ReLU6, nn.Dropout): lambda layer, x, y: 0,
}
_RULES = {kind: rule for kinds, rule in _COST_PER_OUTPUT.items() for kind in kinds}


def _by_custom_rule(rule: Callable[..., Any], layer: Any, inputs: Any, output: Any) -> int:
    layer.total_ops = 0
    try:
        rule(layer, inputs, output)
        return int(layer.total_ops)
    finally:
        del layer.total_ops


@named_in_errors
def flops(
    net: nn.Layer,
    input_size: Sequence[int],
    custom_ops: Mapping[type[nn.Layer], Callable[..., Any]] | None = None,
    print_detail: bool = False,
) -> int:
    """Print and return the operations of one forward pass; a multiply-add counts as one.

    A layer with no rule of Paddle's counts the matrix products, convolutions, attention and
    recurrences that it runs. If it has none of those and no sublayers, its kind is named.
    ``custom_ops`` gives a class a ``rule(layer, inputs, output)``, which adds to
    ``layer.total_ops`` what the layer computes outside its sublayers.
    """
    check_layer(net)
    rows: list[Sequence[Any]] = []
    uncounted: set[str] = set()
    custom = custom_ops or {}
    products = [0]  # of each layer that is running, outside its sublayers

    def add_products(cost: int) -> None:
        products[-1] += cost

    def begin(layer: nn.Layer, inputs: tuple[Any, ...]) -> None:
        products.append(0)

    def count(layer: nn.Layer, inputs: tuple[Any, ...], output: Any) -> None:
        kind, cost = type(layer), products[-1]
        if kind in custom:
            cost = _by_custom_rule(custom[kind], layer, inputs, output)
        elif kind in _RULES:
            cost = int(output.size) * _RULES[kind](layer, inputs[0], output)
        elif not cost and not layer.sublayers():
            uncounted.add(kind.__name__)
        products.pop()  # last, since a custom rule may itself multiply
        if layer.sublayers() and not cost:
            return
        shapes = shapes_of(inputs[0] if inputs else None), shapes_of(output)
        rows.append((layer.full_name(), *shapes, own_parameter_count(layer), cost))

    # A hook on a built-in cell would make its recurrence run, and be listed, a step at a time.
    layers = [x for x in net.sublayers() if type(x) in custom or not isinstance(x, StandardCell)]
    layers, counter = [net, *layers], ProductCounter(add_products)
    with contextlib.ExitStack() as undo:
        for layer in layers:
            undo.callback(layer.register_forward_pre_hook(begin, prepend=True).remove)
        undo.enter_context(intercepting(counter))
        watch(net, [blank_input(input_size)], layers, count)
    if print_detail:
        print(
            layer_table([("Layer Name", "Input Shape", "Output Shape", "Params", "Flops"), *rows])
        )
    if uncounted:
        print(f"Counted as zero, for want of a rule: {', '.join(sorted(uncounted))}")
    total: int = sum(row[-1] for row in rows)
    print(f"Total Flops: {total}  Total Params: {sum(int(x.size) for x in net.parameters())}")
    return total
