"""Products that are composed from matmul and multiplication."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from numbagrad.backend.expr import conj
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import (
    as_axes,
    as_int,
    as_ints,
    as_number,
    as_tensor_list,
    check_broadcasts_to,
)
from numbagrad.dispatch.classes import HALF
from numbagrad.dispatch.keywords import BINARY, DIM, OUT, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import dispatch
from numbagrad.ops.linalg.matmul import bmm
from numbagrad.primitives.inplace import by_copy
from numbagrad.primitives.linalg.cross import Cross
from numbagrad.primitives.linalg.matrices import FRACTIONAL, promoted, transposed
from numbagrad.primitives.matmul import product
from numbagrad.primitives.pointwise import NUMBER, Pointwise, admit
from numbagrad.primitives.views import in_shape, permuted, reshaped


@op("tensor.linalg", method=True, replays=True)
def matrix_transpose(x: Tensor, name: str | None = None) -> Tensor:
    """A view with the last two axes swapped."""
    if x.ndim < 2:
        raise ValueError(f"expected at least two axes, got shape {x.shape}")
    return transposed(x)


_weighted = Pointwise("addmm", lambda x, y, beta, alpha: beta * x + alpha * y)


def _add_scaled(input: Tensor, term: Tensor, beta: complex, alpha: complex) -> Tensor:
    admit(FRACTIONAL, term.dtype)
    check_broadcasts_to(input._layout.shape, term._layout.shape)
    return _weighted(input, term, as_number("beta", beta), as_number("alpha", alpha))


@op("tensor.math", method=True, inplace=by_copy, keywords=OUT | {"mat2": "y"}, replays=True)
def addmm(
    input: Tensor,
    x: Tensor,
    y: Tensor,
    beta: float = 1.0,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """``beta * input + alpha * (x @ y)`` for two matrices; ``input`` broadcasts."""
    if x.ndim != 2 or y.ndim != 2:
        raise ValueError(f"expected two matrices, got shapes {x.shape} and {y.shape}")
    return _add_scaled(input, product(x, y), beta, alpha)


@op("tensor.math", method=True, inplace=by_copy, keywords=OUT, replays=True)
def baddbmm(
    input: Tensor,
    x: Tensor,
    y: Tensor,
    beta: float = 1.0,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """``beta * input + alpha * bmm(x, y)``. A 2-d ``input`` has a row for each matrix."""
    return _add_scaled(input.unsqueeze(1) if input.ndim == 2 else input, bmm(x, y), beta, alpha)


@op("tensor.math", method=True, keywords=BINARY, autocast=HALF, replays=True)
def inner(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The sums of products along the last axes, for all other positions in ``x`` and in ``y``.

    If either has just one element, it is ``x * y``.
    """
    if x.size == 1 or y.size == 1:
        return x * y
    if x.shape[-1] != y.shape[-1]:
        raise ValueError(f"the last sizes differ in shapes {x.shape} and {y.shape}")
    return tensordot(x, y, [[-1], [-1]])


@op("tensor.math", method=["outer"], aliases=["ger"], keywords=UNARY | {"vec2": "y"}, replays=True)
def outer(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The matrix of ``x[i] * y[j]``, with both flattened."""
    return reshaped(x, (x.size, 1)) * in_shape(y, (y.size,))


@op("tensor.math", method=True, keywords=BINARY, replays=True)
def kron(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The Kronecker product: ``x`` with a scaled copy of ``y`` in place of each element."""
    pairs = [*itertools.zip_longest(x.shape[::-1], y.shape[::-1], fillvalue=1)][::-1]
    blocks = reshaped(x, tuple(size for a, _ in pairs for size in (a, 1)))
    within = reshaped(y, tuple(size for _, b in pairs for size in (1, b)))
    return reshaped(blocks * within, tuple(a * b for a, b in pairs))


@op("tensor.linalg", method=True, keywords=BINARY | DIM, replays=True)
def cross(x: Tensor, y: Tensor, axis: int | None = 9, name: str | None = None) -> Tensor:
    """The cross product along an axis of size 3. The default, 9, stands for the first such axis."""
    along = None if axis in (None, 9) else as_int("axis", axis)
    result: Tensor = dispatch(Cross, promoted(x, y), along)
    return result


_conjugate_terms = Pointwise("vecdot", lambda x, y: conj(x) * y, NUMBER)


@op("tensor.linalg", method=True, keywords=DIM | OUT, replays=True)
def vecdot(x: Tensor, y: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """The sum of ``conj(x) * y`` along an axis."""
    return _conjugate_terms.summed(x, y, axes=as_axes(axis, max(x.ndim, y.ndim)))


def _paired_axes(axes: Any, x: Tensor, y: Tensor) -> tuple[Sequence[int], Sequence[int]]:
    given = axes.tolist() if hasattr(axes, "tolist") else axes
    if not isinstance(given, list | tuple):
        (count,) = as_ints("axes", given)
        if not 0 <= count <= min(x.ndim, y.ndim):
            raise ValueError(f"cannot contract {count} axes of shapes {x.shape} and {y.shape}")
        return range(x.ndim - count, x.ndim), range(count)
    nested = any(isinstance(each, list | tuple) or getattr(each, "ndim", 0) for each in given)
    first, second = (
        as_ints("axes", each) for each in ([*given, ()][:2] if nested else (given, ()))
    )
    first, second = first + second[len(first) :], second + first[len(second) :]
    if len(first) > min(x.ndim, y.ndim):
        raise ValueError(f"cannot contract {len(first)} axes of shapes {x.shape} and {y.shape}")
    return as_axes(first, x.ndim), as_axes(second, y.ndim)


def _contracts(x: Any = None, y: Any = None, axes: Any = 2, *_: Any, **__: Any) -> bool:
    """With no axes it is an outer product, which half precision would only round."""
    return not (isinstance(axes, int) and axes == 0)


@op(
    "tensor.manipulation",
    method=True,
    keywords=OUT | {"dims": "axes"},
    autocast=HALF.only_if(_contracts),
    replays=True,
)
def tensordot(x: Tensor, y: Tensor, axes: Any = 2, name: str | None = None) -> Tensor:
    """The sum of products over pairs of axes. The others remain, first those of ``x``.

    ``axes`` is a count of the last axes of ``x`` and the first of ``y``; or a list for both; or a
    list for each, of which the shorter is completed from the longer. Axes of size 1 broadcast.
    """
    of_x, of_y = _paired_axes(axes, x, y)
    x, y = promoted(x, y)
    for i, j in zip(of_x, of_y, strict=True):
        if x.shape[i] != y.shape[j] and 1 not in (x.shape[i], y.shape[j]):
            raise ValueError(f"axis {i} of shape {x.shape} does not match axis {j} of {y.shape}")
        if x.shape[i] == 1 != y.shape[j]:
            y = y.sum(j, y.dtype, keepdim=True)
        elif y.shape[j] == 1 != x.shape[i]:
            x = x.sum(i, x.dtype, keepdim=True)

    def as_rows(v: Tensor, summed: Sequence[int]) -> tuple[Tensor, list[int]]:
        order = [*(axis for axis in range(v.ndim) if axis not in summed), *summed]
        v = v if order == sorted(order) else permuted(v, order)
        kept, inside = v.shape[: v.ndim - len(summed)], v.shape[v.ndim - len(summed) :]
        return in_shape(v, (math.prod(kept), math.prod(inside))), kept

    (left, rows), (right, columns) = as_rows(x, of_x), as_rows(y, of_y)
    return in_shape(product(left, right, flip_y=True), (*rows, *columns))


def _best_splits(sizes: Sequence[int]) -> dict[tuple[int, int], int]:
    """For each run of matrices in a chain with these sizes, where its last product falls."""
    costs, splits = {(at, at + 1): 0 for at in range(len(sizes) - 1)}, {}
    for length in range(2, len(sizes)):
        for start in range(len(sizes) - length):
            stop = start + length
            costs[start, stop], splits[start, stop] = min(
                (costs[start, at] + costs[at, stop] + sizes[start] * sizes[at] * sizes[stop], at)
                for at in range(start + 1, stop)
            )
    return splits


@op("linalg", method=True, keywords=OUT | {"tensors": "x"}, replays=True)
def multi_dot(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """The product of a chain of matrices, in the cheapest order. Either end may be a vector."""
    chain = as_tensor_list("x", x)
    ranks = [each.ndim for each in chain]
    if len(chain) < 2 or {*ranks[1:-1]} - {2} or {*ranks} - {1, 2}:
        raise ValueError(f"expected two or more matrices, got shapes {[v.shape for v in chain]}")
    splits = _best_splits(
        [
            math.prod(chain[0].shape[:-1]),
            *(each.shape[0] for each in chain[1:]),
            math.prod(chain[-1].shape[1:]),
        ]
    )

    def multiplied(start: int, stop: int) -> Tensor:
        at = splits.get((start, stop))
        return chain[start] if at is None else product(multiplied(start, at), multiplied(at, stop))

    return multiplied(0, len(chain))
