"""The functions of tensors, in the modules where Paddle has them. An op declares its own."""

# ruff: noqa: F401
from numbagrad import ops as _declared
from numbagrad.core.modules import make_callable as _make_callable
from numbagrad.dispatch.registry import export as _export
from numbagrad.ops.convert.asarray import tensor as _tensor
from numbagrad.tensor import (
    attribute,
    creation,
    linalg,
    logic,
    manipulation,
    math,
    ops,
    random,
    search,
    stat,
)

_export(globals(), "tensor", "linalg")
_make_callable(__name__, _tensor)
