"""``x[index]`` and ``x[index] = value``."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from numbagrad.core.errors import named_in_errors
from numbagrad.core.host import from_host
from numbagrad.core.tensor import Tensor, method
from numbagrad.ops.arguments import as_number, check_broadcasts_to
from numbagrad.ops.conversion import on_device
from numbagrad.ops.slicing import resolve, sliced
from numbagrad.ops.views import reshaped
from numbagrad.ops.writes import write


def _is_basic(item: Any) -> bool:
    if isinstance(item, Tensor):
        return item.ndim == 0 and item.is_integer()
    return (
        item is None
        or item is Ellipsis
        or type(item) in (int, slice)
        or isinstance(item, np.integer)
    )


@method("__getitem__")
@named_in_errors
def getitem(x: Tensor, index: Any) -> Tensor:
    items = index if type(index) is tuple else (index,)
    for item in items:
        if not _is_basic(item):
            raise TypeError(f"an index holds integers, slices, None and Ellipsis; got {item!r:.60}")
    return sliced(x, resolve(items, x._layout.shape))


def _assignable(value: Any, x: Tensor, shape: tuple[int, ...]) -> Tensor | complex:
    """A number, or a tensor on the place of ``x`` that broadcasts to ``shape``."""
    if isinstance(value, int | float | complex | np.generic):
        number: complex = as_number("the value", value)
        return number
    device = x._layout.device
    tensor = (
        on_device(value, device) if isinstance(value, Tensor) else from_host(value, x.dtype, device)
    )
    extra = tensor.ndim - len(shape)
    if extra > 0 and set(tensor.shape[:extra]) == {1}:
        tensor = reshaped(tensor, tensor._layout.shape[extra:])
    check_broadcasts_to(tensor._layout.shape, shape)
    return tensor


@method("__setitem__")
@named_in_errors
def setitem(x: Tensor, index: Any, value: Any) -> None:
    part = getitem(x, index)
    write(part, _assignable(value, x, part._layout.shape))


@method()
def __iter__(x: Tensor) -> Iterator[Tensor]:
    return (sliced(x, [position]) for position in range(len(x)))
