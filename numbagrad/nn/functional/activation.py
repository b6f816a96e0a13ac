"""Activation functions."""

from numbagrad.dispatch.registry import export as _export
from numbagrad.tensor import sigmoid as sigmoid
from numbagrad.tensor import tanh as tanh
from numbagrad.tensor import tanh_ as tanh_

__all__ = _export(globals(), "nn.functional.activation")
