"""The attention layer, and its caches for decoding."""

from __future__ import annotations

from typing import Any, NamedTuple

from numbagrad.backend.dtypes import Kind, computed_in
from numbagrad.core.errors import blame
from numbagrad.core.maps import filled
from numbagrad.core.modules import publish
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int
from numbagrad.nn.layer.common import Linear
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.parameter import AttrLike
from numbagrad.ops.nn.attention import attend, attend_with_weights
from numbagrad.ops.nn.dropout import as_probability
from numbagrad.ops.shape.joining import concat
from numbagrad.primitives.nn.attention import swap_heads
from numbagrad.primitives.views import reshaped


def additive_mask(mask: Tensor | None, like: Tensor) -> Tensor | None:
    """Bools and integers become 0 where they are 1, and -1e9 where they are 0."""
    if mask is None:
        return None
    if not isinstance(mask, Tensor):
        raise TypeError(f"a mask must be a Tensor, got {type(mask).__name__}")
    wide = computed_in(like.dtype)  # float16 cannot hold -1e9
    if mask.dtype.kind < Kind.FLOAT:
        return (mask.astype(wide) - 1) * 1e9
    return mask if mask.dtype is like.dtype else mask.astype(wide)


class MultiHeadAttention(Layer):
    """Attention between sequences ``[batch, length, features]``, in ``num_heads`` subspaces.

    Keys have ``kdim`` features and values ``vdim``, by default ``embed_dim`` like the queries.
    """

    class Cache(NamedTuple):
        """The keys and values so far, ``[batch, heads, length, dim]``, which each call extends."""

        k: Tensor
        v: Tensor

    class StaticCache(NamedTuple):
        """Projected keys and values that stand in for those of a call, such as an encoder's."""

        k: Tensor
        v: Tensor

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
    ) -> None:
        super().__init__()
        self.embed_dim = as_int("MultiHeadAttention: embed_dim", embed_dim)
        self.num_heads = as_int("MultiHeadAttention: num_heads", num_heads)
        if embed_dim < 1 or num_heads < 1 or embed_dim % num_heads:
            raise ValueError(
                "MultiHeadAttention: embed_dim must be a positive multiple of num_heads, "
                f"got {embed_dim} and {num_heads}"
            )
        self.head_dim = embed_dim // num_heads
        self.kdim, self.vdim = (embed_dim if size is None else size for size in (kdim, vdim))
        self.dropout = as_probability("MultiHeadAttention: dropout", dropout)
        self.need_weights = need_weights
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            Linear(size, embed_dim, weight_attr, bias_attr)
            for size in (embed_dim, self.kdim, self.vdim, embed_dim)
        )

    def _in_heads(self, x: Tensor) -> Tensor:
        shape = x._layout.shape
        if shape[2:] != (self.num_heads * self.head_dim,):
            expected = f"[batch, length, {self.num_heads * self.head_dim}]"
            raise ValueError(f"expected a projection of shape {expected}, got {x.shape}")
        return swap_heads(reshaped(x, (*shape[:2], self.num_heads, self.head_dim)))

    def compute_kv(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """The projected keys and values, as ``[batch, heads, length, dim]``."""
        return self._in_heads(self.k_proj(key)), self._in_heads(self.v_proj(value))

    def gen_cache(self, key: Tensor, value: Tensor | None = None, type: type = Cache) -> Any:
        """A ``StaticCache`` of the projected ``key`` and ``value``, or a ``Cache`` that holds them.

        Without a ``value``, the ``Cache`` is empty and has the batch size of ``key``.
        """
        if type is self.StaticCache:
            return self.StaticCache(*self.compute_kv(key, key if value is None else value))
        if value is not None:
            return self.Cache(key, value)
        empty = key._layout.dense((key.shape[0], self.num_heads, 0, self.head_dim))
        return self.Cache(filled(empty, 0), filled(empty, 0))

    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        attn_mask: Tensor | None = None,
        cache: Cache | StaticCache | None = None,
    ) -> Any:
        """The result; in a tuple with the weights if ``need_weights``, and the new cache if any.

        ``key`` and ``value`` are by default ``query``. A float mask is added to the scores, of
        shape ``[batch, heads, queries, keys]``; any other is 0 where a key is hidden.
        """
        try:
            q = self._in_heads(self.q_proj(query))
            if isinstance(cache, self.StaticCache):
                k, v = cache
            else:
                k, v = self.compute_kv(*(query if x is None else x for x in (key, value)))
            if isinstance(cache, self.Cache):
                cache = k, v = self.Cache(concat([cache.k, k], 2), concat([cache.v, v], 2))
            elif not isinstance(cache, self.StaticCache | None):
                raise TypeError(f"cache must come from gen_cache, got {type(cache).__name__}")
            operands = q, k, v, additive_mask(attn_mask, q), self.dropout if self.training else 0.0
            heads, *extras = (
                attend_with_weights(*operands) if self.need_weights else (attend(*operands),)
            )
        except Exception as error:
            blame(error, type(self).__name__)
            raise
        result = self.out_proj(swap_heads(heads).flatten(2))
        if cache is not None:
            return result, *extras, cache
        return (result, *extras) if extras else result


publish(
    "numbagrad.nn", MultiHeadAttention, MultiHeadAttention.Cache, MultiHeadAttention.StaticCache
)
