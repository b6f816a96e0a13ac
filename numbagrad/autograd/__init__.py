"""Gradients: the graph that ops record, and the passes that walk it."""

from numbagrad.autograd import tracking as _tracking  # noqa: F401 (attaches Tensor's methods)
from numbagrad.autograd.backward_mode import backward, grad
from numbagrad.autograd.checking import gradcheck
from numbagrad.autograd.debug.anomaly import detect_anomaly, is_anomaly_enabled, set_detect_anomaly
from numbagrad.autograd.debug.drawing import draw
from numbagrad.autograd.functional import hessian, jacobian, jvp, vjp
from numbagrad.autograd.py_layer import PyLayer, PyLayerContext
from numbagrad.autograd.recomputation import recompute
from numbagrad.autograd.saving import saved_tensors_hooks
from numbagrad.autograd.selected_rows import SelectedRows
from numbagrad.core.modules import publish
from numbagrad.dispatch.grad_mode import enable_grad, is_grad_enabled, no_grad, set_grad_enabled

Function = PyLayer  # PyTorch's name for it

__all__ = [
    "Function",
    "PyLayer",
    "PyLayerContext",
    "SelectedRows",
    "backward",
    "detect_anomaly",
    "draw",
    "enable_grad",
    "grad",
    "gradcheck",
    "hessian",
    "is_anomaly_enabled",
    "is_grad_enabled",
    "jacobian",
    "jvp",
    "no_grad",
    "recompute",
    "saved_tensors_hooks",
    "set_detect_anomaly",
    "set_grad_enabled",
    "vjp",
]

publish(__name__, *map(globals().get, __all__))
