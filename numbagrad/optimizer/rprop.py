"""Paddle's path to ``Rprop``."""

from numbagrad.optimizer.adaptive import Rprop as Rprop
