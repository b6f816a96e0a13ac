"""Random ops that are built on uniform and normal draws, and the random fills in place."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.backend import dtypes, maths, variates
from numbagrad.backend.dtypes import Kind
from numbagrad.backend.expr import machine, where
from numbagrad.core.dtype import DTypeLike, as_dtype
from numbagrad.core.limits import finfo, iinfo
from numbagrad.core.maps import filled
from numbagrad.core.place import PlaceLike
from numbagrad.core.random_state import Generator, default_generator
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import (
    as_int,
    as_number,
    as_real,
    broadcast_shapes,
    check_broadcasts_to,
    check_floating,
    untracked,
)
from numbagrad.dispatch.classes import AS_GIVEN
from numbagrad.dispatch.keywords import INPUT, NEW_LEAF, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.ops.create.random import bernoulli, normal, rand, randint, randn, uniform
from numbagrad.ops.reduce.searching import searchsorted
from numbagrad.primitives.index_checks import all_within
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.writes import check_writable, write

_Draw = Callable[..., Tensor]


@op("tensor.random", keywords=NEW_LEAF, autocast=AS_GIVEN)
def rand_like(
    input: Tensor,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
) -> Tensor:
    """``rand`` in the shape of a tensor, and by default in its dtype and on its place."""
    return rand(input.shape, dtype or input.dtype, device=device or input.place)


@op("tensor.random", keywords=INPUT | NEW_LEAF, autocast=AS_GIVEN)
def randn_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """``randn`` in the shape of a tensor, and by default in its dtype and on its place."""
    return randn(x.shape, dtype or x.dtype, device=device or x.place)


@op("tensor.random", keywords=INPUT, autocast=AS_GIVEN)
def randint_like(
    x: Tensor,
    low: int = 0,
    high: int | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """``randint`` in the shape of a tensor and on its place; by default in its dtype."""
    wanted = as_dtype(dtype or x.dtype)
    drawn = wanted if wanted.kind is Kind.INTEGER else None
    return randint(low, high, x.shape, drawn, device=x.place).astype(wanted)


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
    x = x.detach().astype(dtypes.float64)
    if not all_within(x, 0, min(highest, sys.float_info.max)):
        bounds = "finite and not negative" if highest == math.inf else f"from 0 to {highest}"
        raise ValueError(f"{what} must be {bounds}")
    return x


def _doubles(draw: _Draw, like: Tensor, shape: Sequence[int] | None = None) -> Tensor:
    return draw(like.shape if shape is None else shape, dtypes.float64, device=like.place)


def _by_rejection(name: str, attempt: Callable[..., Any], *draws: _Draw) -> _Draw:
    """A sampler that tries again, with new ``draws``, until every element is accepted."""
    retry = Pointwise(name, lambda old, *new: where(old == variates.REJECTED, attempt(*new), old))

    def sample(*parameters: Tensor) -> Tensor:
        shape = broadcast_shapes(x._layout.shape for x in parameters)
        like = max(parameters, key=Tensor.dim)
        result = filled(like._layout.dense(shape), variates.REJECTED)
        while (result == variates.REJECTED).any():
            result = retry(result, *parameters, *[_doubles(draw, result) for draw in draws])
        return result

    return sample


_poisson = _by_rejection("poisson", variates.poisson, rand, rand)
_binomial = _by_rejection("binomial", variates.binomial, rand, rand)
_gamma = _by_rejection("standard_gamma", variates.gamma, randn, rand, rand)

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
    too_few = f"each distribution needs at least {needed} positive weights"
    if x.shape[-1] < needed or (needed > 1 and ((weights > 0).sum(-1) < needed).any()):
        raise ValueError(too_few)
    if needed > 1:
        return _earliness(weights, _doubles(rand, x)).topk(count)[1]
    peaks = weights.max(-1, keepdim=True)
    if not peaks.all():
        raise ValueError(too_few)
    ends = (weights / peaks).cumsum(-1)
    points = _doubles(rand, x, [*x.shape[:-1], count]) * ends[..., -1:]
    return searchsorted(ends, points, right=True)


def _refill(x: Tensor, draw: Callable[[], Tensor]) -> Tensor:
    check_writable(x)  # first, so that a refusal draws nothing
    write(x, draw().detach())
    return x


def _refill_from_uniform(x: Tensor, quantile: Pointwise, *parameters: float | Tensor) -> Tensor:
    check_floating(x)
    for parameter in parameters:
        if isinstance(parameter, Tensor):
            check_broadcasts_to(parameter._layout.shape, x._layout.shape)
    return _refill(x, lambda: quantile(_doubles(rand, x), *parameters))


def _holds(condition: bool | Tensor) -> bool:
    return bool(condition.all()) if isinstance(condition, Tensor) else condition


@op(method=True, keywords={"from": "min", "to": "max"}, writes=True)
def uniform_(
    x: Tensor, min: float = 0, max: float = 1.0, seed: int = 0, name: str | None = None
) -> Tensor:
    """Fill this tensor as ``uniform`` would, and return it."""
    return _refill(x, lambda: uniform(x.shape, x.dtype, min, max, seed, device=x.place))


def _normals(x: Tensor, mean: complex, std: float) -> Tensor:
    centre = (
        as_number("mean", untracked(mean)) if x.is_complex() else as_real("mean", untracked(mean))
    )
    if not as_real("std", untracked(std)) >= 0:
        raise ValueError(f"std cannot be negative, got {std}")
    draws: Tensor = randn_like(x, dtypes.computed_in(x.dtype)) * float(std) + centre
    return draws


@op("tensor.random", method=True, writes=True)
def normal_(x: Tensor, mean: complex = 0.0, std: float = 1.0, name: str | None = None) -> Tensor:
    """Fill this tensor with normal values, and return it."""
    return _refill(x, lambda: _normals(x, mean, std))


@op("tensor.random", method=True, writes=True)
def log_normal_(x: Tensor, mean: float = 1.0, std: float = 2.0, name: str | None = None) -> Tensor:
    """Fill this tensor with values whose logarithms are normal, and return it."""
    check_floating(x)
    return _refill(x, lambda: _normals(x, mean, std).exp())


@op("tensor.random", method=True, writes=True)
def bernoulli_(x: Tensor, p: float | Tensor = 0.5, name: str | None = None) -> Tensor:
    """Fill this tensor with 1 at probability ``p``, and otherwise with 0; and return it."""
    check_floating(x)
    return _refill(
        x, lambda: bernoulli(p.expand_as(x)) if isinstance(p, Tensor) else bernoulli(x, p)
    )


_exponential = Pointwise("exponential_", lambda u, rate: maths.log1p(-u) / -rate)
_cauchy = Pointwise("cauchy_", lambda u, loc, scale: loc + scale * maths.tan(math.pi * (u - 0.5)))
_geometric = Pointwise(
    "geometric_", lambda u, p: machine("floor", maths.log1p(-u) / maths.log1p(-p)) + 1
)


@op(method=True, keywords={"lambd": "lam"}, writes=True)
def exponential_(x: Tensor, lam: float = 1.0, name: str | None = None) -> Tensor:
    """Fill this tensor with exponential values of mean ``1 / lam``, and return it."""
    if not as_real("lam", untracked(lam)) > 0:
        raise ValueError(f"lam must be positive, got {lam}")
    return _refill_from_uniform(x, _exponential, float(lam))


@op("tensor.creation", method=True, writes=True)
def cauchy_(
    x: Tensor, loc: float | Tensor = 0, scale: float | Tensor = 1, name: str | None = None
) -> Tensor:
    """Fill this tensor with Cauchy values, whose quartiles are ``loc ± scale``; and return it."""
    if not _holds(scale > 0):
        raise ValueError("scale must be positive")
    return _refill_from_uniform(x, _cauchy, loc, scale)


@op("tensor.creation", method=True, writes=True)
def geometric_(x: Tensor, probs: float | Tensor, name: str | None = None) -> Tensor:
    """Fill this tensor with the numbers of trials up to a first success, from 1; and return it."""
    if not (_holds(probs > 0) and _holds(probs <= 1)):
        raise ValueError("probs must be above 0 and at most 1")
    return _refill_from_uniform(x, _geometric, probs)


@op(method=True, keywords={"from": "from_"}, writes=True)
def random_(
    x: Tensor, from_: int = 0, to: int | None = None, *, generator: Generator | None = None
) -> Tensor:
    """Fill this tensor as ``randint(from_, to)`` would, and return it.

    With neither bound, it draws from all the non-negative integers that the dtype holds exactly.
    """
    if generator not in (None, default_generator):
        raise TypeError(f"generator must be what Generator() gives, got {generator!r:.60}")
    if x.dtype.kind not in (Kind.INTEGER, Kind.FLOAT):
        raise TypeError(f"expected an integer or floating-point tensor, got {x.dtype.name}")
    if to is None and from_ == 0:
        to = iinfo(x.dtype).max + 1 if x.is_integer() else int(2 / finfo(x.dtype).eps)
    return _refill(x, lambda: randint_like(x, from_, to))
