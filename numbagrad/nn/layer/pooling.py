"""The pooling layers, and those that cut an image into windows and join it again."""

from __future__ import annotations

from inspect import Signature

from numbagrad.nn import functional as F
from numbagrad.nn.layer.common import Fold, Unfold
from numbagrad.nn.layer.function_layer import FunctionLayer


class AdaptiveAvgPool1D(FunctionLayer, of=F.adaptive_avg_pool1d):
    """``functional.adaptive_avg_pool1d`` as a layer."""


class AdaptiveAvgPool2D(FunctionLayer, of=F.adaptive_avg_pool2d):
    """``functional.adaptive_avg_pool2d`` as a layer."""


class AdaptiveAvgPool3D(FunctionLayer, of=F.adaptive_avg_pool3d):
    """``functional.adaptive_avg_pool3d`` as a layer."""


class AdaptiveMaxPool1D(FunctionLayer, of=F.adaptive_max_pool1d):
    """``functional.adaptive_max_pool1d`` as a layer."""


class AdaptiveMaxPool2D(FunctionLayer, of=F.adaptive_max_pool2d):
    """``functional.adaptive_max_pool2d`` as a layer."""


class AdaptiveMaxPool3D(FunctionLayer, of=F.adaptive_max_pool3d):
    """``functional.adaptive_max_pool3d`` as a layer."""


class AvgPool1D(FunctionLayer, of=F.avg_pool1d):
    """``functional.avg_pool1d`` as a layer."""


class AvgPool2D(FunctionLayer, of=F.avg_pool2d):
    """``functional.avg_pool2d`` as a layer."""


class AvgPool3D(FunctionLayer, of=F.avg_pool3d):
    """``functional.avg_pool3d`` as a layer."""


class FractionalMaxPool2D(FunctionLayer, of=F.fractional_max_pool2d):
    """``functional.fractional_max_pool2d`` as a layer."""


class FractionalMaxPool3D(FunctionLayer, of=F.fractional_max_pool3d):
    """``functional.fractional_max_pool3d`` as a layer."""


class LPPool1D(FunctionLayer, of=F.lp_pool1d):
    """``functional.lp_pool1d`` as a layer."""


class LPPool2D(FunctionLayer, of=F.lp_pool2d):
    """``functional.lp_pool2d`` as a layer."""


class MaxPool1D(FunctionLayer, of=F.max_pool1d):
    """``functional.max_pool1d`` as a layer."""


class MaxPool2D(FunctionLayer, of=F.max_pool2d):
    """``functional.max_pool2d`` as a layer."""


class MaxPool3D(FunctionLayer, of=F.max_pool3d):
    """``functional.max_pool3d`` as a layer."""


class MaxUnPool1D(FunctionLayer, of=F.max_unpool1d, inputs=2):
    """``functional.max_unpool1d`` as a layer."""


class MaxUnPool2D(FunctionLayer, of=F.max_unpool2d, inputs=2):
    """``functional.max_unpool2d`` as a layer."""


class MaxUnPool3D(FunctionLayer, of=F.max_unpool3d, inputs=2):
    """``functional.max_unpool3d`` as a layer."""


for _layer in (Fold, Unfold):
    *_sizes, _strides, _paddings, _dilations, _name = _layer.__signature__.parameters.values()
    _layer.__signature__ = Signature([*_sizes, _dilations, _paddings, _strides, _name])

AdaptiveAvgPool1d = AdaptiveAvgPool1D
AdaptiveAvgPool2d = AdaptiveAvgPool2D
AdaptiveAvgPool3d = AdaptiveAvgPool3D
AdaptiveMaxPool1d = AdaptiveMaxPool1D
AdaptiveMaxPool2d = AdaptiveMaxPool2D
AdaptiveMaxPool3d = AdaptiveMaxPool3D
LPPool1d = LPPool1D
LPPool2d = LPPool2D
MaxUnpool1d = MaxUnPool1D
MaxUnpool2d = MaxUnPool2D
MaxUnpool3d = MaxUnPool3D
