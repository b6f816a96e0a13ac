"""Paddle's path to ``Momentum``."""

from numbagrad.optimizer.sgd import Momentum as Momentum
