"""``pickle`` and ``copy`` of a tensor: a new leaf with its values and attributes."""

from __future__ import annotations

import copy
import copyreg
from typing import Any

from numbagrad.autograd.selected_rows import SparseGrad
from numbagrad.autograd.tracking import node_of
from numbagrad.core.host import from_host, numpy
from numbagrad.core.maps import copy_of
from numbagrad.core.place import device_at
from numbagrad.core.tensor import Tensor, method
from numbagrad.dispatch.nodes import LeafNode

_LINKS = ("_stopped_edge", "_base", "_views")


def _make_leaf(x: Tensor, values: Tensor, stop_gradient: bool, master_grad: bool) -> None:
    x._storage, x._offset, x._layout, x._edge = values._storage, 0, values._layout, None
    if master_grad:
        x.stop_gradient = False
        x._use_master_grad()
    if master_grad or not stop_gradient:
        x.stop_gradient = stop_gradient


def _has_master_grad(x: Tensor) -> bool:
    node = node_of(x)
    return isinstance(node, LeafNode) and node.layout.dtype is not x.dtype


def _kind_and_attributes(x: Tensor) -> tuple[type[Tensor], dict[str, Any]]:
    if type(x) is SparseGrad:
        return Tensor, {}
    return type(x), {name: value for name, value in vars(x).items() if name not in _LINKS}


@method()
def __reduce_ex__(x: Tensor, protocol: Any) -> tuple[Any, ...]:
    values = numpy(x)
    kind, attributes = _kind_and_attributes(x)
    state = values, x.place._name, x.stop_gradient, _has_master_grad(x), attributes
    if kind is not type(x):  # which pickle forbids with __newobj__
        return kind, (), state
    return copyreg.__newobj__, (kind,), state  # type: ignore[attr-defined]


@method()
def __setstate__(x: Tensor, state: tuple[Any, ...] | dict[str, Any]) -> None:
    if isinstance(state, tuple):  # in pickles of 0.1, it is only the attributes
        values, place, stop_gradient, master_grad, state = state
        _make_leaf(x, from_host(values, None, device_at(place)), stop_gradient, master_grad)
    vars(x).update(state)


@method()
def __deepcopy__(x: Tensor, memo: dict[int, Any]) -> Tensor:
    values = copy_of(x)
    kind, attributes = _kind_and_attributes(x)
    duplicate = memo[id(x)] = object.__new__(kind)
    _make_leaf(duplicate, values, x.stop_gradient, _has_master_grad(x))
    vars(duplicate).update(copy.deepcopy(attributes, memo))
    return duplicate
