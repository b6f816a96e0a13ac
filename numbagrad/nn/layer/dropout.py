"""Dropout layers. They drop only while ``training``, and their settings are attributes."""

from __future__ import annotations

from numbagrad.core.modules import publish
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.nn import functional as F
from numbagrad.nn.layer.layers import Layer
from numbagrad.ops.nn.dropout import as_probability


class _Dropping(Layer):
    def __init__(self, p: float = 0.5, name: str | None = None) -> None:
        super().__init__()
        self.p, self.name = as_probability(f"{type(self).__name__}: p", p), name

    def extra_repr(self) -> str:
        return f"p={self.p}"


class Dropout(_Dropping):
    """``functional.dropout`` as a layer."""

    def __init__(
        self,
        p: float = 0.5,
        inplace: bool = False,
        axis: Ints | None = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__(p, name)
        self.inplace, self.axis, self.mode = inplace, axis, mode

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.axis, self.training, self.inplace, self.mode)

    def extra_repr(self) -> str:
        return f"p={self.p}, axis={self.axis}, mode={self.mode}, inplace={self.inplace}"


class Dropout2D(_Dropping):
    """``functional.dropout2d`` as a layer."""

    def __init__(self, p: float = 0.5, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(p, name)
        self.data_format = data_format

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout2d(input, self.p, self.training, self.data_format)


class Dropout3D(_Dropping):
    """``functional.dropout3d`` as a layer."""

    def __init__(self, p: float = 0.5, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(p, name)
        self.data_format = data_format

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout3d(input, self.p, self.training, self.data_format)


class AlphaDropout(_Dropping):
    """``functional.alpha_dropout`` as a layer."""

    def forward(self, input: Tensor) -> Tensor:
        return F.alpha_dropout(input, self.p, self.training)


class FeatureAlphaDropout(_Dropping):
    """``functional.feature_alpha_dropout`` as a layer."""

    def forward(self, input: Tensor) -> Tensor:
        return F.feature_alpha_dropout(input, self.p, self.training)


publish("numbagrad.nn", Dropout, Dropout2D, Dropout3D, AlphaDropout, FeatureAlphaDropout)
