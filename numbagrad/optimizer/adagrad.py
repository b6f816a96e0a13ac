"""Paddle's path to ``Adagrad``."""

from numbagrad.optimizer.adaptive import Adagrad as Adagrad
