"""Paddle's path to ``recompute``. There is no training across processes."""

from numbagrad.distributed import fleet
from numbagrad.distributed.world import get_rank, get_world_size

__all__ = ["fleet", "get_rank", "get_world_size"]
