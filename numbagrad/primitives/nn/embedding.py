"""Looking up rows of a table, with a dense or a sparse gradient."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numbagrad.autograd.selected_rows import SelectedRows, SparseGrad
from numbagrad.backend.dtypes import computed_in
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Wanted
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.rows import (
    FIRST,
    add_rows,
    gradient_of_rows,
    take_rows,
    taker,
    true_positions,
)
from numbagrad.primitives.views import reshaped


class _Lookup(Op):
    """Of rows and a table. If ``padded``, some rows may equal the height, and name no row."""

    def __init__(
        self, name: str, sparse: bool, padded: bool, by_count: bool, rows: Layout, table: Layout
    ) -> None:
        self.name, self.height = name, table.shape[0]
        self.sparse, self.padded, self.by_count = sparse, padded, by_count
        self.shares_grads = sparse  # asking such a gradient for its storage would make it dense
        self.forward = taker(rows, table, FIRST)  # type: ignore[method-assign, assignment]

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0,)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        if not (self.sparse or self.by_count) and len(saved[0]._layout.shape) == 1:
            return None, gradient_of_rows(grad, saved[0], (self.height, grad._layout.shape[-1]))
        rows = reshaped(saved[0], (saved[0].size,))
        values = reshaped(grad, (rows.size, grad._layout.shape[-1]))
        if self.by_count:
            ones = filled(rows._layout.dense((rows.size, 1), computed_in(grad.dtype)), 1).real()
            counts = take_rows(add_rows(None, rows, ones, self.height + 1), rows)
            values = (values / counts).astype(grad.dtype)
        if not self.sparse or is_recording():  # only a dense gradient can have a graph
            return None, gradient_of_rows(values, rows, (self.height, grad._layout.shape[-1]))
        if self.padded:
            kept = true_positions(rows < self.height)
            rows, values = take_rows(rows, kept), take_rows(values, kept)
        else:
            rows, values = rows.clone(), values.clone()  # the rows may be the caller's own ids
        return None, SparseGrad(SelectedRows(rows, values, self.height))


def look_up(
    name: str, table: Tensor, rows: Tensor, sparse: bool, padded: bool, by_count: bool = False
) -> Tensor:
    """``table[rows]``, for a matrix and checked rows."""
    result: Tensor = dispatch(_Lookup, (rows, table), name, bool(sparse), padded, bool(by_count))
    return result
