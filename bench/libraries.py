"""A thin adapter for each library, at its best eager setting."""

from __future__ import annotations

import functools
import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

OURS = "numbagrad"
PEERS = ("torch", "paddle")

Weights = Sequence[tuple[np.ndarray, np.ndarray]]


class Unavailable(Exception):
    """The library is not installed, or cannot use the device."""


class Library(ABC):
    """``functions`` holds what statements may call: where possible, the library's own objects."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.about = {"version": str(module.__version__)}
        self.functions: dict[str, Any] = {
            name: getattr(source, name)
            for source, names in [
                (module, ("exp", "log", "tanh", "erf", "where", "float64")),
                (module.nn.functional, ("relu", "sigmoid", "gelu", "cross_entropy")),
            ]
            for name in names
        }

    @abstractmethod
    def tensor(self, array: np.ndarray, requires_grad: bool = False) -> Any:
        """A copy, on the device and in the library's own memory."""

    @abstractmethod
    def linear(self, weight: np.ndarray, bias: np.ndarray) -> Any:
        """The layer ``x @ weight + bias``."""

    @abstractmethod
    def adamw(self, model: Any) -> tuple[Callable[[], object], Callable[[], object]]:
        """One function that steps, and one that drops the gradients."""

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for the device."""

    def array(self, tensor: Any) -> np.ndarray:
        """The values on the host. This may share the tensor's memory."""
        return np.asarray(tensor.detach().cpu().numpy())

    def parameter_array(self, tensor: Any) -> np.ndarray:
        """A copy of a layer's parameter or gradient, with weights as ``[in, out]``."""
        return self.array(tensor).copy()

    def mlp(self, weights: Weights) -> Any:
        nn = self.module.nn
        layers = [layer for pair in weights for layer in (self.linear(*pair), nn.ReLU())]
        return nn.Sequential(*layers[:-1])


class PaddleApi(Library):
    """numbagrad and Paddle, which run the same code."""

    def __init__(self, paddle: Any, device: str, threads: int) -> None:
        super().__init__(paddle)
        if device == "gpu" and paddle.__name__ != OURS and not paddle.is_compiled_with_cuda():
            raise Unavailable("this build has no CUDA")
        try:
            paddle.set_device(device)
        except (ImportError, RuntimeError, ValueError) as error:
            raise Unavailable(str(error)) from None
        (paddle if paddle.__name__ == OURS else paddle.base.core).set_num_threads(threads)
        self._on_gpu = device == "gpu"
        self.functions |= {
            "cast": paddle.cast,
            "matmul_tn": functools.partial(paddle.matmul, transpose_x=True),
            "matmul_nt": functools.partial(paddle.matmul, transpose_y=True),
        }

    def tensor(self, array: np.ndarray, requires_grad: bool = False) -> Any:
        return self.module.to_tensor(array, stop_gradient=not requires_grad)

    def linear(self, weight: np.ndarray, bias: np.ndarray) -> Any:
        layer = self.module.nn.Linear(*weight.shape)
        layer.weight.set_value(weight)
        layer.bias.set_value(bias)
        return layer

    def adamw(self, model: Any) -> tuple[Callable[[], object], Callable[[], object]]:
        optimizer = self.module.optimizer.AdamW(parameters=model.parameters())
        return optimizer.step, functools.partial(optimizer.clear_grad, set_to_zero=False)

    def synchronize(self) -> None:
        if self._on_gpu:
            self.module.device.synchronize()


class Torch(Library):
    def __init__(self, torch: Any, device: str, threads: int) -> None:
        super().__init__(torch)
        self._device = "cuda" if device == "gpu" else "cpu"
        if device == "gpu":
            if not torch.cuda.is_available():
                raise Unavailable("this build has no CUDA, or finds no GPU")
            self.about["gpu"] = torch.cuda.get_device_name()
        torch.set_num_threads(threads)
        torch.set_float32_matmul_precision("highest")  # no TF32
        self.functions |= {
            "relu": torch.relu,
            "sigmoid": torch.sigmoid,
            "cast": torch.Tensor.to,
            "matmul_tn": lambda a, b: a.T @ b,
            "matmul_nt": lambda a, b: a @ b.T,
        }

    def tensor(self, array: np.ndarray, requires_grad: bool = False) -> Any:
        return self.module.tensor(array, device=self._device, requires_grad=requires_grad)

    def linear(self, weight: np.ndarray, bias: np.ndarray) -> Any:
        layer = self.module.nn.Linear(*weight.shape, device=self._device)
        layer.load_state_dict({"weight": self.tensor(weight).T, "bias": self.tensor(bias)})
        return layer

    def parameter_array(self, tensor: Any) -> np.ndarray:
        return self.array(tensor).T.copy()

    def adamw(self, model: Any) -> tuple[Callable[[], object], Callable[[], object]]:
        optimizer = self.module.optim.AdamW(model.parameters(), fused=True)
        return optimizer.step, optimizer.zero_grad

    def synchronize(self) -> None:
        if self._device == "cuda":
            self.module.cuda.synchronize()


def load(name: str, device: str, threads: int) -> Library:
    try:
        module = importlib.import_module(name)
    except ImportError as error:
        raise Unavailable(str(error)) from None
    return (Torch if name == "torch" else PaddleApi)(module, device, threads)
