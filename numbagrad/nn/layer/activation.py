"""Activations as layers."""

from __future__ import annotations

from typing import Any

from numbagrad.core.tensor import Tensor
from numbagrad.nn import functional, functional as F
from numbagrad.nn.initializer import Constant
from numbagrad.nn.layer.function_layer import FunctionLayer
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.parameter import AttrLike


class CELU(FunctionLayer, of=F.celu):
    """``functional.celu`` as a layer."""


class ELU(FunctionLayer, of=F.elu):
    """``functional.elu`` as a layer."""


class GELU(FunctionLayer, of=F.gelu):
    """``functional.gelu`` as a layer."""


class Hardsigmoid(FunctionLayer, of=F.hardsigmoid, omitted="slope offset"):
    """``functional.hardsigmoid`` as a layer."""


class Hardswish(FunctionLayer, of=F.hardswish):
    """``functional.hardswish`` as a layer."""


class Hardtanh(FunctionLayer, of=F.hardtanh):
    """``functional.hardtanh`` as a layer."""


class LeakyReLU(FunctionLayer, of=F.leaky_relu):
    """``functional.leaky_relu`` as a layer."""


class LogSigmoid(FunctionLayer, of=F.log_sigmoid):
    """``functional.log_sigmoid`` as a layer."""


class LogSoftmax(FunctionLayer, of=F.log_softmax, omitted="dtype"):
    """``functional.log_softmax`` as a layer."""


class Mish(FunctionLayer, of=F.mish):
    """``functional.mish`` as a layer."""


class ReLU(FunctionLayer, of=F.relu):
    """``functional.relu`` as a layer."""


class ReLU6(FunctionLayer, of=F.relu6):
    """``functional.relu6`` as a layer."""


class SELU(FunctionLayer, of=F.selu):
    """``functional.selu`` as a layer."""


class Sigmoid(FunctionLayer, of=F.sigmoid):
    """``functional.sigmoid`` as a layer."""


class Silu(FunctionLayer, of=F.silu):
    """``functional.silu`` as a layer."""


class Softmax(FunctionLayer, of=F.softmax, omitted="dtype"):
    """``functional.softmax`` as a layer."""


class Softplus(FunctionLayer, of=F.softplus):
    """``functional.softplus`` as a layer."""


class Softsign(FunctionLayer, of=F.softsign):
    """``functional.softsign`` as a layer."""


class Swish(FunctionLayer, of=F.swish):
    """``functional.swish`` as a layer."""


class Tanh(FunctionLayer, of=F.tanh):
    """``functional.tanh`` as a layer."""


class GLU(FunctionLayer, of=F.glu):
    """``functional.glu`` as a layer."""


class Hardshrink(FunctionLayer, of=F.hardshrink):
    """``functional.hardshrink`` as a layer."""


class Maxout(FunctionLayer, of=F.maxout):
    """``functional.maxout`` as a layer."""


class Softshrink(FunctionLayer, of=F.softshrink):
    """``functional.softshrink`` as a layer."""


class Tanhshrink(FunctionLayer, of=F.tanhshrink):
    """``functional.tanhshrink`` as a layer."""


class ThresholdedReLU(FunctionLayer, of=F.thresholded_relu):
    """``functional.thresholded_relu`` as a layer."""


class RReLU(FunctionLayer, of=F.rrelu, omitted="training"):
    """``functional.rrelu`` as a layer, random only in training."""

    def forward(self, *inputs: Tensor, **named: Any) -> Tensor:
        named["training"] = self.training
        return super().forward(*inputs, **named)


class Softmax2D(Layer):
    """The softmax over the channels of ``[N, C, H, W]`` or ``[C, H, W]``."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__()

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim not in (3, 4):
            raise ValueError(f"Softmax2D: expected 3 or 4 axes, got shape {x.shape}")
        return F.softmax(x, -3)


SiLU = Silu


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
