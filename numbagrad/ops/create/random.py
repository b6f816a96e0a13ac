"""Random tensors. For one seed they are the same on every device and at any thread count."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised
from numbagrad.core import numpy_random, random_state
from numbagrad.core.dtype import DTypeLike, dtype_or_default
from numbagrad.core.maps import check_fits
from numbagrad.core.place import PlaceLike, as_place
from numbagrad.core.random_state import default_generator
from numbagrad.core.tensor import Ints, Tensor, allocate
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
from numbagrad.primitives.drawing import draw, flips, integers, normals, permutation, uniforms
from numbagrad.primitives.formulas import Map
from numbagrad.primitives.index_checks import all_within

_FLOAT = Kind.FLOAT  # an enum's members are slow to look up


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


def real_setting(what: str, value: Any) -> float:
    """A distribution's parameter, which gets no gradient."""
    if type(value) is float:
        return value
    return float(value) if type(value) is int else as_real(what, untracked(value))


def uniform_bounds(min: float, max: float) -> tuple[float, float]:
    low, high = real_setting("min", min), real_setting("max", max)
    if not -math.inf < low <= high < math.inf:
        raise ValueError(f"expected finite bounds with min <= max, got {low} and {high}")
    return low, high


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
    bounds = uniform_bounds(min, max)
    with seeded(seed):
        return draw(new_layout(shape, dtype, device), uniforms, *bounds)


@op("tensor.random", keywords=FACTORY | SIZE, overload=SIZES, autocast=AS_GIVEN)
def rand(
    shape: Ints,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """Values spread evenly over ``[0, 1)``."""
    return draw(new_layout(shape, dtype, device), uniforms, 0.0, 1.0)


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
    return draw(new_layout(shape, dtype, device), normals, 0.0, 1.0)


@op("tensor.random", keywords=SIZE | OUT, autocast=AS_GIVEN)
def normal(
    mean: complex | Tensor = 0.0,
    std: float | Tensor = 1.0,
    shape: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    """Normal values, in ``shape`` or, if ``mean`` or ``std`` is a tensor, in theirs."""
    if not isinstance(std, Tensor):
        spread = real_setting("std", std)
        if not spread >= 0:
            raise ValueError(f"std cannot be negative, got {std}")
        if not isinstance(mean, Tensor):
            mean = as_number("mean", mean)
            if shape is None:
                raise ValueError("shape is needed unless mean or std is a tensor")
            if isinstance(mean, complex):
                return randn(shape, dtypes.complex_of(dtype_or_default(None))) * std + mean
            return draw(new_layout(shape, None, None), normals, float(mean), spread)
    tensors = [x for x in (mean, std) if isinstance(x, Tensor)]
    if shape is not None:
        raise ValueError("shape cannot be given when mean or std is a tensor")
    full = broadcast_shapes(x._layout.shape for x in tensors)
    return randn(full, tensors[0].dtype, device=tensors[0].place) * std + mean


@memoised
def _comparer(x: Layout) -> tuple[Layout, Callable[..., Tensor]]:
    """The layout of a draw for each probability, and what compares the two."""
    draws = x.dense(dtype=dtypes.computed_in(x.dtype))
    return draws, Map("bernoulli", _below(x.dtype), draws, x).forward


@functools.cache
def _below(dtype: DType) -> Formula:
    wide = dtypes.computed_in(dtype)
    return Formula.trace(lambda u, p: cast(u < cast(p, wide), dtype), [wide, dtype])


def probability(p: float) -> float:
    if not 0 <= (chance := real_setting("p", p)) <= 1:
        raise ValueError("probabilities must be from 0 to 1")
    return chance


@op("tensor.random", keywords=UNARY, autocast=AS_GIVEN)
def bernoulli(x: Tensor, p: float | None = None, name: str | None = None) -> Tensor:
    """1 with the probability ``p``, or else that of each element of ``x``; and otherwise 0."""
    if x._layout.dtype.kind is not _FLOAT:
        raise TypeError(f"expected floating-point probabilities, got {x.dtype.name}")
    if p is not None:
        return draw(x._layout.dense(), flips, probability(p), 0.0)
    if not all_within(x, 0, 1):
        raise ValueError("probabilities must be from 0 to 1")
    draws, compare = _comparer(x._layout)
    return compare((draw(draws, uniforms, 0.0, 1.0), x), ())


def integer_bounds(low: int, high: int | None) -> tuple[int, int]:
    """The first and the last."""
    first, end = (0, low) if high is None else (low, high)
    if type(first) is not int or type(end) is not int:
        first, end = as_int("low", first), as_int("low" if high is None else "high", end)
    if first >= end:
        raise ValueError(f"low must be less than high, got {first} and {end}")
    return first, end - 1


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
    first, last = integer_bounds(low, high)
    layout = new_layout(shape, dtypes.int64 if dtype is None else dtype, device)
    if dtype is not None and layout.dtype.kind is not Kind.INTEGER:
        raise TypeError(f"dtype must be an integer type, got {layout.dtype.name}")
    return draw(layout, integers, first, last)


@op("tensor.random", keywords=FACTORY, autocast=AS_GIVEN)
def randperm(
    n: int, dtype: DTypeLike = "int64", name: str | None = None, *, device: PlaceLike | None = None
) -> Tensor:
    """The numbers from 0 to ``n - 1`` in a random order."""
    layout = new_layout((n if type(n) is int else as_int("n", n),), dtype, device)
    if layout.dtype is not dtypes.int64:
        if layout.dtype.kind not in (Kind.INTEGER, Kind.FLOAT):
            raise TypeError(
                f"dtype must be an integer or floating-point type, got {layout.dtype.name}"
            )
        if layout.size and layout.dtype.kind is Kind.INTEGER:
            check_fits(layout.size - 1, layout.dtype)
        return randperm(layout.size, device=device).astype(layout.dtype)
    return permutation(layout) if layout.size else allocate(layout)
