"""Hierarchical sigmoid loss: a class is a path of binary decisions through a tree."""

from __future__ import annotations

from numbagrad.backend import maths
from numbagrad.backend.dtypes import Kind, int64
from numbagrad.backend.expr import Expr, where
from numbagrad.core.dtype import result_type
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int
from numbagrad.dispatch.classes import FLOAT32
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import on_one_place
from numbagrad.primitives.counting import positions
from numbagrad.primitives.index_checks import checked_index
from numbagrad.primitives.nn.bags import dot_rows
from numbagrad.primitives.nn.embedding import look_up
from numbagrad.primitives.pointwise import FLOATING, Pointwise, admit
from numbagrad.primitives.views import reshaped


def _default_node(label: Expr, step: Expr, classes: Expr, none: Expr) -> Expr:
    parent = (label + classes) >> (step + 1)
    return where(parent > 0, parent - 1, none)


def _decision(node: Expr, none: Expr, bit: Expr, score: Expr, bias: Expr | float = 0.0) -> Expr:
    z = score + bias  # softplus(z) - bit * z, in a form that does not cancel
    return where(node == none, 0, maths.softplus(where(bit != 0, -z, z)))


_nodes = Pointwise("hsigmoid_loss", _default_node)
_bits = Pointwise("hsigmoid_loss", lambda label, step, classes: ((label + classes) >> step) & 1)
_decisions = Pointwise("hsigmoid_loss", _decision, FLOATING, raw=3)


def _default_paths(label: Tensor, count: int, classes: int, height: int) -> tuple[Tensor, Tensor]:
    if not 2 <= classes <= height + 1:
        raise ValueError(
            f"num_classes must be from 2 to {height + 1}, for {height} nodes; got {classes}"
        )
    if label._layout.shape not in ((count,), (count, 1)):
        raise ValueError(f"label must have shape [{count}] or [{count}, 1], got {label.shape}")
    labels = reshaped(checked_index(label, classes, wrap=False), (count, 1))
    steps = positions(labels, ((classes - 1).bit_length(),))
    return _nodes(labels, steps, classes, height), _bits(labels, steps, classes)


def _custom_paths(table: Tensor, code: Tensor, count: int, height: int) -> tuple[Tensor, Tensor]:
    shape = table._layout.shape
    if len(shape) != 2 or shape[0] != count or code._layout.shape != shape:
        raise ValueError(
            f"paths and codes must both have shape [{count}, L], got {table.shape} and {code.shape}"
        )
    if not table.is_integer() or code.dtype.kind > Kind.INTEGER:
        raise TypeError(
            f"paths and codes must hold integers, got {table.dtype.name} and {code.dtype.name}"
        )
    if not table.size:
        return table.astype(int64), code
    steps = positions(table, shape[1:])
    on_path = steps < (table < 0).where(steps, shape[1]).min(1, keepdim=True)
    nodes = checked_index(on_path.where(table, 0), height, wrap=False)
    if (on_path & (code != 0) & (code != 1)).any():
        raise ValueError("path_code must hold only 0 and 1 along each path")
    return on_path.where(nodes, height), code


@op("nn.functional.loss", autocast=FLOAT32)
def hsigmoid_loss(
    input: Tensor,
    label: Tensor,
    num_classes: int,
    weight: Tensor,
    bias: Tensor | None = None,
    path_table: Tensor | None = None,
    path_code: Tensor | None = None,
    is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Each sample's negative log-probability of its path, as ``[N, 1]``.

    At each node on the path the bit is 1 with probability ``sigmoid(input @ weight[node] +
    bias[node])``. By default the tree is the complete binary one over ``num_classes``, and
    ``label`` picks the leaf. Otherwise each row of ``path_table`` lists the nodes, up to the first
    negative entry, and ``path_code`` the bits. With ``is_sparse`` the gradient of ``weight`` holds
    only the rows used.
    """
    if input.ndim != 2 or weight.ndim != 2 or input._layout.shape[1] != weight._layout.shape[1]:
        raise ValueError(
            f"expected input [N, D] and weight [C, D], got {input.shape} and {weight.shape}"
        )
    count, height = input._layout.shape[0], weight._layout.shape[0]
    if bias is not None and bias._layout.shape not in ((height,), (height, 1)):
        raise ValueError(f"bias must have shape [{height}, 1], got {bias.shape}")
    if path_table is not None and path_code is not None:
        on_one_place((input, path_table, path_code))
        nodes, bits = _custom_paths(path_table, path_code, count, height)
    elif path_table is None and path_code is None:
        nodes, bits = _default_paths(label, count, as_int("num_classes", num_classes), height)
    else:
        raise ValueError("path_table and path_code must be given together")

    terms = [dot_rows("hsigmoid_loss", input, weight, nodes, is_sparse)]
    dtype = result_type([input._layout, weight._layout])
    if bias is not None:
        offsets = look_up("hsigmoid_loss", reshaped(bias, (height, 1)), nodes, False, padded=True)
        terms.append(reshaped(offsets, nodes._layout.shape))
    # Paths are too short to fill vectors, as they would have to in a fused sum.
    losses = _decisions(nodes, height, bits, *terms).sum(1, keepdim=True)
    return losses.astype(admit(FLOATING, dtype))
