"""Paddle's path to ``NAdam``."""

from numbagrad.optimizer.adam_variants import NAdam as NAdam
