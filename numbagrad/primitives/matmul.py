"""The matrix product, with a bias, and with either operand transposed."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from numbagrad.backend import dtypes
from numbagrad.backend.layout import Layout, Shape, merge_axes
from numbagrad.core.maps import copy_of, filled
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import broadcast_shapes
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import Plans, dispatch, keep, on_one_place, run
from numbagrad.primitives.views import permuted, reshaped


def _flipped(x: Layout, flip: bool) -> Layout:
    rank = len(x.shape)
    return x.permuted([*range(rank - 2), rank - 1, rank - 2]) if flip else x


def _as_rows(x: Layout) -> Layout | None:
    """All the rows of its matrices as one matrix, if they lie evenly."""
    sizes, (strides,) = merge_axes(x.shape[:-1], [x.strides[:-1]])
    return x.strided((*sizes, x.shape[-1]), (*strides, x.strides[-1])) if len(sizes) == 1 else None


def _folded_axes(operand: Shape, batch: Shape, factors: int) -> tuple[int, ...]:
    """The batch axes that repeat an operand, if a gradient for each sample would be large.

    ``factors`` counts the elements of that gradient's two factors, without their own repeats.
    """
    *own, rows, columns = (1,) * (len(batch) + 2 - len(operand)) + operand
    if math.prod(batch) * rows * columns <= factors:
        return ()
    return tuple(axis for axis, size in enumerate(batch) if size != own[axis])


def _folded(x: Tensor, axes: tuple[int, ...], rank: int, depth_is_last: bool) -> Tensor:
    """With ``rank`` axes, of which the given ones are moved into the depth, and that last."""
    shape = (1,) * (rank - x.ndim) + x._layout.shape
    kept = [axis for axis in range(rank - 2) if axis not in axes]
    side, depth = (rank - 2, rank - 1) if depth_is_last else (rank - 1, rank - 2)
    sizes = [shape[axis] for axis in (*kept, side)]
    moved = permuted(reshaped(x, shape), [*kept, side, *axes, depth])
    return reshaped(moved, (*sizes, math.prod(shape[axis] for axis in (*axes, depth))))


def _as_vector(grad: Tensor, size: int) -> Tensor:
    """From the gradient of a row or a column, which may have one for each matrix of a batch."""
    if len(grad._layout.shape) == 2:
        return reshaped(grad, (size,))
    return reshaped(grad, (math.prod(grad._layout.shape[:-2]), size)).sum(0)


class _Matmul(Op):
    """Of two tensors, perhaps plus a bias; all of one dtype. A vector is not flipped."""

    name = "matmul"
    plan_bytes = 3000

    def __init__(
        self, flip_x: bool, flip_y: bool, x: Layout, y: Layout, bias: Layout | None = None
    ) -> None:
        self.flip_x, self.flip_y, self.given = flip_x, flip_y, (x.shape, y.shape)
        is_row, is_column = len(x.shape) == 1, len(y.shape) == 1
        x = x.strided((1, x.size), (0, *x.strides)) if is_row else x
        y = y.strided((y.size, 1), (*y.strides, 0)) if is_column else y
        a, b = _flipped(x, flip_x), _flipped(y, flip_y)
        batch, rows, columns = (
            broadcast_shapes([a.shape[:-2], b.shape[:-2]]),
            a.shape[-2],
            b.shape[-1],
        )
        self.shapes = x.shape, y.shape, (*batch, rows, columns)  # as matrices
        self.has_vector = is_row or is_column
        self.output = x.dense((*batch, *[rows][is_row:], *[columns][is_column:]))
        if bias is not None and bias.shape != (columns,):
            raise ValueError(f"the bias must have shape [{columns}], got {list(bias.shape)}")
        # Against one matrix, a batch is just more rows; its gradient then needs no sum either.
        self.rows = _as_rows(a) if batch and len(b.shape) == 2 and not flip_x else None
        self.folded: tuple[Shape, Shape] = (), ()
        if self.rows:
            a = self.rows
        elif batch:
            self.folded = (
                _folded_axes(a.shape, batch, self.output.size + b.size),
                _folded_axes(b.shape, batch, self.output.size + a.size),
            )
            a, b = (each.broadcast_to((*batch, *each.shape[-2:])) for each in (a, b))
        if a.shape[-1] and self.output.size:
            kernel = x.device.plan_matmul(x.dense((*a.shape[:-1], columns)), a, b, bias)
            self.launches(kernel, [self.output], 2 if bias is None else 3)

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        """When there is nothing to multiply."""
        return copy_of(inputs[2], self.output) if len(inputs) == 3 else filled(self.output, 0)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1,) * wanted[0] + (0,) * wanted[1]

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        if grad.is_complex():
            saved = {position: x.conj() for position, x in saved.items()}
        if not self.has_vector:
            return *self._of_matrices(grad, wanted, saved), grad
        grad = reshaped(grad, self.shapes[2])
        saved = {position: reshaped(x, self.shapes[position]) for position, x in saved.items()}
        pairs = zip(self._of_matrices(grad, wanted, saved), self.given, strict=True)
        return *(
            x if x is None or len(shape) > 1 else _as_vector(x, *shape) for x, shape in pairs
        ), grad

    def _of_matrices(self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor]) -> list[Any]:
        flip_x, flip_y, for_x, for_y = self.flip_x, self.flip_y, None, None
        if wanted[0] and flip_x:
            for_x = self._gradient(0, saved[1], grad, flip_y, True)
        elif wanted[0]:
            for_x = self._gradient(0, grad, saved[1], False, not flip_y)
        if wanted[1] and self.rows:
            rows, depth = self.rows.shape
            pair = reshaped(saved[0], (rows, depth)), reshaped(grad, (rows, grad._layout.shape[-1]))
            for_y = dispatch(_Matmul, pair[::-1] if flip_y else pair, True, False)
        elif wanted[1] and flip_y:
            for_y = self._gradient(1, grad, saved[0], True, flip_x)
        elif wanted[1]:
            for_y = self._gradient(1, saved[0], grad, not flip_x, False)
        return [for_x, for_y]

    def _gradient(self, position: int, a: Tensor, b: Tensor, flip_a: bool, flip_b: bool) -> Any:
        """An operand's. A sum over the samples that share it is part of the product's own sum."""
        axes = self.folded[position]
        if not axes:
            return dispatch(_Matmul, (a, b), flip_a, flip_b)
        rank = len(self.shapes[2])
        factors = _folded(a, axes, rank, not flip_a), _folded(b, axes, rank, flip_b)
        return reshaped(dispatch(_Matmul, factors, False, True), self.shapes[position])


# Of the products whose operands need no preparing. Without a bias or a flip, by the two layouts.
PRODUCTS: Plans = {}


def product(
    x: Tensor, y: Tensor, bias: Tensor | None = None, flip_x: bool = False, flip_y: bool = False
) -> Tensor:
    """``matmul``, plus a contiguous ``bias`` with one value for each column."""
    key: tuple[Any, ...] = x._layout, y._layout
    given = (x, y) if bias is None else (x, y, bias)
    if flip_x or flip_y or bias is not None:
        key += given[-1]._layout, len(given), flip_x, flip_y
    if (op := PRODUCTS.get(key)) is not None:
        return run(op, given)  # type: ignore[no-any-return]

    left, right = x._layout.shape, y._layout.shape
    if not left or not right:
        raise ValueError(f"expected at least one axis each, got shapes {x.shape} and {y.shape}")
    flip_x, flip_y = flip_x and len(left) > 1, flip_y and len(right) > 1
    depths = left[-2 if flip_x else -1], right[-1 if flip_y or len(right) == 1 else -2]
    if depths[0] != depths[1]:
        raise ValueError(
            f"shapes {x.shape} and {y.shape} cannot be multiplied: "
            f"the inner sizes are {depths[0]} and {depths[1]}"
        )
    inputs = on_one_place(given)
    if not x._layout.dtype is y._layout.dtype is given[-1]._layout.dtype:
        dtype = functools.reduce(dtypes.promote, [operand.dtype for operand in given])
        inputs = [operand.astype(dtype) for operand in inputs]
    if len(left) > 2 >= len(right) and not (flip_x or _as_rows(inputs[0]._layout)):
        inputs = [inputs[0].contiguous(), *inputs[1:]]
    if inputs is not given:
        return dispatch(_Matmul, inputs, flip_x, flip_y)  # type: ignore[no-any-return]
    op = keep(PRODUCTS, key, _Matmul(flip_x, flip_y, *[each._layout for each in given]))
    return run(op, given)  # type: ignore[no-any-return]
