"""Other ways to keep what ops save for backward: packed by the user, or not at all."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from numbagrad.autograd.mode import GradMode, is_recording
from numbagrad.autograd.nodes import Saver, changed_error, current_saver, saving_with
from numbagrad.autograd.op import Op, Tensors
from numbagrad.backend.device import Storage
from numbagrad.backend.layout import Layout
from numbagrad.core.interception import current_rewriter, rewriting
from numbagrad.core.random_state import default_generator
from numbagrad.core.tensor import Tensor

R = TypeVar("R")


class _Packer(Saver):
    def __init__(self, pack: Callable[[Tensor], Any], unpack: Callable[[Any], Tensor]) -> None:
        self.pack, self.unpack = pack, unpack

    def save(self, op: Op, x: Tensor) -> Callable[[], Tensor]:
        layout, version, original = x._layout, x._storage.version, weakref.ref(x._storage)
        with GradMode(False):
            packed = self.pack(x.detach())

        def restore() -> Tensor:
            with GradMode(False):
                found = self.unpack(packed)
            if not isinstance(found, Tensor) or not _alike(found._layout, layout):
                raise ValueError(
                    f"backward: {op.name} saved a {layout.dtype.name} tensor of shape "
                    f"{list(layout.shape)} on {layout.device}, but got back {found!r:.100}"
                )
            if found._storage is original() and found._storage.version != version:
                raise changed_error(op.name, layout, version, found._storage.version)
            return found

        return restore


def _alike(a: Layout, b: Layout) -> bool:
    return (a.shape, a.dtype, a.device) == (b.shape, b.dtype, b.device)


def saved_tensors_hooks(
    pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]
) -> saving_with:
    """Inside this block, ops keep ``pack_hook(tensor)`` in place of each tensor that they save.

    Backward turns that into a tensor of the same shape, dtype and place with ``unpack_hook``.
    """
    if not callable(pack_hook) or not callable(unpack_hook):
        raise TypeError("saved_tensors_hooks: both hooks must be callable")
    return saving_with(_Packer(pack_hook, unpack_hook))


# Weak, so that activations are freed. A second run makes its own, and meets only the others again.
_Versions = weakref.WeakKeyDictionary[Storage, int]


def _require_unchanged(x: Tensor, versions: _Versions) -> None:
    found = x._storage.version
    if (first := versions.get(x._storage, found)) != found:
        raise changed_error("recompute", x._layout, first, found)


def _tensors_in(given: Any) -> Iterator[Tensor]:
    if isinstance(given, Tensor):
        yield given
    elif isinstance(given, list | tuple | dict):
        for item in given.values() if isinstance(given, dict) else given:
            yield from _tensors_in(item)


class _Collector(Saver):
    """Keeps what a second run saves, in order, and checks that it reads what the first one did."""

    def __init__(self, versions: _Versions) -> None:
        self.versions = versions
        self.trace: list[tuple[str, Layout]] = []
        self.found: list[Callable[[], Tensor]] = []

    def watch(self, inputs: Tensors) -> None:
        for x in inputs:
            _require_unchanged(x, self.versions)

    def save(self, op: Op, x: Tensor) -> Callable[[], Tensor]:
        self.trace.append((op.name, x._layout))
        self.found.append(super().save(op, x))
        return self.found[-1]


class _Checkpoint(Saver):
    """Keeps nothing. When backward asks for one saved tensor, a second run refills them all."""

    def __init__(self, call: Callable[[], object], arguments: Tensors, keeps_draws: bool) -> None:
        self.call, self.arguments = call, arguments
        self.random_state = default_generator.get_state() if keeps_draws else None
        self.outer, self.rewriter = current_saver(), current_rewriter()
        self.trace: list[tuple[str, Layout]] = []
        self.versions = _Versions()
        self.refilled: dict[int, Callable[[], Tensor]] = {}
        self.watch(arguments)

    def watch(self, inputs: Tensors) -> None:
        for x in inputs:
            self.versions.setdefault(x._storage, x._storage.version)
        if self.outer is not None:
            self.outer.watch(inputs)

    def save(self, op: Op, x: Tensor) -> Callable[[], Tensor]:
        position = len(self.trace)
        self.trace.append((op.name, x._layout))

        def restore() -> Tensor:
            if position not in self.refilled:
                self._refill()
            return self.refilled.pop(position)()

        return restore

    def _refill(self) -> None:
        collector = _Collector(self.versions)
        collector.watch(self.arguments)
        with (
            default_generator._replaying(self.random_state),
            GradMode(True),
            rewriting(self.rewriter),
            saving_with(collector),
        ):
            self.call()
        if collector.trace != self.trace:
            raise RuntimeError("recompute: the function ran other ops when it was called again")
        self.refilled = dict(enumerate(collector.found))


def recompute(
    function: Callable[..., R],
    *args: Any,
    preserve_rng_state: bool = True,
    use_reentrant: bool = True,
    **kwargs: Any,
) -> R:
    """``function(*args, **kwargs)``, keeping no activations: backward calls it again for them.

    The gradients have the same bits as without it. The second call sees the same random numbers,
    unless ``preserve_rng_state`` is false. ``use_reentrant`` is a hint that changes no result.
    """
    if not is_recording():
        return function(*args, **kwargs)
    call = functools.partial(function, *args, **kwargs)
    with saving_with(_Checkpoint(call, list(_tensors_in([args, kwargs])), preserve_rng_state)):
        return call()
