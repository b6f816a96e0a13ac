"""Training in several processes, which ``mpiexec`` starts, and Paddle's path to ``recompute``."""

from numbagrad.communication.collectives import ReduceOp, all_gather, all_reduce, barrier, broadcast
from numbagrad.communication.world import (
    ParallelEnv,
    get_rank,
    get_world_size,
    init_parallel_env,
    is_initialized,
)
from numbagrad.core.modules import publish
from numbagrad.distributed import fleet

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

publish(__name__, ParallelEnv, ReduceOp, all_gather, all_reduce, barrier, broadcast)
