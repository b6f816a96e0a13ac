"""The numbered names of layers and parameters, such as ``linear_0.w_0``."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator

__all__ = ["generate", "guard"]

_counters: dict[str, Iterator[int]] = {}
_prefix = ""


def generate(key: str) -> str:
    """``key_0``, then ``key_1``, and so on."""
    return f"{_prefix}{key}_{next(_counters.setdefault(key, itertools.count()))}"


@contextlib.contextmanager
def guard(new_generator: str | None = None) -> Iterator[None]:
    """Count from 0 again inside this block, as a new process would. A string prefixes each name."""
    global _counters, _prefix
    if not isinstance(new_generator, str | None):
        raise TypeError(f"guard: expected a prefix or None, got {new_generator!r:.60}")
    outer, _counters, _prefix = (_counters, _prefix), {}, new_generator or ""
    try:
        yield
    finally:
        _counters, _prefix = outer
