"""What initializers share, and the ones that replace the defaults of all layers."""

from __future__ import annotations

import math
from typing import Any

from numbagrad.backend.layout import Shape
from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_real, one_of
from numbagrad.ops.create import random

_CONVOLUTIONS = [
    form.format(axes)
    for form in ("conv{}d", "conv{}d_transpose", "conv_transpose{}d")
    for axes in (1, 2, 3)
]
_global: dict[bool, Initializer | None] = {}  # by whether it is for biases


@named_in_errors
def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on a weight's deviation that suits the function after it.

    ``param`` is the slope of ``"leaky_relu"``, by default 0.01.
    """
    slope = 0.01 if param is None else as_real("param", param)
    gains = {
        "relu": math.sqrt(2),
        "leaky_relu": math.sqrt(2 / (1 + slope * slope)),
        "tanh": 5 / 3,
        "selu": 3 / 4,
        **dict.fromkeys(["sigmoid", "linear", *_CONVOLUTIONS], 1),
    }
    return gains[one_of("nonlinearity", nonlinearity, list(gains))]


def set_global_initializer(
    weight_init: Initializer | None, bias_init: Initializer | None = None
) -> None:
    """Replace the default initializers of all layers, or with None restore them.

    One that is given in a ``ParamAttr`` still comes first.
    """
    for given in (weight_init, bias_init):
        if not (given is None or callable(given)):
            raise TypeError(f"set_global_initializer: expected an initializer, got {given!r:.60}")
    _global.update({False: weight_init, True: bias_init})


def global_initializer(is_bias: bool) -> Initializer | None:
    return _global.get(bool(is_bias))


class Initializer:
    """Calling one on a tensor sets its values, outside the graph. ``block`` has no effect."""

    def __call__(self, param: Tensor, block: object = None) -> None:
        self.forward(param, block)

    def forward(self, param: Tensor, block: object = None) -> None:
        """What a call does. A subclass defines this or ``__call__``."""
        param.set_value(self._values(param))

    def _values(self, param: Tensor) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define forward")


def uniform_like(param: Tensor, low: float, high: float) -> Tensor:
    return random.uniform(param.shape, param.dtype, low, high, device=param.place)


def normal_like(param: Tensor, mean: float, std: float) -> Tensor:
    return random.randn(param.shape, param.dtype, device=param.place).scale(std, mean)


def fans_of(shape: Shape) -> tuple[int, int]:
    """A matrix is ``[in, out]``, and a convolution's weight ``[out, in, *window]``."""
    if len(shape) <= 2:
        return (shape[0], shape[-1]) if shape else (1, 1)
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


class Scaled(Initializer):
    """Centred on 0, with a deviation that depends on the parameter's shape."""

    _is_uniform = False

    def _std(self, fan_in: int, fan_out: int) -> float:
        raise NotImplementedError

    def _values(self, param: Tensor) -> Tensor:
        std = self._std(*fans_of(param._layout.shape)) if param.size else 0.0
        bound = math.sqrt(1.5 if param.is_complex() else 3) * std  # two parts share the variance
        return (
            uniform_like(param, -bound, bound) if self._is_uniform else normal_like(param, 0.0, std)
        )
