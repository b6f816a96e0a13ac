"""Drawing a token from among the most probable ones."""

from __future__ import annotations

from numbagrad.backend import dtypes, philox
from numbagrad.backend.expr import index
from numbagrad.backend.formula import Formula
from numbagrad.core.maps import filled, map_into
from numbagrad.core.random_state import Generator, default_generator
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.dispatch.arguments import as_int, one_of
from numbagrad.dispatch.registry import op
from numbagrad.ops.reduce.scans import cumsum
from numbagrad.ops.reduce.sorting import topk
from numbagrad.primitives.lines import ordered, pick
from numbagrad.primitives.views import reshaped

_UNIFORM = Formula.trace(
    lambda key, spread, stream: philox.uniforms(
        philox.random_words(key, index * spread, stream), dtypes.float64
    )[0],
    [dtypes.int64],
    [dtypes.int64, dtypes.int64],
)


def _column(what: str, given: Tensor, rows: int) -> Tensor:
    if given.size != rows:
        raise ValueError(f"{what} must have a value for each of {rows} rows, got {given.shape}")
    return reshaped(given.detach(), (rows, 1))


def _draws(x: Tensor, seeds: Tensor | None, seed: int) -> Tensor:
    """A column of numbers in [0, 1). With a seed for each row, each depends on its own alone."""
    draws = allocate(x._layout.dense((len(x), 1), dtypes.float64))
    if seeds is None:
        key, stream = (default_generator if seed == -1 else Generator().manual_seed(seed))._take()
        map_into(_UNIFORM, (draws, filled(x._layout.dense((), dtypes.int64), key)), 1, stream)
    else:
        keys = _column("topp_seed", seeds, len(x)).to(x.place).astype(dtypes.int64)
        map_into(_UNIFORM, (draws, keys), 0, 0)
    return draws


@op(method=True)
def top_p_sampling(
    x: Tensor,
    ps: Tensor,
    threshold: Tensor | None = None,
    topp_seed: Tensor | None = None,
    seed: int = -1,
    k: int = 0,
    mode: str = "truncated",
    return_top: bool = False,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """From each row of probabilities, one drawn value and its position, as columns.

    It is one of the largest that together reach the row's ``ps``; the last of them counts only up
    to there, unless ``mode`` is "non-truncated". Values below the row's ``threshold`` are not
    drawn, except the largest. With ``return_top``, ``topk(x, k)`` follows.
    """
    one_of("mode", mode, ("truncated", "non-truncated"))
    if not x.is_floating_point():
        raise TypeError(f"x must hold floating-point probabilities, got {x.dtype.name}")
    if x.ndim != 2 or not x.shape[1]:
        raise ValueError(f"x must be a matrix with at least one column, got shape {x.shape}")
    values, order = ordered(x.detach(), 1, descending=True)
    totals, limit = cumsum(values, 1, dtypes.float64), _column("ps", ps, len(x))
    last = (totals[:, :-1] < limit).sum(1, keepdim=True)
    if threshold is not None:
        allowed = values[:, 1:] >= _column("threshold", threshold, len(x))
        last = last.minimum(allowed.sum(1, keepdim=True))
    mass = pick(totals, last).minimum(limit) if mode == "truncated" else pick(totals, last)
    top = topk(x, k) if return_top else ()
    point = mass * _draws(x, topp_seed, as_int("seed", seed))
    found = pick(order, (totals <= point).sum(1, keepdim=True).minimum(last))
    return pick(x, found), found, *top
