"""Random ops that are built on uniform and normal draws, and the random fills in place."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable
from typing import Any

from numbagrad.backend import dtypes, maths, philox, variates
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, cast, machine, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Shape
from numbagrad.backend.reducers import MAXIMUM
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.limits import finfo, iinfo
from numbagrad.core.maps import filled
from numbagrad.core.place import PlaceLike
from numbagrad.core.random_state import Generator, default_generator
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import (
    as_int,
    as_number,
    broadcast_shapes,
    check_broadcasts_to,
    check_floating,
    untracked,
)
from numbagrad.dispatch.classes import AS_GIVEN
from numbagrad.dispatch.keywords import INPUT, NEW_LEAF, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.replaying import replaying
from numbagrad.ops.create.creation import like_layout
from numbagrad.ops.create.random import (
    bernoulli,
    integer_bounds,
    normal,
    probability,
    real_setting,
    seeded,
    uniform_bounds,
)
from numbagrad.ops.reduce.searching import searchsorted
from numbagrad.primitives.drawing import Sampler, draw, flips, integers, normals, redraw, uniforms
from numbagrad.primitives.index_checks import all_within, summary
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.writes import check_writable, write

_REAL_KINDS = (Kind.INTEGER, Kind.FLOAT)


@op("tensor.random", keywords=NEW_LEAF, autocast=AS_GIVEN)
def rand_like(
    input: Tensor,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
) -> Tensor:
    """``rand`` in the shape of a tensor, and by default in its dtype and on its place."""
    return draw(like_layout(input, dtype or None, device or None), uniforms, 0.0, 1.0)


@op("tensor.random", keywords=INPUT | NEW_LEAF, autocast=AS_GIVEN)
def randn_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """``randn`` in the shape of a tensor, and by default in its dtype and on its place."""
    return draw(like_layout(x, dtype or None, device or None), normals, 0.0, 1.0)


@op("tensor.random", keywords=INPUT, autocast=AS_GIVEN)
def randint_like(
    x: Tensor,
    low: int = 0,
    high: int | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """``randint`` in the shape of a tensor and on its place; by default in its dtype."""
    layout, (first, last) = like_layout(x, dtype or None, None), integer_bounds(low, high)
    return draw(layout, integers, first, last)


@op("tensor.random")
def log_normal(
    mean: float | Tensor = 1.0,
    std: float | Tensor = 2.0,
    shape: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """``exp(normal(mean, std, shape))``"""
    return normal(mean, std, shape).exp()


def _parameter(what: str, x: Tensor, highest: float = math.inf) -> Tensor:
    """Finite values from 0 to ``highest``, as float64 constants."""
    x = (x if x._edge is None else x.detach()).astype(dtypes.float64)
    if not all_within(x, 0, min(highest, sys.float_info.max)):
        bounds = "finite and not negative" if highest == math.inf else f"from 0 to {highest}"
        raise ValueError(f"{what} must be {bounds}")
    return x


def _doubles(sampler: Sampler, like: Tensor, shape: Shape | None = None) -> Tensor:
    return draw(like._layout.dense(shape, dtypes.float64), sampler, 0.0, 1.0)


def _by_rejection(
    name: str, attempt: Callable[..., Any], *samplers: Sampler
) -> Callable[..., Tensor]:
    """A sampler that tries again, with new draws, until every element is accepted."""
    retry = Pointwise(name, lambda old, *new: where(old == variates.REJECTED, attempt(*new), old))

    def sample(*parameters: Tensor) -> Tensor:
        shape = broadcast_shapes(x._layout.shape for x in parameters)
        like = max(parameters, key=lambda x: len(x._layout.shape))
        result = filled(like._layout.dense(shape), variates.REJECTED)
        is_done = not result._layout.size
        while not is_done:
            result = retry(result, *parameters, *[_doubles(each, result) for each in samplers])
            is_done = not summary(_rejected, MAXIMUM, result._layout)(result)
        return result

    return sample


@functools.cache
def _rejected(dtype: DType) -> Formula:
    return Formula.trace(lambda x: cast(x == variates.REJECTED, dtypes.int32), [dtype])


_poisson = _by_rejection("poisson", variates.poisson, uniforms, uniforms)
_binomial = _by_rejection("binomial", variates.binomial, uniforms, uniforms)
_gamma = _by_rejection("standard_gamma", variates.gamma, normals, uniforms, uniforms)

_EXACT_COUNTS = 1 << 53


@op("tensor.random", keywords=INPUT)
def poisson(x: Tensor, name: str | None = None) -> Tensor:
    """A Poisson count for each rate in ``x``, in its dtype."""
    check_floating(x)
    return _poisson(_parameter("rates", x, _EXACT_COUNTS)).astype(x.dtype)


@op("tensor.random")
def binomial(count: Tensor, prob: Tensor, name: str | None = None) -> Tensor:
    """How many of ``count`` trials succeed, each with probability ``prob``; as int64."""
    check_floating(prob)
    trials = _parameter("count", count, _EXACT_COUNTS).floor()
    return _binomial(trials, _parameter("prob", prob, 1)).astype(dtypes.int64)


@op("tensor.random")
def standard_gamma(x: Tensor, name: str | None = None) -> Tensor:
    """A draw from the gamma distribution of scale 1, for each shape parameter in ``x``."""
    check_floating(x)
    return _gamma(_parameter("shape parameters", x)).astype(x.dtype)


# Each category arrives after an exponential time, at the rate of its weight.
_earliness = Pointwise(
    "multinomial", lambda x, u: where(x > 0, maths.log(x) - maths.log(-maths.log1p(-u)), -math.inf)
)
_is_positive = Pointwise("multinomial", lambda x: cast(x > 0, dtypes.int64))


def _landings(weights: Tensor, draws: Tensor) -> Tensor:
    ends = (weights / weights.max(-1, keepdim=True)).cumsum(-1)
    return searchsorted(ends, draws * ends[..., -1:], right=True)


_has_too_few = replaying(
    "multinomial", lambda x, needed: (_is_positive.summed(x, axes=[x.ndim - 1]) < needed).any()
)
_earliest = replaying("multinomial", lambda x, draws, count: _earliness(x, draws).topk(count)[1])
_landed = replaying("multinomial", _landings)


@op("tensor.random", method=True, keywords=UNARY)
def multinomial(
    x: Tensor, num_samples: int = 1, replacement: bool = False, name: str | None = None
) -> Tensor:
    """Positions along the last axis, drawn in proportion to the weights in a vector or in rows."""
    check_floating(x)
    count = as_int("num_samples", num_samples)
    if x.ndim not in (1, 2) or count < 1:
        raise ValueError(f"expected one or two axes and num_samples > 0, got {x.shape} and {count}")
    weights, needed = _parameter("weights", x), 1 if replacement else count
    if x._layout.shape[-1] < needed or _has_too_few(weights, needed):
        raise ValueError(f"each distribution needs at least {needed} positive weights")
    draws = _doubles(uniforms, x, None if needed > 1 else (*x._layout.shape[:-1], count))
    found: Tensor = _earliest(weights, draws, count) if needed > 1 else _landed(weights, draws)
    return found


def _refill(x: Tensor, make: Callable[[], Tensor]) -> Tensor:
    check_writable(x)  # first, so that a refusal draws nothing
    write(x, make().detach())
    return x


class _Quantile:
    """A distribution, by its value at a uniform float64, given its parameters."""

    def __init__(self, name: str, function: Callable[..., Expr], parameters: int) -> None:
        self.of_tensors = Pointwise(name, function)
        self.sampler: Sampler = lambda words, _, *given: [
            function(u, *given[:parameters]) for u in philox.uniforms(words, dtypes.float64)
        ]

    def refill(self, x: Tensor, *parameters: float | Tensor) -> Tensor:
        check_floating(x)
        first, last = parameters[0], parameters[-1]
        if isinstance(first, int | float) and isinstance(last, int | float):
            return redraw(x, self.sampler, float(first), float(last))
        for parameter in parameters:
            if isinstance(parameter, Tensor):
                check_broadcasts_to(parameter._layout.shape, x._layout.shape)
        return _refill(x, lambda: self.of_tensors(_doubles(uniforms, x), *parameters))


def _holds(condition: bool | Tensor) -> bool:
    return bool(condition.all()) if isinstance(condition, Tensor) else condition


@op(method=True, keywords={"from": "min", "to": "max"}, writes=True)
def uniform_(
    x: Tensor, min: float = 0, max: float = 1.0, seed: int = 0, name: str | None = None
) -> Tensor:
    """Fill this tensor as ``uniform`` would, and return it."""
    low, high = uniform_bounds(min, max)
    if type(seed) is int and not seed:
        return redraw(x, uniforms, low, high)
    with seeded(seed):
        return redraw(x, uniforms, low, high)


def _spread(std: float) -> float:
    if not (spread := real_setting("std", std)) >= 0:
        raise ValueError(f"std cannot be negative, got {std}")
    return spread


def _log_normals(words: list[Expr], dtype: DType, mean: Expr, std: Expr) -> list[Expr]:
    return [maths.exp(value) for value in normals(words, dtype, mean, std)]


@op("tensor.random", method=True, writes=True)
def normal_(x: Tensor, mean: complex = 0.0, std: float = 1.0, name: str | None = None) -> Tensor:
    """Fill this tensor with normal values, and return it."""
    if x._layout.dtype.kind in _REAL_KINDS:
        return redraw(x, normals, real_setting("mean", mean), _spread(std))
    centre, spread = as_number("mean", untracked(mean)), _spread(std)
    return _refill(x, lambda: randn_like(x) * spread + centre)


@op("tensor.random", method=True, writes=True)
def log_normal_(x: Tensor, mean: float = 1.0, std: float = 2.0, name: str | None = None) -> Tensor:
    """Fill this tensor with values whose logarithms are normal, and return it."""
    check_floating(x)
    return redraw(x, _log_normals, real_setting("mean", mean), _spread(std))


@op("tensor.random", method=True, writes=True)
def bernoulli_(x: Tensor, p: float | Tensor = 0.5, name: str | None = None) -> Tensor:
    """Fill this tensor with 1 at probability ``p``, and otherwise with 0; and return it."""
    check_floating(x)
    if isinstance(p, Tensor):
        return _refill(x, lambda: bernoulli(p.expand_as(x)))
    return redraw(x, flips, probability(p), 0.0)


_exponential = _Quantile("exponential_", lambda u, rate: maths.log1p(-u) / -rate, 1)
_cauchy = _Quantile(
    "cauchy_", lambda u, loc, scale: loc + scale * maths.tan(math.pi * (u - 0.5)), 2
)
_geometric = _Quantile(
    "geometric_", lambda u, p: machine("floor", maths.log1p(-u) / maths.log1p(-p)) + 1, 1
)


@op(method=True, keywords={"lambd": "lam"}, writes=True)
def exponential_(x: Tensor, lam: float = 1.0, name: str | None = None) -> Tensor:
    """Fill this tensor with exponential values of mean ``1 / lam``, and return it."""
    if not (rate := real_setting("lam", lam)) > 0:
        raise ValueError(f"lam must be positive, got {lam}")
    return _exponential.refill(x, rate)


@op("tensor.creation", method=True, writes=True)
def cauchy_(
    x: Tensor, loc: float | Tensor = 0, scale: float | Tensor = 1, name: str | None = None
) -> Tensor:
    """Fill this tensor with Cauchy values, whose quartiles are ``loc ± scale``; and return it."""
    if not _holds(scale > 0):
        raise ValueError("scale must be positive")
    return _cauchy.refill(x, loc, scale)


@op("tensor.creation", method=True, writes=True)
def geometric_(x: Tensor, probs: float | Tensor, name: str | None = None) -> Tensor:
    """Fill this tensor with the numbers of trials up to a first success, from 1; and return it."""
    if not (_holds(probs > 0) and _holds(probs <= 1)):
        raise ValueError("probs must be above 0 and at most 1")
    return _geometric.refill(x, probs)


@op(method=True, keywords={"from": "from_"}, writes=True)
def random_(
    x: Tensor, from_: int = 0, to: int | None = None, *, generator: Generator | None = None
) -> Tensor:
    """Fill this tensor as ``randint(from_, to)`` would, and return it.

    With neither bound, it draws from all the non-negative integers that the dtype holds exactly.
    """
    if generator not in (None, default_generator):
        raise TypeError(f"generator must be what Generator() gives, got {generator!r:.60}")
    if x._layout.dtype.kind not in _REAL_KINDS:
        raise TypeError(f"expected an integer or floating-point tensor, got {x.dtype.name}")
    if to is None and from_ == 0:
        to = iinfo(x.dtype).max + 1 if x.is_integer() else int(2 / finfo(x.dtype).eps)
    return redraw(x, integers, *integer_bounds(from_, to))
