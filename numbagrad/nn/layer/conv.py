"""The convolution layers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import ClassVar

from numbagrad.core.dtype import DTypeLike
from numbagrad.core.errors import blame
from numbagrad.core.place import PlaceLike
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_int, one_of
from numbagrad.dispatch.keywords import also_takes
from numbagrad.nn import functional as F
from numbagrad.nn.initializer import Normal
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.parameter import AttrLike
from numbagrad.primitives.nn.data_format import FORMATS, has_channels_last
from numbagrad.primitives.nn.window_arguments import Padding, parsed_padding, per_axis

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(Layer):
    """Settings are kept under Paddle's names for them, which model code often reads."""

    _rank: ClassVar[int]
    _function: ClassVar[Callable[..., Tensor]]

    def _configure(
        self,
        channels: tuple[int, int],
        kernel_size: Ints,
        stride: Ints,
        padding: Padding,
        dilation: Ints,
        groups: int,
        data_format: str | None,
        attrs: tuple[AttrLike, AttrLike],
        padding_mode: str = "zeros",
    ) -> None:
        rank = self._rank
        self._param_attr, self._bias_attr = attrs
        try:
            if self._param_attr is False:
                raise ValueError("weight_attr cannot be False, since the weight is needed")
            self._in_channels = as_int("in_channels", channels[0])
            self._out_channels = as_int("out_channels", channels[1])
            self._groups = as_int("groups", groups)
            if groups < 1 or any(count < 0 or count % groups for count in channels):
                raise ValueError(f"groups must divide the channels, {channels}; got {groups}")
            self._kernel_size = list(per_axis("kernel_size", kernel_size, rank))
            self._stride = list(per_axis("stride", stride, rank))
            self._dilation = list(per_axis("dilation", dilation, rank))
            self._data_format = FORMATS[rank][0] if data_format is None else data_format
            self._padding = padding
            self._padding_mode = one_of("padding_mode", padding_mode, _PADDING_MODES)
            pads = parsed_padding(
                padding, rank, has_channels_last(self._data_format, FORMATS[rank])
            )
            if isinstance(pads, str) and padding_mode != "zeros":
                raise ValueError(f"padding_mode {padding_mode!r} needs a padding in numbers")
        except Exception as error:
            blame(error, type(self).__name__)
            raise
        self._ends_from_last_axis = [] if isinstance(pads, str) else list(sum(pads[::-1], ()))

    def extra_repr(self) -> str:
        usual = {"stride": [1] * self._rank, "padding": 0, "padding_mode": "zeros"}
        usual |= {"dilation": [1] * self._rank, "groups": 1}
        names = [
            "kernel_size",
            *(n for n in usual if getattr(self, f"_{n}") != usual[n]),
            "data_format",
        ]
        settings = [f"{name}={getattr(self, f'_{name}')}" for name in names]
        return ", ".join([str(self._in_channels), str(self._out_channels), *settings])


class _Conv(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Padding = 0,
        dilation: Ints = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype)
        channels = in_channels, out_channels
        geometry = kernel_size, stride, padding, dilation, groups, data_format
        attrs = weight_attr, bias_attr if bias else False
        self._configure(channels, *geometry, attrs, padding_mode)
        fan_in = max(in_channels * math.prod(self._kernel_size), 1)
        self.weight = self.create_parameter(
            [out_channels, in_channels // groups, *self._kernel_size],
            weight_attr,
            default_initializer=Normal(0.0, math.sqrt(2 / fan_in)),
        )
        self.bias = self.create_parameter([out_channels], self._bias_attr, is_bias=True)
        if device is not None:
            self.to(device)

    @also_takes(input="x")
    def forward(self, x: Tensor) -> Tensor:
        padding = self._padding
        if self._padding_mode != "zeros":
            x = F.pad(
                x, self._ends_from_last_axis, self._padding_mode, data_format=self._data_format
            )
            padding = 0
        settings = self._stride, padding, self._dilation, self._groups, self._data_format
        return type(self)._function(x, self.weight, self.bias, *settings)


class _ConvTranspose(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Padding = 0,
        output_padding: Ints = 0,
        dilation: Ints = 1,
        groups: int = 1,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str | None = None,
    ) -> None:
        super().__init__()
        channels = in_channels, out_channels
        geometry = kernel_size, stride, padding, dilation, groups, data_format
        self._configure(channels, *geometry, (weight_attr, bias_attr))
        self.output_padding = output_padding
        shape = [in_channels, out_channels // groups, *self._kernel_size]
        self.weight = self.create_parameter(shape, weight_attr)
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)

    def forward(self, x: Tensor, output_size: Ints | None = None) -> Tensor:
        return type(self)._function(
            *(x, self.weight, self.bias, self._stride, self._padding),
            output_padding=self.output_padding if output_size is None else 0,
            dilation=self._dilation,
            groups=self._groups,
            output_size=output_size,
            data_format=self._data_format,
        )


class Conv1D(_Conv):
    """``functional.conv1d`` with its own weight and bias; see ``Conv2D``."""

    _rank, _function = 1, staticmethod(F.conv1d)


class Conv2D(_Conv):
    """``functional.conv2d`` with its own weight and bias. The channels come first by default.

    The weight starts normal, with variance ``2 / (in_channels * taps)``. ``padding_mode`` may also
    be "reflect", "replicate" or "circular". ``bias=False`` leaves the bias out.
    """

    _rank, _function = 2, staticmethod(F.conv2d)


class Conv3D(_Conv):
    """``functional.conv3d`` with its own weight and bias; see ``Conv2D``."""

    _rank, _function = 3, staticmethod(F.conv3d)


class Conv1DTranspose(_ConvTranspose):
    """``functional.conv1d_transpose`` with its own weight and bias."""

    _rank, _function = 1, staticmethod(F.conv1d_transpose)

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Padding = 0,
        output_padding: Ints = 0,
        groups: int = 1,
        dilation: Ints = 1,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCL",
    ) -> None:
        geometry = kernel_size, stride, padding, output_padding, dilation, groups
        super().__init__(in_channels, out_channels, *geometry, weight_attr, bias_attr, data_format)


class Conv2DTranspose(_ConvTranspose):
    """``functional.conv2d_transpose`` with its own weight, Xavier-uniform at first, and bias."""

    _rank, _function = 2, staticmethod(F.conv2d_transpose)


class Conv3DTranspose(_ConvTranspose):
    """``functional.conv3d_transpose`` with its own weight and bias."""

    _rank, _function = 3, staticmethod(F.conv3d_transpose)


Conv1d, Conv2d, Conv3d = Conv1D, Conv2D, Conv3D
