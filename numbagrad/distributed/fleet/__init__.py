"""Paddle's path to ``autograd.recompute``."""

from numbagrad.autograd import recompute
from numbagrad.distributed.fleet import utils

__all__ = ["recompute", "utils"]
