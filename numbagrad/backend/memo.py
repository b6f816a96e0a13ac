"""Memoising by shape within a budget of bytes, so that ever-changing shapes cannot fill memory.

A hit is one lookup in a plain dictionary. A miss weighs the new entry, and when a budget is spent,
all that it paid for is dropped. Large entries have their own budget, so that they do not push out
the many small ones.
"""

from __future__ import annotations

import array
import functools
import gc
import itertools
import operator
import sys
import types
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from numbagrad.backend import shortage
from numbagrad.backend.device import Device, Storage
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout

T = TypeVar("T")

LARGE = 64 << 10
_MOST_SEEN = 1024
_ENTRY_BYTES = 150  # its places in a dictionary and in the budget
_KERNEL_BYTES = 700  # a bound kernel and its signature, without its words
_HOLDER_BYTES = 80  # a container or an object, without its items
_DEPTH = 12  # of references; no plan is nested so deeply


class _Budget:
    """It makes no object for an entry, since the garbage collector would visit each many times."""

    def __init__(self, limit: int) -> None:
        self.limit, self.spent = limit, 0
        self.dictionaries: set[int] = set()  # by id: a plan that reaches one does not own it
        self.entries: list[Any] = []  # a dictionary and a key in it, in turn
        self.caches: set[Callable[[], object]] = set()  # what clears each

    def charge(self, nbytes: int) -> None:
        if self.spent + nbytes > self.limit:
            self.clear()
        self.spent += nbytes

    def clear(self) -> None:
        entries = iter(self.entries)
        drops = itertools.chain(
            map(dict.pop, entries, entries, itertools.repeat(None)), map(operator.call, self.caches)
        )
        self.entries, self.caches, self.dictionaries, self.spent = [], set(), set(), 0
        list(drops)  # one built-in call, which Ctrl-C cannot cut short


_small, _large = _Budget(32 << 20), _Budget(64 << 20)
_seen: set[int] = set()  # hashes of the keys of large entries


def keep(entries: dict[Any, T], key: Hashable, value: T) -> T:
    """``value``, which ``entries`` then holds for a while.

    A large one is held only once its key comes a second time, and one beyond the budget never.
    """
    nbytes = _weight(key, value)
    if nbytes < LARGE or (nbytes <= _large.limit and _was_seen(key)):
        budget = _budget(nbytes)
        budget.charge(nbytes)
        budget.dictionaries.add(id(entries))
        # No call lies between these, at which another thread could clear the one without the other.
        budget.entries += entries, key
        entries[key] = value
    return value


def memoised(plan: Callable[..., T]) -> functools._lru_cache_wrapper[T]:
    """``functools.cache`` within the budgets, and as quick. It always holds the newest result."""

    @functools.cache
    @functools.wraps(plan)
    def cached(*args: Hashable, **options: Hashable) -> T:
        value = plan(*args, **options)
        nbytes = _weight(args, value)
        budget = _budget(nbytes)
        budget.charge(nbytes)
        budget.caches.add(cached.cache_clear)
        return value

    return cached


def memoised_table(make: Callable[..., T]) -> Callable[..., T]:
    """Like ``memoised``, for results that grow with the tensors: ``keep`` may decline them."""
    entries: dict[Hashable, T] = {}

    @functools.wraps(make)
    def cached(*args: Hashable) -> T:
        value = entries.get(args)
        return keep(entries, args, make(*args)) if value is None else value

    return cached


def forget_all() -> None:
    """Drop every entry, and forget which keys have come."""
    _seen.clear()
    _small.clear()
    _large.clear()


shortage.releases.append(forget_all)


def _budget(nbytes: int) -> _Budget:
    return _small if nbytes < LARGE else _large


def _was_seen(key: Hashable) -> bool:
    mark = hash(key)
    if mark in _seen:
        return True
    if len(_seen) >= _MOST_SEEN:
        _seen.clear()
    _seen.add(mark)
    return False


_SHARED = (type, types.ModuleType, Device, DType, Expr, Formula, type(functools.cache(id)))
_NOT_OWNED, _HOLDER, _FUNCTION, _METHOD, _MEMORY, _FLAT = range(0, -6, -1)


class _Weights(dict[type, int]):
    """By type: a fixed number of bytes, or how to find it.

    A class whose plans do not grow with their tensors may state ``plan_bytes``, and so save a walk.
    """

    def __missing__(self, kind: type) -> int:
        if issubclass(kind, _SHARED):
            return self.setdefault(kind, _NOT_OWNED)
        if stated := getattr(kind, "plan_bytes", 0):
            return self.setdefault(kind, stated)
        if issubclass(kind, Storage | np.ndarray | memoryview):
            return self.setdefault(kind, _MEMORY)
        is_flat = issubclass(kind, bytes | bytearray | array.array)
        return self.setdefault(kind, _FLAT if is_flat else _HOLDER)


_weights = _Weights({int: 28, float: 24, types.FunctionType: _FUNCTION, types.MethodType: _METHOD})
_weights.update(dict.fromkeys([str, bool, type(None), types.BuiltinFunctionType], _NOT_OWNED))
_weights[Layout] = 300  # half of what one takes, since neighbouring plans share it


def _weight(key: Hashable, value: object) -> int:
    """About how many bytes an entry keeps alive, on any device."""
    level: list[Any] = [value]
    total, visited = _ENTRY_BYTES, set()
    if type(key) is tuple:  # its other parts, such as the function that plans, outlive the entry
        total += 8 * len(key)
        level += [part for part in key if isinstance(part, tuple)]
    for _ in range(_DEPTH):
        holders = []
        for thing in level:
            weight = _weights[type(thing)]
            if weight >= 0:
                total += weight
            elif (mark := id(thing)) not in visited and mark not in _small.dictionaries:
                visited.add(mark)
                if weight == _HOLDER:
                    holders.append(thing)
                elif weight == _FUNCTION:
                    total += 200
                    holders += thing.__closure__ or ()
                    holders.append(thing.__defaults__)
                elif weight == _METHOD:
                    if isinstance(thing.__self__, bytes):
                        total += _KERNEL_BYTES + len(thing.__self__)
                    else:
                        holders.append((thing.__self__,))
                elif weight == _FLAT:
                    total += sys.getsizeof(thing)
                elif hasattr(thing, "nbytes"):
                    total += thing.nbytes
                else:
                    holders.append((thing.buffer,))
        if not holders:
            break
        level = gc.get_referents(*holders)
        total += _HOLDER_BYTES * len(holders) + 8 * len(level)
    return total
