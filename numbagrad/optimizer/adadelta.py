"""Paddle's path to ``Adadelta``."""

from numbagrad.optimizer.adaptive import Adadelta as Adadelta
