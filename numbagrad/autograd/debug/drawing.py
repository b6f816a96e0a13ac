"""The grad graph as Graphviz's DOT text, and as a picture where its ``dot`` program is found."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numbagrad.autograd.backward_mode import TensorOrMany, as_tensors
from numbagrad.autograd.engine import reachable
from numbagrad.autograd.tracking import node_of
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.nodes import LeafNode, Node, OpNode, OutputNode

_LONGEST_NAME = 200
_MOST_NODES_INLINE = 2000  # the time of Graphviz's layout grows faster than the graph
_TEXT_SUFFIXES = (".dot", ".gv")
_PICTURE_SUFFIXES = (".svg", ".png", ".pdf")

# In a quoted label, Graphviz reads backslash codes such as \N, and entities such as &lt;.
_ESCAPES = {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"}


class Drawing:
    """A picture of a grad graph, which Jupyter shows inline. ``source`` is its DOT text."""

    def __init__(self, source: str, nodes: int) -> None:
        self.source, self._nodes = source, nodes

    def __str__(self) -> str:
        return self.source

    def __repr__(self) -> str:
        return f"<a grad graph of {self._nodes} nodes; see .source and .save(path)>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the text (.dot or .gv), or through Graphviz a picture (.svg, .png or .pdf)."""
        suffix = Path(path).suffix.lower()
        if suffix not in _TEXT_SUFFIXES + _PICTURE_SUFFIXES:
            known = ", ".join(_TEXT_SUFFIXES + _PICTURE_SUFFIXES)
            raise ValueError(f"save: the path must end in one of {known}; got {os.fspath(path)!r}")
        content = self.source.encode() if suffix in _TEXT_SUFFIXES else self._rendered(suffix[1:])
        Path(path).write_bytes(content)

    def _rendered(self, format: str) -> bytes:
        import shutil
        import subprocess

        program = shutil.which("dot")
        if program is None:
            raise RuntimeError(
                "A picture needs Graphviz's dot program, which is not on the PATH. Install it "
                "(apt install graphviz, or brew install graphviz), or save the text as a .dot file."
            )
        command = [program, f"-T{format}"]
        done = subprocess.run(command, input=self.source.encode(), capture_output=True)
        if done.returncode:
            raise RuntimeError(f"Graphviz failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        if self._nodes > _MOST_NODES_INLINE:
            return {"text/plain": f"{self!r}\nIt is too large to show here."}
        try:
            return {"image/svg+xml": self._rendered("svg").decode(), "text/plain": repr(self)}
        except (RuntimeError, OSError) as error:
            return {"text/plain": f"{error}\n\n{self.source}"}


def draw(outputs: TensorOrMany, names: Any = None) -> Drawing:
    """The graph behind ``outputs``, with each node's op, trace id, dtype and shape.

    Tensors show their ``name`` if they were given one, as parameters are. ``names`` overrides
    that: a dict from names to tensors, or a ``Layer``, for the paths of its parameters.
    """
    roots = {node_of(x) for x in as_tensors("draw", "outputs", outputs)}
    if None in roots or not roots:
        raise ValueError("draw: each output must have a graph; one has stop_gradient=True")
    labels = _names_by_node(names)
    nodes = reachable((root for root in roots if root is not None), ())
    lines = ["digraph {", '  node [shape=box, style=filled, fontname="monospace", fontsize=10];']
    for node in nodes:
        colour = "#cfe2f3" if type(node) is LeafNode else "#d9ead3" if node in roots else "white"
        label = _quoted("\n".join(_caption(node, labels.get(node, node.name))))
        lines.append(f'  {node.trace_id} [label={label}, fillcolor="{colour}"];')
        lines += [f"  {edge.trace_id} -> {node.trace_id};" for edge in node.edges if edge]
    return Drawing("\n".join([*lines, "}", ""]), len(nodes))


def _names_by_node(names: Any) -> dict[Node | None, str]:
    if hasattr(names, "named_parameters"):
        names = dict(names.named_parameters())
    if not isinstance(names, Mapping | None):
        raise TypeError(f"draw: names must be a dict or a Layer, got {type(names).__name__}")
    for x in (names or {}).values():
        if not isinstance(x, Tensor):
            raise TypeError(f"draw: names must hold Tensors, got {type(x).__name__}")
    return {node_of(x): name for name, x in (names or {}).items()}


def _caption(node: Node, name: object) -> list[str]:
    kind = "leaf"
    if isinstance(node, OpNode):
        kind = node.op.name
    elif isinstance(node, OutputNode):
        kind = f"output {node.position}"
    lines = [] if name is None else [str(name)]
    lines.append(f"{kind} #{node.trace_id}")
    if not getattr(node, "has_outputs", False):
        lines.append(f"{node.layout.dtype.name} {list(node.layout.shape)}")
    return [line if len(line) <= _LONGEST_NAME else f"{line[:_LONGEST_NAME]}..." for line in lines]


def _quoted(text: str) -> str:
    # An SVG file cannot hold control characters, so they are spelled as in Python.
    shown = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    return '"' + "".join(_ESCAPES.get(c, c) for c in shown) + '"'
