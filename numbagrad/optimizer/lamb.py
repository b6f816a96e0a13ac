"""Paddle's path to ``Lamb``."""

from numbagrad.optimizer.adam_variants import Lamb as Lamb
