"""Moving a tensor to another place, with its gradient."""

from __future__ import annotations

from typing import Any

from numbagrad.backend.device import Device
from numbagrad.core.host import moved
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import run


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
