import functools
import itertools

import numpy as np
import scipy.special

from numbagrad.nn import functional as F
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import FLOATS, HALVES
from tests.ops.inputs import fixed, indices, mask, values


def attention(q, k, v, attn_mask=None, is_causal=False, scale=None, shift=0):
    if q.ndim == 3:
        return attention(q[None], k[None], v[None])[0]
    (batch, length, heads, dim), keys = q.shape, k.shape[1]
    added = np.zeros((batch, heads, length, keys))
    if attn_mask is not None:
        added += np.where(attn_mask, 0, -np.inf) if attn_mask.dtype == bool else attn_mask
    out = np.zeros((*q.shape[:3], v.shape[3]))
    for b, h, i in np.ndindex(batch, heads, length):
        shared = h * k.shape[2] // heads
        scores = k[b, :, shared] @ q[b, i, h] * (scale or dim**-0.5) + added[b, h, i]
        if is_causal:
            scores[max(i + shift + 1, 0) :] = -np.inf
        if np.isfinite(scores).any():
            out[b, i, h] = scipy.special.softmax(scores) @ v[b, :, shared]
    return out


def flash(q, k, v, causal=False, keep=None, softmax_scale=None):
    _, length, _, _ = q.shape
    return attention(q, k, v, keep, causal, softmax_scale, k.shape[1] - length)


def unpacked(qkv):
    *lead, parts, heads, dim = qkv.shape
    queries = qkv[..., :-2, :, :].reshape(*lead, (parts - 2) * heads, dim)
    return queries, qkv[..., -2, :, :], qkv[..., -1, :, :]


def unpadded(q, k, v, q_ends, k_ends, q_most, k_most, scale, causal=False, varlen_padded=False):
    out = np.zeros_like(q)
    spans = zip(itertools.pairwise(q_ends), itertools.pairwise(k_ends), strict=True)
    for at, ((a, b), (c, d)) in enumerate(spans):
        if varlen_padded:
            a, b, c, d = at * q_most, at * q_most + b - a, at * k_most, at * k_most + d - c
        out[a:b] = flash(q[None, a:b], k[None, c:d], v[None, c:d], causal, None, scale)[0]
    return out


def flashmask(q, k, v, ranges=None, causal=False, window_size=None):
    batch, length, heads, _ = q.shape
    keep = np.ones((batch, heads, length, k.shape[1]), bool)
    for b, h, j in np.ndindex(batch, heads, k.shape[1]):
        if ranges is None:
            hidden = [0, max(j - window_size[1], 0), j + window_size[0] + 1, length]
        else:
            hidden = list(ranges[b, h * ranges.shape[1] // heads, j])
            if len(hidden) == (1 if causal else 2):
                hidden = [hidden[0], length, 0, 0 if causal else hidden[1]]
        for start, end in zip(hidden[::2], hidden[1::2], strict=True):
            keep[b, h, start:end, j] = False
    return flash(q, k, v, causal, keep)


def windowed(q, k, v, q_ends, k_ends, *most, seqused_k, window_size):
    out, logs = np.zeros_like(q), np.zeros(q.shape[1::-1])
    for at, used in enumerate(seqused_k):
        for i in range(q_ends[at], q_ends[at + 1]):
            level = k_ends[at] + used - (q_ends[at + 1] - i)
            seen = slice(max(level - window_size[0], k_ends[at]), k_ends[at] + used)
            scores = np.einsum("hd,khd->hk", q[i], k[seen]) / np.sqrt(q.shape[2])
            out[i] = np.einsum("hk,khd->hd", scipy.special.softmax(scores, 1), v[seen])
            logs[:, i] = scipy.special.logsumexp(scores, 1)
    return out, logs


def sparse(q, k, v, offsets, columns, padding=None, hidden=None):
    keep = np.zeros((*q.shape[:3], k.shape[2]), bool)
    for b, h, i in np.ndindex(q.shape[:3]):
        keep[b, h, i, columns[b, h, offsets[b, h, i] : offsets[b, h, i + 1]]] = True
    if padding is not None:
        keep &= (padding[:, None, None] != 0) & (hidden != 0)
    return attention(*(x.swapaxes(1, 2) for x in (q, k, v)), keep).swapaxes(1, 2)


def row(op, reference, *args, **options):
    return Case(op, reference, *args, takes=FLOATS, slack=4, **options)


def first_of(op, reference, *args, **options):
    """Its second result is None."""
    return row(functools.wraps(op)(lambda *a, **k: op(*a, **k)[0]), reference, *args, **options)


Q, K, V = values(2, 3, 2, 2), values(2, 4, 2, 2), values(2, 4, 2, 3)
GROUPED = values(1, 3, 4, 2), values(1, 3, 2, 2), values(1, 3, 2, 2)
ENDS = fixed([0, 2, 2, 5], "int32")
NO_SHRINKING = dict.fromkeys(("empty", "zero_dim"), "the sequences' ends would not fit")
VARLEN = (*[values(5, 2, 2)] * 3, ENDS, ENDS, 3, 3)
WINDOW = {"seqused_k": fixed([2, 0, 2], "int32"), "window_size": (1, -1)}
SPARSE = (*[values(1, 2, 3, 2)] * 3, fixed([[[0, 2, 2, 4], [0, 1, 2, 3]]], "int32"))
COLUMNS = fixed([[[0, 2, 1, 2], [2, 0, 1, 99]]], "int32")

CASES = [
    first_of(
        F.flash_attention_v3_varlen,
        lambda *args, **options: windowed(*args, **options)[0],
        *VARLEN,
        kwargs=WINDOW,
        rejects=[bad(ValueError, softcap=1.0), bad(ValueError, seqused_q=fixed([3] * 3, "int32"))],
        skip=NO_SHRINKING,
    ),
    row(
        F.flash_attention.flash_attn_varlen_func,
        windowed,
        *VARLEN,
        kwargs=WINDOW,
        gives=[lambda dtype: dtype, lambda dtype: "float32" if dtype in HALVES else dtype],
        skip=NO_SHRINKING,
    ),
    row(
        F.sparse_attention,
        sparse,
        *(*SPARSE, COLUMNS),
        also=[call(*SPARSE, COLUMNS, fixed([[1, 1, 0]]), mask(3, 3))],
        rejects=[
            bad(IndexError, *SPARSE, fixed([[[0, 3, 1, 2], [2, 0, 1, 0]]], "int32")),
            bad(ValueError, *SPARSE, fixed([[[0], [0]]], "int32"), says="offsets"),
        ],
        skip=NO_SHRINKING,
    ),
    row(
        F.scaled_dot_product_attention,
        attention,
        *(Q, K, V),
        also=[
            call(Q, K, V, values(2, 1, 1, 4), scale=0.3),
            call(Q, K, V, mask(2, 3, 4), is_causal=True),
            call(*GROUPED, is_causal=True),
            call(values(3, 1, 2), values(2, 1, 2), values(2, 1, 2)),
        ],
        rejects=[
            bad(ValueError, Q, V, V, says="match"),
            bad(ValueError, Q, K, V, mask(4, 4), says="broadcast"),
            bad(ValueError, *GROUPED, enable_gqa=False, says="heads"),
            bad(ValueError, dropout_p=2),
        ],
    ),
    first_of(
        F.flash_attention.flash_attention,
        flash,
        *(Q, K, V),
        also=[call(causal=True), call(K, Q, Q, causal=True, softmax_scale=0.3)],
        rejects=[bad(ValueError, rng_name="local")],
    ),
    first_of(
        F.flash_attn_qkvpacked,
        lambda qkv, **options: flash(*unpacked(qkv), **options),
        values(1, 3, 4, 2, 2),
        kwargs={"causal": True},
    ),
    first_of(
        F.flash_attention.flash_attn_unpadded,
        unpadded,
        *(values(6, 1, 2), values(4, 1, 2), values(4, 1, 2)),
        *(ENDS, fixed([0, 1, 2, 4], "int32"), 3, 2, 0.5),
        vary={"causal": [False, True]},
        rejects=[bad(ValueError, *[values(4, 1, 2)] * 3, ENDS, ENDS, 3, 3, 0.5, says="4 rows")],
        skip=NO_SHRINKING,
    ),
    first_of(
        F.flash_attn_varlen_qkvpacked,
        lambda qkv, *args, **options: unpadded(*unpacked(qkv), *args, **options),
        *(values(9, 3, 1, 2), ENDS, ENDS, 3, 3, 0.5),
        vary={"varlen_padded": [False, True]},
        skip=NO_SHRINKING,
    ),
    row(
        F.flashmask_attention,
        flashmask,
        *GROUPED,
        indices(1, 2, 3, 4, below=4, dtype="int32"),
        also=[
            call(*GROUPED, indices(1, 1, 3, 2, below=4, dtype="int32")),
            call(*GROUPED, indices(1, 4, 3, 2, below=4, dtype="int32"), causal=True),
            call(*GROUPED, indices(1, 1, 3, 1, below=4, dtype="int32"), causal=True),
            call(*GROUPED, window_size=(1, 0)),
        ],
        rejects=[bad(ValueError, causal=True, says="1 or 2"), bad(ValueError, window_size=1)],
    ),
]
