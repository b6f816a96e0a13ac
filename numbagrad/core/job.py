"""What ``mpiexec`` tells a process about its job, and how to end that. None of it starts MPI."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Callable
from types import TracebackType


def _number(default: int, *variables: str) -> int:
    settings = (os.environ.get(name, "") for name in variables)
    return next((int(text) for text in settings if text.isdecimal()), default)


def rank() -> int:
    return _number(0, "OMPI_COMM_WORLD_RANK", "PMI_RANK")


def size() -> int:
    return _number(1, "OMPI_COMM_WORLD_SIZE", "PMI_SIZE")


def local_rank() -> int:
    """This process's number among the ranks on its machine."""
    if size() == 1:
        return 0
    return _number(0, "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID")


def _die_by_signal() -> None:
    """Before MPI has started, MPICH's ``mpiexec`` takes no other end of a rank for a failure."""
    import signal

    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTERM)


stop_all_ranks: Callable[[], object] = _die_by_signal  # MPI's own way, once that has started


def abort(reason: str) -> None:
    """Say why, and end every rank."""
    with contextlib.suppress(OSError, ValueError):
        sys.stderr.write(f"numbagrad: rank {rank()} of {size()} ends the job: {reason}\n")
        sys.stderr.flush()
        sys.stdout.flush()
    time.sleep(0.2)  # mpiexec drops the output that it has not yet passed on
    stop_all_ranks()


def abort_on_uncaught_exceptions() -> None:
    """Otherwise the other ranks would wait for ever. A rank's child processes fail as usual."""
    if size() == 1:
        return
    report, process = sys.excepthook, os.environ.setdefault("_NUMBAGRAD_RANK_PID", str(os.getpid()))

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        try:
            report(kind, error, trace)
        finally:
            if process == str(os.getpid()):
                abort(f"{kind.__name__}: {error}")

    sys.excepthook = hook
