"""The backward pass.

Nodes leave a heap in descending trace id. Edges lead to smaller ids, so a node has all its
contributions when its turn comes, and they were added latest op first, whatever the graph's shape.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from contextvars import ContextVar
from heapq import heappop, heappush
from typing import Any

from numbagrad.autograd.accumulator import accumulate, add_to_leaf, conform_any, duplicate
from numbagrad.backend.weak import WeakValues
from numbagrad.core.exposure import snapshots
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.grad_mode import is_recording, set_recording
from numbagrad.dispatch.interceptors import Stage, as_written, in_use, intercept
from numbagrad.dispatch.nodes import LeafNode, Node, OpNode, OutputNode
from numbagrad.dispatch.partial import PartialGrad
from numbagrad.dispatch.primitive import Grads

# Only a hook can tell when a leaf finishes. While there is none, no pass needs to look ahead.
hooked_nodes = WeakValues[int, Node]()  # by id

_outermost: ContextVar[Any] = ContextVar("outermost_pass", default=None)
outermost_pass = _outermost.get  # for reduce hooks; a PyLayer's backward may have started another


class BackwardPass:
    """One walk of the graph.

    Without ``targets`` it adds to the leaves' ``.grad``. With them it visits only the nodes that
    lead to one, and leaves their gradients in ``found``. Nothing flows past a node in ``cut``.
    """

    # Few passes have these, so they cost nothing until they are set.
    found: dict[Node, Tensor]
    endings: dict[Any, Callable[[bool], object]]  # told in order of key whether the pass failed

    def __init__(
        self,
        roots: Sequence[tuple[Node, Tensor]],
        retain_graph: bool,
        create_graph: bool = False,
        targets: Collection[Node] | None = None,
        cut: Collection[Node] = (),
    ) -> None:
        self.roots, self.retain_graph, self.create_graph = roots, retain_graph, create_graph
        self.targets = targets
        self.heap: list[tuple[float, Node]] = []
        self.pending: dict[Node, Any] = {}
        self.shared: set[Node] = set()  # someone else may see their pending gradients
        self.turns: dict[Node, float] = {}
        self.useful: set[Node] | None = None
        self.has_hooks = bool(hooked_nodes)
        if targets is not None:
            self.found = {}
            oldest = min((node.trace_id for node in targets), default=math.inf)
            nodes = reachable((node for node, _ in roots), cut, oldest)
            self.useful = _leading_to(targets, nodes, cut)
        elif self.has_hooks:
            self.turns = _leaf_turns(reachable((node for node, _ in roots), cut))

    def run(self) -> None:
        # Gradients follow the dtypes that the forward pass had, so autocast is off.
        is_outermost = self.has_hooks and _outermost.get() is None
        if in_use:
            as_written(intercept, "walk", self._walk_and_end if is_outermost else self._walk)
        elif is_outermost:
            self._walk_and_end()
        else:
            self._walk()

    def _walk_and_end(self) -> None:
        self.endings = {}  # which hooks may leave
        endings = self.endings
        try:
            _outermost.set(self)
            self._walk()
            while endings:
                endings.pop(min(endings))(False)
        finally:
            _outermost.set(None)
            while endings:
                endings.pop(min(endings))(True)

    def _walk(self) -> None:
        outer = is_recording()
        try:
            set_recording(self.create_graph)
            self._visit_all()
        finally:
            set_recording(outer)

    def _visit_all(self) -> None:
        heap, pending = self.heap, self.pending
        for node, grad in self.roots:
            if self.useful is None or node in self.useful:
                self._send(node, grad, False)
        while heap:
            node = heappop(heap)[1]
            grad = pending.pop(node)
            if type(grad) is PartialGrad and not self._takes_partial(node, grad):
                grad = _receive("conform", node, PartialGrad.dense, grad)
                self.shared.discard(node)
            if self.targets is not None:
                self._visit_for_targets(node, grad)
                continue
            if node.hooks:
                grad = _receive("hook", node, self._run_hooks, node, grad)
            if type(node) is OpNode:
                self._differentiate(node, grad, node.wanted)
            elif type(node) is LeafNode:
                if in_use:
                    _receive("accumulate", node, add_to_leaf, node, grad, node not in self.shared)
                else:
                    add_to_leaf(node, grad, node not in self.shared)
                for hook in node.reduce_hooks:
                    hook()
            elif type(node) is OutputNode:
                self._join(node, grad)

    def _takes_partial(self, node: Node, grad: PartialGrad) -> bool:
        is_seen = node.hooks or (self.targets is not None and node in self.targets)
        if is_seen or grad.start is not None or len(grad.pieces) > 1:
            return False
        return node.op.takes_partial if type(node) is OpNode else type(node) is LeafNode

    def _visit_for_targets(self, node: Node, grad: Any) -> None:
        assert self.targets is not None
        assert self.useful is not None
        if node.hooks and type(node) is not LeafNode:
            grad = _receive("hook", node, self._run_hooks, node, grad)
        if node in self.targets:
            alone = node not in self.shared and not node.edges and grad._layout.contiguous
            self.found[node] = grad if alone else duplicate(grad)
        wanted = tuple([edge in self.useful for edge in node.edges])
        if any(wanted):
            if type(node) is OpNode:
                self._differentiate(node, grad, wanted)
            elif type(node) is OutputNode:
                self._join(node, grad)

    def _differentiate(self, node: OpNode, grad: Any, wanted: tuple[bool, ...]) -> None:
        op, saved, grads, consumed = node.op, node.saved, None, False
        if in_use:
            grads = intercept("backward", self._by_rule, node, grad, wanted)
        elif op.shortcuts and wanted is node.wanted and saved is not None and not self.create_graph:
            shortcut = op.shortcuts.get((wanted, grad._layout))
            if shortcut is not None and not (snapshots and node.saved_a_snapshot()):
                grads = shortcut(grad, saved, node.scalars)
        elif op.backward_in_place and self._may_overwrite(node, grad):
            grads = op.backward_in_place(grad, wanted, node.restore(False) if saved else {})
            consumed = grads is not None
        if grads is None:
            restored = {} if saved == [] else node.restore(self.create_graph)
            grads = op.backward(grad, wanted, restored, node.scalars)
        if not (self.retain_graph or op.outlasts_passes):
            node.saved = None
        if type(grad) is dict:
            all_shared, storage = op.shares_grads or _passes_on(grad.values(), grads), None
        else:
            all_shared, storage = op.shares_grads, None if consumed else grad._storage
        position = -1  # zip and enumerate would add a tenth to a small op's backward time
        for edge in node.edges:
            position += 1
            if edge is not None and wanted[position] and (part := grads[position]) is not None:
                given, due = part._layout, edge.layout
                if given is not due:
                    if in_use:
                        part = _receive("conform", edge, conform_any, part, due)
                    elif not (
                        given.shape == due.shape
                        and given.dtype is due.dtype
                        and given.device is due.device
                    ):
                        part = conform_any(part, due)
                ours = not all_shared and (
                    part._storage is not storage
                    # A view of the incoming gradient is handed on only if it has one heir.
                    or (node not in self.shared and wanted.count(True) == 1)
                )
                self._send(edge, part, ours)

    def _may_overwrite(self, node: OpNode, grad: Tensor) -> bool:
        alone = node not in self.shared and type(grad) is Tensor and grad._layout.contiguous
        return alone and node.saved is not None and not self.create_graph

    def _by_rule(self, node: OpNode, grad: Any, wanted: tuple[bool, ...]) -> Grads:
        restored = {} if node.saved == [] else node.restore(self.create_graph)
        return node.op.backward(grad, wanted, restored, node.scalars)

    def _send(self, node: Node, grad: Tensor | PartialGrad, ours: bool) -> None:
        if node not in self.pending:
            self.pending[node] = grad
            turn = self.turns.get(node, node.trace_id) if self.turns else node.trace_id
            heappush(self.heap, (-turn, node))
            if not ours:
                self.shared.add(node)
        else:
            total = self.pending[node]
            if in_use:
                total_is_ours = node not in self.shared
                total = _receive("accumulate", node, accumulate, total, grad, total_is_ours, ours)
            else:
                total = accumulate(total, grad, node not in self.shared, ours)
            self.pending[node] = total
            self.shared.discard(node)

    def _join(self, node: OutputNode, grad: Tensor) -> None:
        (source,) = node.edges
        assert source is not None
        if source not in self.pending:
            self.pending[source] = {}
            heappush(self.heap, (-source.trace_id, source))
        grads = self.pending[source]
        total = grads.get(node.position)
        if total is not None:
            grad = _receive("accumulate", node, accumulate, total, grad, False, False)
        grads[node.position] = grad

    def _run_hooks(self, node: Node, grad: Tensor) -> Tensor:
        assert node.hooks is not None
        if node in self.shared or not grad._layout.contiguous:
            grad = duplicate(grad)  # a hook may write to what it is given
        self.shared.add(node)
        for hook in list(node.hooks.values()):
            result = hook(grad)
            if result is not None:
                grad = _checked_replacement(result, grad)
        return grad


def _receive(stage: Stage, node: Node, work: Callable[..., Any], *args: Any) -> Any:
    """``work(*args)``, in sight of any observer. The hot paths spell out the test."""
    if in_use:
        return intercept("receive", lambda stage, node, args: work(*args), stage, node, args)
    return work(*args)


def _passes_on(incoming: Iterable[Tensor], outgoing: Grads) -> bool:
    """Whether some outgoing gradient shares memory with another gradient."""
    storages = [grad._storage for grad in (*incoming, *outgoing) if grad is not None]
    return len(set(storages)) < len(storages)


def _checked_replacement(result: object, grad: Tensor) -> Tensor:
    if not isinstance(result, Tensor):
        raise TypeError(f"backward: a hook must return a Tensor or None, got {result!r:.60}")
    for feature in ("shape", "dtype", "device"):
        old, new = getattr(grad._layout, feature), getattr(result._layout, feature)
        if new != old:
            raise ValueError(f"backward: a hook changed a gradient's {feature} from {old} to {new}")
    return result


def reachable(roots: Iterable[Node], cut: Collection[Node], oldest: float = 0) -> list[Node]:
    """In ascending trace id, from ``oldest`` on."""
    seen = set(roots)
    waiting = list(seen)
    while waiting:
        for edge in waiting.pop().edges:
            if (
                edge is not None
                and edge not in seen
                and edge not in cut
                and edge.trace_id >= oldest
            ):
                seen.add(edge)
                waiting.append(edge)
    return sorted(seen, key=lambda node: node.trace_id)


def _leading_to(targets: Collection[Node], nodes: list[Node], cut: Collection[Node]) -> set[Node]:
    useful: set[Node] = set()
    for node in nodes:
        if node not in cut and (node in targets or not useful.isdisjoint(node.edges)):
            useful.add(node)
    return useful


def _leaf_turns(nodes: list[Node]) -> dict[Node, float]:
    """Each leaf's turn comes straight after that of the earliest op that used it."""
    turns: dict[Node, float] = {}
    for node in nodes:
        for position, edge in enumerate(node.edges, start=1):
            if type(edge) is LeafNode:
                turns.setdefault(edge, node.trace_id - position / (len(node.edges) + 1))
    return turns
