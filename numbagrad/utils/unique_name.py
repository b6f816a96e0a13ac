"""The numbered names of layers and parameters, such as ``linear_0.w_0``."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator

__all__ = ["generate", "guard"]

_counters: dict[str, Iterator[int]] = {}


def generate(key: str) -> str:
    """``key_0``, then ``key_1``, and so on."""
    return f"{key}_{next(_counters.setdefault(key, itertools.count()))}"


@contextlib.contextmanager
def guard() -> Iterator[None]:
    """Count from 0 again inside this block, as a new process would."""
    global _counters
    outer, _counters = _counters, {}
    try:
        yield
    finally:
        _counters = outer
