"""Attention masks from compact descriptions, written out in full: True where a key is seen.

Queries and keys here are ``[batch, heads, length, dim]``.
"""

from __future__ import annotations

from typing import Any

from numbagrad.backend import dtypes
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_ints
from numbagrad.dispatch.registry import op
from numbagrad.ops.index.scattering import put_along_axis
from numbagrad.ops.nn.attention import attend
from numbagrad.ops.reduce.searching import searchsorted
from numbagrad.primitives.counting import positions


def outside_ranges(ranges: Tensor, query: Tensor, key: Tensor, causal: bool) -> Tensor:
    """From the ``startend_row_indices`` of ``flashmask_attention``."""
    (batch, heads, length, _), widths = query.shape, (1, 2) if causal else (2, 4)
    counts = (1, heads, key.shape[1])
    if ranges.shape not in [[batch, n, key.shape[2], w] for n in counts for w in widths]:
        expected = f"[{batch}, heads, {key.shape[2]}, {widths[0]} or {widths[1]}]"
        raise ValueError(f"startend_row_indices must have shape {expected}, got {ranges.shape}")
    if ranges.shape[1] not in (0, 1, heads):
        ranges = ranges[:, positions(ranges, (heads,)) // (heads // ranges.shape[1])]
    rows, bounds = positions(query, (length,))[:, None], ranges.unsqueeze(2).unbind(-1)
    if len(bounds) == widths[0]:
        return rows < bounds[0] if causal else (rows < bounds[0]) & (rows >= bounds[1])
    keep = (rows < bounds[0]) | (rows >= bounds[1])
    return keep if causal else keep & ((rows < bounds[2]) | (rows >= bounds[3]))


def inside_window(size: Any, query: Tensor, key: Tensor, diagonal: int = 0) -> Tensor:
    """Query ``i`` sees so many keys before and after key ``i + diagonal``; if negative, all."""
    reach, (queries, keys) = as_ints("window_size", size), (query.shape[2], key.shape[2])
    if len(reach) not in (1, 2):
        raise ValueError(f"window_size must be one or two integers, got {list(reach)}")
    back, forth = (n if n >= 0 else queries + keys for n in (reach[0], reach[-1]))
    ahead = positions(query, (keys,)) - positions(query, (queries,))[:, None] - diagonal
    return (ahead >= -back) & (ahead <= forth)


def _listed(offsets: Tensor, columns: Tensor, query: Tensor, keys: int) -> Tensor:
    """From compressed sparse rows. Columns beyond a head's last offset are padding."""
    batch, heads, queries, _ = query.shape
    if offsets.shape != [batch, heads, queries + 1] or columns.shape[:-1] != [batch, heads]:
        expected = f"{[batch, heads, queries + 1]} and [{batch}, {heads}, n]"
        found = f"{offsets.shape} and {columns.shape}"
        raise ValueError(f"the offsets and columns must have shapes {expected}, got {found}")
    if not (offsets.is_integer() and columns.is_integer()):
        found = f"{offsets.dtype.name} and {columns.dtype.name}"
        raise TypeError(f"the offsets and columns must be integers, got {found}")
    starts, ends, count = offsets[..., :-1], offsets[..., 1:].astype(dtypes.int64), columns.shape[2]
    if (offsets[..., 0] != 0).any() or ((ends < starts) | (ends > count)).any():
        raise ValueError(f"the offsets must rise from 0 to at most {count}")
    rows = searchsorted(ends, positions(query, (count,)).expand(columns.shape), right=True)
    columns = (rows < queries).where(columns.astype(dtypes.int64), 0)
    if ((columns < 0) | (columns >= keys)).any():
        raise IndexError(f"a column is out of range for {keys} keys")
    blank = filled(query._layout.dense((batch, heads, (queries + 1) * keys), dtypes.bool_), False)
    marked = put_along_axis(blank, rows * keys + columns, True, 2, broadcast=False)
    return marked[..., : queries * keys].unflatten(2, [queries, keys])


@op("nn.functional")
def sparse_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    sparse_csr_offset: Tensor,
    sparse_csr_columns: Tensor,
    key_padding_mask: Tensor | None = None,
    attn_mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Attention of ``[batch, heads, length, dim]``, in which a query sees only the listed keys.

    For each head, those of query ``i`` are ``columns[offset[i]:offset[i + 1]]``. A 0 in
    ``key_padding_mask``, of shape ``[batch, keys]``, or in ``attn_mask``, of shape ``[queries,
    keys]``, hides a key too. It takes as long as dense attention.
    """
    if any(x.ndim != 4 for x in (query, key, value)):
        found = ", ".join(str(x.shape) for x in (query, key, value))
        raise ValueError(f"expected shapes [batch, heads, length, dim], got {found}")
    (batch, _, queries, _), keys = query.shape, key.shape[2]
    keep = _listed(sparse_csr_offset, sparse_csr_columns, query, keys)
    for what, mask, rows in (
        ("key_padding_mask", key_padding_mask, batch),
        ("attn_mask", attn_mask, queries),
    ):
        if mask is not None:
            if mask.shape != [rows, keys]:
                raise ValueError(f"{what} must have shape {[rows, keys]}, got {mask.shape}")
            keep = keep & ((mask if what == "attn_mask" else mask[:, None, None]) != 0)
    return attend(query, key, value, keep)
