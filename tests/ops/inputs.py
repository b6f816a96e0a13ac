"""Stand-ins for the tensors in a row. They may be any argument, or lie in lists and tuples."""

import dataclasses
import enum
import math
from collections.abc import Callable

import numpy as np

from tests.ops.dtypes import COMPLEX, INTEGERS, in_numpy


class _Placeholder(enum.Enum):
    DTYPE = "the name of the dtype under test"


DTYPE = _Placeholder.DTYPE


@dataclasses.dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]
    draw: Callable  # (rng, shape, dtype) -> array
    dtype: str | None = None  # None is the dtype under test
    differentiable: bool = False
    resizable: bool = True

    def resized(self, shape):
        return dataclasses.replace(self, shape=shape) if self.resizable else self

    def __repr__(self):
        return f"{self.dtype or 'tensor'}{list(self.shape)}"


def values(*shape, low=-2.0, high=2.0, then=None, dtype=None, differentiable=True):
    """Random numbers in the dtype under test, by default with a gradient.

    Floats avoid the usual kinks: ties, and multiples of a half. Integers include both bounds, and
    bools are all True if ``low`` is positive. ``then`` may turn the array into another of its
    shape, such as a sorted one.
    """

    def draw(rng, shape, dtype):
        if dtype == "bool":
            array = (rng.random(shape) < 0.5) | (low > 0)
        elif dtype in INTEGERS:
            first = max(math.ceil(low), np.iinfo(dtype).min)
            last = max(min(math.floor(high), np.iinfo(dtype).max), first)
            array = rng.integers(first, last, shape, endpoint=True)
        else:
            array = _apart(rng, shape, low, high)
            if dtype in COMPLEX:
                array = array + 1j * _apart(rng, shape, -1, 1)
        return then(array) if then else array

    return Input(shape, draw, dtype, differentiable)


def positive(*shape, high=4.0, **options):
    return values(*shape, low=0.25, high=high, **options)


def indices(*shape, below, low=0, distinct=False, dtype="int64"):
    """Positions or labels, which keep their dtype."""

    def draw(rng, shape, dtype):
        return rng.choice(np.arange(low, below), shape, replace=not distinct)

    return Input(shape, draw, dtype)


def mask(*shape):
    return Input(shape, lambda rng, shape, dtype: rng.random(shape) < 0.5, "bool")


def fixed(data, dtype=None, differentiable=False):
    """These very numbers, in ``dtype`` or else in the dtype under test."""
    return Input(np.shape(data), lambda *_: data, dtype, differentiable, resizable=False)


def _apart(rng, shape, low, high):
    """Values that stay distinct, and off the multiples of a half, even in bfloat16."""
    size = math.prod(shape)
    pool = rng.uniform(low, high, 4 * size + 8)
    coarse = pool.astype(in_numpy("bfloat16")).astype(float)
    first = np.sort(np.unique(coarse, return_index=True)[1])
    usable = pool[first[coarse[first] % 0.5 != 0]]
    return (usable if len(usable) >= size else pool)[:size].reshape(shape)


def substitute(tree, replace):
    """``tree`` with ``replace(leaf)`` for each Input and each DTYPE."""
    if isinstance(tree, Input) or tree is DTYPE:
        return replace(tree)
    if type(tree) in (list, tuple):
        return type(tree)(substitute(branch, replace) for branch in tree)
    if type(tree) is dict:
        return {key: substitute(branch, replace) for key, branch in tree.items()}
    return tree
