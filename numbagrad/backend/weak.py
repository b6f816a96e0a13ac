"""Noticing that an object has died, without running Python code at that moment.

Python may raise KeyboardInterrupt on entry to any function, and discards what a ``__del__`` or a
weak reference's callback raises. So one that is written in Python swallows Ctrl-C, as do those of
the ``weakref`` module's containers. A built-in callback, such as a list's ``append``, cannot.
"""

from __future__ import annotations

import functools
import weakref
from typing import Any, Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Lease(weakref.ref[Any]):
    """``Lease(token, ended.append)`` puts itself in ``ended`` when the token dies.

    The lender must keep it until then. The best token is a NumPy array: the garbage collector
    passes over those, so one dies only after every finalizer that could still reach it has run.
    """

    __slots__ = ("lent",)

    lent: Any


class WeakValues(Generic[K, V]):
    """A dictionary whose entries go when their values die. Keys must hash without Python code."""

    def __init__(self) -> None:
        self._references: dict[K, weakref.ref[V]] = {}

    def __len__(self) -> int:
        return len(self._references)

    def __setitem__(self, key: K, value: V) -> None:
        self._references[key] = self._reference(key, value)

    def get(self, key: K) -> V | None:
        reference = self._references.get(key)
        return None if reference is None else reference()

    def setdefault(self, key: K, value: V) -> V:
        found = self._references.setdefault(key, self._reference(key, value))()
        if found is None:
            self[key] = found = value
        return found

    def pop(self, key: K) -> V | None:
        reference = self._references.pop(key, None)
        return None if reference is None else reference()

    def values(self) -> list[V]:
        found = (reference() for reference in self._references.copy().values())
        return [value for value in found if value is not None]

    def _reference(self, key: K, value: V) -> weakref.ref[V]:
        return weakref.ref(value, functools.partial(self._references.pop, key))
