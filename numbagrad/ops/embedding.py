"""Looking up rows of a table, with a dense or a sparse gradient."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from numbagrad.autograd.dispatch import on_one_place, run
from numbagrad.autograd.journal import current_journal
from numbagrad.autograd.mode import is_recording, no_grad
from numbagrad.autograd.op import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.autograd.partial import PartialGrad
from numbagrad.autograd.selected_rows import SelectedRows, SparseGrad
from numbagrad.backend.dtypes import computed_in
from numbagrad.backend.layout import Layout
from numbagrad.core.errors import named_in_errors
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor
from numbagrad.ops.arguments import as_int, as_real
from numbagrad.ops.index_checks import checked_index
from numbagrad.ops.rows import (
    add_rows,
    add_rows_into,
    merge_rows,
    put_rows_into,
    take_rows,
    true_positions,
)
from numbagrad.ops.views import reshaped

__all__ = ["embedding"]


# A table is tall if it has this many elements, and this many rows for each one that is looked up.
_LARGE_TABLE, _ROWS_FOR_EACH = 1 << 18, 8


class _Rows(NamedTuple):
    """The region of a table that a vector of rows names."""

    rows: Tensor

    def spread(self, value: Tensor, layout: Layout) -> Tensor:
        return add_rows(None, self.rows, value, layout.shape[0])

    def add_into(self, total: Tensor, value: Tensor) -> None:
        # Repeated rows are summed first, as they are in a gradient that is written out.
        add_rows_into(total, *merge_rows(self.rows, value.detach(), len(total)))

    def taken_from(self, whole: Tensor) -> Tensor:
        return take_rows(whole, self.rows)


class _Lookup(Op):
    """Of rows and a table. If ``padded``, some rows may equal the height, and name no row."""

    def __init__(self, name: str, height: int, sparse: bool, padded: bool, by_count: bool) -> None:
        self.name, self.height = name, height
        self.sparse, self.padded, self.by_count = sparse, padded, by_count
        self.shares_grads = sparse  # asking such a gradient for its storage would make it dense

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        return take_rows(inputs[1].detach(), inputs[0])

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0,)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        rows = reshaped(saved[0], (saved[0].size,))
        values = reshaped(grad, (rows.size, grad._layout.shape[-1]))
        if self.by_count:
            ones = filled(rows._layout.dense((rows.size, 1), computed_in(grad.dtype)), 1).real()
            counts = take_rows(add_rows(None, rows, ones, self.height + 1), rows)
            values = (values / counts).astype(grad.dtype)
        if not self.sparse or is_recording():  # only a dense gradient can have a graph
            table = values._layout.dense((self.height, grad._layout.shape[-1]))
            if table.size >= _LARGE_TABLE and self.height >= _ROWS_FOR_EACH * rows.size:
                return None, PartialGrad(table, [(_Rows(rows), values)])
            return None, add_rows(None, rows, values, self.height)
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
    op = _Lookup(name, table._layout.shape[0], bool(sparse), padded, bool(by_count))
    result: Tensor = run(op, on_one_place((rows, table)))
    return result


@no_grad()
def _limit_norms(table: Tensor, rows: Tensor, limit: float, order: float) -> None:
    values = take_rows(table, rows).astype(computed_in(table.dtype))
    norms = (values.abs() ** order).sum(-1, keepdim=True) ** (1 / order)
    too_long = norms > limit
    if too_long.any():
        if journal := current_journal():
            journal.before_write(table)
        put_rows_into(table, rows, too_long.where(values * (limit / (norms + 1e-7)), values))
        table._storage.version += 1


@named_in_errors
def embedding(
    x: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    sparse: bool = False,
    scale_grad_by_freq: bool = False,
    name: str | None = None,
) -> Tensor:
    """The rows of the matrix ``weight`` that the integers ``x`` name, of shape ``x.shape + [D]``.

    ``padding_idx`` looks up zeros, and that row gets no gradient. With ``sparse`` the gradient of
    ``weight`` holds only the rows used. A row whose ``norm_type``-norm exceeds ``max_norm`` is
    first scaled down to that, in ``weight`` itself. ``scale_grad_by_freq`` divides a row's gradient
    by the number of its uses.
    """
    if len(weight._layout.shape) != 2:
        raise ValueError(f"weight must be a matrix, got shape {weight.shape}")
    height = weight._layout.shape[0]
    padding = padding_row(padding_idx, height)
    rows, weight = on_one_place((checked_index(x, height, wrap=False), weight))
    if max_norm is not None:
        limit, order = as_real("max_norm", max_norm), as_real("norm_type", norm_type)
        if not (limit > 0 and 0 < order < float("inf")):
            raise ValueError(
                f"max_norm and norm_type must be positive and finite, got {limit} and {order}"
            )
        _limit_norms(weight, rows, limit, order)
    if padding is not None:
        rows = (rows == padding).where(height, rows)
    return look_up("embedding", weight, rows, sparse, padding is not None, scale_grad_by_freq)


def padding_row(padding_idx: int | None, height: int) -> int | None:
    if padding_idx is None:
        return None
    row = as_int("padding_idx", padding_idx)
    if not -height <= row < height:
        raise ValueError(f"padding_idx must be from {-height} to {height - 1}, got {row}")
    return row % height
