"""The methods by which a tensor joins or leaves the graph, and shows its gradient."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Callable

from numbagrad.autograd.accumulator import conform, duplicate
from numbagrad.autograd.engine import hooked_nodes
from numbagrad.autograd.selected_rows import selected_rows_of
from numbagrad.backend.dtypes import Kind, computed_in
from numbagrad.core.tensor import Tensor, method, tensor_over
from numbagrad.dispatch.grad_mode import GradMode
from numbagrad.dispatch.nodes import LeafNode, Node


def node_of(x: Tensor) -> Node | None:
    """The node of ``x``, even while its gradient is stopped."""
    node: Node | None = x._edge or x._stopped_edge
    return node


def _get_stop_gradient(x: Tensor) -> bool:
    """Whether ops recorded from now on treat this tensor as a constant."""
    return x._edge is None


def _set_stop_gradient(x: Tensor, stop: bool) -> None:
    node = node_of(x)
    if stop:
        x._edge, x._stopped_edge = None, node
    elif node is not None:
        x._edge, x._stopped_edge = node, None
    elif x.dtype.kind >= Kind.FLOAT:
        x._edge, x._base = LeafNode(x._layout.dense()), None
        if x._name is not None:
            x._edge.name = x._name
    else:
        # Paddle programs set it on all their inputs, ids and labels too.
        message = f"stop_gradient stays True: a tensor of dtype {x.dtype.name} has no gradient"
        warnings.warn(message, stacklevel=2)


def _private_copy(grad: Tensor) -> Tensor:
    with GradMode(False):
        return duplicate(grad)


def _get_grad(x: Tensor) -> Tensor | None:
    """The gradient that backward passes have left here, or None."""
    node = x._edge or x._stopped_edge
    grad: Tensor | None = None if node is None else node.visible_grad()
    return grad


def _set_grad(x: Tensor, grad: Tensor | None) -> None:
    if grad is not None:
        if not isinstance(grad, Tensor):
            raise TypeError(f"grad: expected a Tensor or None, got {type(grad).__name__}")
        if node_of(x) is None:
            raise ValueError("grad: this tensor has stop_gradient=True")
    node = node_of(x)
    if node is None:
        return
    if grad is not None:
        given, due = grad._layout, node.layout
        if (given.shape, given.dtype, given.device) != (due.shape, due.dtype, due.device):
            raise ValueError(
                f"grad: expected {due.dtype.name} {list(due.shape)} on {due.device}, "
                f"got {given.dtype.name} {list(given.shape)} on {given.device}"
            )
        grad = _private_copy(grad)  # later passes add into it
    node.grad, node.cleared = grad, False


method("stop_gradient")(property(_get_stop_gradient, _set_stop_gradient))
method("grad")(property(_get_grad, _set_grad))


def _get_requires_grad(x: Tensor) -> bool:
    """The opposite of ``stop_gradient``."""
    return x._edge is not None


def _set_requires_grad(x: Tensor, required: bool) -> None:
    _set_stop_gradient(x, not required)


method("requires_grad")(property(_get_requires_grad, _set_requires_grad))


def _is_leaf(x: Tensor) -> bool:
    """Whether no recorded op made this tensor."""
    return isinstance(node_of(x), LeafNode | None)


method("is_leaf")(property(_is_leaf))


@method()
def detach(x: Tensor) -> Tensor:
    """A constant that shares this tensor's memory."""
    return tensor_over(x._storage, x._offset, x._layout)


@method()
def clear_gradient(x: Tensor, set_to_zero: bool = True) -> None:
    """Set an existing ``.grad`` to zeros, or to None. A sparse one always becomes None."""
    node = x._edge or x._stopped_edge
    if node is not None:
        if not set_to_zero:
            node.cleared = False
        elif node.grad is not None and selected_rows_of(node.grad) is None:
            node.cleared = True
        node.grad = None


@method()
def clear_grad(x: Tensor) -> None:
    """Set an existing ``.grad`` to zeros."""
    clear_gradient(x)


@method()
def _use_master_grad(x: Tensor) -> None:
    """From now on, add this leaf's half-precision contributions into a float32 ``.grad``."""
    node = node_of(x)
    if not isinstance(node, LeafNode):
        raise ValueError("_use_master_grad: only a leaf that gets gradients can have a master one")
    node.layout = node.layout.dense(dtype=computed_in(x.dtype))
    if node.grad is not None:
        node.grad, node.cleared = conform(node.grad, node.layout), False


class HookHandle:
    """What ``register_hook`` returns."""

    def __init__(self, node: Node) -> None:
        self._node = weakref.ref(node)

    def remove(self) -> bool:
        """Take the hook off; False if it was gone already."""
        node = self._node()
        return node is not None and (node.hooks or {}).pop(self, None) is not None


def _hookable(caller: str, x: Tensor, hook: object) -> Node:
    if not callable(hook):
        raise TypeError(f"{caller}: the hook must be callable, got {type(hook).__name__}")
    if x._edge is None:
        raise RuntimeError(f"{caller}: this tensor has stop_gradient=True, so gets no gradient")
    node: Node = x._edge
    hooked_nodes[id(node)] = node
    return node


@method()
def register_hook(x: Tensor, hook: Callable[[Tensor], Tensor | None]) -> HookHandle:
    """Call ``hook`` with this tensor's gradient in each pass; a result replaces the gradient.

    Hooks run in the order of registration, before the pass joins a leaf's ``.grad``.
    """
    node = _hookable("register_hook", x, hook)
    handle = HookHandle(node)
    node.hooks = {**(node.hooks or {}), handle: hook}
    return handle


@method()
def _register_backward_hook(x: Tensor, hook: Callable[[], object]) -> None:
    """Call ``hook()`` in each pass, as soon as this leaf's ``.grad`` is complete."""
    node = _hookable("_register_backward_hook", x, hook)
    if not isinstance(node, LeafNode):
        raise ValueError("_register_backward_hook: only a leaf can have a reduce hook")
    node.reduce_hooks = [*node.reduce_hooks, hook]


@method()
def retain_grads(x: Tensor) -> None:
    """Keep the gradient of the latest pass in ``.grad``, although this tensor is not a leaf."""
    node = x._edge
    if node is None or isinstance(node, LeafNode):
        return
    holder = weakref.ref(node)

    def keep(grad: Tensor) -> None:
        if (node := holder()) is not None:
            node.grad, node.cleared = _private_copy(grad), False

    node.hooks = {**(node.hooks or {}), retain_grads: keep}


def move_retained_grad(old: Node | None, x: Tensor) -> None:
    """After a write, ``retain_grads`` follows the tensor, while hooks stay with the value."""
    if old is not None and old.hooks and old.hooks.pop(retain_grads, None):
        retain_grads(x)
