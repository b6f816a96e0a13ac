"""Methods that change a tensor in place, and are not the in-place form of an op."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from numbagrad.backend.layout import Layout
from numbagrad.core.host import from_host
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Ints, Scalar, Tensor, method, tensor_over
from numbagrad.dispatch.arguments import as_int, as_number, as_shape, check_broadcasts_to
from numbagrad.dispatch.classes import AS_GIVEN, BY_PARTS, MOVES
from numbagrad.dispatch.grad_mode import GradMode, is_recording
from numbagrad.dispatch.keywords import SIZE
from numbagrad.dispatch.registry import op
from numbagrad.ops.shape.joining import concat
from numbagrad.primitives.inplace import become, leave_views, overwrite
from numbagrad.primitives.transfer import on_device
from numbagrad.primitives.views import reshaped
from numbagrad.primitives.writes import check_writable, write


@op("tensor.math", method=True, autocast=AS_GIVEN)
def increment(x: Tensor, value: float = 1.0, name: str | None = None) -> Tensor:
    """Add ``value`` to a tensor of one element, in place, and return that tensor."""
    if x._layout.size != 1:
        raise ValueError(f"expected a tensor with one element, got shape {x.shape}")
    step = as_number("value", value)
    return x.add_(int(step) if x.is_integer() else step)


def _get_data(x: Tensor) -> Tensor:
    """``detach()``. Assigning copies values in, outside the graph.

    A leaf also takes the shape and dtype of the tensor that is assigned.
    """
    return x.detach()


def _set_data(x: Tensor, value: Tensor) -> None:
    fits = not isinstance(value, Tensor) or (value.shape, value.dtype) == (x.shape, x.dtype)
    if fits or not x.is_leaf:
        x.set_value(value)
        return
    copy = value.detach().to(x.place).clone()
    with GradMode(False):
        become(x, lambda former: copy)


method("data")(property(_get_data, _set_data))


@op(method=True, writes=True, anomaly=MOVES)
def requires_grad_(x: Tensor, requires_grad: bool = True) -> Tensor:
    """Set ``requires_grad``, and return this tensor."""
    x.stop_gradient = not requires_grad
    return x


@op(method=True, writes=True, anomaly=MOVES)
def detach_(x: Tensor) -> Tensor:
    """Make this tensor a constant that knows nothing of how it was computed, and return it."""
    leave_views(x)
    x._edge = x._stopped_edge = None
    return x


@op(method=True, autocast=BY_PARTS)
def apply(x: Tensor, func: Callable[[Tensor], Tensor]) -> Tensor:
    """``func(x)``"""
    result = func(x)
    if not isinstance(result, Tensor):
        raise TypeError(f"func must return a Tensor, got {type(result).__name__}")
    return result


@op(method=True, writes=True)
def apply_(x: Tensor, func: Callable[[Tensor], Tensor]) -> Tensor:
    """Write ``func(x)`` into this tensor, and return it."""
    return overwrite(x, lambda: apply(x, func))


@op(method=True, keywords=SIZE | {"sizes": "shape"}, writes=True, anomaly=MOVES)
def resize_(x: Tensor, shape: Ints, fill_zero: bool = False, name: str | None = None) -> Tensor:
    """Give this tensor any shape, and return it. Its first elements stay; new ones are zeros.

    Unless the number of elements is the same, it leaves the memory that its views have.
    """
    sizes = as_shape(shape)
    count, old = math.prod(sizes), x._layout

    def resized(former: Tensor) -> Tensor:
        if count != old.size:
            padding = filled(old.dense((max(count - old.size, 0),)), 0)
            former = concat([reshaped(former, (old.size,))[:count], padding])
        return reshaped(former, sizes)

    return become(x, resized)


def _window(source: Tensor, shape: Ints | None, stride: Ints | None, shift: int) -> Layout:
    whole = source._layout
    layout = whole if shape is None else whole.dense(as_shape(shape))
    if stride is not None:
        steps = as_shape(stride)
        if len(steps) != len(layout.shape):
            raise ValueError(f"stride {list(steps)} does not suit shape {list(layout.shape)}")
        layout = layout.strided(layout.shape, steps)
    (low, high), (first, last) = layout.span(), whole.span()
    if shift % whole.dtype.itemsize or (layout.size and not first - low <= shift <= last - high):
        raise ValueError(
            f"shape {list(layout.shape)} with strides {list(layout.strides)} at byte {shift} "
            f"does not lie on the elements of a source of shape {source.shape}"
        )
    return layout


@op(method=True, keywords=SIZE, writes=True, anomaly=MOVES)
def set_(
    x: Tensor,
    source: Tensor | None = None,
    shape: Ints | None = None,
    stride: Ints | None = None,
    offset: int = 0,
    name: str | None = None,
) -> Tensor:
    """Make this tensor share the memory of a constant, from ``offset`` bytes on; and return it.

    Without a source it becomes empty.
    """
    if source is None:
        source = filled(x._layout.dense((0,)), 0)
    if source._layout.dtype is not x.dtype or source.place != x.place:
        raise TypeError(
            f"source must be {x.dtype.name} on {x.place}, got {source.dtype.name} on {source.place}"
        )
    if is_recording() and not source.stop_gradient:
        raise ValueError("no gradient can reach source; detach it, or use no_grad()")
    shift = as_int("offset", offset)
    layout = _window(source, shape, stride, shift)
    shared = tensor_over(source._storage, source._offset + shift, layout)
    check_writable(x)
    leave_views(x)
    return become(x, lambda former: shared)


@op(method=True, writes=True, anomaly=MOVES)
def fill_(x: Tensor, value: Scalar | Tensor) -> Tensor:
    """Set every element to ``value``, and return this tensor."""
    if type(value) is float:
        write(x, value)
        return x
    if isinstance(value, Tensor) and value._edge is not None and value.size == 1:
        return copy_(x, value.reshape(()))
    write(x, as_number("value", value))
    return x


@op(method=True, writes=True)
def zero_(x: Tensor) -> Tensor:
    """Set every element to 0, and return this tensor."""
    write(x, 0)
    return x


@op(method=True, writes=True, anomaly=MOVES)
def copy_(x: Tensor, source: Tensor, blocking: bool = True) -> Tensor:
    """``x[...] = source``, from any place; returns this tensor. ``blocking`` changes no result.

    A constant may be copied into a leaf that gets gradients, such as a parameter.
    """
    if source._layout is not x._layout:
        check_broadcasts_to(source._layout.shape, x._layout.shape)
        source = on_device(source, x._layout.device)
    has_node = x._edge is not None or x._stopped_edge is not None
    loads = has_node and x._base is None and source._edge is None and x.is_leaf
    write(x.detach() if loads else x, source)
    return x


@op(method=True, writes=True, anomaly=MOVES)
def set_value(x: Tensor, value: Any) -> None:
    """Replace the values by those of an array or tensor of the same shape, outside the graph."""
    device = x._layout.device
    source = (
        on_device(value.detach(), device)
        if isinstance(value, Tensor)
        else from_host(value, x.dtype, device)
    )
    if source._layout.shape != x._layout.shape:
        raise ValueError(f"expected a value of shape {x.shape}, got {source.shape}")
    write(x.detach(), source)
