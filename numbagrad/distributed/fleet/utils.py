"""Paddle's older path to ``autograd.recompute``."""

from numbagrad.autograd import recompute

__all__ = ["recompute"]
