"""Stacks of Transformer layers, and the whole encoder-decoder."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int
from numbagrad.nn.layer.container import LayerList
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.layer.multi_head_attention import (
    MultiHeadAttention as MultiHeadAttention,
    additive_mask,
)
from numbagrad.nn.layer.norm import LayerNorm
from numbagrad.nn.layer.transformer_layers import (
    Attrs,
    Cache,
    DecoderCache,
    TransformerDecoderLayer as TransformerDecoderLayer,
    TransformerEncoderLayer as TransformerEncoderLayer,
)
from numbagrad.ops.create.creation import zeros
from numbagrad.ops.math.logic import where
from numbagrad.primitives.counting import positions


class _Stack(Layer):
    def __init__(self, first: Any, num_layers: int, norm: Layer | None) -> None:
        super().__init__()
        self.num_layers = as_int(f"{type(self).__name__}: num_layers", num_layers)
        self.layers = LayerList(
            [type(first)(**first._config) if at else first for at in range(self.num_layers)]
        )
        self.norm = norm

    def _run(self, x: Tensor, cache: Sequence[Any] | None, *args: Any, **masks: Any) -> Any:
        if cache is not None and len(cache) != len(self.layers):
            reason = f"expected a cache for each of {len(self.layers)} layers, got {len(cache)}"
            raise ValueError(f"{type(self).__name__}: {reason}")
        masks, caches = {name: additive_mask(mask, x) for name, mask in masks.items()}, []
        for at, layer in enumerate(self.layers):
            if cache is None:
                x = layer(x, *args, **masks)
            else:
                x, extended = layer(x, *args, **masks, cache=cache[at])
                caches.append(extended)
        x = x if self.norm is None else self.norm(x)
        return x if cache is None else (x, caches)

    def _caches(self, x: Tensor) -> list[Any]:
        layers: list[Any] = list(self.layers)
        return [layer.gen_cache(x) for layer in layers]


class TransformerEncoder(_Stack):
    """``encoder_layer``, then freshly initialised layers like it, then ``norm`` if given."""

    def __init__(
        self, encoder_layer: TransformerEncoderLayer, num_layers: int, norm: Layer | None = None
    ) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(
        self, src: Tensor, src_mask: Tensor | None = None, cache: Sequence[Cache] | None = None
    ) -> Any:
        """The result, and each layer's new cache if they are given."""
        return self._run(src, cache, src_mask=src_mask)

    def gen_cache(self, src: Tensor) -> list[Cache]:
        """An empty cache for each layer."""
        return self._caches(src)


class TransformerDecoder(_Stack):
    """``decoder_layer``, then freshly initialised layers like it, then ``norm`` if given."""

    def __init__(
        self, decoder_layer: TransformerDecoderLayer, num_layers: int, norm: Layer | None = None
    ) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: Sequence[DecoderCache] | None = None,
    ) -> Any:
        """The result, and each layer's new cache if they are given."""
        return self._run(tgt, cache, memory, tgt_mask=tgt_mask, memory_mask=memory_mask)

    def gen_cache(self, memory: Tensor, do_zip: bool = False) -> list[Any]:
        """Each layer's pair of caches; or with ``do_zip``, all the firsts and all the seconds."""
        caches = self._caches(memory)
        return list(zip(*caches, strict=True)) if do_zip else caches


def _for_each_stack(attr: Attrs) -> tuple[Attrs, Attrs]:
    """For the encoder's two blocks, and the decoder's three."""
    if not isinstance(attr, list | tuple):
        return attr, attr
    if not 1 <= len(attr) <= 3:
        raise ValueError(f"Transformer: expected one to three attributes, got {len(attr)}")
    return [attr[0], attr[-1]], [attr[0], attr[len(attr) == 3], attr[-1]]


class Transformer(Layer):
    """An encoder and a decoder that attends to its output, each ending in a ``LayerNorm``.

    A list of attributes is for self-attention, cross-attention and the feed-forward network; with
    two, the first serves both attentions.
    """

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Attrs = None,
        bias_attr: Attrs = None,
        custom_encoder: Layer | None = None,
        custom_decoder: Layer | None = None,
    ) -> None:
        super().__init__()
        sizes = d_model, nhead, dim_feedforward
        settings = *sizes, dropout, activation, attn_dropout, act_dropout, normalize_before
        weights, biases = _for_each_stack(weight_attr), _for_each_stack(bias_attr)
        if custom_encoder is None:
            encoding = TransformerEncoderLayer(*settings, weights[0], biases[0])
            custom_encoder = TransformerEncoder(encoding, num_encoder_layers, LayerNorm(d_model))
        if custom_decoder is None:
            decoding = TransformerDecoderLayer(*settings, weights[1], biases[1])
            custom_decoder = TransformerDecoder(decoding, num_decoder_layers, LayerNorm(d_model))
        self.encoder, self.decoder = custom_encoder, custom_decoder
        self.d_model, self.nhead = d_model, nhead

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
    ) -> Any:
        """The decoder's output, in the shape of ``tgt``."""
        memory = self.encoder(src, src_mask=additive_mask(src_mask, src))
        tgt_mask, memory_mask = additive_mask(tgt_mask, tgt), additive_mask(memory_mask, tgt)
        return self.decoder(tgt, memory, tgt_mask=tgt_mask, memory_mask=memory_mask)

    def generate_square_subsequent_mask(self, length: int | Tensor) -> Tensor:
        """A mask that hides each position's successors: -inf above the diagonal, else 0."""
        blank = zeros([as_int("length", length)] * 2)
        steps = positions(blank, (len(blank),))
        return where(steps > steps[:, None], -math.inf, blank)
