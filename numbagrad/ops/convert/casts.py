"""Copies, casts, and moves between places."""

from __future__ import annotations

from typing import Any

from numbagrad.backend.dtypes import BY_NAME, DType
from numbagrad.backend.formula import conversion
from numbagrad.core.dtype import DTypeLike, as_dtype
from numbagrad.core.place import (
    CUDAPlace,
    Place,
    PlaceLike,
    as_place,
    default_place,
    device_at,
)
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.classes import AS_GIVEN, MOVES
from numbagrad.dispatch.keywords import INPUT
from numbagrad.dispatch.registry import op
from numbagrad.primitives.formulas import apply_formula
from numbagrad.primitives.inplace import by_rebinding
from numbagrad.primitives.transfer import on_device


@op(
    "tensor.manipulation",
    method=True,
    inplace=by_rebinding,
    autocast=AS_GIVEN,
    anomaly=MOVES,
    replays=True,
)
def cast(x: Tensor, dtype: DTypeLike) -> Tensor:
    """A copy in another dtype.

    Floats round to nearest even. They become integers by truncation, with nan as 0, and saturate
    at the ends of int32 or int64. A complex number becomes real by losing its imaginary part.
    """
    return apply_formula("cast", conversion(x._layout.dtype, as_dtype(dtype)), (x,))


@op(method=True, autocast=AS_GIVEN, anomaly=MOVES)
def astype(x: Tensor, dtype: DTypeLike) -> Tensor:
    """This tensor if it has that dtype, or else ``cast(x, dtype)``."""
    return x if dtype is x._layout.dtype or as_dtype(dtype) is x._layout.dtype else cast(x, dtype)


@op("tensor.creation", method=True, keywords=INPUT, autocast=AS_GIVEN, anomaly=MOVES, replays=True)
def clone(x: Tensor, name: str | None = None) -> Tensor:
    """A contiguous copy, through which gradients flow."""
    return apply_formula("clone", conversion(x._layout.dtype, x._layout.dtype), (x,))


@op(method=True, autocast=AS_GIVEN, anomaly=MOVES)
def contiguous(x: Tensor) -> Tensor:
    """This tensor if it is contiguous, or else a clone."""
    return x if x._layout.contiguous else clone(x)


def _is_dtype(given: Any) -> bool:
    return given in BY_NAME if isinstance(given, str) else not isinstance(given, Place | None)


def destination(device: Any, dtype: Any) -> tuple[Place | None, DType | None]:
    """What the arguments of ``to`` ask for; the first may also be a dtype, or a tensor to match."""
    if isinstance(device, Tensor):
        device, dtype = device.place, device.dtype if dtype is None else dtype
    elif _is_dtype(device) and not _is_dtype(dtype):
        device, dtype = dtype, device
    return None if device is None else as_place(device), None if dtype is None else as_dtype(dtype)


@op(method=True, autocast=AS_GIVEN, anomaly=MOVES)
def to(
    x: Tensor,
    device: PlaceLike | DTypeLike | Tensor | None = None,
    dtype: DTypeLike | None = None,
    blocking: bool | None = None,
) -> Tensor:
    """This tensor on a place, in a dtype, or both, or like another tensor. Gradients flow back.

    ``blocking`` is a hint with no effect on any result.
    """
    if type(device) is DType and dtype is None:
        return astype(x, device)
    place, target = destination(device, dtype)
    x = x if place is None else on_device(x, device_at(place))
    return x if target is None else astype(x, target)


@op(method=True, autocast=AS_GIVEN, anomaly=MOVES)
def cpu(x: Tensor) -> Tensor:
    """This tensor on the CPU."""
    return on_device(x, device_at("cpu"))


@op(method=True, autocast=AS_GIVEN, anomaly=MOVES)
def cuda(x: Tensor, device_id: int | None = None, blocking: bool = True) -> Tensor:
    """This tensor on a GPU; by default the current one, or else the first."""
    if device_id is None and default_place().is_gpu_place():
        return on_device(x, device_at())
    return on_device(x, device_at("gpu" if device_id is None else CUDAPlace(device_id)))


@op(method=True, autocast=AS_GIVEN, anomaly=MOVES)
def pin_memory(x: Tensor, blocking: bool = True) -> Tensor:
    """This tensor on the CPU. Pinning is a hint that changes no result, and is not acted on."""
    return cpu(x)
