"""Gradients: the graph that ops record, and the passes that walk it."""

from numbagrad.autograd import tracking as _tracking  # noqa: F401 (attaches Tensor's methods)
from numbagrad.autograd.backward_mode import backward, grad
from numbagrad.autograd.mode import enable_grad, is_grad_enabled, no_grad, set_grad_enabled

__all__ = ["backward", "enable_grad", "grad", "is_grad_enabled", "no_grad", "set_grad_enabled"]
