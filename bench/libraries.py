"""What the cases need from a library. The adapters give it at each one's best eager setting."""

from __future__ import annotations

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

OURS = "numbagrad"
PEERS = ("torch", "paddle")

View = Callable[[Any], Any]  # from a parameter or its gradient to Paddle's layout

_FUNCTIONS = (
    *("exp", "log", "tanh", "erf", "erfinv", "where", "lerp", "float64", "scatter_add", "cummax"),
)
_NN_FUNCTIONS = (
    *("relu", "sigmoid", "gelu", "softmax", "layer_norm", "cross_entropy", "mse_loss", "l1_loss"),
    *("smooth_l1_loss", "binary_cross_entropy", "kl_div", "nll_loss", "conv2d", "group_norm"),
    *("max_pool2d", "avg_pool2d", "adaptive_avg_pool2d", "interpolate", "grid_sample"),
)


def _ten_ops(module: Any) -> Callable[[Any, Any], Any]:
    """A formula that we fuse, and that the peers run op by op."""
    sigmoid, tanh, exp = module.nn.functional.sigmoid, module.tanh, module.exp
    return lambda x, y: x * sigmoid(x) * y + tanh(x - y) * exp(y * y * -0.5)


class Unavailable(Exception):
    """The library is not installed, or cannot use the device."""


class Library(ABC):
    """``functions`` holds what statements may call: where possible, the library's own objects."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.about = {"version": str(module.__version__)}
        self.functions: dict[str, Any] = {name: getattr(module, name) for name in _FUNCTIONS}
        self.functions |= {name: getattr(module.nn.functional, name) for name in _NN_FUNCTIONS}
        self.functions |= {"rfft": module.fft.rfft, "qr": module.linalg.qr}
        self.functions["ten_ops"] = getattr(module, "elementwise", lambda f: f)(_ten_ops(module))

    @abstractmethod
    def tensor(
        self, array: np.ndarray, requires_grad: bool = False, dtype: str | None = None
    ) -> Any:
        """A copy, on the device and in the library's own memory."""

    def array(self, tensor: Any) -> np.ndarray:
        """A copy on the host, with half types widened."""
        if str(tensor.dtype).endswith("float16"):
            tensor = self.functions["cast"](tensor, self.module.float32)
        tensor = tensor.detach().cpu()
        return np.array(getattr(tensor, "resolve_conj", lambda: tensor)().numpy())

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for the device."""

    @abstractmethod
    def relu(self) -> Any:
        """The layer, which may overwrite its input."""

    @abstractmethod
    def normed_convolution(self, inputs: int, outputs: int) -> list[Any]:
        """A padded 3x3 convolution without bias, and a batch norm."""

    @abstractmethod
    def max_pool(self) -> Any:
        """Over 2x2."""

    def image(self, leaf: Any) -> Any:
        """The tensor in the library's fastest memory format."""
        return leaf

    def for_images(self, model: Any) -> Callable[[Any], Any]:
        """The model in its fastest memory format."""
        return model  # type: ignore[no-any-return]

    @abstractmethod
    def encoder(self, width: int, heads: int, depth: int, dropout: float) -> Any:
        """A Transformer encoder of ``[batch, length, width]``, four times as wide inside."""

    @abstractmethod
    def lstm(self, width: int, hidden: int, depth: int) -> Any:
        """Of ``[batch, length, width]``."""

    @abstractmethod
    def parameters(self, layers: Sequence[Any]) -> list[tuple[Any, View]]:
        """The trained ones, in Paddle's order."""

    @abstractmethod
    def assign(self, parameter: Any, values: np.ndarray) -> None:
        """Overwrite a parameter, or a view of one."""

    @abstractmethod
    def dense_gradient(self, parameter: Any) -> Any:
        """Its gradient, as an ordinary tensor."""

    @abstractmethod
    def optimizers(self, dense: Sequence[Any], sparse: Sequence[Any]) -> list[Callable[[], object]]:
        """The calls that step AdamW and lazy Adam on these layers, and drop the gradients."""

    @abstractmethod
    def in_bfloat16(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The function under autocast."""

    @abstractmethod
    def inference(self) -> AbstractContextManager[object]:
        """The fastest mode for work that needs no gradients."""

    @abstractmethod
    def cached_attention(
        self, capacity: int, heads: int, width: int, dtype: Any
    ) -> Callable[[Any, int], Any]:
        """``attend(rows, start)``: causal attention of rows that hold a query, key and value."""


def load(name: str, device: str, threads: int) -> Library:
    from bench.with_paddle_api import PaddleApi
    from bench.with_torch import Torch

    try:
        module = importlib.import_module(name)
    except ImportError as error:
        raise Unavailable(str(error)) from None
    return (Torch if name == "torch" else PaddleApi)(module, device, threads)
