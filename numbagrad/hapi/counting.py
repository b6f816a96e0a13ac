"""Counting a network's arithmetic by Paddle's rules, so that the figures can be compared."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numbagrad import nn
from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.hapi.model_summary import blank_input
from numbagrad.hapi.trial import check_layer, own_parameter_count, shapes_of, table, watch


def _convolution(layer: Any, x: Tensor, y: Tensor) -> int:
    return math.prod(layer.weight.shape[1:]) + (layer.bias is not None)


def _transposed(layer: Any, x: Tensor, y: Tensor) -> int:
    channels, _, *kernel = layer.weight.shape
    return int(channels // layer._groups * math.prod(kernel) + (layer.bias is not None))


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

    Only layers without sublayers count, and the kinds that have no rule are named. ``custom_ops``
    gives a class a ``rule(layer, inputs, output)``, which adds to ``layer.total_ops``.
    """
    check_layer(net)
    rows: list[Sequence[Any]] = []
    uncounted: set[str] = set()

    def count(layer: nn.Layer, inputs: tuple[Any, ...], output: Any) -> None:
        kind, cost = type(layer), 0
        if custom_ops and kind in custom_ops:
            cost = _by_custom_rule(custom_ops[kind], layer, inputs, output)
        elif kind in _RULES:
            cost = int(output.size) * _RULES[kind](layer, inputs[0], output)
        else:
            uncounted.add(kind.__name__)
        shapes = shapes_of(inputs[0] if inputs else None), shapes_of(output)
        rows.append((layer.full_name(), *shapes, own_parameter_count(layer), cost))

    leaves = [layer for layer in net.sublayers(include_self=True) if not layer.sublayers()]
    watch(net, [blank_input(input_size)], leaves, count)
    if print_detail:
        print(table([("Layer Name", "Input Shape", "Output Shape", "Params", "Flops"), *rows]))
    if uncounted:
        print(f"Counted as zero, for want of a rule: {', '.join(sorted(uncounted))}")
    total: int = sum(row[-1] for row in rows)
    print(f"Total Flops: {total}  Total Params: {sum(int(x.size) for x in net.parameters())}")
    return total
