"""Attention as a composite of ``[batch, heads, length, dim]`` tensors, holding all its weights."""

from __future__ import annotations

import functools
import math

from numbagrad.backend import dtypes
from numbagrad.backend.attention import DRAW_BITS, DRAWS, draws
from numbagrad.backend.dtypes import Kind
from numbagrad.backend.expr import Expr, cast, index, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import ceil_div
from numbagrad.core.errors import named_in_errors
from numbagrad.core.maps import map_into
from numbagrad.core.random_state import default_generator
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.ops.activation import softmax
from numbagrad.ops.arguments import check_broadcasts_to, check_floating
from numbagrad.ops.creation import positions
from numbagrad.ops.dropout import masked
from numbagrad.ops.matmul import product
from numbagrad.ops.pointwise import Pointwise
from numbagrad.ops.views import permuted, reshaped

Dropout = tuple[float, int, int, int]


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


def by_shared_head(x: Tensor, shared: Tensor, flip: bool) -> Tensor:
    """``x @ shared``, where each head of ``shared`` serves several neighbouring heads of ``x``."""
    (batch, heads, length, width), groups = x._layout.shape, shared._layout.shape[1]
    if heads == groups:
        return product(x, shared, flip_y=flip)
    stacked = reshaped(x, (batch, groups, heads // groups * length, width))
    result = product(stacked, shared, flip_y=flip)
    return reshaped(result, (batch, heads, length, result._layout.shape[3]))


hidden = Pointwise("attention", lambda keep, x: where(keep, x, -math.inf), raw=1)


@functools.cache
def _flags() -> Formula:
    def flags(threshold: Expr, key: Expr, stream: Expr) -> list[Expr]:
        return [x >= cast(threshold, dtypes.int32) for x in draws(key, stream, index)]

    return Formula.trace(flags, [], [dtypes.int64] * 3)


def dropout_scalars(p: float) -> Dropout:
    """The factor of a kept weight, the draw from which it is kept, and a new key and stream."""
    if not p:
        return 1.0, 0, 0, 0
    return 1 / (1 - p) if p < 1 else 0.0, round(p * (1 << DRAW_BITS)), *default_generator._take()


def dropped(weights: Tensor, dropout: Dropout) -> Tensor:
    """Drops the same weights as a fused kernel would."""
    batch, heads, queries, keys = weights._layout.shape
    (factor, *drawing), groups = dropout, ceil_div(keys, DRAWS)
    flags = allocate(weights._layout.dense((batch, heads, groups, DRAWS, queries), dtypes.bool_))
    map_into(_flags(), flags.unbind(3), *drawing)
    keep = reshaped(flags, (batch, heads, groups * DRAWS, queries))[:, :, :keys]
    return masked(permuted(keep, (0, 1, 3, 2)), weights, factor)


def attention_scores(
    query: Tensor, key: Tensor, mask: Tensor | None, diagonal: int | None, scale: float | None
) -> tuple[Tensor, Tensor | None]:
    """What the softmax is taken of, and whether each query sees any key, if that is in doubt."""
    if scale is None:
        scale = max(query._layout.shape[3], 1) ** -0.5
    scores, keep = by_shared_head(query * scale, key, flip=True), None
    if mask is not None and mask.dtype is dtypes.bool_:
        keep = mask
    elif mask is not None:
        scores = scores + mask
    queries, keys = scores._layout.shape[2:]
    if diagonal is not None and diagonal < keys - 1:
        earlier = positions(scores, (keys,)) <= positions(scores, (queries,))[:, None] + diagonal
        keep = earlier if keep is None else keep & earlier
    if keep is None and mask is None:
        return scores, None
    scores = scores if keep is None else hidden(keep, scores)
    sees = (scores != -math.inf).any(-1, keepdim=True)
    return sees.where(scores, 0), sees


def attention_weights(
    query: Tensor, key: Tensor, mask: Tensor | None, diagonal: int | None, scale: float | None
) -> Tensor:
    scores, sees = attention_scores(query, key, mask, diagonal, scale)
    return softmax(scores) if sees is None else softmax(scores) * sees


@named_in_errors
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
    weights = attention_weights(query, key, mask, diagonal, scale).astype(value.dtype)
    weights = dropped(weights, dropout_scalars(p)) if p else weights
    return by_shared_head(weights, value, flip=False), weights
