"""Layers that only remember the settings of a function, and the activations among them."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable
from typing import Any, ClassVar

from numbagrad.core.keywords import respell, second_spellings
from numbagrad.core.tensor import Tensor
from numbagrad.nn import functional as F
from numbagrad.nn.layer import Layer

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "GLU",
    "SELU",
    "CosineSimilarity",
    "Hardshrink",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "Maxout",
    "Mish",
    "PairwiseDistance",
    "RReLU",
    "ReLU",
    "ReLU6",
    "SiLU",
    "Sigmoid",
    "Silu",
    "Softmax",
    "Softmax2D",
    "Softplus",
    "Softshrink",
    "Softsign",
    "Swish",
    "Tanh",
    "Tanhshrink",
    "ThresholdedReLU",
]


def second_name(name: str) -> Any:
    """An attribute that reads and writes the one called ``name``."""
    return property(operator.attrgetter(name), lambda layer, value: setattr(layer, name, value))


class _FunctionLayer(Layer):
    """Its constructor takes what the function takes after its ``inputs``, less any ``omitted``.

    Each setting is an attribute, which may be changed between calls. With one input it also
    has a leading underscore, as in Paddle. The generated ``nn/__init__.pyi`` shows the signatures
    to type checkers.
    """

    _function: ClassVar[Callable[..., Tensor]]
    _input_count: ClassVar[int]
    _defaults: ClassVar[dict[str, Any]]
    _spellings: ClassVar[dict[str, str]]
    __signature__: ClassVar[inspect.Signature]

    def __init_subclass__(
        cls, of: Callable[..., Tensor] | None = None, inputs: int = 1, omitted: str = ""
    ) -> None:
        if of is not None:
            settings = list(inspect.signature(of).parameters.values())[inputs:]
            cls.__signature__ = inspect.Signature(
                [p for p in settings if p.name not in omitted.split()]
            )
            cls._defaults = {p.name: p.default for p in cls.__signature__.parameters.values()}
            cls._function, cls._input_count = staticmethod(of), inputs
            cls._spellings = second_spellings(cls._defaults)
            for name in cls._defaults if inputs == 1 else ():
                setattr(cls, f"_{name}", second_name(name))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        try:
            given = self.__signature__.bind(*args, **respell(kwargs, self._spellings)).arguments
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}: {error}") from None
        for name, value in {**self._defaults, **given}.items():
            setattr(self, name, value)

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults}

    def forward(self, *inputs: Tensor, **named: Tensor) -> Tensor:
        return type(self)._function(*inputs, **named, **self._settings())

    def extra_repr(self) -> str:
        return ", ".join(
            f"{name}={value!r}"
            for name, value in self._settings().items()
            if repr(value) != repr(self._defaults[name])  # == on a tensor is elementwise
        )


class CELU(_FunctionLayer, of=F.celu):
    """``functional.celu`` as a layer."""


class ELU(_FunctionLayer, of=F.elu):
    """``functional.elu`` as a layer."""


class GELU(_FunctionLayer, of=F.gelu):
    """``functional.gelu`` as a layer."""


class Hardsigmoid(_FunctionLayer, of=F.hardsigmoid, omitted="slope offset"):
    """``functional.hardsigmoid`` as a layer."""


class Hardswish(_FunctionLayer, of=F.hardswish):
    """``functional.hardswish`` as a layer."""


class Hardtanh(_FunctionLayer, of=F.hardtanh):
    """``functional.hardtanh`` as a layer."""


class LeakyReLU(_FunctionLayer, of=F.leaky_relu):
    """``functional.leaky_relu`` as a layer."""


class LogSigmoid(_FunctionLayer, of=F.log_sigmoid):
    """``functional.log_sigmoid`` as a layer."""


class LogSoftmax(_FunctionLayer, of=F.log_softmax, omitted="dtype"):
    """``functional.log_softmax`` as a layer."""


class Mish(_FunctionLayer, of=F.mish):
    """``functional.mish`` as a layer."""


class ReLU(_FunctionLayer, of=F.relu):
    """``functional.relu`` as a layer."""


class ReLU6(_FunctionLayer, of=F.relu6):
    """``functional.relu6`` as a layer."""


class SELU(_FunctionLayer, of=F.selu):
    """``functional.selu`` as a layer."""


class Sigmoid(_FunctionLayer, of=F.sigmoid):
    """``functional.sigmoid`` as a layer."""


class Silu(_FunctionLayer, of=F.silu):
    """``functional.silu`` as a layer."""


class Softmax(_FunctionLayer, of=F.softmax, omitted="dtype"):
    """``functional.softmax`` as a layer."""


class Softplus(_FunctionLayer, of=F.softplus):
    """``functional.softplus`` as a layer."""


class Softsign(_FunctionLayer, of=F.softsign):
    """``functional.softsign`` as a layer."""


class Swish(_FunctionLayer, of=F.swish):
    """``functional.swish`` as a layer."""


class Tanh(_FunctionLayer, of=F.tanh):
    """``functional.tanh`` as a layer."""


class GLU(_FunctionLayer, of=F.glu):
    """``functional.glu`` as a layer."""


class Hardshrink(_FunctionLayer, of=F.hardshrink):
    """``functional.hardshrink`` as a layer."""


class Maxout(_FunctionLayer, of=F.maxout):
    """``functional.maxout`` as a layer."""


class Softshrink(_FunctionLayer, of=F.softshrink):
    """``functional.softshrink`` as a layer."""


class Tanhshrink(_FunctionLayer, of=F.tanhshrink):
    """``functional.tanhshrink`` as a layer."""


class ThresholdedReLU(_FunctionLayer, of=F.thresholded_relu):
    """``functional.thresholded_relu`` as a layer."""


class CosineSimilarity(_FunctionLayer, of=F.cosine_similarity, inputs=2):
    """``functional.cosine_similarity`` as a layer."""


class PairwiseDistance(_FunctionLayer, of=F.pairwise_distance, inputs=2):
    """``functional.pairwise_distance`` as a layer."""


class RReLU(_FunctionLayer, of=F.rrelu, omitted="training"):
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
