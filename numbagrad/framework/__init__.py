"""The mode of execution, which is always eager, and Paddle's second paths to basic names."""

from __future__ import annotations

from numbagrad.autograd import grad as grad, is_grad_enabled, no_grad, set_grad_enabled
from numbagrad.core.dtype import get_default_dtype, set_default_dtype
from numbagrad.core.flags import get_flags, set_flags
from numbagrad.core.modules import on_first_use
from numbagrad.core.place import CPUPlace, CUDAPlace, CustomPlace as CustomPlace, PlaceLike
from numbagrad.device import set_device
from numbagrad.framework import dtype as dtype, random as random
from numbagrad.nn.parameter import ParamAttr, Parameter
from numbagrad.tensor import seed

__all__ = [
    "CPUPlace",
    "CUDAPlace",
    "ParamAttr",
    "Parameter",
    "disable_signal_handler",
    "disable_static",
    "get_default_dtype",
    "get_flags",
    "in_dynamic_mode",
    "is_grad_enabled",
    "no_grad",
    "seed",
    "set_default_dtype",
    "set_flags",
    "set_grad_enabled",
]


def in_dynamic_mode() -> bool:
    """True: ops always run as they are called."""
    return True


def disable_static(place: PlaceLike | None = None) -> None:
    """Ops run eagerly already, so this only makes ``place``, if given, the current one."""
    if place is not None:
        set_device(place)


def disable_signal_handler() -> None:
    """Leave signals to Python, as is always so: this package installs no handler."""


_IO = "numbagrad.framework.io"
__getattr__, __dir__ = on_first_use(
    globals(),
    io=_IO,
    **{x: f"{_IO}:{x}" for x in ("async_save", "clear_async_save_task_queue", "load", "save")},
)
