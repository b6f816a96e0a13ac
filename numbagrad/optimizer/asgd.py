"""Paddle's path to ``ASGD``."""

from numbagrad.optimizer.sgd import ASGD as ASGD
