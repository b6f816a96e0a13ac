"""The op families that ``bench.growth`` takes to ten times their size."""

from __future__ import annotations

import functools
import math
from typing import Any

import numbagrad as paddle
import numbagrad.nn.functional as F
from bench.growth import Family

_MATRIX = {"m": 300, "n": 200}
_IMAGES = {"h": 24, "w": 24, "b": 2, "c": 16}


def _ids(count: int, bound: int) -> Any:
    return paddle.arange(count) * 7919 % bound


def _borders(s: Any) -> int:
    """The padding around the input and around its gradient, which grows with the window."""
    return 2 * s.b * s.c * ((s.h + s.i - 1) * (s.w + s.j - 1) - s.h * s.w)


def _all_sizes(s: Any) -> float:
    return math.prod(vars(s).values())


def _written_by_rows(s: Any, x: Any, row: Any) -> Any:
    buffer, views = x.clone(), []
    for at in range(s.t):
        buffer[at] = row
        views.append(buffer[at])
    return paddle.stack(views)


def _lookups(s: Any, table: Any) -> Any:
    batches = _ids(s.t * 16, s.v).reshape([s.t, 16])
    return paddle.stack([F.embedding(ids, table, sparse=True) for ids in batches])


def _attention(s: Any, q: Any, kv: Any) -> Any:
    return F.scaled_dot_product_attention(q, kv, kv)


@functools.lru_cache(1)
def _lstm(width: int) -> Any:
    return paddle.nn.LSTM(width, 32)


def _ctc(s: Any, logits: Any) -> Any:
    labels = (_ids(s.b * s.l, 7) + 1).reshape([s.b, s.l]).astype("int32")
    return F.ctc_loss(logits, labels, *(paddle.full([s.b], n, "int64") for n in (s.t, s.l)))


def _on_matrix(name: str, op: Any) -> Family:
    return Family(name, "mn", _MATRIX, op)


def _on_images(name: str, op: Any) -> Family:
    return Family(name, "bchw", _IMAGES, op)


FAMILIES = [
    Family("pointwise", "mn n", _MATRIX, lambda s, x, y: (x * y).tanh()),
    _on_matrix("reduction", lambda s, x: x.sum(0).sum() + x.max(1)),
    _on_matrix("statistics", lambda s, x: x.var(0).sum() + x.median(1)),
    _on_matrix("softmax", lambda s, x: F.softmax(x) + F.softmax(x, 0)),
    _on_matrix("cross entropy", lambda s, x: F.cross_entropy(x, _ids(s.m, s.n))),
    _on_matrix("layer norm", lambda s, x: F.layer_norm(x, [s.n])),
    _on_matrix("dropout", lambda s, x: F.dropout(x)),
    _on_matrix("scan", lambda s, x: x.cumsum(0) + x.logcumsumexp(1)),
    _on_matrix("sort", lambda s, x: x.sort(0) + x.topk(s.n // 2)[0].sum()),
    _on_matrix("unique", lambda s, x: paddle.unique(x.detach())),
    _on_matrix("histogram", lambda s, x: paddle.histogram(x, s.n)),
    _on_matrix("mask", lambda s, x: x[x > 0.5]),
    _on_matrix("gather", lambda s, x: x[_ids(s.m, s.m)][:, _ids(s.n, s.n)]),
    _on_matrix("scatter", lambda s, x: paddle.index_add(x, _ids(s.m, 3), 0, x)),
    _on_matrix("rearranging", lambda s, x: x.roll(3, 0).flip(1).tile([2, 1]).tril()),
    _on_matrix("repeat_interleave", lambda s, x: x.repeat_interleave(2, 0)),
    _on_matrix("diagonal", lambda s, x: x.diagonal()),
    _on_matrix("fft", lambda s, x: paddle.fft.rfft2(x).real()),
    Family("split and join", "tn", {"t": 40, "n": 500}, lambda s, x: paddle.concat(x.split(s.t))),
    Family("slices", "tn", {"t": 40, "n": 500}, lambda s, x: paddle.stack(list(x))),
    Family("writes beside views", "tn n", {"t": 20, "n": 500}, _written_by_rows),
    Family("sparse lookups", "vn", {"t": 20, "v": 50, "n": 16}, _lookups),
    Family(
        "matmul",
        "mk bkn",
        {"m": 64, "k": 64, "n": 16, "b": 8},
        lambda s, x, y: x @ y,
        lambda s: s.m * s.k * s.n * s.b,
    ),
    Family(
        "einsum",
        "mk kn nl",
        {"m": 64, "k": 64, "n": 64, "l": 64},
        lambda s, *x: paddle.einsum("mk,kn,nl->ml", *x),
        lambda s: min(s.m * s.n * (s.k + s.l), s.k * s.l * (s.m + s.n)),
    ),
    Family(
        "cdist",
        "mk nk",
        {"m": 64, "n": 64, "k": 32},
        lambda s, x, y: paddle.cdist(x, y, p=1),
        lambda s: s.m * s.n * s.k,
    ),
    Family(
        "solve",
        "bnn bnk",
        {"n": 32, "k": 8, "b": 2},
        lambda s, a, b: paddle.linalg.solve(a, b),
        lambda s: s.b * s.n**2 * (s.n + s.k),
    ),
    Family(
        "svd",
        "mn",
        {"m": 48, "n": 32},
        lambda s, x: paddle.linalg.svd(x)[0],
        lambda s: s.m * s.n * min(s.m, s.n),
    ),
    Family(
        "convolution",
        "bchw ocij",
        {**_IMAGES, "o": 16, "i": 3, "j": 3},
        lambda s, x, weight: F.conv2d(x, weight, padding="same"),
        _all_sizes,
        _borders,
    ),
    Family(
        "depthwise convolution",
        "bchw c1ij",
        {**_IMAGES, "i": 5, "j": 5},
        lambda s, x, weight: F.conv2d(x, weight, padding="same", groups=s.c),
        _all_sizes,
        _borders,
    ),
    Family(
        "pooling",
        "bchw",
        {**_IMAGES, "i": 3, "j": 3},
        lambda s, x: sum(f(x, [s.i, s.j], 1, "same") for f in (F.max_pool2d, F.avg_pool2d)),
        _all_sizes,
    ),
    _on_images("adaptive pooling", lambda s, x: F.adaptive_avg_pool2d(x, 7)),
    _on_images("group norm", lambda s, x: F.group_norm(x, 4)),
    _on_images("padding", lambda s, x: F.pad(x, [2] * 4, "reflect")),
    _on_images("interpolation", lambda s, x: F.interpolate(x, scale_factor=2, mode="bilinear")),
    Family("grid_sample", "bchw bhw2", _IMAGES, lambda s, x, grid: F.grid_sample(x, grid)),
    Family(
        "resampling",
        "1ct",
        {"t": 20_000, "c": 1},
        lambda s, x: F.interpolate(x, scale_factor=2, mode="linear", data_format="NCW"),
    ),
    Family(
        "attention",
        "bqhd bkhd",
        {"q": 96, "k": 96, "b": 1, "h": 2, "d": 16},
        _attention,
        _all_sizes,
    ),
    Family("recurrence", "btn", {"t": 16, "b": 8, "n": 32}, lambda s, x: _lstm(s.n)(x)[0]),
    Family(
        "ctc",
        "tbv",
        {"t": 50, "b": 4, "v": 8, "l": 2},
        _ctc,
        between=lambda s: 2 * s.t * s.b * (2 * s.l + 1),
    ),
]
