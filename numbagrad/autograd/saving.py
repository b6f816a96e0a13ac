"""Other ways to keep what ops save for backward: packed by the user, or not at all."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from numbagrad.autograd.mode import GradMode, is_recording
from numbagrad.autograd.nodes import LeafNode, Saver, changed_error, saving_with
from numbagrad.autograd.op import Op, Tensors
from numbagrad.backend.device import Storage
from numbagrad.backend.layout import Layout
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


@contextlib.contextmanager
def saved_tensors_hooks(
    pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]
) -> Iterator[None]:
    """Inside this block, ops keep ``pack_hook(tensor)`` in place of each tensor that they save.

    Backward turns that into a tensor of the same shape, dtype and place with ``unpack_hook``.
    """
    if not callable(pack_hook) or not callable(unpack_hook):
        raise TypeError("saved_tensors_hooks: both hooks must be callable")
    with saving_with(_Packer(pack_hook, unpack_hook)):
        yield


class _Collector(Saver):
    """Keeps what a second run saves, in order."""

    def __init__(self) -> None:
        self.found: list[tuple[Tensor, int]] = []

    def save(self, op: Op, x: Tensor) -> Callable[[], Tensor]:
        kept = x.detach()
        self.found.append((kept, x._storage.version))
        return lambda: kept


class _Checkpoint(Saver):
    """Keeps nothing. When backward asks for one saved tensor, a second run refills them all."""

    def __init__(self, call: Callable[[], object], keeps_draws: bool) -> None:
        self.call = call
        self.random_state = default_generator.get_state() if keeps_draws else None
        self.layouts: list[Layout] = []
        self.sources: dict[Storage, tuple[Layout, int]] = {}  # a second run reads these again
        self.refilled: dict[int, tuple[Tensor, int]] = {}

    def depend_on(self, given: Any) -> None:
        if isinstance(given, Tensor):
            self.sources.setdefault(given._storage, (given._layout, given._storage.version))
        elif isinstance(given, list | tuple | dict):
            for item in given.values() if isinstance(given, dict) else given:
                self.depend_on(item)

    def watch(self, inputs: Tensors) -> None:
        self.depend_on([x for x in inputs if type(x._edge) is LeafNode])

    def save(self, op: Op, x: Tensor) -> Callable[[], Tensor]:
        position = len(self.layouts)
        self.layouts.append(x._layout)

        def restore() -> Tensor:
            if position not in self.refilled:
                self._refill()
            found, version = self.refilled.pop(position)
            if found._storage.version != version:
                raise changed_error(op.name, found._layout, version, found._storage.version)
            return found

        return restore

    def _refill(self) -> None:
        for storage, (layout, version) in self.sources.items():
            if storage.version != version:
                raise changed_error("recompute", layout, version, storage.version)
        collector = _Collector()
        with (
            default_generator._replaying(self.random_state),
            GradMode(True),
            saving_with(collector),
        ):
            self.call()
        if [x._layout for x, _ in collector.found][: len(self.layouts)] != self.layouts:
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
    checkpoint = _Checkpoint(lambda: function(*args, **kwargs), preserve_rng_state)
    checkpoint.depend_on([args, kwargs])
    with saving_with(checkpoint):
        return function(*args, **kwargs)
