"""Sends each bucket of gradients as soon as backward has filled it.

Buckets travel on a channel of their own, since one rank may fill a bucket before a synchronised
batch norm's collective and another after it. Nobody waits for a bucket until all ranks have met on
the main channel, at the end of the pass. So a rank that went elsewhere causes an error, not a hang.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import reprlib
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from numbagrad.autograd.engine import BackwardPass, outermost_pass
from numbagrad.backend.weak import WeakValues
from numbagrad.communication.channel import Channel
from numbagrad.communication.world import is_initialized, main_channel
from numbagrad.core.place import device_at
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.nodes import LeafNode
from numbagrad.distributed.buckets import average, into_buckets, on_device

_numbers = itertools.count(1)
_reducers: WeakValues[int, Reducer] = WeakValues()  # by id
_channels = WeakValues[int, Channel]()

Means = list[Tensor | None]


class Reducer:
    """Watches parameters, and gives each backward pass that reaches one a ``_Round``.

    It lasts as long as they do, unless a new one takes them all over. If it ended with its wrapper,
    the ranks would drift apart in silence.
    """

    def __init__(
        self,
        parameters: dict[str, Tensor],
        limits: tuple[float, float],
        allows_unused: bool,
        lineage: tuple[int, ...] = (),
    ) -> None:
        main = main_channel("DataParallel")
        assert main is not None
        self.lineage, self._copies = lineage or (next(_numbers),), itertools.count(1)
        number = self.lineage[0]
        self.main, self.channel = main, _channels.setdefault(number, Channel(main.link, number))
        self.parameters, self.limits, self.allows_unused = parameters, limits, allows_unused
        self.enabled, self.rounds = True, 0
        self._round: _Round | None = None
        self._hooks: dict[LeafNode, Callable[[], None]] = {}
        ours = set(map(id, parameters.values()))
        for earlier in _reducers.values():
            if ours.issuperset(map(id, earlier.parameters.values())):
                earlier._retire()
        _reducers[id(self)] = self
        self.watch()

    def settings_of_copy(self) -> tuple[Any, ...]:
        """One rank may copy a model alone, so a copy must not take the next number."""
        lineage = *self.lineage, next(self._copies)
        return self.parameters, self.limits, self.allows_unused, lineage

    def watch(self) -> None:
        """Hook the parameters that have become trainable."""
        for x in self.parameters.values():
            if x._edge is not None and x._edge not in self._hooks:
                self._hooks[x._edge] = functools.partial(self._on_gradient, x._edge)
                x._register_backward_hook(self._hooks[x._edge])

    def _retire(self) -> None:
        for leaf, own in self._hooks.items():
            leaf.reduce_hooks = [hook for hook in leaf.reduce_hooks if hook is not own]
        _reducers.pop(id(self))

    def _on_gradient(self, leaf: LeafNode) -> None:
        if not self.enabled:
            return
        if self._round is None:
            walk = outermost_pass()
            self.rounds += 1
            self._round = _Round(self, walk)
            walk.endings[self.lineage] = self._end_round
        self._round.on_gradient(leaf)

    def _end_round(self, failed: bool) -> None:
        current, self._round = self._round, None
        assert current is not None
        if failed:
            current.abandon()
        else:
            current.finish()


def copied(*args: Any) -> Reducer | None:
    """A pickled model may be opened by a process that runs alone."""
    return Reducer(*args) if is_initialized() else None


_copied = copied  # its name in the pickles of 0.1


class _Round:
    """One pass. Every rank sends every bucket, in order, whatever its pass reached.

    Parameters may be frozen, cast or moved between passes, so each round plans its buckets anew.
    """

    def __init__(self, reducer: Reducer, walk: BackwardPass) -> None:
        self.main, self.channel = reducer.main, reducer.channel
        self.allows_unused = reducer.allows_unused
        trained = {name: x._edge for name, x in reducer.parameters.items() if x._edge is not None}
        self.names, self.leaves = list(trained), list(trained.values())
        sizes = [leaf.layout.nbytes for leaf in self.leaves]
        plan = into_buckets(sizes, *reducer.limits)
        self.buckets = [[self.leaves[at] for at in bucket] for bucket in plan]
        self.bucket_of = {leaf: at for at, bucket in enumerate(self.buckets) for leaf in bucket}
        self.awaited = [walk.turns.keys() & bucket for bucket in self.buckets]
        self.reached: set[LeafNode] = set()
        self.stale: set[int] = set()  # sent, and then added to by a nested pass
        self.sent: list[Future[Means]] = []
        dtypes = [leaf.layout.dtype.name for leaf in self.leaves]
        digest = zlib.crc32(repr((self.names, sizes, dtypes, plan)).encode())
        number = ".".join(map(str, reducer.lineage))
        self.title = (
            f"backward pass {reducer.rounds} of DataParallel {number} "
            f"({len(sizes)} trainable parameters, {sum(sizes)} bytes, checksum {digest:08x})"
        )

    def on_gradient(self, leaf: LeafNode) -> None:
        at = self.bucket_of.get(leaf)
        if at is None:  # frozen since the forward pass
            return
        self.reached.add(leaf)
        self.awaited[at].discard(leaf)
        if at < len(self.sent):
            self.stale.add(at)
        # The last bucket has nothing to overlap with, and is quicker without a change of thread.
        while (at := len(self.sent)) < len(self.buckets) - 1 and not self.awaited[at]:
            self.sent.append(self.channel.submit(average, *self._message(at)))

    def _message(self, at: int, empty: bool = False) -> tuple[Any, ...]:
        bucket, host = self.buckets[at], device_at("cpu")
        grads = [None if empty or x.grad is None else on_device(x.grad, host) for x in bucket]
        action = f"bucket {at} of {self.title}"
        return self.channel, action, [leaf.layout for leaf in bucket], grads

    def abandon(self) -> None:
        """Keep in step with the ranks whose pass went on, without waiting for them."""
        with contextlib.suppress(RuntimeError):  # if they are out of step already
            for at in range(len(self.sent), len(self.buckets)):
                self.channel.submit(average, *self._message(at, empty=True))
            self.main.submit(self.main.meet, f"the end of {self.title}", None)

    def finish(self) -> None:
        unused = [at for at, leaf in enumerate(self.leaves) if leaf not in self.reached]
        try:
            action = f"the end of {self.title}"
            notes = self.main.run(self.main.meet, action, (unused, sorted(self.stale)))
            rest = range(len(self.sent), len(self.buckets))
            last = [self.channel.run(average, *self._message(at)) for at in rest]
            means = [future.result() for future in self.sent] + last
            for at in sorted({at for note in notes for at in note[1]}) if all(notes) else ():
                means[at] = self.channel.run(average, *self._message(at))
        except BaseException:
            self.channel.give_up()
            raise
        if not all(notes):
            raise RuntimeError(f"DataParallel: backward failed on rank {notes.index(None)}")
        for leaf, mean in zip(itertools.chain(*self.buckets), itertools.chain(*means), strict=True):
            if mean is not None:
                leaf.grad, leaf.cleared = on_device(mean, leaf.layout.device), False
        if not self.allows_unused:
            self._require_same_use([set(note[0]) for note in notes])

    def _require_same_use(self, unused: Sequence[set[int]]) -> None:
        everywhere = set.intersection(*unused)
        for rank, theirs in enumerate(unused):
            if names := [self.names[at] for at in sorted(theirs - everywhere)]:
                raise RuntimeError(
                    f"DataParallel: rank {rank} did not use {reprlib.repr(names)}, but another "
                    "rank did; pass find_unused_parameters=True if that is intended"
                )
