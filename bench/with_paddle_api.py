"""The adapter for numbagrad and Paddle, which run the same code."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bench.libraries import OURS, Library, Unavailable, View


class PaddleApi(Library):
    def __init__(self, paddle: Any, device: str, threads: int) -> None:
        super().__init__(paddle)
        self._ours, self._on_gpu, self._nn = paddle.__name__ == OURS, device == "gpu", paddle.nn
        if self._on_gpu and not self._ours and not paddle.is_compiled_with_cuda():
            raise Unavailable("this build has no CUDA")
        try:
            paddle.set_device(device)
        except (ImportError, RuntimeError, ValueError) as error:
            raise Unavailable(str(error)) from None
        (paddle if self._ours else paddle.base.core).set_num_threads(threads)
        functional = paddle.nn.functional
        self.functions |= {
            "cast": paddle.cast,
            "matmul_tn": functools.partial(paddle.matmul, transpose_x=True),
            "matmul_nt": functools.partial(paddle.matmul, transpose_y=True),
            "affine": functional.linear,
            "tanh_gelu": functools.partial(functional.gelu, approximate=True),
            "attention": functools.partial(functional.scaled_dot_product_attention, is_causal=True),
            "gather": paddle.gather,
            "hsigmoid_loss": functional.hsigmoid_loss,
            "add_rows": lambda x, rows, values: x.index_add_(rows, 0, values),
            "row_medians": lambda x: paddle.median(x, 1, mode="min")[0],
            "drop_gradient": lambda x: x.clear_gradient(False),
        }

    def tensor(
        self, array: np.ndarray, requires_grad: bool = False, dtype: str | None = None
    ) -> Any:
        return self.module.to_tensor(array, dtype, stop_gradient=not requires_grad)

    def synchronize(self) -> None:
        if self._on_gpu:
            self.module.device.synchronize()

    def relu(self) -> Any:
        return self._nn.ReLU()

    def normed_convolution(self, inputs: int, outputs: int) -> list[Any]:
        convolution = self._nn.Conv2D(inputs, outputs, 3, padding=1, bias_attr=False)
        return [convolution, self._nn.BatchNorm2D(outputs)]

    def max_pool(self) -> Any:
        return self._nn.MaxPool2D(2)

    def encoder(self, width: int, heads: int, depth: int, dropout: float) -> Any:
        layer = self._nn.TransformerEncoderLayer(width, heads, 4 * width, dropout, "gelu")
        return self._nn.TransformerEncoder(layer, depth)

    def lstm(self, width: int, hidden: int, depth: int) -> Any:
        return self._nn.LSTM(width, hidden, depth)

    def parameters(self, layers: Sequence[Any]) -> list[tuple[Any, View]]:
        return [(each, lambda x: x) for each in _trained(layers)]

    def assign(self, parameter: Any, values: np.ndarray) -> None:
        parameter.set_value(values)

    def dense_gradient(self, parameter: Any) -> Any:
        grad = parameter.grad
        if not grad.is_selected_rows():
            return grad
        if self._ours:
            return grad.to_dense()
        dense = np.zeros(parameter.shape, np.float32)
        np.add.at(dense, grad.rows(), grad.numpy())
        return self.tensor(dense)

    def optimizers(self, dense: Sequence[Any], sparse: Sequence[Any]) -> list[Callable[[], object]]:
        optimizers = [self.module.optimizer.AdamW(parameters=_trained(dense))]
        if sparse:
            optimizers.append(
                self.module.optimizer.Adam(parameters=_trained(sparse), lazy_mode=True)
            )
        clearing = [functools.partial(each.clear_grad, set_to_zero=False) for each in optimizers]
        return [*(each.step for each in optimizers), *clearing]

    def in_bfloat16(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def cast(*args: Any) -> Any:
            with self.module.amp.auto_cast(dtype="bfloat16"):
                return function(*args)

        return cast

    def inference(self) -> Any:
        return self.module.no_grad()

    def cached_attention(
        self, capacity: int, heads: int, width: int, dtype: Any
    ) -> Callable[[Any, int], Any]:
        keys, values = (self.module.zeros([1, capacity, heads, width], dtype) for _ in range(2))
        attention = self._nn.functional.scaled_dot_product_attention

        def attend(rows: Any, start: int) -> Any:
            count, stop = rows.shape[0], start + rows.shape[0]
            q, k, v = rows.reshape([1, count, 3, heads, width]).unbind(2)
            keys[:, start:stop], values[:, start:stop] = k, v
            mixed = attention(q, keys[:, :stop], values[:, :stop], is_causal=count > 1)
            return mixed.reshape([count, -1])

        return attend


def _trained(layers: Sequence[Any]) -> list[Any]:
    return [each for layer in layers for each in layer.parameters() if not each.stop_gradient]
