"""One layer of a Transformer's encoder or decoder."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from numbagrad.core.modules import publish
from numbagrad.core.tensor import Tensor
from numbagrad.nn import functional as F
from numbagrad.nn.layer.common import Linear
from numbagrad.nn.layer.dropout import Dropout
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.layer.multi_head_attention import MultiHeadAttention
from numbagrad.nn.layer.norm import LayerNorm
from numbagrad.nn.parameter import AttrLike, ParamAttr

Attrs: TypeAlias = AttrLike | Sequence[AttrLike]
Cache: TypeAlias = MultiHeadAttention.Cache
DecoderCache: TypeAlias = tuple[Cache, MultiHeadAttention.StaticCache]


def _for_each_block(attr: Any, count: int) -> list[AttrLike]:
    if isinstance(attr, list | tuple):
        if len(attr) != count:
            raise ValueError(f"expected {count} attributes, one for each block, got {len(attr)}")
        return list(attr)
    attr = ParamAttr(attr) if isinstance(attr, str) else attr
    if not isinstance(attr, ParamAttr) or not attr.name:
        return [attr] * count
    copies = [copy.copy(attr) for _ in range(count)]
    for number, each in enumerate(copies):
        each.name = f"{attr.name}_{number}"
    return list(copies)


class _TransformerLayer(Layer):
    """Blocks of attention and then a feed-forward one, each with a residual path and a norm."""

    _attentions: Sequence[str]
    self_attn: MultiHeadAttention
    norm1: LayerNorm
    norm2: LayerNorm
    dropout1: Dropout
    dropout2: Dropout

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Attrs = None,
        bias_attr: Attrs = None,
        layer_norm_eps: float = 1e-5,
    ) -> None:
        config = {name: x for name, x in locals().items() if name not in ("self", "__class__")}
        super().__init__()
        self._config = config  # from which a stack makes its other layers
        if not callable(getattr(F, str(activation), None)):
            reason = f"activation must name a function of nn.functional, got {activation!r}"
            raise ValueError(f"{type(self).__name__}: {reason}")
        self.activation: Callable[[Tensor], Tensor] = getattr(F, activation)
        self.normalize_before = normalize_before
        blocks = len(self._attentions) + 1
        weights, biases = _for_each_block(weight_attr, blocks), _for_each_block(bias_attr, blocks)
        p = dropout if attn_dropout is None else attn_dropout
        for name, weight, bias in zip(self._attentions, weights, biases, strict=False):
            attention = MultiHeadAttention(d_model, nhead, p, weight_attr=weight, bias_attr=bias)
            setattr(self, name, attention)
        self.linear1 = Linear(d_model, dim_feedforward, weights[-1], biases[-1])
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, weights[-1], biases[-1])
        for number in range(1, blocks + 1):
            setattr(self, f"norm{number}", LayerNorm(d_model, layer_norm_eps))
        for number in range(1, blocks + 1):
            setattr(self, f"dropout{number}", Dropout(dropout))

    def _attend(
        self,
        layers: tuple[Layer, Layer, Layer],
        x: Tensor,
        memory: Tensor | None,
        mask: Tensor | None,
        cache: Any,
    ) -> tuple[Tensor, Any]:
        attention, dropout, norm = layers
        query = norm(x) if self.normalize_before else x
        source = query if memory is None else memory
        if cache is None:
            change = attention(query, source, source, mask)
        else:
            change, cache = attention(query, source, source, mask, cache)
        x = x + dropout(change)
        return x if self.normalize_before else norm(x), cache

    def _feed_forward(self, x: Tensor, dropout: Layer, norm: Layer) -> Any:
        hidden = self.activation(self.linear1(norm(x) if self.normalize_before else x))
        x = x + dropout(self.linear2(self.dropout(hidden)))
        return x if self.normalize_before else norm(x)


class TransformerEncoderLayer(_TransformerLayer):
    """Self-attention, then a feed-forward network, over ``[batch, length, d_model]``.

    Each norm follows its residual sum, or with ``normalize_before`` precedes its block.
    ``attn_dropout`` and ``act_dropout`` are by default ``dropout``. The attributes may be lists,
    with one for each block.
    """

    _attentions = ("self_attn",)

    def forward(
        self, src: Tensor, src_mask: Tensor | None = None, cache: Cache | None = None
    ) -> Any:
        """The result, and the new cache if one is given."""
        layers = self.self_attn, self.dropout1, self.norm1
        x, cache = self._attend(layers, src, None, src_mask, cache)
        x = self._feed_forward(x, self.dropout2, self.norm2)
        return x if cache is None else (x, cache)

    def gen_cache(self, src: Tensor) -> Any:
        """An empty cache for the batch size of ``src``."""
        return self.self_attn.gen_cache(src)


class TransformerDecoderLayer(_TransformerLayer):
    """``TransformerEncoderLayer`` with attention to ``memory`` between its two blocks."""

    _attentions = ("self_attn", "cross_attn")
    cross_attn: MultiHeadAttention
    norm3: LayerNorm
    dropout3: Dropout

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: DecoderCache | None = None,
    ) -> Any:
        """The result, and the new cache if one is given."""
        own, fixed = (None, None) if cache is None else cache
        x, own = self._attend((self.self_attn, self.dropout1, self.norm1), tgt, None, tgt_mask, own)
        layers = self.cross_attn, self.dropout2, self.norm2
        x, fixed = self._attend(layers, x, memory, memory_mask, fixed)
        x = self._feed_forward(x, self.dropout3, self.norm3)
        return x if cache is None else (x, (own, fixed))

    def gen_cache(self, memory: Tensor) -> DecoderCache:
        """An empty cache for the self-attention, and the keys and values of ``memory``."""
        fixed = self.cross_attn.gen_cache(memory, memory, MultiHeadAttention.StaticCache)
        return self.self_attn.gen_cache(memory), fixed


publish("numbagrad.nn", TransformerEncoderLayer, TransformerDecoderLayer)
