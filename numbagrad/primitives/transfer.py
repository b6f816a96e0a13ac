"""Moving a tensor to another place, with its gradient."""

from __future__ import annotations

from typing import Any

from numbagrad.backend.device import Device
from numbagrad.core.host import moved
from numbagrad.core.place import place_of
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import different_places, goes_anywhere, run


class _Transfer(Op):
    name = "to"

    def __init__(self, device: Device) -> None:
        self.device = device

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        return moved(inputs[0], self.device)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (grad,)


def on_device(x: Tensor, device: Device) -> Tensor:
    result: Tensor = x if x._layout.device is device else run(_Transfer(device), (x,))
    return result


def operand_on(x: Tensor, device: Device) -> Tensor:
    """``x``, which must be there already unless it is a 0-d CPU tensor."""
    if x._layout.device is not device and not goes_anywhere(x):
        raise different_places(place_of(device), x.place)
    return on_device(x, device)
