"""Adding up the contributions to a gradient, with a kernel for each dtype."""

from __future__ import annotations

import functools

from numbagrad.autograd.mode import is_recording
from numbagrad.autograd.nodes import LeafNode
from numbagrad.autograd.selected_rows import SelectedRows, SparseGrad, selected_rows_of, with_value
from numbagrad.backend.addition import addition
from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import PLAN_LIMIT, copy_of, plan_map
from numbagrad.core.place import place_of
from numbagrad.core.tensor import Tensor, base_of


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


@functools.lru_cache(PLAN_LIMIT)
def _adder(total: Layout, grad: Layout) -> Kernel:
    return plan_map(addition(total.dtype), [total], [total, grad])


def duplicate(grad: Tensor) -> Tensor:
    """A contiguous copy that is as sparse as ``grad``, and has a graph if that has."""
    selected = selected_rows_of(grad)
    if selected is not None:
        return with_value(selected, copy_of(selected.value))
    return grad.clone() if is_recording() else copy_of(grad)


def accumulate(total: Tensor, grad: Tensor, total_is_ours: bool, grad_is_ours: bool) -> Tensor:
    """Their sum, which nobody else can see; if possible, in the memory of one that is ours."""
    if is_recording():
        return total + grad
    if type(total) is SparseGrad or type(grad) is SparseGrad:
        held, new = selected_rows_of(total), selected_rows_of(grad)
        if held is not None and new is not None:
            rows, value = held._rows._followed_by(new._rows), held.value._followed_by(new.value)
            return SparseGrad(SelectedRows(rows, value, held.height()).merged())
        if (sparse := held or new) is not None:
            dense, ours = (grad, grad_is_ours) if held else (total, total_is_ours)
            if not (ours and _fills_its_storage(dense)):
                dense = copy_of(dense)
            dense._add_rows_(sparse._rows, sparse.value)
            return dense
    if not (total_is_ours and total._layout.contiguous):
        return total + grad
    storage, offset = total._storage, total._offset
    _adder(total._layout, grad._layout)(
        storage, offset, storage, offset, grad._storage, grad._offset
    )
    return total


def add_to_leaf(leaf: LeafNode, grad: Tensor, ours: bool) -> None:
    """Join the sum of one pass to the leaf's ``.grad``."""
    old = leaf.grad
    if old is None or (leaf.cleared and not old._storage.version):
        leaf.grad = grad if ours and _fills_its_storage(grad) else duplicate(grad)
        leaf.cleared = False
        return
    if type(old) is type(grad) is Tensor and grad._storage is old._storage:
        grad = copy_of(grad)
    leaf.grad, leaf.cleared = accumulate(old, grad, True, ours), False
    if leaf.grad is old:
        old._storage.version += 1


def _fills_its_storage(grad: Tensor) -> bool:
    return grad._layout.contiguous and base_of(grad)._layout.size == grad._layout.size
