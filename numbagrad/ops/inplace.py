"""Methods that change a tensor in place. Each ``name_`` is derived from the op ``name``."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from numbagrad.autograd.nodes import Saver, current_saver, saving_with
from numbagrad.autograd.op import Op, Tensors
from numbagrad.backend.device import Storage
from numbagrad.core.errors import named_in_errors
from numbagrad.core.maps import copy_of
from numbagrad.core.tensor import Scalar, Tensor, method
from numbagrad.ops.arguments import as_number, check_broadcasts_to, tensor_op
from numbagrad.ops.conversion import on_device
from numbagrad.ops.writes import check_writable, write

TWINS = (
    *("abs", "acos", "acosh", "add", "asin", "asinh", "atan", "atanh", "bitwise_and"),
    *("bitwise_not", "bitwise_or", "bitwise_xor", "ceil", "clip", "copysign", "cos", "cosh"),
    *("divide", "erf", "exp", "expm1", "floor", "floor_divide", "frac", "hypot", "log", "log10"),
    *("log1p", "log2", "multiply", "neg", "pow", "reciprocal", "remainder", "round", "rsqrt"),
    *("scale", "sigmoid", "sin", "sinh", "sqrt", "square", "subtract", "tan", "tanh", "trunc"),
    "lerp",
)


class _Rescuer(Saver):
    """Copies what an op saves from the memory that its result is about to overwrite."""

    def __init__(self, doomed: Storage) -> None:
        self.doomed, self.outer = doomed, current_saver()

    def watch(self, inputs: Tensors) -> None:
        if self.outer is not None:
            self.outer.watch(inputs)

    def save(self, op: Op, x: Tensor) -> Callable[[], Tensor]:
        kept = copy_of(x) if x._storage is self.doomed else x
        return (self.outer or Saver()).save(op, kept)


def _twin(name: str) -> Callable[..., Tensor]:
    function = getattr(Tensor, name)

    @functools.wraps(function)
    def change(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        check_writable(x)
        with saving_with(_Rescuer(x._storage)):
            result = function(x, *args, **kwargs)
        old, new = x._layout, result._layout
        if new.shape != old.shape:
            raise ValueError(f"a result of shape {result.shape} does not fit in shape {x.shape}")
        if new.dtype.kind > old.dtype.kind:
            raise TypeError(f"a {new.dtype.name} result does not fit in {old.dtype.name}")
        write(x, on_device(result, old.device), derived=True)
        return x

    change.__name__ = change.__qualname__ = f"{name}_"
    change.__doc__ = f"``{name}``, written into this tensor, which is returned."
    return named_in_errors(change)


for _name in TWINS:
    method()(_twin(_name))


@tensor_op
def fill_(x: Tensor, value: Scalar) -> Tensor:
    """Set every element to ``value``, and return this tensor."""
    write(x, as_number("value", value))
    return x


@tensor_op
def zero_(x: Tensor) -> Tensor:
    """Set every element to 0, and return this tensor."""
    return fill_(x, 0)


@tensor_op
def copy_(x: Tensor, source: Tensor, blocking: bool = True) -> Tensor:
    """``x[...] = source``, from any place; returns this tensor. ``blocking`` changes no result.

    A constant may be copied into a leaf that gets gradients, such as a parameter.
    """
    check_broadcasts_to(source._layout.shape, x._layout.shape)
    loads = x.is_leaf and x._base is None and source.stop_gradient
    write(x.detach() if loads else x, on_device(source, x._layout.device))
    return x
