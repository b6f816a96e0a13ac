"""Paddle's path to ``recompute``. There is no training across processes."""

from numbagrad.distributed import fleet

__all__ = ["fleet"]
