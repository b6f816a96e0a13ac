"""The first values of parameters."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from numbagrad.backend.layout import Shape
from numbagrad.core.errors import named_in_errors
from numbagrad.core.modules import add_paths
from numbagrad.core.tensor import Tensor
from numbagrad.ops import creation, random
from numbagrad.ops.arguments import as_int, as_real, one_of

__all__ = [
    "Assign",
    "Bilinear",
    "Constant",
    "Dirac",
    "Initializer",
    "KaimingNormal",
    "KaimingUniform",
    "Normal",
    "Orthogonal",
    "TruncatedNormal",
    "Uniform",
    "XavierNormal",
    "XavierUniform",
    "calculate_gain",
    "set_global_initializer",
]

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


def _uniform(param: Tensor, low: float, high: float) -> Tensor:
    return random.uniform(param.shape, param.dtype, low, high, device=param.place)


def _normal(param: Tensor, mean: float, std: float) -> Tensor:
    return random.randn(param.shape, param.dtype, device=param.place).scale(std, mean)


def _fans(shape: Shape) -> tuple[int, int]:
    """A matrix is ``[in, out]``, and a convolution's weight ``[out, in, *window]``."""
    if len(shape) <= 2:
        return (shape[0], shape[-1]) if shape else (1, 1)
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


class Constant(Initializer):
    """One value throughout."""

    def __init__(self, value: float = 0.0) -> None:
        self._value = value

    def _values(self, param: Tensor) -> Tensor:
        return creation.full_like(param, self._value)


class Assign(Initializer):
    """A copy of an array, a list or a tensor that has the parameter's shape, in its dtype.

    Later changes to ``value`` do not reach it.
    """

    def __init__(self, value: Any, name: str | None = None) -> None:
        self._value = value.detach().clone() if isinstance(value, Tensor) else np.array(value)

    def _values(self, param: Tensor) -> Any:
        if list(self._value.shape) != param.shape:
            raise ValueError(
                f"Assign: the value must have the parameter's shape {param.shape}, "
                f"got {list(self._value.shape)}"
            )
        return self._value


class Bilinear(Initializer):
    """Weights ``[*, *, K, K]`` with which a transposed convolution upsamples bilinearly.

    Every plane is ``outer(t, t)`` for a tent ``t``, which is ``[0.25, 0.75, 0.75, 0.25]`` at
    ``K = 4``. To upsample by a factor ``f``, take ``K = 2 * f - f % 2`` and stride ``f``.
    """

    def _values(self, param: Tensor) -> Any:
        shape = param.shape
        if len(shape) != 4 or shape[2] != shape[3]:
            raise ValueError(f"Bilinear: expected a parameter of shape [*, *, K, K], got {shape}")
        factor = math.ceil(shape[3] / 2)
        centre = (2 * factor - 1 - factor % 2) / 2
        tent = 1 - np.abs(np.arange(shape[3]) - centre) / factor
        return np.broadcast_to(np.outer(tent, tent), shape)


class Dirac(Initializer):
    """A convolution's weight that passes as many channels as it can through unchanged."""

    def __init__(self, groups: int = 1, name: str | None = None) -> None:
        self._groups = as_int("Dirac: groups", groups)
        if self._groups < 1:
            raise ValueError(f"Dirac: groups must be positive, got {groups}")

    def _values(self, param: Tensor) -> Any:
        if not 3 <= param.ndim <= 5 or param.shape[0] % self._groups:
            raise ValueError(
                f"Dirac: expected a convolution's weight whose outputs make {self._groups} "
                f"equal groups, got shape {param.shape}"
            )
        outputs, inputs, *window = param.shape
        values: Any = np.zeros(param.shape, np.float32)
        if values.size:
            passing = np.tile(np.eye(outputs // self._groups, inputs), (self._groups, 1))
            values[..., *(size // 2 for size in window)] = passing
        return values


class Uniform(Initializer):
    """Spread evenly from ``low`` to ``high``."""

    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        self._low, self._high = low, high

    def _values(self, param: Tensor) -> Tensor:
        return _uniform(param, self._low, self._high)


class Normal(Initializer):
    """Normally distributed."""

    def __init__(self, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> None:
        self._mean, self._std = mean, std

    def _values(self, param: Tensor) -> Tensor:
        return _normal(param, self._mean, self._std)


class TruncatedNormal(Initializer):
    """Normal, but cut off below ``a`` and above ``b``. These do not scale with ``std``."""

    def __init__(
        self,
        mean: float = 0.0,
        std: float = 1.0,
        a: float = -2.0,
        b: float = 2.0,
        name: str | None = None,
    ) -> None:
        if not (std > 0 and a < b):
            raise ValueError(f"TruncatedNormal: expected std > 0 and a < b, got {std}, {a} and {b}")
        self._mean, self._scale, self._ends = mean, std * math.sqrt(2), (a, b)
        self._low, self._high = (math.erf((end - mean) / self._scale) for end in (a, b))
        if self._high - self._low < 1e-12:
            raise ValueError(f"TruncatedNormal: from {a} to {b} there is next to no probability")

    def _values(self, param: Tensor) -> Tensor:
        # In float32, one draw in 2**24 would be -1, and land on a far-away bound.
        draws = random.uniform(param.shape, "float64", self._low, self._high, device=param.place)
        return draws.erfinv().scale(self._scale, self._mean).clip(*self._ends)


class Orthogonal(Initializer):
    """``gain`` times a random matrix with orthonormal rows, or columns if those are fewer.

    The axes after the first count as one. It uses ``linalg.qr``, so its last bits may vary by CPU.
    """

    def __init__(self, gain: float = 1.0, name: str | None = None) -> None:
        self._gain = as_real("Orthogonal: gain", gain)

    def _values(self, param: Tensor) -> Tensor:
        from numbagrad.linalg import qr

        if param.ndim < 2:
            raise ValueError(f"Orthogonal: expected at least 2 axes, got shape {param.shape}")
        rows, columns = param.shape[0], math.prod(param.shape[1:])
        tall = [max(rows, columns), min(rows, columns)]
        q, r = qr(random.randn(tall, "float64", device=param.place))
        q = q * r.diagonal().sign() * self._gain  # without the signs, it would not be uniform
        values: Tensor = q if rows >= columns else q.T
        return values.reshape(param.shape)


class _Scaled(Initializer):
    """Centred on 0, with a deviation that depends on the parameter's shape."""

    _is_uniform = False

    def _std(self, fan_in: int, fan_out: int) -> float:
        raise NotImplementedError

    def _values(self, param: Tensor) -> Tensor:
        std = self._std(*_fans(param._layout.shape)) if param.size else 0.0
        bound = math.sqrt(1.5 if param.is_complex() else 3) * std  # two parts share the variance
        return _uniform(param, -bound, bound) if self._is_uniform else _normal(param, 0.0, std)


class XavierNormal(_Scaled):
    """Normal, with deviation ``gain * sqrt(2 / (fan_in + fan_out))``."""

    def __init__(
        self,
        fan_in: float | None = None,
        fan_out: float | None = None,
        gain: float = 1.0,
        name: str | None = None,
    ) -> None:
        self._fan_in, self._fan_out, self._gain = fan_in, fan_out, gain

    def _std(self, fan_in: int, fan_out: int) -> float:
        return self._gain * math.sqrt(2 / ((self._fan_in or fan_in) + (self._fan_out or fan_out)))


class XavierUniform(XavierNormal):
    """Uniform, with deviation ``gain * sqrt(2 / (fan_in + fan_out))``."""

    _is_uniform = True


class KaimingNormal(_Scaled):
    """Normal, with deviation ``gain / sqrt(fan)``, where the gain suits ``nonlinearity``."""

    def __init__(
        self,
        fan_in: float | None = None,
        negative_slope: float = 0.0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        self._gain = calculate_gain(nonlinearity, negative_slope)
        self._mode = one_of(f"{type(self).__name__}: mode", mode, ["fan_in", "fan_out"])
        self._fan = fan_in

    def _std(self, fan_in: int, fan_out: int) -> float:
        return self._gain / math.sqrt(self._fan or (fan_in if self._mode == "fan_in" else fan_out))


class KaimingUniform(KaimingNormal):
    """Uniform, with deviation ``gain / sqrt(fan)``, where the gain suits ``nonlinearity``."""

    _is_uniform = True


add_paths(
    __name__, "assign bilinear constant dirac initializer kaiming normal orthogonal uniform xavier"
)
