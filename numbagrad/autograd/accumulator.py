"""Adding up the contributions to a gradient, with a kernel for each dtype."""

from __future__ import annotations

from typing import Any

from numbagrad.autograd.selected_rows import SparseGrad, selected_rows_of, sparse_sum, with_value
from numbagrad.backend.addition import addition
from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised
from numbagrad.core.maps import copy_of, plan_map
from numbagrad.core.place import place_of
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.nodes import LOCKS, LeafNode, grad_locks
from numbagrad.dispatch.partial import PartialGrad


def conform(grad: Tensor, layout: Layout) -> Tensor:
    """``grad`` summed over the axes that were broadcast, in the dtype and place of ``layout``."""
    shape = grad._layout.shape
    if shape != layout.shape:
        grad = grad._summed_to(layout.shape)
    elif type(grad) is SparseGrad and (selected := selected_rows_of(grad)) is not None:
        return with_value(selected, selected.value.to(place_of(layout.device), layout.dtype))
    if grad._layout.dtype is not layout.dtype:
        grad = grad.astype(layout.dtype)
    if grad._layout.device is not layout.device:
        grad = grad.to(place_of(layout.device))
    return grad


def conform_any(grad: Tensor | PartialGrad, layout: Layout) -> Tensor | PartialGrad:
    """``conform``, for whatever an op gives."""
    if not isinstance(grad, PartialGrad):
        return conform(grad, layout)
    if grad._layout.device is not layout.device or grad._layout.shape != layout.shape:
        return conform(grad.dense(), layout)
    if grad._layout.dtype is layout.dtype:
        return grad
    return PartialGrad(layout.dense(), [(at, x.astype(layout.dtype)) for at, x in grad.pieces])


@memoised
def _adder(total: Layout, grad: Layout) -> Kernel:
    return plan_map(addition(total.dtype), [total], [total, grad])


def duplicate(grad: Tensor) -> Tensor:
    """A contiguous copy that is as sparse as ``grad``, and has a graph if that has."""
    if type(grad) is SparseGrad and (selected := selected_rows_of(grad)) is not None:
        return with_value(selected, copy_of(selected.value))
    return grad.clone() if is_recording() else copy_of(grad)


def add_into(total: Tensor, grad: Tensor) -> None:
    """Outside the graph. The two must not overlap."""
    storage, offset = total._storage, total._offset
    _adder(total._layout, grad._layout)(
        storage, offset, storage, offset, grad._storage, grad._offset
    )


def accumulate(total: Any, grad: Any, total_is_ours: bool, grad_is_ours: bool) -> Any:
    """Their sum, which nobody else can see; if possible, in the memory of one that is ours."""
    if type(total) is PartialGrad or type(grad) is PartialGrad:
        return _accumulate_partial(total, grad, total_is_ours, grad_is_ours)
    if is_recording():
        return total + grad
    if type(total) is SparseGrad or type(grad) is SparseGrad:
        held, new = selected_rows_of(total), selected_rows_of(grad)
        if held is not None and new is not None:
            return sparse_sum(held, new, total._layout)
        if (sparse := held or new) is not None:
            dense, ours = (grad, grad_is_ours) if held else (total, total_is_ours)
            if not (ours and _fills_its_storage(dense)):
                dense = copy_of(dense)
            dense._add_rows_(sparse._rows, sparse.value)
            return dense
    if not (total_is_ours and total._layout.contiguous):
        return total + grad
    add_into(total, grad)
    return total


def _accumulate_partial(total: Any, grad: Any, total_is_ours: bool, grad_is_ours: bool) -> Any:
    if type(total) is PartialGrad:
        if type(grad) is PartialGrad and is_recording():
            total.pieces += grad.pieces  # one op will add them all, with one copy of the whole
            return total
        if type(grad) is not Tensor or is_recording():
            return accumulate(total.dense(), grad, True, grad_is_ours)
        total, grad, total_is_ours = grad, total, grad_is_ours
    if selected_rows_of(total) is not None:
        return accumulate(total, grad.dense(), total_is_ours, True)
    if is_recording():
        return PartialGrad(grad._layout, grad.pieces, total)
    if not (total_is_ours and total._layout.contiguous):
        total = copy_of(total)
    ((region, value),) = grad.pieces
    region.add_into(total, copy_of(value) if value._storage is total._storage else value)
    return total


def add_to_leaf(leaf: LeafNode, grad: Any, ours: bool) -> None:
    """Join the sum of one pass to the leaf's ``.grad``, which other threads may add to as well."""
    with grad_locks[leaf.trace_id % LOCKS]:
        old = leaf.grad
        if old is None or (leaf.cleared and not old._storage.version):
            if type(grad) is PartialGrad:
                grad = grad.dense()
            elif not (ours and _fills_its_storage(grad)):
                grad = duplicate(grad)
            leaf.grad, leaf.cleared = grad, False
            return
        if type(old) is type(grad) is Tensor and grad._storage is old._storage:
            grad = copy_of(grad)
        leaf.grad, leaf.cleared = accumulate(old, grad, True, ours), False
        if leaf.grad is old:
            old._storage.version += 1


def _fills_its_storage(grad: Tensor) -> bool:
    layout, base = grad._layout, grad._base
    return layout.contiguous and (base is None or base._layout.size == layout.size)
