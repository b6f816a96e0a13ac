"""Scaled dot-product attention. Inside, operands are ``[batch, heads, length, dim]`` views."""

from __future__ import annotations

import math

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import Kind
from numbagrad.backend.expr import where
from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.ops.activation import softmax
from numbagrad.ops.arguments import as_real, check_broadcasts_to, check_floating
from numbagrad.ops.creation import positions
from numbagrad.ops.dropout import as_probability, dropout
from numbagrad.ops.matmul import product
from numbagrad.ops.pointwise import Pointwise
from numbagrad.ops.views import permuted, reshaped

__all__ = ["scaled_dot_product_attention"]


def swap_heads(x: Tensor) -> Tensor:
    """A view of ``[batch, length, heads, dim]`` with the heads first, or the reverse."""
    if len(x._layout.shape) != 4:
        raise ValueError(f"expected shape [batch, length, heads, dim], got {x.shape}")
    return permuted(x, (0, 2, 1, 3))


def check_operands(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> None:
    for x in (query, key, value):
        check_floating(x)
    (batch, heads, length, dim), keys = query._layout.shape, key._layout.shape
    if keys[:3] != value._layout.shape[:3] or keys[3] != dim or keys[0] not in (1, batch):
        found = ", ".join(str(x.shape) for x in (query, key, value))
        raise ValueError(
            f"query, key and value do not match as [batch, heads, length, dim]: {found}"
        )
    if heads % keys[1] if keys[1] else heads:
        raise ValueError(f"the key's {keys[1]} heads must divide the query's {heads}")
    if mask is not None:
        if mask._layout.dtype.kind not in (Kind.BOOL, Kind.FLOAT):
            raise TypeError(f"the mask must be bool or floating-point, got {mask.dtype.name}")
        check_broadcasts_to(mask._layout.shape, (batch, heads, length, keys[2]))


def _by_shared_head(x: Tensor, shared: Tensor, flip: bool) -> Tensor:
    """``x @ shared``, where each head of ``shared`` serves several neighbouring heads of ``x``."""
    (batch, heads, length, width), groups = x._layout.shape, shared._layout.shape[1]
    if heads == groups:
        return product(x, shared, flip_y=flip)
    stacked = reshaped(x, (batch, groups, heads // groups * length, width))
    result = product(stacked, shared, flip_y=flip)
    return reshaped(result, (batch, heads, length, result._layout.shape[3]))


_hidden = Pointwise(
    "attention", lambda keep, sees, x: where(keep, x, where(sees, -math.inf, 0)), raw=2
)


def attention_scores(
    query: Tensor, key: Tensor, mask: Tensor | None, diagonal: int | None, scale: float | None
) -> tuple[Tensor, Tensor | None]:
    """What the softmax is taken of, and whether each query sees any key, if that is in doubt."""
    if scale is None:
        scale = max(query._layout.shape[3], 1) ** -0.5
    scores, keep = _by_shared_head(query * scale, key, flip=True), None
    if mask is not None and mask.dtype is dtypes.bool_:
        keep = mask
    elif mask is not None:
        scores = scores + mask
    queries, keys = scores._layout.shape[2:]
    if diagonal is not None and diagonal < keys - 1:
        earlier = positions(scores, (keys,)) <= positions(scores, (queries,))[:, None] + diagonal
        keep = earlier if keep is None else keep & earlier
    if keep is None:
        return scores, None
    sees = keep.any(-1, keepdim=True)
    return _hidden(keep, sees, scores), sees


def attend_with_weights(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    p: float = 0.0,
    diagonal: int | None = None,
    scale: float | None = None,
) -> tuple[Tensor, Tensor]:
    """``attend`` as a composite, and its weights after dropout."""
    check_operands(query, key, value, mask)
    scores, sees = attention_scores(query, key, mask, diagonal, scale)
    weights = softmax(scores) if sees is None else softmax(scores) * sees
    weights = dropout(weights.astype(value.dtype), p)
    return _by_shared_head(weights, value, flip=False), weights


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    p: float = 0.0,
    diagonal: int | None = None,
    scale: float | None = None,
) -> Tensor:
    """``dropout(softmax(scale * query @ key.T + mask), p) @ value``, of any strides.

    A bool mask is False where a key is hidden. With a ``diagonal``, query ``i`` sees only the keys
    up to ``i + diagonal``. A query from which these two hide every key gives zeros.
    """
    return attend_with_weights(query, key, value, mask, p, diagonal, scale)[0]


@named_in_errors
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    training: bool = True,
    backend: str | None = None,
    scale: float | None = None,
    enable_gqa: bool = True,
    name: str | None = None,
) -> Tensor:
    """``softmax(scale * query @ key.T + attn_mask) @ value``, for ``[batch, length, heads, dim]``.

    The batch axis may be left out. ``scale`` is by default ``1 / sqrt(dim)``. The mask broadcasts
    to ``[batch, heads, queries, keys]``; a bool one is True where a key is seen. With
    ``is_causal``, query ``i`` sees no key after ``i``. With ``enable_gqa``, each head of the key
    and value may serve several of the query's. ``backend`` is a hint with no effect on any result.
    """
    p, batched = as_probability("dropout_p", dropout_p), query.ndim != 3
    q, k, v = (swap_heads(x if batched else x.unsqueeze(0)) for x in (query, key, value))
    if not enable_gqa and q.shape[1] != k.shape[1]:
        raise ValueError(f"the query has {q.shape[1]} heads, but the key has {k.shape[1]}")
    factor = None if scale is None else as_real("scale", scale)
    result = attend(q, k, v, attn_mask, p if training else 0.0, 0 if is_causal else None, factor)
    return swap_heads(result) if batched else swap_heads(result)[0]
