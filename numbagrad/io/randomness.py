"""Where the random numbers for shuffling come from."""

from __future__ import annotations

from typing import Any

import numpy as np

from numbagrad.core import numpy_random
from numbagrad.core.random_state import Generator, default_generator


def shuffler(generator: Generator | None = None) -> Any:
    """A NumPy generator for the price of one draw. Its numbers are the same in every NumPy."""
    if generator is None and numpy_random.is_seeded():
        return np.random
    key, stream = (generator or default_generator)._take()
    return np.random.RandomState([n >> at & 0xFFFFFFFF for n in (key, stream) for at in (0, 32)])


def seed_for_pass(has_workers: bool) -> int:
    """The workers' seed. As in Paddle, NumPy's generator is drawn from only if there are some.

    Ours moves on by one draw in any case, so that their number changes none of its later draws.
    """
    if not has_workers or numpy_random.is_seeded():
        default_generator._take()
    return int(shuffler().randint((1 << 63) - 1, dtype="int64")) >> 1 if has_workers else 0
