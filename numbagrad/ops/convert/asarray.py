"""Tensors from given data, whose memory they may share."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagrad.core.dtype import DTypeLike, as_dtype
from numbagrad.core.place import PlaceLike, device_at
from numbagrad.core.sharing import borrow_array
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.classes import AS_GIVEN, CREATES
from numbagrad.dispatch.grad_mode import GradMode
from numbagrad.dispatch.keywords import deliver
from numbagrad.dispatch.registry import op
from numbagrad.ops.convert.cuda_array import from_cuda_array
from numbagrad.ops.convert.dlpack import from_dlpack
from numbagrad.ops.create.creation import to_tensor


@op(anomaly=CREATES, autocast=AS_GIVEN)
def tensor(
    data: Any,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """``to_tensor`` with PyTorch's arguments: a new leaf. ``pin_memory`` changes no result."""
    return asarray(data, dtype=dtype, device=device, copy=True, requires_grad=requires_grad)


@op("tensor", autocast=AS_GIVEN, anomaly=CREATES)
def as_tensor(
    data: Any,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """``asarray``, which shares an array's memory if it can. ``pin_memory`` changes no result."""
    return asarray(data, dtype=dtype, device=device, requires_grad=requires_grad)


@op("tensor.creation", anomaly=CREATES)
def from_numpy(ndarray: NDArray[Any]) -> Tensor:
    """A leaf on the current place. On the CPU it shares the array's memory, as ``asarray`` does."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"expected a NumPy array, got {type(ndarray).__name__}")
    return asarray(ndarray)


@op("tensor.creation", keywords={"pin_memory": "pin_memory"}, autocast=AS_GIVEN, anomaly=CREATES)
def asarray(
    obj: Any,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    copy: bool | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """A new leaf, which shares the memory of another library's array if it can.

    It cannot if the dtype or place differs, or the array is read-only, misaligned or broadcast.
    ``copy=True`` always copies. ``copy=False`` raises rather than copy, and shares a Tensor too.
    """
    found: Tensor | None = None
    if isinstance(obj, Tensor):
        found = obj.detach() if copy is False else None
    elif isinstance(obj, np.ndarray):
        found = None if copy else borrow_array(obj)
    elif hasattr(obj, "__dlpack__"):
        found = from_dlpack(obj, copy=False if copy is False else None)
    elif hasattr(obj, "__cuda_array_interface__"):
        found = from_cuda_array(obj, may_copy=copy is not False)
    if found is not None:
        if device is None and (copy is False or not found.place.is_cpu_place()):
            device = found.place
        same_dtype = dtype is None or as_dtype(dtype) is found.dtype
        if not copy and same_dtype and device_at(device) is found._layout.device:
            return found.requires_grad_(requires_grad)
    if copy is False:
        raise ValueError("copy=False needs writable memory that has this dtype and place already")
    return to_tensor(obj if found is None else found, dtype, device, not requires_grad)


@op("tensor.creation", autocast=AS_GIVEN, anomaly=CREATES)
def assign(x: Any, output: Tensor | None = None) -> Tensor:
    """A copy of a tensor, through which gradients flow, or of an array; maybe in ``output``.

    Other data gets NumPy's dtypes, and a number becomes a vector. An ``output`` that is a tracked
    leaf, such as a parameter, is set outside the graph and stays a leaf.
    """
    if isinstance(x, Tensor):
        copy = x.clone()
    else:
        place = output.place if isinstance(output, Tensor) else None
        copy = to_tensor(np.asarray([x] if np.isscalar(x) else x), place=place)
    is_tracked_leaf = isinstance(output, Tensor) and output.is_leaf and not output.stop_gradient
    with GradMode(False) if is_tracked_leaf else contextlib.nullcontext():
        result: Tensor = deliver(copy, output)
    return result
