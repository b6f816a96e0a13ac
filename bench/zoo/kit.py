"""What the zoo's networks are built from: each library's own layers, under one set of names."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from bench.libraries import Library

Module = Callable[..., Any]


def chain(*modules: Module) -> Module:
    def forward(x: Any) -> Any:
        for module in modules:
            x = module(x)
        return x

    return forward


class Kit:
    """Makes layers, and lists them for the optimizer. Only numbagrad and PyTorch are spelled."""

    def __init__(self, library: Library, dropout: float) -> None:
        self.library, self.lib, self.nn = library, library.module, library.module.nn
        self.F, self.relu = self.nn.functional, library.relu()
        self.dropout = self.nn.Dropout(dropout)
        self.layers: list[Any] = []
        self._is_torch = self.lib.__name__ == "torch"

    def _made(self, name: str, *args: Any, bias: bool = True, **options: Any) -> Any:
        if self._is_torch:
            name = (
                name.replace("1D", "1d").replace("2DTranspose", "Transpose2d").replace("2D", "2d")
            )
        if not bias:
            options["bias" if self._is_torch else "bias_attr"] = False
        layer = getattr(self.nn, name)(*args, **options)
        if self._is_torch and "2d" in name and args[0] > 1:  # one channel is quicker as it is
            layer.to(memory_format=self.lib.channels_last)
        self.layers.append(layer)
        return layer

    def linear(self, inputs: int, outputs: int, bias: bool = True) -> Any:
        return self._made("Linear", inputs, outputs, bias=bias)

    def embedding(self, rows: int, width: int) -> Any:
        return self._made("Embedding", rows, width)

    def conv1d(self, inputs: int, outputs: int, taps: int) -> Any:
        return self._made("Conv1D", inputs, outputs, taps)

    def conv(self, inputs: int, outputs: int, taps: Any, stride: int = 1, **options: Any) -> Any:
        """Unless told otherwise, padded so that only the stride shrinks the image."""
        if "padding" not in options:
            options["padding"] = (taps - 1) // 2
        return self._made("Conv2D", inputs, outputs, taps, stride, **options)

    def conv_transpose(self, inputs: int, outputs: int, *window: int, bias: bool = True) -> Any:
        """The window is its taps, stride and padding."""
        return self._made("Conv2DTranspose", inputs, outputs, *window, bias=bias)

    def batch_norm(self, channels: int) -> Any:
        return self._made("BatchNorm2D", channels)

    def group_norm(self, channels: int) -> Any:
        return self._made("GroupNorm", 8, channels)

    def layer_norm(self, width: int) -> Any:
        return self._made("LayerNorm", width)

    def normed_conv(
        self, inputs: int, outputs: int, taps: int, stride: int = 1, groups: int = 1
    ) -> Module:
        conv = self.conv(inputs, outputs, taps, stride, groups=groups, bias=False)
        return chain(conv, self.batch_norm(outputs))

    def gru(self, width: int, hidden: int) -> Any:
        return self._made("GRU", width, hidden, **({"batch_first": True} if self._is_torch else {}))

    def weight(self, *shape: int) -> Callable[[], Any]:
        """A bare parameter, which an embedding holds so that it is listed like the others."""
        table = self.embedding(1, self.lib.Size(shape).numel())
        return lambda: table.weight.reshape(shape)

    def image(self, x: Any) -> Any:
        return x.contiguous(memory_format=self.lib.channels_last) if self._is_torch else x

    def attention(self, q: Any, k: Any, v: Any, causal: bool = False) -> Any:
        """Of ``[batch, length, heads, width]``, with the heads then joined."""
        if self._is_torch:
            q, k, v = (x.transpose(1, 2) for x in (q, k, v))
        mixed = self.F.scaled_dot_product_attention(q, k, v, is_causal=causal)
        return (mixed.transpose(1, 2) if self._is_torch else mixed).flatten(2)

    def classify(self, logits: Any, labels: Any) -> Any:
        return self.F.cross_entropy(logits.reshape([-1, logits.shape[-1]]), labels.reshape([-1]))
