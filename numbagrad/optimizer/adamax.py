"""Paddle's path to ``Adamax``."""

from numbagrad.optimizer.adam_variants import Adamax as Adamax
