"""Tells a profiler how long a back end took to get a kernel, and whether it had to compile it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from time import perf_counter_ns

from numbagrad.backend import cache

listeners: list[Callable[[Fetch], None]] = []  # called in the thread that waited


class Fetch:
    """A block in which one kernel is made ready. Times are those of ``perf_counter_ns``."""

    def __init__(self, label: str) -> None:
        self.label, self.compiled = label, False

    def __enter__(self) -> Fetch:
        self.start = perf_counter_ns()
        return self

    def __exit__(self, *exception: object) -> None:
        self.end = perf_counter_ns()
        for listener in listeners.copy():
            listener(self)

    def load_or_build(self, ingredients: Iterable[str], build: Callable[[], bytes]) -> bytes:
        """The cache's entry for these ingredients."""

        def noted() -> bytes:
            self.compiled = True
            return build()

        return cache.load_or_build(self.label, ingredients, noted)
