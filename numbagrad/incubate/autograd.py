"""Paddle's path to ``autograd.jvp`` and ``autograd.vjp``."""

from numbagrad.autograd import jvp, vjp

__all__ = ["jvp", "vjp"]
