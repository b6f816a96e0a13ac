"""For observers: where an op was called, and which nodes that call recorded."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterable
from typing import Any, NamedTuple

from numbagrad.autograd.selected_rows import selected_rows_of
from numbagrad.core.nests import leaves
from numbagrad.core.tensor import Tensor, base_of
from numbagrad.dispatch.nodes import LeafNode, Node, OpNode, OutputNode
from numbagrad.dispatch.partial import PartialGrad

_NOT_THE_USERS = frozenset({"numbagrad", "contextlib", "functools", "runpy"})
_FRAMES = 8


class Origin(NamedTuple):
    """One call of an op. All the nodes of a composite hold the same object."""

    name: str
    stack: tuple[tuple[str, int, str], ...] = ()  # file, line and function; the innermost first
    layer: str | None = None  # the innermost built-in layer between that line and the op

    def listing(self) -> str:
        """The stack as a traceback shows it."""
        frames = [traceback.FrameSummary(*frame) for frame in reversed(self.stack)]
        return "".join(traceback.format_list(frames)).rstrip("\n")


def called_here(name: str) -> Origin:
    """An origin with the innermost frames that are not ours."""
    found: list[tuple[str, int, str]] = []
    layer = None
    for frame, line in traceback.walk_stack(sys._getframe()):
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in _NOT_THE_USERS:
            found.append((frame.f_code.co_filename, line, frame.f_code.co_name))
            if len(found) == _FRAMES:
                break
        elif not found and not layer and frame.f_code.co_name == "forward":
            full_name = getattr(frame.f_locals.get("self"), "full_name", None)
            layer = full_name and full_name()
    return Origin(name, tuple(found), layer)


def values_in(given: Any) -> list[Tensor]:
    """Each tensor; of a sparse or partial gradient its values, since the whole is not made yet."""
    tensors = []
    for x in leaves(given, depth=4):
        if isinstance(x, Tensor):
            tensors.append(x if (sparse := selected_rows_of(x)) is None else sparse.value)
        elif isinstance(x, PartialGrad):
            tensors.append(x.pieces[-1][1])  # the others were seen when they came
    return tensors


def mark(tensors: Iterable[Tensor], origin: Origin, since: int) -> None:
    """Give ``origin`` to the nodes behind ``tensors`` whose trace ids are above ``since``."""
    waiting = [each._edge for x in tensors for each in (x, base_of(x))]
    given_out, seen = set(waiting), set()
    while waiting:
        node = waiting.pop()
        if node is None or node.trace_id <= since or node in seen or type(node) is LeafNode:
            continue
        seen.add(node)
        if node.origin is None or origin.stack:  # of two observers, the better informed wins
            node.origin, node.is_internal = origin, node not in given_out
        waiting += node.edges


def origin_of(node: Node) -> Origin:
    """Without a mark, all that is known is the name of the planned op."""
    if node.origin is not None:
        marked: Origin = node.origin
        return marked
    source = node.edges[0] if type(node) is OutputNode else node
    return Origin(source.op.name if isinstance(source, OpNode) else "leaf")
