"""The two ways to start a backward pass."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numbagrad.autograd.accumulator import conform
from numbagrad.autograd.engine import BackwardPass
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor, method
from numbagrad.dispatch.grad_mode import GradMode
from numbagrad.dispatch.nodes import Node

TensorOrMany = Tensor | Sequence[Tensor]
OptionalGrads = Tensor | Sequence[Tensor | None] | None

_UNUSED = (
    "does not affect the outputs (they must be computed from that very tensor, "
    "and any grad() on the way needs create_graph=True)"
)


def as_tensors(caller: str, argument: str, given: Any, optional: bool = False) -> list[Any]:
    """A tensor or a sequence of them, as a list."""
    items = list(given) if isinstance(given, (list, tuple, set)) else [given]
    for item in items:
        if not isinstance(item, Tensor) and not (optional and item is None):
            raise TypeError(f"{caller}: {argument} must hold Tensors, got {type(item).__name__}")
    return items


def _distinct(caller: str, argument: str, given: Any) -> list[Tensor]:
    tensors = as_tensors(caller, argument, given)
    if not tensors:
        raise ValueError(f"{caller}: {argument} is empty")
    if len(set(map(id, tensors))) < len(tensors):
        raise ValueError(f"{caller}: {argument} holds the same tensor twice")
    return tensors


def _roots(caller: str, outputs: list[Tensor], given: OptionalGrads) -> list[tuple[Node, Tensor]]:
    grads = (
        [None] * len(outputs) if given is None else as_tensors(caller, "the gradients", given, True)
    )
    if len(grads) != len(outputs):
        raise ValueError(f"{caller}: got {len(grads)} gradients for {len(outputs)} outputs")
    roots = []
    for output, grad in zip(outputs, grads):  # noqa: B905 (a keyword is slow)
        if grad is not None and grad._layout.shape != output._layout.shape:
            raise ValueError(
                f"{caller}: an output of shape {output.shape} got a gradient of shape {grad.shape}"
            )
        node = output._edge
        if node is not None:
            due = node.layout
            roots.append((node, filled(due.dense(), 1) if grad is None else conform(grad, due)))
    return roots


def backward(
    tensors: TensorOrMany, grad_tensors: OptionalGrads = None, retain_graph: bool = False
) -> None:
    """Add the gradients of ``tensors`` to the ``.grad`` of each leaf that they depend on.

    ``grad_tensors`` weights each of them, and is all ones by default. What the graph saved is
    freed along the way, unless ``retain_graph`` is set.
    """
    outputs = _distinct("backward", "tensors", tensors)
    BackwardPass(_roots("backward", outputs, grad_tensors), retain_graph).run()


@method("backward")
def _backward(x: Tensor, grad_tensor: Tensor | None = None, retain_graph: bool = False) -> None:
    """Add this tensor's gradient to the ``.grad`` of each leaf that it depends on.

    ``grad_tensor`` weights the elements, and is all ones by default. What the graph saved is freed
    along the way, unless ``retain_graph`` is set.
    """
    node = x._edge
    if node is not None and grad_tensor is None:  # by far the most usual
        roots = [(node, filled(node.layout.dense(), 1))]
    elif node is not None and type(grad_tensor) is Tensor and grad_tensor._layout is node.layout:
        roots = [(node, grad_tensor)]
    else:
        roots = _roots("backward", [x], grad_tensor)
    BackwardPass(roots, retain_graph).run()


def grad(
    outputs: TensorOrMany,
    inputs: TensorOrMany,
    grad_outputs: OptionalGrads = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: TensorOrMany | None = None,
) -> list[Any]:
    """The gradients of ``outputs`` with respect to ``inputs``, as a list; ``.grad`` is left alone.

    Only the ops between the two are differentiated. With ``create_graph`` the results can be
    differentiated in turn, and ``retain_graph`` defaults to true. An input that the outputs do not
    depend on raises ValueError, or gives None with ``allow_unused``. No gradient flows through
    ``no_grad_vars``.
    """
    if not only_inputs:
        raise ValueError("grad: only_inputs=False is not supported; use backward()")
    edges = [x._edge for x in _distinct("grad", "inputs", inputs)]
    stopped = [] if no_grad_vars is None else as_tensors("grad", "no_grad_vars", no_grad_vars)
    with GradMode(bool(create_graph)):
        roots = _roots("grad", _distinct("grad", "outputs", outputs), grad_outputs)
    walk = BackwardPass(
        roots,
        bool(create_graph if retain_graph is None else retain_graph),
        bool(create_graph),
        targets={edge for edge in edges if edge is not None},
        cut={x._edge for x in stopped},
    )
    if not allow_unused:  # checked first, so that the graph is still whole
        require_used("grad", edges, walk.useful or (), "None")
    walk.run()
    if not allow_unused:
        require_used("grad", edges, walk.found, "None")
    return [walk.found.get(edge) for edge in edges]


def require_used(caller: str, edges: list[Node | None], used: Any, otherwise: str) -> None:
    """``otherwise`` is what ``allow_unused`` would give."""
    for position, edge in enumerate(edges):
        if edge not in used:
            why = "has stop_gradient=True" if edge is None else _UNUSED
            raise ValueError(
                f"{caller}: input {position} {why}; pass allow_unused=True to get {otherwise}"
            )
