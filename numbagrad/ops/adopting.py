"""New tensors that take after given data, or after another tensor."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from numbagrad.core.dtype import DTypeLike
from numbagrad.core.errors import named_in_errors
from numbagrad.core.keywords import deliver
from numbagrad.core.place import PlaceLike
from numbagrad.core.tensor import Ints, Scalar, Tensor
from numbagrad.ops.arguments import spread_ints, tensor_op
from numbagrad.ops.creation import empty, full, ones, to_tensor, zeros

__all__ = ["as_tensor", "asarray", "assign"]


@named_in_errors
def as_tensor(
    data: Any,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """``to_tensor`` with PyTorch's arguments: a new leaf. ``pin_memory`` changes no result."""
    return to_tensor(data, dtype, device, not requires_grad)


@named_in_errors
def asarray(
    obj: Any,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    copy: bool | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """A new leaf, as from ``to_tensor``. With ``copy=False`` it shares a tensor's memory."""
    if copy is not False:
        return to_tensor(obj, dtype, device, not requires_grad)
    if not isinstance(obj, Tensor) or obj.to(device, dtype) is not obj:
        raise ValueError("copy=False needs a Tensor that has this dtype and place already")
    return obj.detach().requires_grad_(requires_grad)


@named_in_errors
def assign(x: Any, output: Tensor | None = None) -> Tensor:
    """A copy of a tensor, through which gradients flow, or of an array; maybe in ``output``.

    Other data gets NumPy's dtypes, and a number becomes a vector.
    """
    if isinstance(x, Tensor):
        copy = x.clone()
    else:
        place = output.place if isinstance(output, Tensor) else None
        copy = to_tensor(np.asarray([x] if np.isscalar(x) else x), place=place)
    result: Tensor = deliver(copy, output)
    return result


@tensor_op
def new_full(
    x: Tensor,
    size: Ints,
    fill_value: Scalar | Tensor,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
) -> Tensor:
    """``full``, by default with this tensor's dtype and place."""
    return full(size, fill_value, x.dtype if dtype is None else dtype, device=device or x.place)


def _derive_new(make: Callable[..., Tensor]) -> None:
    def new(
        x: Tensor,
        size: Ints,
        *more: int,
        dtype: DTypeLike | None = None,
        device: PlaceLike | None = None,
    ) -> Tensor:
        shape = spread_ints("size", size, more) if more else size
        return make(shape, x.dtype if dtype is None else dtype, device=device or x.place)

    new.__name__ = new.__qualname__ = f"new_{make.__name__}"
    new.__doc__ = f"``{make.__name__}``, by default with this tensor's dtype and place."
    tensor_op(new)


for _make in (empty, ones, zeros):
    _derive_new(_make)
