"""What a function changed outside itself, so that it can run again from where it first started.

While a journal is open in a thread, writes to tensors and calls of layers report to it.
"""

from __future__ import annotations

import functools
import pickle
import random
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from numbagrad.backend.device import Storage
from numbagrad.backend.layout import Layout
from numbagrad.backend.weak import WeakValues
from numbagrad.core.maps import copy_into, copy_of
from numbagrad.core.scopes import Scope
from numbagrad.core.tensor import Tensor, base_of, tensor_over
from numbagrad.dispatch.grad_mode import is_recording

_journal: ContextVar[Journal | None] = ContextVar("journal", default=None)
current_journal = _journal.get


class journalling(Scope, variable=_journal):
    """In this block and thread, the given ``Journal`` is open."""


class _Overwritten(NamedTuple):
    storage: weakref.ref[Storage]  # whose death removes this, as happens to most activations
    version: int
    values: dict[tuple[int, Layout], Tensor]  # by where they lay, in the order of the writes


class _Source(NamedTuple):
    """A generator of the host's."""

    get_state: Callable[[], Any]
    set_state: Callable[[Any], object]


@functools.cache  # and not a constant, since to name ``np.random`` imports it
def _global_sources() -> list[_Source]:
    numpy = _Source(functools.partial(np.random.get_state, legacy=False), np.random.set_state)
    return [numpy, _Source(random.getstate, random.setstate)]


def _source_of(generator: Any) -> _Source:
    if isinstance(generator, random.Random):
        return _Source(generator.getstate, generator.setstate)
    if isinstance(generator, np.random.RandomState):
        return _Source(functools.partial(generator.get_state, legacy=False), generator.set_state)
    held = generator.bit_generator, "state"
    return _Source(functools.partial(getattr, *held), functools.partial(setattr, *held))


class Journal:
    """The earliest state of all that was reported. An ``outer`` journal hears of it too."""

    def __init__(self, outer: Journal | None = None) -> None:
        self.outer = outer
        self.overwritten: dict[int, _Overwritten] = {}  # these dicts are all by id
        self.attributes: dict[int, tuple[dict[str, Any], dict[str, Any]]] = {}
        self.sources: dict[int, tuple[_Source, Any]] = {}
        self.rejoined = WeakValues[int, Storage]()  # by recorded writes, which cannot be undone

    def before_write(self, target: Tensor) -> None:
        if self.outer is not None:
            self.outer.before_write(target)
        storage, is_recorded = target._storage, is_recording() and base_of(target)._edge is not None
        if is_recorded:
            self.rejoined[id(storage)] = storage
        if not is_recorded or id(storage) in self.overwritten:
            self._keep_values(storage, target._offset, target._layout)

    def _keep_values(self, storage: Storage, offset: int, layout: Layout) -> None:
        key = id(storage)
        if key not in self.overwritten:
            reference = weakref.ref(storage, functools.partial(self.overwritten.pop, key))
            self.overwritten[key] = _Overwritten(reference, storage.version, {})
        values = self.overwritten[key].values
        if (offset, layout) not in values:
            values[offset, layout] = copy_of(tensor_over(storage, offset, layout))

    def before_use(self, *namespaces: dict[str, Any]) -> None:
        """Of a layer, whose attributes are in these dicts."""
        if self.outer is not None:
            self.outer.before_use(*namespaces)
        for namespace in namespaces:
            if id(namespace) not in self.attributes:
                values = dict(namespace)
                self.attributes[id(namespace)] = namespace, values
                for value in values.values():
                    self.before_draws(value)

    def before_draws(self, value: object) -> None:
        """From ``value``, if it is a generator of NumPy's or Python's."""
        kinds = np.random.Generator, np.random.RandomState, random.Random
        if isinstance(value, kinds) and not isinstance(value, random.SystemRandom):
            if self.outer is not None:
                self.outer.before_draws(value)
            self._keep_state(id(value), _source_of(value))

    def before_global_draws(self) -> None:
        for source in _global_sources():
            self._keep_state(id(source), source)

    def _keep_state(self, key: int, source: _Source) -> None:
        if key not in self.sources:
            self.sources[key] = source, source.get_state()

    def close(self) -> None:
        """Let go of what a second run will not need."""
        self.outer = None
        # Another thread may be drawing from a generator that this function has no use for.
        self.sources = {
            key: (source, state)
            for key, (source, state) in self.sources.items()
            if pickle.dumps(state) != pickle.dumps(source.get_state())
        }
        # A layer that keeps its last output would otherwise chain each step's graph to the next.
        for _, values in self.attributes.values():
            for name, value in values.items():
                if isinstance(value, Tensor) and not value.is_leaf:
                    values[name] = value.detach().requires_grad_(not value.stop_gradient)

    def rewind(self, into: Journal | None = None, tensors: bool = True) -> None:
        """Put everything back as it was reported, having told ``into`` how it is now."""
        for key, (source, state) in self.sources.items():
            if into is not None:
                into._keep_state(key, source)
            source.set_state(state)
        for namespace, values in self.attributes.values():
            if into is not None:
                into.attributes.setdefault(id(namespace), (namespace, dict(namespace)))
            _make_like(namespace, values)
        for reference, version, regions in self.overwritten.copy().values() if tensors else ():
            if (storage := reference()) is not None:
                for (offset, layout), old in reversed(regions.items()):
                    if into is not None:
                        into._keep_values(storage, offset, layout)
                    copy_into(tensor_over(storage, offset, layout), old)
                storage.version = version


def _make_like(namespace: dict[str, Any], values: dict[str, Any]) -> None:
    """By dict's own methods, since those of a layer's dicts would change one another."""
    for name in namespace.keys() - values.keys():
        dict.__delitem__(namespace, name)
    dict.update(namespace, values)
