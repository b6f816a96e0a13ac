"""Linear maps, learnt slopes and changes of shape."""

from __future__ import annotations

from typing import Any

from numbagrad.core.tensor import Ints, Tensor
from numbagrad.nn import functional, functional as F
from numbagrad.nn.layer.dropout import (
    AlphaDropout as AlphaDropout,
    Dropout as Dropout,
    Dropout2D as Dropout2D,
    Dropout3D as Dropout3D,
    FeatureAlphaDropout as FeatureAlphaDropout,
)
from numbagrad.nn.layer.function_layer import FunctionLayer
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.layer.lookup import Embedding as Embedding
from numbagrad.nn.layer.resizing import (
    CircularPad1D as CircularPad1D,
    CircularPad2D as CircularPad2D,
    CircularPad3D as CircularPad3D,
    ConstantPad1D as ConstantPad1D,
    ConstantPad2D as ConstantPad2D,
    ConstantPad3D as ConstantPad3D,
    Pad1D as Pad1D,
    Pad2D as Pad2D,
    Pad3D as Pad3D,
    ReflectionPad1D as ReflectionPad1D,
    ReflectionPad2D as ReflectionPad2D,
    ReflectionPad3D as ReflectionPad3D,
    ReplicationPad1D as ReplicationPad1D,
    ReplicationPad2D as ReplicationPad2D,
    ReplicationPad3D as ReplicationPad3D,
    Upsample as Upsample,
    UpsamplingBilinear2D as UpsamplingBilinear2D,
    UpsamplingNearest2D as UpsamplingNearest2D,
    ZeroPad1D as ZeroPad1D,
    ZeroPad2D as ZeroPad2D,
    ZeroPad3D as ZeroPad3D,
)
from numbagrad.nn.parameter import AttrLike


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


class CosineSimilarity(FunctionLayer, of=F.cosine_similarity, inputs=2):
    """``functional.cosine_similarity`` as a layer."""


class Unfold(FunctionLayer, of=F.unfold):
    """``functional.unfold`` as a layer, which takes ``dilations`` first and ``strides`` last."""


class Fold(FunctionLayer, of=F.fold):
    """``functional.fold`` as a layer, which takes ``dilations`` first and ``strides`` last."""
