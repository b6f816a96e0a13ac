"""Moving bytes between ranks. MPI does nothing else for us: no arithmetic, and no waiting."""

from __future__ import annotations

import faulthandler
import os
import threading
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from numbagrad.core import job

# Many MPI libraries count in 32 bits.
MESSAGE_BYTES = 1 << 30
CONNECT_SECONDS = 900

Messages = Iterable[tuple[int, memoryview]]  # each with the other rank's number


class Link:
    """This process's connection to the others. No call blocks, so one lock serves all threads."""

    def __init__(self) -> None:
        # MPI's start waits, with the GIL, even for a rank that has exited. Only C can end that.
        faulthandler.dump_traceback_later(CONNECT_SECONDS, exit=True, file=2)
        try:
            import mpi4py

            mpi4py.rc.finalize = False  # it would run in forked children too
            from mpi4py import MPI
        except (ImportError, RuntimeError) as error:
            raise ImportError(
                f"init_parallel_env: this is one of {job.size() or 'several'} ranks, which need "
                f"mpi4py and an MPI library; install 'numbagrad[mpi]' ({error})"
            ) from error
        finally:
            faulthandler.cancel_dump_traceback_later()
        if MPI.Query_thread() < MPI.THREAD_SERIALIZED:
            raise RuntimeError(
                "init_parallel_env: gradients travel in a thread of their own, so MPI must be "
                "started with the thread level 'serialized', or mpi4py's default, 'multiple'"
            )
        self._mpi, self._lock, self._process = MPI, threading.Lock(), os.getpid()
        self._comm = MPI.COMM_WORLD.Dup()  # apart from any messages of the user's
        self.rank, self.size = self._comm.rank, self._comm.size
        if (self.rank, self.size) != (job.rank(), job.size() or self.size):
            raise RuntimeError(
                f"init_parallel_env: the launcher started {job.size() or 'several'} ranks, but MPI "
                f"sees {self.size}; use the mpiexec of the MPI library that mpi4py loads"
            )
        job.learn_size(self.size)
        self.is_broken = False  # another rank may be waiting for what will never come
        self._transfers: list[list[Any]] = []  # MPI uses their memory, even if nobody waits

    @property
    def is_ours(self) -> bool:
        """False in a forked child."""
        return os.getpid() == self._process

    @property
    def is_idle(self) -> bool:
        return not self._transfers

    def start(self, tag: int, sends: Messages, receives: Messages) -> Callable[[], bool]:
        """The result moves the messages along, and says whether all are done.

        Those with one tag between two ranks arrive in order.
        """
        comm, byte = self._comm, self._mpi.BYTE
        with self._lock:
            requests = [
                post([memory[start : start + MESSAGE_BYTES], byte], other, tag)
                for post, messages in ((comm.Irecv, receives), (comm.Isend, sends))
                for other, memory in messages
                for start in range(0, len(memory), MESSAGE_BYTES)
            ]
            self._transfers.append(requests)

        def advance() -> bool:
            with self._lock:
                if done := self._mpi.Request.Testall(requests):
                    self._transfers = [each for each in self._transfers if each is not requests]
            return bool(done)

        return advance

    def close(self) -> None:
        with self._lock:
            self._mpi.Finalize()

    @property
    def is_closed(self) -> bool:
        return bool(self._mpi.Is_finalized())

    def abort(self) -> NoReturn:
        """End every rank."""
        self._lock.acquire(timeout=1)
        if not self.is_closed:
            self._mpi.COMM_WORLD.Abort(1)
        os._exit(1)
