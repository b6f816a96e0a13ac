"""Random tensors. For one seed they are the same on every device and at any thread count."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.backend import dtypes, philox
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, bitcast, cast, index, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised
from numbagrad.core import numpy_random, random_state
from numbagrad.core.dtype import DTypeLike, dtype_or_default
from numbagrad.core.maps import check_fits, plan_map
from numbagrad.core.place import PlaceLike, as_place
from numbagrad.core.random_state import default_generator
from numbagrad.core.tensor import Ints, Tensor, allocate, no_room_for, tensor_over
from numbagrad.dispatch.arguments import (
    SIZES,
    as_int,
    as_number,
    as_real,
    broadcast_shapes,
    untracked,
)
from numbagrad.dispatch.classes import AS_GIVEN
from numbagrad.dispatch.keywords import FACTORY, OUT, SIZE, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.ops.create.creation import new_layout
from numbagrad.primitives.index_checks import all_within
from numbagrad.primitives.pointwise import FLOATING, Pointwise
from numbagrad.primitives.rows import sort_keys

Sampler = Callable[..., Sequence[Expr]]


@op("tensor", aliases=["manual_seed"], autocast=AS_GIVEN)
def seed(seed: int) -> random_state.Generator:
    """Restart the random numbers of every device from ``seed``."""
    return default_generator.manual_seed(as_int("seed", seed))


@op("tensor", autocast=AS_GIVEN)
def Generator(device: PlaceLike | None = None) -> random_state.Generator:
    """The generator behind ``seed``. As in Paddle it is not a new one; it serves every device."""
    if device is not None:
        as_place(device)
    return default_generator


@op("tensor", autocast=AS_GIVEN)
def get_rng_state(device: PlaceLike | None = None) -> list[tuple[Any, ...]]:
    """The state of the random numbers, which all devices share, in a form that ``save`` stores.

    If NumPy's global generator was seeded, loaders shuffle with it, so its state is included.
    """
    shuffling = (numpy_random.get_state(),) if numpy_random.is_seeded() else ()
    return [(*Generator(device).get_state(), *shuffling)]


@op("tensor", autocast=AS_GIVEN)
def set_rng_state(state_list: Sequence[tuple[Any, ...]], device: PlaceLike | None = None) -> None:
    """Return to a state that ``get_rng_state`` gave."""
    if not isinstance(state_list, list | tuple) or len(state_list) != 1:
        raise ValueError(f"expected what get_rng_state returns, got {state_list!r:.60}")
    state: Any = state_list[0]
    generator = Generator(device)
    if isinstance(state, list | tuple) and len(state) == 3:
        state, shuffling = (state[0], state[1]), state[2]
        random_state.Generator().set_state(state)  # a bad one must leave NumPy's alone
        numpy_random.set_state(shuffling)
    generator.set_state(state)


@op("tensor", autocast=AS_GIVEN)
def get_cuda_rng_state() -> list[tuple[Any, ...]]:
    """``get_rng_state()``, since one generator serves every device."""
    return get_rng_state()


@op("tensor", autocast=AS_GIVEN)
def set_cuda_rng_state(state_list: Sequence[tuple[Any, ...]]) -> None:
    """Return to a state that ``get_cuda_rng_state`` gave."""
    set_rng_state(state_list)


def seeded(seed: int) -> contextlib.AbstractContextManager[None]:
    """A ``seed`` other than 0 serves this block alone, and leaves the shared stream as it is."""
    if not as_int("seed", seed):
        return contextlib.nullcontext()
    return default_generator._replaying((seed, 0))


@functools.cache
def _sampling(sampler: Sampler, dtype: DType, scalar: DType) -> Formula:
    def draw(key: Expr, stream: Expr, a: Expr, b: Expr) -> list[Expr]:
        words = philox.random_words(key, index, stream)
        return [cast(value, dtype) for value in sampler(words, dtype, a, b)]

    return Formula.trace(draw, [], [dtypes.int64, dtypes.int64, scalar, scalar])


@memoised
def _drawer(layout: Layout, sampler: Sampler) -> tuple[Kernel, range]:
    """One counter gives several values, so the tensor is cut into parts, at these offsets."""
    scalar = dtypes.int64 if sampler is _integers else dtypes.float64
    formula = _sampling(sampler, layout.dtype, scalar)
    count = len(formula.outputs)
    part = layout.dense((-(-layout.size // count),))
    return plan_map(formula, [part] * count, []), range(0, count * part.nbytes, part.nbytes or 1)


def _draw(layout: Layout, sampler: Sampler, a: float, b: float) -> Tensor:
    if layout.dtype.kind is Kind.COMPLEX:
        pairs = layout.dense((2 * layout.size,), dtypes.real_part(layout.dtype))
        b *= math.sqrt(0.5) if sampler is _normals else 1  # the two parts share the variance
        return tensor_over(_draw(pairs, sampler, a, b)._storage, 0, layout)
    kernel, offsets = _drawer(layout, sampler)
    try:
        storage = layout.device.allocate(offsets.stop)
    except MemoryError as error:
        raise no_room_for(layout, error) from None
    parts: list[Any] = []
    for offset in offsets:
        parts += storage, offset
    kernel(*parts, *default_generator._take(), a, b)
    return tensor_over(storage, 0, layout)


def _uniforms(words: list[Expr], dtype: DType, low: Expr, high: Expr) -> list[Expr]:
    wide = dtypes.computed_in(dtype)
    start, end = cast(low, wide), cast(high, wide)
    values = [start * (1 - u) + end * u for u in philox.uniforms(words, wide)]
    # Rounding may reach the end, which is excluded.
    reached = [cast(cast(value, dtype), wide) >= cast(cast(end, dtype), wide) for value in values]
    return [
        where(out | (value < start), start, value)
        for out, value in zip(reached, values, strict=True)
    ]


def _normals(words: list[Expr], dtype: DType, mean: Expr, std: Expr) -> list[Expr]:
    wide = dtypes.computed_in(dtype)
    return [cast(mean, wide) + cast(std, wide) * z for z in philox.normals(words, wide)]


def _high_product(a: Expr, b: Expr) -> Expr:
    """The upper half of the product of two uint64."""
    mask = (1 << 32) - 1
    first = (a >> 32) * (b & mask) + ((a & mask) * (b & mask) >> 32)
    second = (a & mask) * (b >> 32) + (first & mask)
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32)


def _integers(words: list[Expr], dtype: DType, low: Expr, last: Expr) -> list[Expr]:
    """A 128-bit fraction of the span: with 64 bits, wide spans would be visibly uneven."""
    span = bitcast(last - low, dtypes.uint64) + 1  # 0 stands for all of int64
    fine, coarse = philox.wide_words(words)
    rest = coarse * span
    carry = cast(rest + _high_product(fine, span) < rest, dtypes.uint64)
    draw = where(span == 0, coarse, _high_product(coarse, span) + carry)
    return [low + bitcast(draw, dtypes.int64)]


def _float_layout(shape: Ints, dtype: DTypeLike | None, device: PlaceLike | None) -> Layout:
    layout = new_layout(shape, dtype, device)
    if layout.dtype.kind < Kind.FLOAT:
        raise TypeError(f"dtype must be a floating-point or complex type, got {layout.dtype.name}")
    return layout


@op("tensor.random", keywords=FACTORY, autocast=AS_GIVEN)
def uniform(
    shape: Ints,
    dtype: DTypeLike | None = None,
    min: float = 0.0,
    max: float = 1.0,
    seed: int = 0,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """Values spread evenly over ``[min, max)``. A ``seed`` other than 0 serves this call alone."""
    low, high = as_real("min", untracked(min)), as_real("max", untracked(max))
    if not -math.inf < low <= high < math.inf:
        raise ValueError(f"expected finite bounds with min <= max, got {low} and {high}")
    with seeded(seed):
        return _draw(_float_layout(shape, dtype, device), _uniforms, low, high)


@op("tensor.random", keywords=FACTORY | SIZE, overload=SIZES, autocast=AS_GIVEN)
def rand(
    shape: Ints,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """Values spread evenly over ``[0, 1)``."""
    return _draw(_float_layout(shape, dtype, device), _uniforms, 0.0, 1.0)


@op(
    "tensor.random",
    aliases=["standard_normal"],
    keywords=FACTORY | SIZE,
    overload=SIZES,
    autocast=AS_GIVEN,
)
def randn(
    shape: Ints,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """Values from the standard normal distribution."""
    return _draw(_float_layout(shape, dtype, device), _normals, 0.0, 1.0)


@op("tensor.random", keywords=SIZE | OUT, autocast=AS_GIVEN)
def normal(
    mean: complex | Tensor = 0.0,
    std: float | Tensor = 1.0,
    shape: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """Normal values, in ``shape`` or, if ``mean`` or ``std`` is a tensor, in theirs."""
    if not isinstance(std, Tensor) and not as_real("std", std) >= 0:
        raise ValueError(f"std cannot be negative, got {std}")
    tensors = [x for x in (mean, std) if isinstance(x, Tensor)]
    if not tensors:
        mean = as_number("mean", mean)
        if shape is None:
            raise ValueError("shape is needed unless mean or std is a tensor")
        if isinstance(mean, complex):
            return randn(shape, dtypes.complex_of(dtype_or_default(None))) * std + mean
        return _draw(_float_layout(shape, None, None), _normals, as_real("mean", mean), float(std))
    if shape is not None:
        raise ValueError("shape cannot be given when mean or std is a tensor")
    full = broadcast_shapes(x._layout.shape for x in tensors)
    return randn(full, tensors[0].dtype, device=tensors[0].place) * std + mean


_below = Pointwise("bernoulli", lambda draw, p: where(draw < p, 1, 0), FLOATING)


@op("tensor.random", keywords=UNARY, autocast=AS_GIVEN)
def bernoulli(x: Tensor, p: float | None = None, name: str | None = None) -> Tensor:
    """1 with the probability ``p``, or else that of each element of ``x``; and otherwise 0."""
    if not x.is_floating_point():
        raise TypeError(f"expected floating-point probabilities, got {x.dtype.name}")
    chance = x.detach() if p is None else as_real("p", untracked(p))
    if not (all_within(x, 0, 1) if isinstance(chance, Tensor) else 0 <= chance <= 1):
        raise ValueError("probabilities must be from 0 to 1")
    draws = _draw(x._layout.dense(dtype=dtypes.computed_in(x.dtype)), _uniforms, 0.0, 1.0)
    flips = _below(draws, chance)
    return flips if flips._layout.dtype is x._layout.dtype else flips.astype(x.dtype)


@op("tensor.random", keywords=FACTORY | SIZE, autocast=AS_GIVEN)
def randint(
    low: int = 0,
    high: int | None = None,
    shape: Ints = (1,),
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """Integers from ``low`` up to but not including ``high``; ``randint(n)`` is below ``n``."""
    first, end = (
        (0, as_int("low", low)) if high is None else (as_int("low", low), as_int("high", high))
    )
    if first >= end:
        raise ValueError(f"low must be less than high, got {first} and {end}")
    layout = new_layout(shape, dtypes.int64 if dtype is None else dtype, device)
    if layout.dtype.kind is not Kind.INTEGER:
        raise TypeError(f"dtype must be an integer type, got {layout.dtype.name}")
    check_fits(first, layout.dtype)
    check_fits(end - 1, layout.dtype)
    return _draw(layout, _integers, first, end - 1)


@op("tensor.random", keywords=FACTORY, autocast=AS_GIVEN)
def randperm(
    n: int, dtype: DTypeLike = "int64", name: str | None = None, *, device: PlaceLike | None = None
) -> Tensor:
    """The numbers from 0 to ``n - 1`` in a random order."""
    layout = new_layout([as_int("n", n)], dtype, device)
    if layout.dtype.kind not in (Kind.INTEGER, Kind.FLOAT):
        raise TypeError(f"dtype must be an integer or floating-point type, got {layout.dtype.name}")
    if not layout.size:
        return allocate(layout)
    if layout.dtype.kind is Kind.INTEGER:
        check_fits(layout.size - 1, layout.dtype)
    # Equal keys would stay in order. These are wide enough to make even one tie unlikely.
    bound = 1 << min(2 * layout.size.bit_length() + 24, 62)
    keys = _draw(layout.dense(dtype=dtypes.int64), _integers, 0, bound - 1)
    order = sort_keys(keys, bound)[1]
    return order if order._layout is layout else order.astype(layout.dtype)
