"""Linear maps and changes of shape."""

from __future__ import annotations

from typing import Any

from numbagrad.core.tensor import Tensor
from numbagrad.nn import functional
from numbagrad.nn.layer import Layer
from numbagrad.nn.parameter import AttrLike

__all__ = ["Flatten", "Identity", "Linear"]


class Linear(Layer):
    """``x @ weight + bias``, with ``weight`` of shape ``[in_features, out_features]``.

    ``bias_attr=False`` leaves the bias out.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)

    def forward(self, input: Tensor) -> Tensor:
        return functional.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        inputs, outputs = self.weight.shape
        return f"in_features={inputs}, out_features={outputs}, dtype={self.weight.dtype.name}"


class Flatten(Layer):
    """Joins the axes from ``start_axis`` to ``stop_axis``; by default all but the batch axis."""

    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__()
        self.start_axis, self.stop_axis = start_axis, stop_axis

    def forward(self, input: Tensor) -> Tensor:
        return input.flatten(self.start_axis, self.stop_axis)


class Identity(Layer):
    """Returns its input. It takes any arguments, so that it can stand in for any layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Tensor) -> Tensor:
        return input
