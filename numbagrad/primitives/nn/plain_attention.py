"""Attention as a composite of ``[batch, heads, length, dim]`` tensors, holding all its weights."""

from __future__ import annotations

import functools
import math

from numbagrad.backend import dtypes
from numbagrad.backend.attention import DRAWS, draws
from numbagrad.backend.expr import Expr, cast, index, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import ceil_div
from numbagrad.core.maps import map_into
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.primitives.counting import positions
from numbagrad.primitives.matmul import product
from numbagrad.primitives.nn.masking import masked
from numbagrad.primitives.nn.softmax import normalise
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.views import permuted, reshaped

Dropout = tuple[float, int, int, int]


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
    weights = normalise("softmax", scores)
    return weights if sees is None else weights * sees
