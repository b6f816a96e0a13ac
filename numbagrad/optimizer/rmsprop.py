"""Paddle's path to ``RMSProp``."""

from numbagrad.optimizer.adaptive import RMSProp as RMSProp
