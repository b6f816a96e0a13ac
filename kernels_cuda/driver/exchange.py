"""Sharing memory and the order of work with other libraries, and with users' own kernels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from kernels_cuda.driver.context import Context
from numbagrad.backend.device import Storage
from numbagrad.backend.layout import Layout, byte_strides, ceil_div

# Every stream that was not made non-blocking is ordered with this one, and so are all of Numba's.
_LEGACY_STREAM = 1
_BLOCK = 256
_FEWEST_BLOCKS = 128  # Numba warns of a smaller grid


def index_holding(context: Context, address: int) -> int:
    api = context.api
    attribute = api.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    result = context.call(api.cuPointerGetAttribute, attribute, address)
    return int(context.check(result, "finding an array"))


def order_streams(context: Context, first: int, then: int) -> None:
    """What ``then`` is given from now on waits for what ``first`` has. The host does not wait."""
    if first != then:
        context.call(_order_streams, context, first, then)


def _order_streams(context: Context, first: int, then: int) -> None:
    api = context.api
    event = context.check(api.cuEventCreate(api.CUevent_flags.CU_EVENT_DISABLE_TIMING))
    try:
        context.check(api.cuEventRecord(event, first), "ordering two streams")
        context.check(api.cuStreamWaitEvent(then, event, 0), "ordering two streams")
    finally:
        api.cuEventDestroy(event)  # the driver keeps it until it has happened


def device_array(context: Context, storage: Storage, offset: int, layout: Layout) -> Any:
    """A Numba device array over these elements, which keeps the storage alive."""
    from numba import cuda

    interface = {
        "version": 3,
        "shape": layout.shape,
        "strides": tuple(byte_strides(layout)),
        "typestr": layout.dtype.numpy,
        "data": (storage.buffer + offset, False),
    }
    # Numba works on the device whose context is current.
    return context.call(cuda.from_cuda_array_interface, interface, storage)


def run_custom(context: Context, kernel: Any, arguments: Sequence[Any], size: int) -> None:
    """A ``@cuda.jit`` kernel gets at least ``size`` threads; other functions launch their own."""
    from kernels_cuda.driver.toolchain import row_stack

    launch: Callable[..., object] = kernel
    ours = int(context.stream)
    order_streams(context, ours, _LEGACY_STREAM)
    try:
        if hasattr(kernel, "forall"):
            blocks = max(ceil_div(size, _BLOCK), _FEWEST_BLOCKS)
            launch = context.call(kernel.__getitem__, (blocks, _BLOCK))
        with row_stack():
            context.call(launch, *arguments)
    finally:  # whatever was launched must end before our pool reuses its operands
        order_streams(context, _LEGACY_STREAM, ours)
