"""The state of the random numbers: a seed, and how many draws were made with it."""

from __future__ import annotations

import operator
import os
import threading
from collections import deque
from collections.abc import Sized
from contextvars import ContextVar

from numbagrad.core.scopes import Scope

_replay: ContextVar[Generator | None] = ContextVar("replay", default=None)


class _DrawingFrom(Scope, variable=_replay):
    pass


class Draws:
    """The state at each of one thread's draws, between which other threads may have drawn."""

    def __init__(self) -> None:
        self.source, self.start = default_generator._in_use(), default_generator.get_state()
        self.made: list[tuple[int, int]] = []


_noted: ContextVar[tuple[Draws, ...]] = ContextVar("noted", default=())


class _Noting(Scope, variable=_noted):
    pass


class Generator:
    """Each random op takes the next stream of the seed's Philox sequence, on whatever device."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._seed, self._draws = int.from_bytes(os.urandom(8)), 0
        self._script: deque[tuple[int, int]] = deque()  # the states of the coming draws

    def manual_seed(self, seed: int) -> Generator:
        """Start again from an integer seed, of which the low 64 bits count."""
        self.set_state((seed, 0))
        return self

    def seed(self) -> int:
        """Start again from an unpredictable seed, which is returned."""
        return self.manual_seed(int.from_bytes(os.urandom(8))).initial_seed()

    def initial_seed(self) -> int:
        """The seed in use."""
        return self._seed

    def get_state(self) -> tuple[int, int]:
        """What ``set_state`` needs to repeat the coming draws."""
        source = self._in_use()
        with source._lock:
            return source._seed, source._draws

    def set_state(self, state: tuple[int, int]) -> None:
        """Return to a state that ``get_state`` gave."""
        if not isinstance(state, Sized) or len(state) != 2 or not 0 <= state[1] < 1 << 62:
            raise ValueError(f"{state!r:.60} is not a generator's state")
        seed, draws = map(operator.index, state)
        source = self._in_use()
        with source._lock:
            source._seed, source._draws = seed % (1 << 64), draws

    def _replaying(self, state: tuple[int, int] | None) -> Scope:
        """Inside this block, this thread draws from ``state``, and leaves the real one alone."""
        replay = None
        if state is not None:
            replay = Generator()
            replay.set_state(state)
        return _DrawingFrom(replay)

    def _noting(self, draws: Draws) -> Scope:
        """Inside this block, this thread's draws are added to ``draws``."""
        return _Noting((*_noted.get(), draws))

    def _repeating(self, draws: Draws | None) -> Scope:
        """``_replaying``, of the very draws that were noted."""
        replay = None
        if draws is not None:
            replay = Generator()
            replay.set_state(draws.start)
            replay._script.extend(draws.made)
        return _DrawingFrom(replay)

    def _in_use(self) -> Generator:
        return (_replay.get() if self is default_generator else None) or self

    def _take(self) -> tuple[int, int]:
        """A key and a stream, as int64."""
        source = self._in_use()
        with source._lock:
            if source._script:
                source._seed, source._draws = source._script.popleft()
            for draws in _noted.get():
                if draws.source is source:
                    draws.made.append((source._seed, source._draws))
            source._draws += 1
            return source._seed - (source._seed >> 63 << 64), source._draws - 1


default_generator = Generator()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=default_generator._lock.acquire,
        after_in_parent=default_generator._lock.release,
        after_in_child=default_generator._lock.release,
    )
