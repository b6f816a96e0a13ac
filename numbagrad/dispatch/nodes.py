"""The graph. Each tracked tensor has a node, and edges lead from a node to smaller trace ids.

No node refers to a tensor that refers to it, so a graph is freed by reference counting alone.
"""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from numbagrad.backend.dtypes import Kind
from numbagrad.backend.layout import Layout
from numbagrad.core.exposure import as_saved, exposed, is_exposed, safe_to_save, snapshots
from numbagrad.core.maps import copy_of, filled
from numbagrad.core.scopes import Scope
from numbagrad.core.tensor import Tensor, tensor_over
from numbagrad.dispatch.primitive import Op, Scalars, Tensors, Wanted

next_trace_id = itertools.count(1).__next__
_FLOAT = Kind.FLOAT

# Threads take turns at a node's `.grad`, by the lock that its trace id picks. With a fixed number
# of locks, a forked child can replace those that its parent's other threads were holding.
LOCKS = 61
grad_locks: list[threading.RLock] = []


def _renew_locks() -> None:
    grad_locks[:] = [threading.RLock() for _ in range(LOCKS)]


_renew_locks()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)


def changed_error(name: str, layout: Layout, saved: int, found: int) -> RuntimeError:
    return RuntimeError(
        f"backward: {name} saved a {layout.dtype.name} tensor of shape {list(layout.shape)}, "
        f"which was then changed in place or by an optimizer step (version {saved}, now {found}); "
        "change a clone of it, or do so after backward"
    )


class Saver:
    """Decides how recorded ops keep their saved tensors. This one keeps them as they are."""

    def save(self, op: Op, x: Tensor) -> Callable[[], Tensor]:
        """The function that gives the values of ``x`` back."""
        kept = safe_to_save(x)
        version = kept._storage.version

        def restore() -> Tensor:
            if kept._storage.version != version:
                raise changed_error(op.name, kept._layout, version, kept._storage.version)
            return tensor_over(as_saved(kept._storage), kept._offset, kept._layout)

        return restore


_saver: ContextVar[Saver | None] = ContextVar("saver", default=None)
current_saver = _saver.get


class saving_with(Scope, variable=_saver):
    """In this block and thread, the given ``Saver`` keeps what ops save."""


class Node:
    """Receives the gradient of one tensor, whose shape, dtype and place are those of ``layout``."""

    __slots__ = ("__dict__", "__weakref__", "edges", "layout", "trace_id")
    trace_id: int
    layout: Layout
    edges: Sequence[Node | None]

    # Few nodes have these, so they cost nothing until they are set.
    hooks: dict[object, Callable[[Tensor], Tensor | None]] | None = None
    grad: Tensor | None = None  # what the tensor's `.grad` shows
    name: str | None = None  # the tensor's, if it was given one
    origin: Any = None  # the `origins.Origin` that an observer has left here
    is_internal = False  # to a composite op, as far as an observer knows
    may_overflow = False  # it is a scaled loss, whose gradients a GradScaler will inspect
    cleared: bool = False  # it shows zeros, made only if someone looks, which a pass replaces

    def visible_grad(self) -> Tensor | None:
        if self.cleared and self.grad is None:
            with grad_locks[self.trace_id % LOCKS]:
                if self.cleared and self.grad is None:
                    self.grad = filled(self.layout.dense(), 0)
        return self.grad


class LeafNode(Node):
    """The end of a path: a tensor that no recorded op made."""

    reduce_hooks: Sequence[Callable[[], object]] = ()

    def __init__(self, layout: Layout) -> None:
        self.trace_id, self.layout, self.edges = next_trace_id(), layout, ()


class OpNode(Node):
    """One call of an op. If that has several outputs, each has an ``OutputNode`` before this."""

    __slots__ = ("op", "saved", "scalars", "wanted")
    op: Op
    wanted: Wanted
    scalars: Scalars
    saved: Sequence[tuple[Any, ...]] | None  # None once a pass has freed it
    has_outputs = False

    def restore(self, tracked: bool) -> dict[int, Tensor]:
        """The saved tensors by position; if ``tracked``, in their old places in the graph."""
        if self.saved is None:
            raise RuntimeError(
                f"backward: the graph was already used, and what {self.op.name} saved is freed; "
                "pass retain_graph=True to the earlier backward() or grad(), or create_graph=True "
                "to a grad() whose result is differentiated"
            )
        restored = {}
        for position, storage, offset, layout, version in self.saved:
            if version is None:
                tensor = laid_out(storage(), layout)
            elif storage.version == version:
                tensor = tensor_over(as_saved(storage) if snapshots else storage, offset, layout)
            else:
                raise changed_error(self.op.name, layout, version, storage.version)
            if tracked:
                tensor._edge = self._edge_of(position, layout)
            restored[position] = tensor
        return restored

    def saved_a_snapshot(self) -> bool:
        """Whether some of its saved memory has since been opened to another library."""
        return any(id(entry[1]) in snapshots for entry in self.saved or ())

    def _edge_of(self, position: int, layout: Layout) -> Node | None:
        if position < len(self.edges):
            return self.edges[position]
        if layout.dtype.kind < _FLOAT:
            return None
        return OutputNode(self, position - len(self.edges), layout) if self.has_outputs else self


def laid_out(x: Tensor, layout: Layout) -> Tensor:
    """Backward's kernels were planned for the strides that the saved tensor had."""
    if x._layout is layout:
        return x.detach()
    distinct = layout.unbroadcast()
    source = tensor_over(
        x._storage, x._offset, x._layout.strided(distinct.shape, x._layout.strides)
    )
    copy = copy_of(source, distinct)
    return tensor_over(copy._storage, copy._offset, layout)


class OutputNode(Node):
    """One of several outputs of an op."""

    __slots__ = ("position",)

    def __init__(self, source: OpNode, position: int, layout: Layout) -> None:
        self.trace_id, self.layout = next_trace_id(), layout
        self.edges, self.position = (source,), position


def record(op: Op, inputs: Tensors, scalars: Scalars, result: Any) -> None:
    """Join ``result``, a tensor or a tuple of them, to the graph of ``inputs``."""
    is_tuple = type(result) is tuple
    if not is_tuple and result._layout.dtype.kind < _FLOAT:
        return
    node = OpNode()
    # The edges come first, since to read a stale view's records a node, which must be the older.
    count = len(inputs)
    if count == 2:
        first, second = inputs[0]._edge, inputs[1]._edge
        node.edges = first, second
        wanted: Wanted = (first is not None, second is not None)
    elif count == 1:
        node.edges, wanted = (inputs[0]._edge,), (True,)
    else:
        node.edges = edges = [x._edge for x in inputs]
        wanted = tuple([edge is not None for edge in edges])
    if is_tuple:
        node.trace_id, node.has_outputs = next_trace_id(), True
        for position, output in enumerate(result):
            if output._layout.dtype.kind >= _FLOAT:
                output._edge = OutputNode(node, position, output._layout)
    else:
        node.trace_id, node.layout = next_trace_id(), result._layout
        result._edge = node
    node.op, node.wanted, node.scalars = op, wanted, scalars
    saved: list[tuple[Any, ...]] = []
    node.saved = saved
    for position in op.saves(wanted):
        if position < count:
            x = inputs[position]
        else:
            x = result[position - count] if is_tuple else result
        storage, saver = x._storage, current_saver()
        if saver is None and not (exposed and is_exposed(storage)):
            storage.saved_at = version = storage.version
            saved.append((position, storage, x._offset, x._layout, version))
        else:
            saved.append((position, (saver or Saver()).save(op, x), 0, x._layout, None))
