"""Adding up the contributions to a gradient, with a kernel for each dtype."""

from __future__ import annotations

import functools

from numbagrad.autograd.mode import is_recording
from numbagrad.autograd.nodes import LeafNode
from numbagrad.backend.dtypes import DType, computed_in
from numbagrad.backend.expr import cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import copy_of, map_into
from numbagrad.core.place import place_of
from numbagrad.core.tensor import Tensor


def conform(grad: Tensor, layout: Layout) -> Tensor:
    """``grad`` summed over the axes that were broadcast, in the dtype and place of ``layout``."""
    shape = grad._layout.shape
    if shape != layout.shape:
        added = len(shape) - len(layout.shape)
        axes = [*range(added), *(added + i for i, size in enumerate(layout.shape) if size == 1)]
        grad = grad.sum(axes)
        if grad._layout.shape != layout.shape:
            grad = grad._reshaped(layout.shape)
    if grad._layout.dtype is not layout.dtype:
        grad = grad.astype(layout.dtype)
    if grad._layout.device is not layout.device:
        grad = grad.to(place_of(layout.device))
    return grad


@functools.cache
def _addition(dtype: DType) -> Formula:
    wide = computed_in(dtype)
    return Formula.trace(lambda a, b: cast(cast(a, wide) + cast(b, wide), dtype), [dtype, dtype])


def accumulate(total: Tensor, grad: Tensor, ours: bool) -> Tensor:
    """Their sum, which nobody else can see; in the memory of ``total`` if that is ``ours``."""
    if not ours or not total._layout.contiguous or is_recording():
        return total + grad
    map_into(_addition(total._layout.dtype), (total, total, grad))
    return total


def add_to_leaf(leaf: LeafNode, grad: Tensor, ours: bool) -> None:
    """Join the sum of one pass to the leaf's ``.grad``."""
    if leaf.grad is None:
        leaf.grad = grad if ours and _fills_its_storage(grad) else copy_of(grad)
        leaf.cleared = False
        return
    if grad._storage is leaf.grad._storage:
        grad = copy_of(grad)
    leaf.grad = accumulate(leaf.grad, grad, ours=True)
    leaf.grad._storage.version += 1


def _fills_its_storage(grad: Tensor) -> bool:
    base = grad if grad._base is None else grad._base
    return grad._layout.contiguous and base._layout.size == grad._layout.size
