"""Linear maps, learnt slopes and changes of shape."""

from __future__ import annotations

from typing import Any

from numbagrad.core.tensor import Ints, Tensor
from numbagrad.nn import functional
from numbagrad.nn.initializer import Constant
from numbagrad.nn.layer import Layer
from numbagrad.nn.parameter import AttrLike

__all__ = ["Bilinear", "Flatten", "Identity", "Linear", "PReLU", "Unflatten"]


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
        self._weight_attr, self._bias_attr, self.name = weight_attr, bias_attr, name
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)

    def forward(self, input: Tensor) -> Tensor:
        return functional.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        inputs, outputs = self.weight.shape
        return f"in_features={inputs}, out_features={outputs}, dtype={self.weight.dtype.name}"


class Bilinear(Layer):
    """``functional.bilinear`` with a ``weight`` of ``[out, in1, in2]``, and a ``bias``."""

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.weight = self.create_parameter([out_features, in1_features, in2_features], weight_attr)
        self.bias = self.create_parameter([1, out_features], bias_attr, is_bias=True)

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return functional.bilinear(x1, x2, self.weight, self.bias)

    def extra_repr(self) -> str:
        return "in1_features={1}, in2_features={2}, out_features={0}".format(*self.weight.shape)


class PReLU(Layer):
    """``functional.prelu`` with one learnt slope, or one for each channel, starting at ``init``."""

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        weight_attr: AttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._num_parameters, self._init, self._data_format = num_parameters, init, data_format
        self._weight = self.create_parameter(  # so named in Paddle's checkpoints
            [num_parameters], weight_attr, default_initializer=Constant(init)
        )

    def forward(self, x: Tensor) -> Tensor:
        return functional.prelu(x, self._weight, self._data_format)

    def extra_repr(self) -> str:
        return f"num_parameters={self._weight.size}, data_format={self._data_format}"


class Unflatten(Layer):
    """Cuts ``axis`` into the axes of ``shape``, in which one size may be -1."""

    def __init__(self, axis: int, shape: Ints, name: str | None = None) -> None:
        super().__init__()
        self.axis, self.shape = axis, shape

    def forward(self, input: Tensor) -> Tensor:
        return input.unflatten(self.axis, self.shape)

    def extra_repr(self) -> str:
        return f"axis={self.axis}, shape={self.shape}"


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
