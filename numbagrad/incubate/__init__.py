"""Paddle's path to features that it still calls experimental."""

from numbagrad.incubate import autograd

__all__ = ["autograd"]
