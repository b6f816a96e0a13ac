"""A loader's worker processes.

Batches are dealt to the workers in turn and collected in the same turn, so their order needs no
sorting. Each worker has a socket of its own and shares no lock, file or memory: when either side
dies, the other reads the end of the socket, and the system frees everything.
"""

from __future__ import annotations

import collections
import contextlib
import multiprocessing
import multiprocessing.connection
import os
import signal
import socket
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from numbagrad.core import flags
from numbagrad.core.dtype import get_default_dtype
from numbagrad.io.dataloader import channel
from numbagrad.io.dataloader.fetching import Fetcher
from numbagrad.io.dataloader.worker import Answer, NewPass, work

_GRACE_SECONDS = 1.0
_POLL_SECONDS = 0.5

# A forked child must not hold these open, or workers would outlive their loader's process.
_loader_ends: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def _close_inherited() -> None:
    for end in list(_loader_ends):
        end.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_inherited)


class _Worker(NamedTuple):
    number: int
    process: Any
    end: socket.socket


def _stop(workers: list[_Worker], owner: int) -> None:
    if os.getpid() != owner:
        return
    for worker in workers:
        worker.end.close()
    deadline = time.monotonic() + _GRACE_SECONDS
    try:
        for worker in workers:
            worker.process.join(max(deadline - time.monotonic(), 0))
    finally:
        for worker in workers:
            worker.process.kill()
        for worker in workers:
            worker.process.join()


def _death_of(worker: _Worker) -> RuntimeError:
    worker.process.join(_GRACE_SECONDS)
    code = worker.process.exitcode
    how = f"exited with code {code}"
    if code is not None and code < 0:
        how = f"was killed by signal {-code} ({signal.strsignal(-code)})"
        how += ", perhaps for lack of memory" * (code == -9)
    return RuntimeError(f"DataLoader worker {worker.number} (pid {worker.process.pid}) {how}")


class Pool:
    """The workers end when this is closed or dropped."""

    def __init__(self, fetcher: Fetcher, count: int, initialise: Callable[[int], object] | None):
        self._workers: list[_Worker] = []
        self._awaited: collections.deque[_Worker] = collections.deque()
        self.owner = os.getpid()
        self.close = weakref.finalize(self, _stop, self._workers, self.owner)
        # Asking for the default context would forbid a later set_start_method.
        chosen = multiprocessing.get_start_method(allow_none=True)
        context: Any = multiprocessing.get_context(
            chosen or multiprocessing.get_all_start_methods()[0]
        )
        with self._closed_on_error():
            for number in range(count):
                ours, theirs = channel.connected_pair()
                _loader_ends.add(ours)
                settings = (theirs, fetcher, number, count, initialise)
                process = context.Process(target=work, args=settings, daemon=True)
                with theirs:
                    process.start()
                self._workers.append(_Worker(number, process, ours))

    @contextlib.contextmanager
    def _closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _send(self, worker: _Worker, request: Any) -> None:
        parts = channel.encode(request)
        try:
            channel.send(worker.end, parts)
        except OSError:
            raise _death_of(worker) from None

    def _ask(self, worker: _Worker, requests: Iterator[Any]) -> None:
        for request in requests:
            self._send(worker, request)
            self._awaited.append(worker)
            return

    def _collect(self, timeout: float) -> tuple[_Worker, Answer, Any]:
        worker, deadline = self._awaited.popleft(), time.monotonic() + timeout

        def wait() -> None:
            pause = min(timeout or _POLL_SECONDS, _POLL_SECONDS)
            while not multiprocessing.connection.wait([worker.end], pause):
                if not worker.process.is_alive():  # and a child of it holds the socket open
                    raise EOFError
                if timeout and time.monotonic() >= deadline:
                    raise RuntimeError(
                        f"DataLoader timed out: worker {worker.number} gave no batch in {timeout} s"
                    )

        try:
            parts = channel.receive(worker.end, wait)
        except (EOFError, ConnectionError):
            raise _death_of(worker) from None
        answer, content = channel.decode(parts)
        return worker, answer, content

    def begin(self, requests: Iterator[Any], seed: int, ahead: int, timeout: float) -> None:
        """Start a pass, with ``ahead`` batches asked of each worker."""
        with self._closed_on_error():
            while self._awaited:  # of a pass that was left early
                self._collect(timeout)
            settings = get_default_dtype(), dict(flags._values)
            for worker in self._workers:
                self._send(worker, NewPass(seed + worker.number, *settings))
            for worker in self._workers * ahead:
                self._ask(worker, requests)

    def batches(self, requests: Iterator[Any], timeout: float) -> Iterator[Any]:
        """The rest of the pass. A worker whose stream has ended is asked no more."""
        while self._awaited:
            with self._closed_on_error():
                worker, answer, content = self._collect(timeout)
                if answer is Answer.FAILED:
                    raise content
                if answer is Answer.ENDED:
                    continue
                self._ask(worker, requests)
            yield content
