"""The state of the random numbers: a seed, and how many draws were made with it."""

from __future__ import annotations

import operator
import os
import threading


class Generator:
    """Each random op takes the next stream of the seed's Philox sequence, on whatever device."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._seed, self._draws = int.from_bytes(os.urandom(8)), 0

    def manual_seed(self, seed: int) -> Generator:
        """Start again from an integer seed, of which the low 64 bits count."""
        self.set_state((seed, 0))
        return self

    def initial_seed(self) -> int:
        """The seed in use."""
        return self._seed

    def get_state(self) -> tuple[int, int]:
        """What ``set_state`` needs to repeat the coming draws."""
        with self._lock:
            return self._seed, self._draws

    def set_state(self, state: tuple[int, int]) -> None:
        """Return to a state that ``get_state`` gave."""
        seed, draws = map(operator.index, state)
        if not 0 <= draws < 1 << 62:
            raise ValueError(f"{state!r} is not a generator's state")
        with self._lock:
            self._seed, self._draws = seed % (1 << 64), draws

    def _take(self) -> tuple[int, int]:
        """A key and a stream, as int64."""
        with self._lock:
            self._draws += 1
            return self._seed - (self._seed >> 63 << 64), self._draws - 1


default_generator = Generator()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=default_generator._lock.acquire,
        after_in_parent=default_generator._lock.release,
        after_in_child=default_generator._lock.release,
    )
