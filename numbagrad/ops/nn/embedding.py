"""Looking up rows of a table, with a dense or a sparse gradient."""

from __future__ import annotations

from numbagrad.autograd.journal import current_journal
from numbagrad.backend.dtypes import computed_in
from numbagrad.backend.expr import where
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_real
from numbagrad.dispatch.classes import ALWAYS_FLOAT32
from numbagrad.dispatch.grad_mode import no_grad
from numbagrad.dispatch.keywords import INPUT
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import on_one_place
from numbagrad.primitives.index_checks import checked_index
from numbagrad.primitives.nn.embedding import look_up
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.rows import (
    put_rows_into,
    take_rows,
)

_unless_padding = Pointwise("embedding", lambda row, pad, none: where(row == pad, none, row))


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


@op("nn.functional.input", keywords=INPUT, autocast=ALWAYS_FLOAT32.of_result(), replays=True)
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
        rows = _unless_padding(rows, padding, height)
    return look_up("embedding", weight, rows, sparse, padding is not None, scale_grad_by_freq)


def padding_row(padding_idx: int | None, height: int) -> int | None:
    if padding_idx is None:
        return None
    row = as_int("padding_idx", padding_idx)
    if not -height <= row < height:
        raise ValueError(f"padding_idx must be from {-height} to {height - 1}, got {row}")
    return row % height
