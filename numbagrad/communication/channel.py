"""A sequence of exchanges that every rank goes through in the same order."""

from __future__ import annotations

import functools
import json
import os
import queue
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from numbagrad.backend.seam import on_behalf
from numbagrad.communication.link import Link, Messages

R = TypeVar("R")

_TAGS = 32767  # what every MPI has
_HEADER_BYTES, _LENGTH_BYTES = 512, 8
_SPIN_SECONDS, _SHORTEST_NAP, _LONGEST_NAP = 2e-3, 5e-5, 5e-3
_give_way = getattr(os, "sched_yield", functools.partial(time.sleep, 0))


class Disagreement(RuntimeError):
    """The ranks did not ask for the same thing. All of them raise this."""


class Channel:
    """Work runs in the order given: in the background with ``submit``, or at once with ``run``.

    Only such work may call ``meet`` and ``transfer``. MPI moves data only while it is polled, so
    background work has a thread.
    """

    def __init__(self, link: Link, number: int = 0) -> None:
        self.link, self.number, self.rank, self.size = link, number, link.rank, link.size
        self.others = [(link.rank + step) % link.size for step in range(1, link.size)]
        self._tag = number and 1 + (number - 1) % _TAGS
        self._queue: queue.SimpleQueue[Callable[[], object]] | None = None
        self._latest: Future[Any] | None = None
        self._awaited = False  # the program has nothing else to do
        self._given_up = False

    def submit(self, work: Callable[..., R], *args: Any) -> Future[R]:
        self._check_usable()
        if self._queue is None:
            self._queue = queue.SimpleQueue()
            name = f"numbagrad-channel-{self.number}"
            end = weakref.ref(self, self._queue.put)  # joins the queue when this channel dies
            threading.Thread(target=_serve, args=[self._queue, end], name=name, daemon=True).start()
        future: Future[R] = Future()
        self._latest = future
        self._queue.put(functools.partial(_fulfil, future, on_behalf(work), args))
        return future

    def run(self, work: Callable[..., R], *args: Any) -> R:
        if self._latest is not None:
            self.wait_for(self._latest)
            self._latest = None
        self._awaited = True
        try:
            return work(*args)
        finally:
            self._awaited = False

    def wait_for(self, future: Future[Any]) -> None:
        self._check_usable()
        self._awaited = True
        try:
            future.exception()
        finally:
            self._awaited = False

    def give_up(self) -> None:
        """The ranks are out of step for good: stop waiting, and refuse all further work."""
        self._given_up = self.link.is_broken = True

    def _check_usable(self) -> None:
        if not self.link.is_ours:
            raise RuntimeError("a forked child of a rank cannot talk to the other ranks")
        if self._given_up:
            raise RuntimeError("an earlier error left the ranks out of step")

    def meet(self, action: str, note: Any = None) -> list[Any]:
        """Check that all ranks are at ``action``, and give each one's note, which is JSON data."""
        said = json.dumps([action, note]).encode()
        said = (len(said).to_bytes(_LENGTH_BYTES) + said).ljust(_HEADER_BYTES)
        heard = {other: bytearray(_HEADER_BYTES) for other in self.others}
        self._wait(
            [(other, memoryview(said)[:_HEADER_BYTES]) for other in heard],
            [(other, memoryview(header)) for other, header in heard.items()],
            may_be_far=True,
        )
        rests = {
            other: bytearray(max(_length(header) + _LENGTH_BYTES - _HEADER_BYTES, 0))
            for other, header in heard.items()
        }
        if len(said) > _HEADER_BYTES or any(rests.values()):
            self.transfer(
                [(other, memoryview(said)[_HEADER_BYTES:]) for other in rests],
                [(other, memoryview(rest)) for other, rest in rests.items()],
            )
        texts = [said if at == self.rank else heard[at] + rests[at] for at in range(self.size)]
        actions, notes = zip(*[json.loads(text[_LENGTH_BYTES:]) for text in texts], strict=True)
        for other, theirs in enumerate(actions):
            if theirs != actions[0]:
                raise Disagreement(
                    f"the ranks disagree: rank 0 is at {actions[0]}, "
                    f"but rank {other} is at {theirs}"
                )
        return list(notes)

    def transfer(self, sends: Messages, receives: Messages) -> None:
        """The ranks must have met, and so know what to expect."""
        self._wait(sends, receives, may_be_far=False)

    def _wait(self, sends: Messages, receives: Messages, may_be_far: bool) -> None:
        """MPI's own waits spin, which would take a core from backward or from another rank."""
        self._check_usable()
        try:
            advance, start = self.link.start(self._tag, sends, receives), time.monotonic()
            while not advance():
                self._check_usable()
                waited = time.monotonic() - start if may_be_far else 0
                if self._awaited and waited < _SPIN_SECONDS:
                    _give_way()
                else:
                    time.sleep(min(max(waited / 16, _SHORTEST_NAP), _LONGEST_NAP))
        except BaseException:
            self.give_up()
            raise

    def after_meeting(self, work: Callable[..., R], *args: Any) -> R:
        """``work(*args)``, on which the others now count. If it fails, they are left waiting."""
        try:
            return work(*args)
        except BaseException:
            self.give_up()
            raise


def _length(header: bytearray) -> int:
    return int.from_bytes(header[:_LENGTH_BYTES])


def _serve(waiting: queue.SimpleQueue[Callable[[], object]], end: object) -> None:
    while (work := waiting.get()) is not end:
        work()
        del work  # it holds its channel, whose end is this thread's


def _fulfil(future: Future[R], work: Callable[..., R], args: Any) -> None:
    try:
        future.set_result(work(*args))
    except BaseException as error:
        future.set_exception(error)
