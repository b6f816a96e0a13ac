"""Optimizers. Each updates a parameter and its state in one fused pass."""

from numbagrad.optimizer.adam import Adam, AdamW
from numbagrad.optimizer.optimizer import Optimizer
from numbagrad.optimizer.sgd import SGD

__all__ = ["SGD", "Adam", "AdamW", "Optimizer"]
