"""What a launcher tells a process about its job, and how to end that. None of it starts MPI."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Callable
from types import TracebackType

# Open MPI; MPICH, Intel MPI and `srun --mpi=pmi2`; MVAPICH; `srun --mpi=pmix`; `mpiexec -pmi-port`.
_RANKS = "OMPI_COMM_WORLD_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "PMIX_RANK", "PMI_ID"
_SIZES = "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE"
# The rank and the size under launchers that give MPI no way to connect their processes.
_OTHER_LAUNCHERS = {
    "SLURM_PROCID": "SLURM_STEP_NUM_TASKS",
    "PADDLE_TRAINER_ID": "PADDLE_TRAINERS_NUM",
    "RANK": "WORLD_SIZE",
}
_SIZE, _PROCESS = "_NUMBAGRAD_WORLD_SIZE", "_NUMBAGRAD_RANK_PID"  # for a rank's children too


def _number(*variables: str) -> int | None:
    settings = (os.environ.get(name, "") for name in variables)
    return next((int(text) for text in settings if text.isdecimal()), None)


def rank() -> int:
    return _number(*_RANKS) or 0


def size() -> int | None:
    """None while only MPI knows it."""
    if _number(*_RANKS) is None:
        return _number(*_SIZES) or 1
    # Where MPICH's mpiexec runs under Slurm, the step's tasks are its helpers and not the ranks.
    slurm = () if "MPI_LOCALNRANKS" in os.environ else ("SLURM_STEP_NUM_TASKS",)
    return _number(*_SIZES, *slurm, _SIZE)


def learn_size(count: int) -> None:
    """What MPI has said."""
    os.environ[_SIZE] = str(count)


def local_rank() -> int:
    """This process's number among the ranks on its machine."""
    if size() == 1:
        return 0
    names = "OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"
    return _number(*names, "SLURM_LOCALID") or 0


def is_child() -> bool:
    """Whether a rank started this process, which then only inherited the variables."""
    return _number(_PROCESS) not in (None, os.getpid())


def unconnectable() -> str | None:
    """The variable that counts this job's processes, if there are several and MPI has no part."""
    if _number(*_RANKS, *_SIZES) is None:
        for ranked, counted in _OTHER_LAUNCHERS.items():
            if _number(ranked) is not None and (_number(counted) or 1) > 1:
                return counted
    return None


def _die_by_signal() -> None:
    """Before MPI has started, MPICH's ``mpiexec`` takes no other end of a rank for a failure."""
    import signal

    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTERM)


stop_all_ranks: Callable[[], object] = _die_by_signal  # MPI's own way, once that has started


def abort(reason: str) -> None:
    """Say why, and end every rank."""
    with contextlib.suppress(OSError, ValueError):
        who = f"rank {rank()} of {size()}" if size() else f"rank {rank()}"
        sys.stderr.write(f"numbagrad: {who} ends the job: {reason}\n")
        sys.stderr.flush()
        sys.stdout.flush()
    time.sleep(0.2)  # mpiexec drops the output that it has not yet passed on
    stop_all_ranks()


def abort_on_uncaught_exceptions() -> None:
    """Otherwise the other ranks would wait for ever. A rank's child processes fail as usual."""
    if size() == 1:
        return
    report = sys.excepthook
    os.environ.setdefault(_PROCESS, str(os.getpid()))

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        try:
            report(kind, error, trace)
        finally:
            if not is_child():
                abort(f"{kind.__name__}: {error}")

    sys.excepthook = hook
