"""What ``mpiexec`` tells a process about its job. Reading it starts no MPI."""

from __future__ import annotations

import os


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
