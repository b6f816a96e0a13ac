"""Training in several processes, which ``mpiexec`` starts, and Paddle's path to ``recompute``."""

from numbagrad.distributed import fleet
from numbagrad.distributed.collectives import ReduceOp, all_gather, all_reduce, barrier, broadcast
from numbagrad.distributed.world import (
    ParallelEnv,
    get_rank,
    get_world_size,
    init_parallel_env,
    is_initialized,
)

__all__ = [
    "ParallelEnv",
    "ReduceOp",
    "all_gather",
    "all_reduce",
    "barrier",
    "broadcast",
    "fleet",
    "get_rank",
    "get_world_size",
    "init_parallel_env",
    "is_initialized",
]
