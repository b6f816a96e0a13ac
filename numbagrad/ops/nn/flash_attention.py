"""Attention under the names and layouts of FlashAttention, for every float dtype and device.

With ``causal``, the last query is level with the last key, as decoding from a cache needs.
``fixed_seed_offset`` holds two integers that fix the dropout mask. ``rng_name`` must be empty.
"""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.backend.dtypes import computed_in
from numbagrad.core.maps import filled
from numbagrad.core.random_state import default_generator
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_ints, as_real
from numbagrad.dispatch.classes import HALF
from numbagrad.dispatch.registry import op
from numbagrad.ops.create.creation import to_tensor
from numbagrad.ops.nn.attention import attend, attend_with_weights
from numbagrad.ops.nn.attention_masks import inside_window, outside_ranges
from numbagrad.ops.nn.dropout import as_probability
from numbagrad.ops.shape.joining import concat
from numbagrad.primitives.nn.attention import swap_heads
from numbagrad.primitives.nn.plain_attention import attention_scores


def _drawing(seed_offset: Tensor | None, rng_name: str) -> contextlib.AbstractContextManager[None]:
    if rng_name:
        raise ValueError(f"there are no named generators, so rng_name cannot be {rng_name!r}")
    if seed_offset is None:
        return contextlib.nullcontext()
    state = as_ints("fixed_seed_offset", seed_offset)
    if len(state) != 2:
        raise ValueError(f"fixed_seed_offset must hold two integers, got {list(state)}")
    return default_generator._replaying(state)


def _settings(
    query: Tensor, key: Tensor, dropout: float, training: bool, causal: bool, scale: float | None
) -> tuple[float, int | None, float | None]:
    """The last three arguments of ``attend``."""
    p = as_probability("dropout", dropout)
    diagonal = key.shape[2] - query.shape[2] if causal else None
    return p if training else 0.0, diagonal, None if scale is None else as_real("scale", scale)


@op("nn.functional.flash_attention", autocast=HALF.of_first(3))
def flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Attention of ``[batch, length, heads, dim]``, and its weights or else None."""
    q, k, v = map(swap_heads, (query, key, value))
    settings = _settings(q, k, dropout, training, causal, softmax_scale)
    with _drawing(fixed_seed_offset, rng_name):
        if not return_softmax:
            return swap_heads(attend(q, k, v, None, *settings)), None
        result, weights = attend_with_weights(q, k, v, None, *settings)
    return swap_heads(result), weights


def _unpacked(qkv: Tensor, rank: int) -> tuple[Tensor, Tensor, Tensor]:
    if qkv.ndim != rank or qkv.shape[-3] < 3:
        raise ValueError(f"expected {rank} axes that end in [n + 2, heads, dim], got {qkv.shape}")
    return qkv[..., :-2, :, :].flatten(-3, -2), qkv[..., -2, :, :], qkv[..., -1, :, :]


@op("nn.functional.flash_attention", autocast=HALF)
def flash_attn_qkvpacked(
    qkv: Tensor,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None]:
    """``flash_attention`` of ``[batch, length, n + 2, heads, dim]``: queries, key and value."""
    with _drawing(fixed_seed_offset, rng_name):
        return flash_attention(
            *_unpacked(qkv, 5), dropout, causal, return_softmax, training=training
        )


def _spans(what: str, ends: Tensor, total: int | None, longest: int) -> list[slice]:
    """Each sequence's rows. Without a ``total``, each is padded to ``longest``."""
    bounds, most = as_ints(what, ends), as_int("max_seqlen", longest)
    pairs = list(itertools.pairwise(bounds))
    if not pairs or bounds[0] or any(not 0 <= b - a <= most for a, b in pairs):
        raise ValueError(f"{what} must rise from 0 in steps of at most {most}, got {bounds!r:.60}")
    if total is None:
        return [slice(at * most, at * most + b - a) for at, (a, b) in enumerate(pairs)]
    if bounds[-1] > total:
        raise ValueError(f"{what} reaches {bounds[-1]}, but there are only {total} rows")
    return [slice(a, b) for a, b in pairs]


def _check_rows(*operands: Tensor) -> None:
    if any(x.ndim != 3 for x in operands):
        found = ", ".join(str(x.shape) for x in operands)
        raise ValueError(f"expected shapes [rows, heads, dim], got {found}")


def _joined(
    function: Callable[..., Sequence[Any]],
    operands: Sequence[Tensor],
    queries: list[slice],
    keys: list[slice],
) -> list[Tensor]:
    """The results of ``function`` on each sequence as a batch of one; zeros for any other rows."""
    if len(queries) != len(keys):
        raise ValueError(f"there are {len(queries)} query sequences, but {len(keys)} of keys")
    (query, key, value), parts = operands, []
    limits = [rows.start for rows in queries[1:]] + [query.shape[0]]
    for rows, seen, limit in zip(queries, keys, limits, strict=True):
        results = [x[0] for x in function(query[None, rows], key[None, seen], value[None, seen])]
        parts.append(results)
        parts.append(
            [filled(x._layout.dense((limit - rows.stop, *x.shape[1:])), 0) for x in results]
        )
    return [concat(pieces) for pieces in zip(*parts, strict=True)]


def _each_sequence(
    operands: Sequence[Tensor],
    queries: list[slice],
    keys: list[slice],
    return_softmax: bool,
    **options: Any,
) -> tuple[Tensor, None]:
    if return_softmax:
        raise ValueError("return_softmax is not supported for sequences of different lengths")
    (result,) = _joined(lambda *x: flash_attention(*x, **options)[:1], operands, queries, keys)
    return result, None


@op("nn.functional.flash_attention")
def flash_attn_unpadded(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, None]:
    """``flash_attention`` of sequences that lie end to end in ``[rows, heads, dim]``.

    The ``cu_seqlens`` hold 0 and then the row at which each sequence ends.
    """
    _check_rows(query, key, value)
    queries = _spans("cu_seqlens_q", cu_seqlens_q, query.shape[0], max_seqlen_q)
    keys = _spans("cu_seqlens_k", cu_seqlens_k, key.shape[0], max_seqlen_k)
    options = {"dropout": dropout, "causal": causal, "training": training, "softmax_scale": scale}
    with _drawing(fixed_seed_offset, rng_name):
        return _each_sequence((query, key, value), queries, keys, return_softmax, **options)


@op("nn.functional.flash_attention")
def flash_attn_varlen_qkvpacked(
    qkv: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    varlen_padded: bool = True,
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, None]:
    """``flash_attn_unpadded`` of ``[rows, n + 2, heads, dim]``: queries, key and value.

    With ``varlen_padded`` each sequence takes ``max_seqlen`` rows, and the padding gives zeros.
    """
    operands = _unpacked(qkv, 4)
    total = None if varlen_padded else qkv.shape[0]
    queries = _spans("cu_seqlens_q", cu_seqlens_q, total, max_seqlen_q)
    keys = _spans("cu_seqlens_k", cu_seqlens_k, total, max_seqlen_k)
    if (needed := max(queries[-1].stop, keys[-1].stop)) > qkv.shape[0]:
        raise ValueError(f"the padded sequences need {needed} rows, got {qkv.shape[0]}")
    options = {"dropout": dropout, "causal": causal, "training": training, "softmax_scale": scale}
    with _drawing(fixed_seed_offset, rng_name):
        return _each_sequence(operands, queries, keys, return_softmax, **options)


def _log_totals(
    query: Tensor, key: Tensor, keep: Tensor | None, diagonal: int | None, scale: float | None
) -> Tensor:
    """The ``logsumexp`` of each query's scores, as ``[batch, heads, queries]``."""
    wide = computed_in(query.dtype)  # the result is float32, so the scores must not be rounded
    scores, sees = attention_scores(query.astype(wide), key.astype(wide), keep, diagonal, scale)
    logs = scores.logsumexp(-1, keepdim=True)
    return (logs if sees is None else sees.where(logs, -math.inf)).squeeze(-1)


@op("nn.functional.flash_attention")
def flashmask_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    startend_row_indices: Tensor | None = None,
    *,
    dropout: float = 0.0,
    causal: bool = False,
    window_size: int | tuple[int, int] | None = None,
    return_softmax_lse: bool = False,
    return_seed_offset: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
    block_mask: Tensor | None = None,
) -> Tensor | list[Tensor]:
    """``flash_attention`` in which each key is hidden from ranges of queries.

    ``startend_row_indices`` is ``[batch, heads, keys, n]``. With ``causal`` it holds the start of
    a hidden range, and perhaps its end. Otherwise it holds two whole ranges, or the start of one
    that runs to the last query and the end of one that runs from the first. ``window_size`` says
    instead how far a query sees back and ahead. The mask is written out in full.

    The scores' ``logsumexp`` and the dropout's seed may follow the result, in a list.
    """
    if block_mask is not None:
        raise ValueError("block_mask is not supported")
    (q, k, v), keep = map(swap_heads, (query, key, value)), None
    if startend_row_indices is not None:
        if window_size is not None:
            raise ValueError("give window_size or startend_row_indices, not both")
        keep = outside_ranges(startend_row_indices, q, k, causal)
    elif window_size is not None:
        keep = inside_window(window_size, q, k)
    p, diagonal, scale = _settings(q, k, dropout, training, causal, softmax_scale)
    with _drawing(fixed_seed_offset, rng_name):
        seed, offset = default_generator.get_state()
        results = [swap_heads(attend(q, k, v, keep, p, diagonal, scale))]
    if return_softmax_lse:
        results.append(_log_totals(q, k, keep, diagonal, scale))
    if return_seed_offset:
        results.append(to_tensor([seed - (seed >> 63 << 64), offset], "int64", "cpu"))
    return results if len(results) > 1 else results[0]


def _shortened(what: str, spans: list[slice], lengths: Tensor | None) -> list[slice]:
    if lengths is None:
        return spans
    used = as_ints(what, lengths)
    pairs = list(zip(spans, used, strict=False))
    if len(used) != len(spans) or any(not 0 <= n <= span.stop - span.start for span, n in pairs):
        raise ValueError(f"{what} must hold a length within each sequence, got {used!r:.60}")
    return [slice(span.start, span.start + n) for span, n in pairs]


@op("nn.functional.flash_attention", aliases=["flash_attn_varlen_func"])
def flash_attention_v3_varlen(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    seqused_q: Tensor | None = None,
    seqused_k: Tensor | None = None,
    softmax_scale: float | None = None,
    causal: bool = False,
    qv: None = None,
    q_descale: None = None,
    k_descale: None = None,
    v_descale: None = None,
    window_size: tuple[int, int] = (-1, -1),
    softcap: float = 0.0,
    num_splits: int = 1,
    pack_gqa: bool | None = None,
    sm_margin: int = 0,
) -> tuple[Tensor, Tensor]:
    """``flash_attn_unpadded``, and the scores' ``logsumexp`` as ``[heads, rows]``.

    The ``seqused`` cut each sequence short. ``window_size`` says how far a query sees back and
    ahead, with -1 for no limit. The last three arguments are hints with no effect on any result.
    """
    if softcap or any(x is not None for x in (qv, q_descale, k_descale, v_descale)):
        raise ValueError("softcap, qv and the descales are not supported")
    _check_rows(query, key, value)
    queries = _spans("cu_seqlens_q", cu_seqlens_q, query.shape[0], max_seqlen_q)
    keys = _spans("cu_seqlens_k", cu_seqlens_k, key.shape[0], max_seqlen_k)
    queries, keys = (
        _shortened("seqused_q", queries, seqused_q),
        _shortened("seqused_k", keys, seqused_k),
    )

    def attend_to(q: Tensor, k: Tensor, v: Tensor) -> list[Tensor]:
        q, k, v = map(swap_heads, (q, k, v))
        keep = inside_window(window_size, q, k, k.shape[2] - q.shape[2])
        _, diagonal, scale = _settings(q, k, 0.0, False, causal, softmax_scale)
        result = swap_heads(attend(q, k, v, keep, 0.0, diagonal, scale))  # which checks the shapes
        return [result, _log_totals(q, k, keep, diagonal, scale).transpose([0, 2, 1])]

    result, logs = _joined(attend_to, (query, key, value), queries, keys)
    return result, logs.T
