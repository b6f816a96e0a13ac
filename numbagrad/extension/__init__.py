"""Adding to numbagrad: your own ops, and all that the author of a back end imports."""

from numbagrad.backend.device import Device, Kernel, Storage
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.reducers import Reducer
from numbagrad.extension.custom import CustomOp, custom_op
from numbagrad.extension.fusing import elementwise
from numbagrad.extension.interpreting import interpret, new_storage

__all__ = [
    "CustomOp",
    "Device",
    "Formula",
    "Kernel",
    "Layout",
    "Reducer",
    "Storage",
    "custom_op",
    "elementwise",
    "interpret",
    "new_storage",
]
