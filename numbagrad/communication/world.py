"""This process's place among those that train together."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

from numbagrad.core import job
from numbagrad.core.errors import named_in_errors
from numbagrad.core.place import as_place, default_place

if TYPE_CHECKING:
    from numbagrad.communication.channel import Channel


class Group:
    """All the ranks of the job. There are no smaller groups."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.rank, self.ranks = channel.rank, list(range(channel.size))
        self.nranks = self.world_size = channel.size

    def __repr__(self) -> str:
        return f"Group(rank={self.rank}, nranks={self.nranks})"


_world: Group | None = None


@named_in_errors
def init_parallel_env(nccl_config: None = None) -> Group | None:
    """Connect to the other ranks and give their group; None in a process that runs alone.

    Ranks on one machine divide its cores among them, unless their number of threads was set.
    """
    global _world
    if nccl_config is not None:
        raise ValueError("nccl_config must be None: ranks talk through MPI")
    if counted := job.unconnectable():
        warnings.warn(
            f"{counted} says that this is one of several processes, but each will train alone. "
            "To train together, start them with mpiexec or srun --mpi=pmix",
            RuntimeWarning,
            stacklevel=3,
        )
    if _world is None and job.size() != 1:
        from numbagrad.communication.lifetime import join_job

        channel = join_job()
        _world = Group(channel) if channel.size > 1 else None
    return _world


def is_initialized() -> bool:
    """Whether ``init_parallel_env`` has connected this process to others."""
    return _world is not None


def _check_group(group: Group | None) -> None:
    if group is not None and group is not _world:
        raise ValueError(f"group must be None or what init_parallel_env gave, got {group!r:.60}")


@named_in_errors
def get_rank(group: Group | None = None) -> int:
    """This process's number, from 0 up."""
    _check_group(group)
    return job.rank()


@named_in_errors
def get_world_size(group: Group | None = None) -> int:
    """How many processes train together: 1 without ``mpiexec``."""
    _check_group(group)
    if job.size() is None:  # some launchers tell only MPI
        if job.is_child():
            raise RuntimeError("call distributed.init_parallel_env() before starting processes")
        init_parallel_env()
    return job.size() or 1


def main_channel(caller: str, group: Group | None = None) -> Channel | None:
    """The channel for all that happens in the program's order; None in a process that is alone."""
    _check_group(group)
    if get_world_size() > 1 and _world is None:
        raise RuntimeError(f"{caller}: call distributed.init_parallel_env() first")
    return None if _world is None else _world._channel


class ParallelEnv:
    """``rank`` and ``world_size``, with the ``device_type`` and ``device_id`` that this rank uses.

    As in Paddle, ``local_rank``, ``nranks`` and ``dev_id`` are older names for three of them.
    """

    def __init__(self) -> None:
        kind = default_place()._kind
        place = as_place("gpu") if kind == "cpu" else default_place()
        self.rank = self.local_rank = get_rank()
        self.world_size = self.nranks = get_world_size()
        self.device_id = self.dev_id = place._index or 0
        self.device_type = kind
