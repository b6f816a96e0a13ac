"""Scaled dot-product attention, in memory linear in the length where the back end fuses it.

Inside, operands are ``[batch, heads, length, dim]`` views.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from numbagrad.autograd.dispatch import on_one_place, run
from numbagrad.autograd.launching import launcher
from numbagrad.autograd.mode import is_recording
from numbagrad.autograd.op import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.backend import dtypes
from numbagrad.backend.attention import SCALARS, Attention
from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout
from numbagrad.core.errors import named_in_errors
from numbagrad.core.maps import PLAN_LIMIT, filled
from numbagrad.core.tensor import Tensor
from numbagrad.ops.arguments import as_real
from numbagrad.ops.dropout import as_probability
from numbagrad.ops.matmul import product
from numbagrad.ops.plain_attention import (
    attend_with_weights,
    attention_weights,
    by_shared_head,
    check_operands,
    dropout_scalars,
    dropped,
    hidden,
)
from numbagrad.ops.views import permuted, reshaped

__all__ = ["scaled_dot_product_attention"]

_SWAP = (0, 2, 1, 3)


def swap_heads(x: Tensor) -> Tensor:
    """A view of ``[batch, length, heads, dim]`` with the heads first, or the reverse."""
    if len(x._layout.shape) != 4:
        raise ValueError(f"expected shape [batch, length, heads, dim], got {x.shape}")
    return permuted(x, _SWAP)


class _FusedAttention(Op):
    """Results lie with the heads inside the positions, as the next layer wants them."""

    name = "attention"

    def __init__(self, attention: Attention, kernel: Kernel) -> None:
        self.attention, self.count = attention, len(attention.inputs)
        outputs = [attention.output.permuted(_SWAP), attention.statistics]
        self.launches(kernel, outputs, self.count, len(SCALARS))

    @functools.cached_property
    def _pull_back(self) -> Any:
        kernel = self.attention.query.device.plan_attention_gradient(self.attention)
        assert kernel is not None
        grads = [x.dense().permuted(_SWAP) for x in self.attention.inputs[:3]]
        return launcher(kernel, grads, self.count + 3, len(SCALARS))

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return range(self.count + 2)

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        *inputs, result, statistics = (saved[at] for at in range(self.count + 2))
        if is_recording():
            return self._composite_gradients(grad[0], inputs, scalars)
        operands = (swap_heads(grad[0]).contiguous(), result, statistics, *inputs)
        return *self._pull_back(operands, scalars), None

    def _composite_gradients(self, grad: Tensor, inputs: Tensors, scalars: Scalars) -> Grads:
        (query, key, value, *masks), (scale, *dropout) = inputs, scalars
        (batch, heads, length, _), groups = query._layout.shape, key._layout.shape[1]

        def thinned(x: Tensor) -> Tensor:
            return dropped(x, tuple(dropout)) if self.attention.drops else x

        def for_shared_head(x: Tensor, y: Tensor) -> Tensor:
            x, y = (
                reshaped(z, (batch, groups, heads // groups * length, z.shape[3])) for z in (x, y)
            )
            return product(x, y, flip_x=True)

        weights = attention_weights(
            query, key, masks[0] if masks else None, self.attention.reach, scale
        )
        shares = thinned(by_shared_head(grad, value, flip=True)) * weights
        scores = (shares - weights * shares.sum(-1, keepdim=True)) * scale
        for_query = by_shared_head(scores, key, flip=False)
        return (
            for_query,
            for_shared_head(scores, query),
            for_shared_head(thinned(weights), grad),
            None,
        )


@functools.lru_cache(PLAN_LIMIT)
def _fused(reach: int, drops: bool, *layouts: Layout) -> _FusedAttention | None:
    query, key, value, *masks = layouts
    batch, heads, queries, _ = query.shape
    if key.shape[0] != batch or not all(x.size for x in layouts):
        return None
    mask = masks[0].broadcast_to((batch, heads, queries, key.shape[2])) if masks else None
    query, key, value = (x.permuted(_SWAP) for x in (query, key, value))
    attention = Attention(query, key, value, mask, reach, drops)
    kernel = query.device.plan_attention(attention)
    return None if kernel is None else _FusedAttention(attention, kernel)


def _in_rows(x: Tensor, dtype: dtypes.DType) -> Tensor:
    x = x if x._layout.dtype is dtype else x.astype(dtype)
    return x if x._layout.strides[3] == 1 else x.contiguous()


@named_in_errors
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
    up to ``i + diagonal``. A query from which every key is hidden gives zeros.
    """
    check_operands(query, key, value, mask)
    dtype, (_, _, keys, width) = value._layout.dtype, key._layout.shape
    learns_mask = mask is not None and mask._edge is not None and is_recording()
    if not learns_mask and query._layout.dtype is key._layout.dtype is dtype:
        wide = dtypes.computed_in(dtype)
        inputs = [_in_rows(x, wide) for x in (query, key, value)]
        if mask is not None and mask._layout.dtype is dtypes.bool_:
            inputs.append(hidden(mask, filled(mask._layout.dense((), wide), 0)))
        elif mask is not None:
            inputs.append(mask.astype(wide))
        placed = on_one_place(inputs)
        reach = keys if diagonal is None else max(min(diagonal, keys), -query._layout.shape[2])
        if op := _fused(reach, p > 0, *[x._layout for x in placed]):
            scalars = (1 / math.sqrt(width) if scale is None else scale, *dropout_scalars(p))
            result: Tensor = run(op, placed, scalars)[0]
            return result if dtype is wide else result.astype(dtype)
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
