"""Matrix products."""

from __future__ import annotations

from typing import Any

import numpy as np

from numbagrad.core.host import from_host
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.classes import HALF
from numbagrad.dispatch.definition import Shortcut
from numbagrad.dispatch.keywords import BINARY, OUT, UNARY
from numbagrad.dispatch.operators import attach_operator
from numbagrad.dispatch.registry import op
from numbagrad.primitives.matmul import PRODUCTS, product
from numbagrad.primitives.pointwise import NUMBER, Pointwise

_PLAIN = Shortcut(PRODUCTS, 2)


@op("tensor.linalg", method=True, keywords=BINARY, autocast=HALF, shortcut=_PLAIN, pointwise=False)
def matmul(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
) -> Tensor:
    """The product over the last two axes, either pair transposed first; the others broadcast.

    A vector on the left is a row, on the right a column, and that axis is left out of the result.
    """
    return product(x, y, None, bool(transpose_x), bool(transpose_y))


def _operator(x: Any, y: Any) -> Tensor:
    """Like the other operators, ``@`` takes a NumPy array on either side."""
    if isinstance(x, np.ndarray):
        x = from_host(x, None, y._layout.device)
    elif isinstance(y, np.ndarray):
        y = from_host(y, None, x._layout.device)
    return matmul(x, y)


_operator.__name__ = "matmul"  # for its errors
attach_operator("matmul", _operator, PRODUCTS)


@op("tensor.math", method=True, keywords=OUT, autocast=HALF, replays=True)
def mm(input: Tensor, mat2: Tensor, name: str | None = None) -> Tensor:
    """``input @ mat2``"""
    return product(input, mat2)


@op("tensor.linalg", method=True, keywords=UNARY | {"mat2": "y"}, replays=True)
def bmm(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """``[B, M, K] @ [B, K, N]``, without broadcasting."""
    if x.ndim != 3 or y.ndim != 3 or x.shape[0] != y.shape[0]:
        raise ValueError(f"expected shapes [B, M, K] and [B, K, N], got {x.shape} and {y.shape}")
    return product(x, y)


@op("tensor.linalg", method=True, keywords=UNARY, replays=True)
def mv(x: Tensor, vec: Tensor, name: str | None = None) -> Tensor:
    """A matrix times a vector."""
    if x.ndim != 2 or vec.ndim != 1:
        raise ValueError(f"expected a matrix and a vector, got shapes {x.shape} and {vec.shape}")
    return product(x, vec)


_terms = Pointwise("dot", lambda x, y: x * y, NUMBER)


@op("tensor.linalg", method=True, keywords=BINARY | {"tensor": "y"}, replays=True)
def dot(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The inner product of two vectors, or of each pair of rows of two matrices."""
    if x._layout.shape != y._layout.shape or x.ndim not in (1, 2):
        raise ValueError(f"expected vectors or matrices of one shape, got {x.shape} and {y.shape}")
    return _terms.summed(x, y, axes=[x.ndim - 1])


@op("nn.functional.common", keywords=UNARY, autocast=HALF, replays=True)
def linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None
) -> Tensor:
    """``x @ weight + bias`` in one kernel, with ``weight`` of shape ``[in, out]``."""
    if len(weight._layout.shape) != 2:
        raise ValueError(f"weight must have shape [in, out], got {weight.shape}")
    if bias is None or (bias._layout.contiguous and bias._layout.shape == weight._layout.shape[1:]):
        return product(x, weight, bias)
    return product(x, weight) + bias
