"""A tensor's values as Python's own objects."""

from __future__ import annotations

from numbagrad.backend.dtypes import Kind
from numbagrad.core.errors import named_in_errors
from numbagrad.core.host import item, quick_item
from numbagrad.core.tensor import Tensor, method


@method()
def __bool__(x: Tensor) -> bool:
    if x._layout.size != 1:
        raise ValueError(f"the truth of a tensor of shape {x.shape} is unclear; use any() or all()")
    return bool(item(x))


@method()
def __int__(x: Tensor) -> int:
    return int(item(x))


@method()
def __float__(x: Tensor) -> float:
    return float(item(x))


@method()
def __complex__(x: Tensor) -> complex:
    return complex(item(x))


@method()
def __index__(x: Tensor) -> int:
    # NumPy tries this first on an index, and would take a mask or a list of one for a position.
    if x._layout.dtype.kind is not Kind.INTEGER or x._layout.shape:
        raise TypeError(
            f"expected one integer, got a {x.dtype.name} tensor of shape {x.shape}; "
            "only a 0-d integer tensor counts as one, so use item()"
        )
    return int(item(x))


@method()
def __format__(x: Tensor, spec: str) -> str:
    if x._layout.shape and not (spec and x._layout.size == 1):
        return object.__format__(x, spec)
    return format(item(x), spec)


method()(quick_item(named_in_errors(item)))
