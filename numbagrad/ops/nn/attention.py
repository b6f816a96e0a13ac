"""Scaled dot-product attention, in memory linear in the length where the back end fuses it.

Inside, operands are ``[batch, heads, length, dim]`` views; the fused op takes either order.
"""

from __future__ import annotations

import functools
import math

from numbagrad.backend import dtypes
from numbagrad.backend.attention import DRAW_BITS, Attention
from numbagrad.backend.dtypes import Kind
from numbagrad.backend.expr import cast, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import PLAN_LIMIT
from numbagrad.core.random_state import default_generator
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_real, check_broadcasts_to, check_floating
from numbagrad.dispatch.classes import HALF
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import on_one_place, run
from numbagrad.ops.nn.dropout import as_probability
from numbagrad.primitives.formulas import apply_formula
from numbagrad.primitives.index_checks import all_within
from numbagrad.primitives.nn.attention import SWAP, FusedAttention, check_four_axes, swap_heads
from numbagrad.primitives.nn.plain_attention import (
    Dropout,
    attention_weights,
    by_shared_head,
    dropped,
)


@functools.lru_cache(PLAN_LIMIT)
def _fused(reach: int, drops: bool, heads_first: bool, *layouts: Layout) -> FusedAttention | None:
    query, key, value = (x.permuted(SWAP) if heads_first else x for x in layouts[:3])
    (batch, queries, heads, _), masks = query.shape, layouts[3:]
    if key.shape[0] != batch or not all(x.size for x in layouts):
        return None
    mask = masks[0].broadcast_to((batch, heads, queries, key.shape[1])) if masks else None
    attention = Attention(query, key, value, mask, reach, drops)
    kernel = query.device.plan_attention(attention)
    return None if kernel is None else FusedAttention(attention, kernel, heads_first)


def _in_rows(x: Tensor, dtype: dtypes.DType) -> Tensor:
    x = x if x._layout.dtype is dtype else x.astype(dtype)
    return x if x._layout.strides[3] == 1 else x.contiguous()


@functools.cache
def _hiding(dtype: dtypes.DType) -> Formula:
    return Formula.trace(lambda keep: where(keep, cast(0, dtype), -math.inf), [dtypes.bool_])


def _added(mask: Tensor, dtype: dtypes.DType) -> Tensor:
    """What the mask adds to the scores."""
    if mask._layout.dtype is dtypes.bool_:
        return apply_formula("attention", _hiding(dtype), (mask,))
    return mask.astype(dtype)


@op(autocast=HALF.of_first(3), replays=True)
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
    up to ``i + diagonal``. A query from which every key is hidden gives zeros. A key that the
    mask hides from every query may hold anything.
    """
    return _guarded(True, query, key, value, mask, p, diagonal, scale)


def _guarded(
    heads_first: bool,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    p: float,
    diagonal: int | None,
    scale: float | None,
) -> Tensor:
    """``attend``, on ``[batch, length, heads, dim]`` unless ``heads_first``."""
    check_operands(query, key, value, mask, heads_first)
    settings = mask, dropout_scalars(p) if p else None, diagonal, scale
    # Another device would have to be waited for to tell whether hidden keys did harm.
    if mask is None or value._layout.device.in_host_memory:
        result = _attend(heads_first, query, key, value, *settings)
        if mask is None or all_within(result, -math.inf, math.inf):
            return result
    key, value = _without_padding(key, value, mask, heads_first)
    return _attend(heads_first, query, key, value, *settings)


def _without_padding(
    key: Tensor, value: Tensor, mask: Tensor, heads_first: bool
) -> tuple[Tensor, Tensor]:
    """Zeros where no query sees a key, since a weight of 0 would not cancel a nan there."""
    seen = mask if mask._layout.dtype is dtypes.bool_ else mask != -math.inf
    seen = seen.reshape([1] * (4 - seen.ndim) + seen.shape).any([1, 2], keepdim=True).mT
    seen = seen if heads_first else swap_heads(seen)
    return seen.where(key, 0), seen.where(value, 0)


def _attend(
    heads_first: bool,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout: Dropout | None,
    diagonal: int | None,
    scale: float | None,
) -> Tensor:
    dtype, width = value._layout.dtype, key._layout.shape[3]
    queries, keys = query._layout.shape[1 + heads_first], key._layout.shape[1 + heads_first]
    learns_mask = mask is not None and mask._edge is not None and is_recording()
    if not learns_mask and query._layout.dtype is key._layout.dtype is dtype:
        wide = dtypes.computed_in(dtype)
        masks = [] if mask is None else [_added(mask, wide)]
        reach = keys if diagonal is None else max(min(diagonal, keys), -queries)
        for read_as in dict.fromkeys((dtype, wide)):  # a back end may decline a half type
            placed = on_one_place([*(_in_rows(x, read_as) for x in (query, key, value)), *masks])
            if op := _fused(reach, dropout is not None, heads_first, *[x._layout for x in placed]):
                factor = 1 / math.sqrt(width) if scale is None else scale
                result: Tensor = run(op, placed, (factor, *(dropout or dropout_scalars(0))))[0]
                return result if dtype is read_as else result.astype(dtype)
    query, key, value = (x if heads_first else swap_heads(x) for x in (query, key, value))
    weights = attention_weights(query, key, mask, diagonal, scale).astype(dtype)
    result = by_shared_head(dropped(weights, dropout) if dropout else weights, value, flip=False)
    return result if heads_first else swap_heads(result)


@op("nn.functional", autocast=HALF.of_first(3), replays=True)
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
    q, k, v = (query, key, value) if batched else (x.unsqueeze(0) for x in (query, key, value))
    for x in (q, k, v):
        check_four_axes(x)
    if not enable_gqa and q.shape[2] != k.shape[2]:
        raise ValueError(f"the query has {q.shape[2]} heads, but the key has {k.shape[2]}")
    factor = None if scale is None else as_real("scale", scale)
    result = _guarded(
        False, q, k, v, attn_mask, p if training else 0.0, 0 if is_causal else None, factor
    )
    return result if batched else result[0]


def check_operands(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, heads_first: bool = True
) -> None:
    shapes = []
    for x in (query, key, value):
        check_floating(x)
        shape = x._layout.shape
        shapes.append(shape if heads_first else (shape[0], shape[2], shape[1], shape[3]))
    (batch, heads, length, dim), keys, values = shapes
    if keys[:3] != values[:3] or keys[3] != dim or keys[0] not in (1, batch):
        found = ", ".join(str(list(shape)) for shape in shapes)
        raise ValueError(
            f"query, key and value do not match as [batch, heads, length, dim]: {found}"
        )
    if heads % keys[1] if keys[1] else heads:
        raise ValueError(f"the key's {keys[1]} heads must divide the query's {heads}")
    if mask is not None:
        if mask._layout.dtype.kind not in (Kind.BOOL, Kind.FLOAT):
            raise TypeError(f"the mask must be bool or floating-point, got {mask.dtype.name}")
        check_broadcasts_to(mask._layout.shape, (batch, heads, length, keys[2]))


def dropout_scalars(p: float) -> Dropout:
    """The factor of a kept weight, the draw from which it is kept, and a new key and stream."""
    if not p:
        return 1.0, 0, 0, 0
    return 1 / (1 - p) if p < 1 else 0.0, round(p * (1 << DRAW_BITS)), *default_generator._take()


@op(autocast=HALF.of_first(3))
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
    if mask is not None:
        key, value = _without_padding(key, value, mask, True)
    weights = attention_weights(query, key, mask, diagonal, scale).astype(value.dtype)
    weights = dropped(weights, dropout_scalars(p)) if p else weights
    return by_shared_head(weights, value, flip=False), weights
