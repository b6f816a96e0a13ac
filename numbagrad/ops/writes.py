"""Writing into a tensor that already exists, and carrying the graph along.

A write gives the base a new node, which joins its old contents to the new value. Every view of the
base then gets a node that takes its part of that. So edges still lead only to smaller trace ids.
"""

from __future__ import annotations

from typing import Any

from numbagrad.autograd.mode import is_recording
from numbagrad.autograd.nodes import LeafNode, record
from numbagrad.autograd.tracking import move_retained_grad
from numbagrad.backend.dtypes import Kind
from numbagrad.core.host import from_host
from numbagrad.core.maps import copy_into, copy_of, fill
from numbagrad.core.tensor import Tensor, base_of
from numbagrad.ops.arguments import tensor_op
from numbagrad.ops.conversion import on_device
from numbagrad.ops.views import Put, Take, Window, views_of


def check_writable(target: Tensor) -> None:
    if not is_recording():
        return
    base = base_of(target)
    if type(base._edge) is LeafNode:
        what = "a leaf" if target._base is None else "a view of a leaf"
        raise ValueError(
            f"{what} that has stop_gradient=False cannot be changed in place; "
            "do it under no_grad(), or change a clone"
        )
    if base._parked is not None and any(view._edge is not None for view in views_of(base)):
        raise ValueError(
            "this memory has a view that gets gradients, but its base was given "
            "stop_gradient=True, so the write could not reach that view's graph; change a clone"
        )


def write(target: Tensor, value: Tensor | complex, derived: bool = False) -> None:
    """Set ``target`` to a number, or a tensor on its place that broadcasts to it.

    A ``derived`` value was computed from ``target``, whose old contents so get a gradient anyway.
    """
    check_writable(target)
    if isinstance(value, Tensor):
        copy_into(target, copy_of(value) if value._storage is target._storage else value)
    else:
        fill(target, value)
    note_write(target, value if isinstance(value, Tensor) else None, derived)


def note_write(target: Tensor, value: Tensor | None, derived: bool = False) -> None:
    """Tell the graph that ``target`` now holds ``value``, or (None) constants."""
    target._storage.version += 1
    base = base_of(target)
    inputs = (base,) if value is None or value._edge is None else (base, value)
    if not is_recording() or base.dtype.kind < Kind.FLOAT or inputs[-1]._edge is None:
        return
    was_constant = base._edge is None
    writes = len(inputs) == 2
    keeps = not (derived and writes and target is base)
    _rejoin(base, Put(_window(base, target), keeps, writes), inputs if keeps else inputs[1:])
    for view in views_of(base):
        starts = (writes and view is target) or (was_constant and view._parked is None)
        if starts or view._edge is not None:
            _rejoin(view, Take(_window(base, view)), (base,))


def _window(base: Tensor, view: Tensor) -> Window:
    return Window(base._layout, view._layout, view._offset - base._offset)


def _rejoin(x: Tensor, op: Put | Take, inputs: tuple[Tensor, ...]) -> None:
    old, stand_in = x._edge, x.detach()
    record(op, inputs, (), stand_in)
    x._edge, x._parked = stand_in._edge, None
    move_retained_grad(old, x)


@tensor_op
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
