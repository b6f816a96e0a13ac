"""Layers that only remember the settings of a function: the activations and the losses."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from numbagrad.core.tensor import Tensor
from numbagrad.nn import functional as F
from numbagrad.nn.layer import Layer
from numbagrad.ops.arguments import one_of
from numbagrad.ops.losses import KL_REDUCTIONS, REDUCTIONS

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "SELU",
    "BCELoss",
    "BCEWithLogitsLoss",
    "CrossEntropyLoss",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "KLDivLoss",
    "L1Loss",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "MSELoss",
    "Mish",
    "NLLLoss",
    "ReLU",
    "ReLU6",
    "Sigmoid",
    "Silu",
    "SmoothL1Loss",
    "Softmax",
    "Softplus",
    "Softsign",
    "Swish",
    "Tanh",
]


class _FunctionLayer(Layer):
    """Its constructor takes what the function takes after its ``inputs``, less any ``omitted``.

    Each setting is an attribute, which may be changed between calls.
    """

    _function: ClassVar[Callable[..., Tensor]]
    _defaults: ClassVar[dict[str, Any]]
    __signature__: ClassVar[inspect.Signature]

    def __init_subclass__(
        cls, of: Callable[..., Tensor] | None = None, inputs: int = 1, omitted: str = ""
    ) -> None:
        if of is not None:
            settings = list(inspect.signature(of).parameters.values())[inputs:]
            cls.__signature__ = inspect.Signature([p for p in settings if p.name != omitted])
            cls._defaults = {p.name: p.default for p in cls.__signature__.parameters.values()}
            cls._function = staticmethod(of)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        try:
            given = self.__signature__.bind(*args, **kwargs).arguments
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


class Hardsigmoid(_FunctionLayer, of=F.hardsigmoid):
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


class _LossLayer(_FunctionLayer):
    """It refuses a bad ``reduction`` when that is set, not at the first batch."""

    reduction: str
    _reductions: ClassVar[Sequence[str]] = REDUCTIONS

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "reduction":
            one_of(f"{type(self).__name__}: reduction", value, self._reductions)
        super().__setattr__(name, value)


class BCELoss(_LossLayer, of=F.binary_cross_entropy, inputs=2):
    """``functional.binary_cross_entropy`` as a layer."""


class BCEWithLogitsLoss(_LossLayer, of=F.binary_cross_entropy_with_logits, inputs=2):
    """``functional.binary_cross_entropy_with_logits`` as a layer."""


class NLLLoss(_LossLayer, of=F.nll_loss, inputs=2):
    """``functional.nll_loss`` as a layer."""


class CrossEntropyLoss(_LossLayer, of=F.cross_entropy, inputs=2):
    """``functional.cross_entropy`` as a layer."""


class KLDivLoss(_LossLayer, of=F.kl_div, inputs=2):
    """``functional.kl_div`` as a layer."""

    _reductions = KL_REDUCTIONS


class L1Loss(_LossLayer, of=F.l1_loss, inputs=2):
    """``functional.l1_loss`` as a layer."""


class MSELoss(_LossLayer, of=F.mse_loss, inputs=2):
    """``functional.mse_loss`` as a layer."""


class SmoothL1Loss(_LossLayer, of=F.smooth_l1_loss, inputs=2):
    """``functional.smooth_l1_loss`` as a layer."""
