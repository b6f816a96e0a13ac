"""Where the random numbers for shuffling come from."""

from __future__ import annotations

from typing import Any

import numpy as np

from numbagrad.core.random_state import Generator, default_generator


def follows_numpy() -> bool:
    """Paddle shuffles with NumPy's global generator, so a program may have seeded only that."""
    numpy_is_seeded = np.random.get_bit_generator().seed_seq is None  # type: ignore[attr-defined]
    return numpy_is_seeded and not default_generator._is_seeded()


def shuffler(generator: Generator | None = None) -> Any:
    """A NumPy generator for the price of one draw. Its numbers are the same in every NumPy."""
    if generator is None and follows_numpy():
        return np.random
    key, stream = (generator or default_generator)._take()
    return np.random.RandomState([n >> at & 0xFFFFFFFF for n in (key, stream) for at in (0, 32)])
