"""Layers that pad, resize or rearrange images."""

from __future__ import annotations

from typing import ClassVar

from numbagrad.core.modules import publish
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_ints, one_of
from numbagrad.dispatch.keywords import also_takes
from numbagrad.nn import functional as F
from numbagrad.nn.layer.function_layer import FunctionLayer
from numbagrad.nn.layer.layers import Layer
from numbagrad.ops.nn.interpolation import Scales
from numbagrad.ops.nn.padding import PAD_MODES


class _Pad(Layer):
    _format: ClassVar[str]

    def __init__(
        self,
        padding: Ints,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        own, sides = type(self).__name__, 2 * (len(self._format) - 2)
        margins = as_ints(f"{own}: padding", padding)
        if len(margins) not in (1, sides):
            raise ValueError(f"{own}: padding must hold 1 or {sides} margins, got {list(margins)}")
        self.padding, self.value = list(margins) * (sides // len(margins)), value
        self.mode = one_of(f"{own}: mode", mode, PAD_MODES)
        self.data_format = self._format if data_format is None else data_format

    @also_takes(input="x")
    def forward(self, x: Tensor) -> Tensor:
        return F.pad(x, self.padding, self.mode, self.value, self.data_format)

    def extra_repr(self) -> str:
        shown = ("padding", "mode", "value", "data_format")
        return ", ".join(f"{setting}={getattr(self, setting)}" for setting in shown)


class _Constant(_Pad):
    def __init__(
        self, padding: Ints, value: float, data_format: str | None = None, name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", value, data_format)


class _OneMode(_Pad):
    _mode: ClassVar[str]

    def __init__(
        self, padding: Ints, data_format: str | None = None, name: str | None = None
    ) -> None:
        super().__init__(padding, self._mode, 0.0, data_format)


class Pad1D(_Pad):
    """``functional.pad`` of sequences, by one margin or by ``[left, right]``."""

    _format = "NCL"


class Pad2D(_Pad):
    """``functional.pad`` of images, by one margin or by ``[left, right, top, bottom]``."""

    _format = "NCHW"


class Pad3D(_Pad):
    """``functional.pad`` of volumes, by one margin or by those of ``Pad2D``, front and back."""

    _format = "NCDHW"


class ConstantPad1D(_Constant, Pad1D):
    """``Pad1D`` with ``value``."""


class ConstantPad2D(_Constant, Pad2D):
    """``Pad2D`` with ``value``."""


class ConstantPad3D(_Constant, Pad3D):
    """``Pad3D`` with ``value``."""


class ZeroPad1D(_OneMode, Pad1D):
    """``Pad1D`` with zeros."""

    _mode = "constant"


class ZeroPad2D(_OneMode, Pad2D):
    """``Pad2D`` with zeros."""

    _mode = "constant"


class ZeroPad3D(_OneMode, Pad3D):
    """``Pad3D`` with zeros."""

    _mode = "constant"


class ReflectionPad1D(_OneMode, Pad1D):
    """``Pad1D`` with a mirror image."""

    _mode = "reflect"


class ReflectionPad2D(_OneMode, Pad2D):
    """``Pad2D`` with a mirror image."""

    _mode = "reflect"


class ReflectionPad3D(_OneMode, Pad3D):
    """``Pad3D`` with a mirror image."""

    _mode = "reflect"


class ReplicationPad1D(_OneMode, Pad1D):
    """``Pad1D`` with copies of the edge."""

    _mode = "replicate"


class ReplicationPad2D(_OneMode, Pad2D):
    """``Pad2D`` with copies of the edge."""

    _mode = "replicate"


class ReplicationPad3D(_OneMode, Pad3D):
    """``Pad3D`` with copies of the edge."""

    _mode = "replicate"


class CircularPad1D(_OneMode, Pad1D):
    """``Pad1D`` with the opposite side."""

    _mode = "circular"


class CircularPad2D(_OneMode, Pad2D):
    """``Pad2D`` with the opposite side."""

    _mode = "circular"


class CircularPad3D(_OneMode, Pad3D):
    """``Pad3D`` with the opposite side."""

    _mode = "circular"


class Upsample(FunctionLayer, of=F.interpolate, omitted="antialias"):
    """``functional.interpolate`` as a layer."""


class _Upsampling2D(Layer):
    _mode: ClassVar[str]

    def __init__(
        self,
        size: Ints | None = None,
        scale_factor: Scales | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.size, self.scale_factor, self.data_format = size, scale_factor, data_format

    @also_takes(input="x")
    def forward(self, x: Tensor) -> Tensor:
        how = (self._mode, self._mode != "nearest", 0, self.data_format)
        return F.interpolate(x, self.size, self.scale_factor, *how)


class UpsamplingNearest2D(_Upsampling2D):
    """``Upsample`` in mode ``"nearest"``."""

    _mode = "nearest"


class UpsamplingBilinear2D(_Upsampling2D):
    """``Upsample`` in mode ``"bilinear"``, with ``align_corners``."""

    _mode = "bilinear"


ConstantPad1d = ConstantPad1D
ConstantPad2d = ConstantPad2D
ConstantPad3d = ConstantPad3D
ZeroPad1d = ZeroPad1D
ZeroPad2d = ZeroPad2D
ZeroPad3d = ZeroPad3D
ReflectionPad1d = ReflectionPad1D
ReflectionPad2d = ReflectionPad2D
ReflectionPad3d = ReflectionPad3D
ReplicationPad1d = ReplicationPad1D
ReplicationPad2d = ReplicationPad2D
ReplicationPad3d = ReplicationPad3D
CircularPad1d = CircularPad1D
CircularPad2d = CircularPad2D
CircularPad3d = CircularPad3D
UpsamplingBilinear2d = UpsamplingBilinear2D
UpsamplingNearest2d = UpsamplingNearest2D


publish(
    "numbagrad.nn",
    Pad1D,
    Pad2D,
    Pad3D,
    ConstantPad1D,
    ConstantPad2D,
    ConstantPad3D,
    ZeroPad1D,
    ZeroPad2D,
    ZeroPad3D,
    ReflectionPad1D,
    ReflectionPad2D,
    ReflectionPad3D,
    ReplicationPad1D,
    ReplicationPad2D,
    ReplicationPad3D,
    CircularPad1D,
    CircularPad2D,
    CircularPad3D,
    Upsample,
    UpsamplingNearest2D,
    UpsamplingBilinear2D,
)
