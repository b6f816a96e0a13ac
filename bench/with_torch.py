"""The adapter for PyTorch: fused AdamW, channels-last images, ReLU in place, inference mode."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from bench.libraries import Library, Unavailable, View


class Torch(Library):
    def __init__(self, torch: Any, device: str, threads: int) -> None:
        super().__init__(torch)
        self._device, self._nn = "cuda" if device == "gpu" else "cpu", torch.nn
        if device == "gpu":
            if not torch.cuda.is_available():
                raise Unavailable("this build has no CUDA, or finds no GPU")
            self.about["gpu"] = torch.cuda.get_device_name()
        torch.set_num_threads(threads)
        torch.set_float32_matmul_precision("highest")  # no TF32
        torch.backends.cudnn.allow_tf32 = False
        self.functions |= {
            "relu": torch.relu,
            "sigmoid": torch.sigmoid,
            "cast": torch.Tensor.to,
            "matmul_tn": lambda a, b: a.T @ b,
            "matmul_nt": lambda a, b: a @ b.T,
            "affine": lambda x, weight, bias: torch.addmm(bias, x, weight),
            "tanh_gelu": functools.partial(torch.nn.functional.gelu, approximate="tanh"),
            "attention": self._attention,
            "gather": lambda x, rows: x.index_select(0, rows),
            "add_rows": lambda x, rows, values: x.index_add_(0, rows, values),
            "row_medians": lambda x: x.median(1)[0],
            "drop_gradient": lambda x: setattr(x, "grad", None),
        }

    def _attention(self, *operands: Any) -> Any:
        """Causal, of ``[batch, length, heads, width]``."""
        attend = self._nn.functional.scaled_dot_product_attention
        return attend(*(x.transpose(1, 2) for x in operands), is_causal=True).transpose(1, 2)

    def tensor(
        self, array: np.ndarray, requires_grad: bool = False, dtype: str | None = None
    ) -> Any:
        kind = dtype and getattr(self.module, dtype)
        return self.module.tensor(
            array, dtype=kind, device=self._device, requires_grad=requires_grad
        )

    def synchronize(self) -> None:
        if self._device == "cuda":
            self.module.cuda.synchronize()

    def relu(self) -> Any:
        return self._nn.ReLU(inplace=True)

    def normed_convolution(self, inputs: int, outputs: int) -> list[Any]:
        convolution = self._nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        return [convolution, self._nn.BatchNorm2d(outputs)]

    def max_pool(self) -> Any:
        return self._nn.MaxPool2d(2)

    def image(self, leaf: Any) -> Any:
        last = leaf.detach().contiguous(memory_format=self.module.channels_last)
        return last.requires_grad_(leaf.requires_grad)

    def for_images(self, model: Any) -> Callable[[Any], Any]:
        last = self.module.channels_last
        model.to(memory_format=last)
        return lambda x: model(x.contiguous(memory_format=last))

    def encoder(self, width: int, heads: int, depth: int, dropout: float) -> Any:
        sizes = width, heads, 4 * width
        layer = self._nn.TransformerEncoderLayer(*sizes, dropout, "gelu", batch_first=True)
        return self._nn.TransformerEncoder(layer, depth, enable_nested_tensor=False)

    def lstm(self, width: int, hidden: int, depth: int) -> Any:
        return self._nn.LSTM(width, hidden, depth, batch_first=True)

    def parameters(self, layers: Sequence[Any]) -> list[tuple[Any, View]]:
        modules = [each for layer in layers for each in layer.to(self._device).modules()]
        return [pair for each in modules for pair in self._own_parameters(each)]

    def _own_parameters(self, module: Any) -> Iterator[tuple[Any, View]]:
        if isinstance(module, self._nn.MultiheadAttention):
            for part in range(3):
                yield module.in_proj_weight, lambda x, part=part: x.chunk(3)[part].T
                yield module.in_proj_bias, lambda x, part=part: x.chunk(3)[part]
        else:
            flips = isinstance(module, self._nn.Linear)
            for parameter in module.parameters(recurse=False):
                yield parameter, lambda x: x.t() if flips else x

    def assign(self, parameter: Any, values: np.ndarray) -> None:
        parameter.detach().copy_(self.tensor(values))

    def dense_gradient(self, parameter: Any) -> Any:
        return parameter.grad.to_dense()

    def optimizers(self, dense: Sequence[Any], sparse: Sequence[Any]) -> list[Callable[[], object]]:
        optim, group = self.module.optim, self._nn.ModuleList
        optimizers = [optim.AdamW(group(dense).parameters(), fused=True)]
        if sparse:
            optimizers.append(optim.SparseAdam(group(sparse).parameters()))
        return [*(each.step for each in optimizers), *(each.zero_grad for each in optimizers)]

    def in_bfloat16(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self.module.autocast(self._device, self.module.bfloat16)(function)  # type: ignore[no-any-return]

    def inference(self) -> Any:
        return self.module.inference_mode()

    def cached_attention(
        self, capacity: int, heads: int, width: int, dtype: Any
    ) -> Callable[[Any, int], Any]:
        keys, values = self.module.zeros(
            2, 1, heads, capacity, width, dtype=dtype, device=self._device
        )
        attention = self._nn.functional.scaled_dot_product_attention

        def attend(rows: Any, start: int) -> Any:
            count, stop = rows.shape[0], start + rows.shape[0]
            q, k, v = rows.view(1, count, 3, heads, width).permute(2, 0, 3, 1, 4)
            keys[:, :, start:stop], values[:, :, start:stop] = k, v
            mixed = attention(q, keys[:, :, :stop], values[:, :, :stop], is_causal=count > 1)
            return mixed.transpose(1, 2).reshape(count, -1)

        return attend
