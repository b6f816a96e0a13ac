"""Paddle's path to ``AdamW``."""

from numbagrad.optimizer.adam import AdamW as AdamW
