"""Activation functions."""

from numbagrad.dispatch.registry import export as _export
from numbagrad.tensor import sigmoid as sigmoid, tanh as tanh, tanh_ as tanh_

__all__ = _export(globals(), "nn.functional.activation")
