"""Paddle's path to ``RAdam``."""

from numbagrad.optimizer.adam_variants import RAdam as RAdam
