"""NumPy's global generator. Paddle shuffles with it, so once it is seeded, we do too."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

# Plain numbers, since `load` would make a tensor of an array.
State: TypeAlias = tuple[tuple[int, ...], int, int, float]
_WORDS = 624


def is_seeded() -> bool:
    return np.random.get_bit_generator().seed_seq is None  # type: ignore[attr-defined]


def get_state() -> State:
    state: Any = np.random.get_state()
    return tuple(state[1].tolist()), state[2], state[3], state[4]


def set_state(state: State) -> None:
    """Afterwards it counts as seeded. A bad state changes nothing."""
    checked = np.random.RandomState(0)
    words, position, *normal = state
    if not 0 <= position <= len(words) == _WORDS:  # NumPy would read out of bounds
        raise ValueError(f"{state!r:.60} is not a state of NumPy's generator")
    checked.set_state(("MT19937", words, position, *normal))  # type: ignore[arg-type]
    np.random.seed(0)
    np.random.set_state(checked.get_state())
