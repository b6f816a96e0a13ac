"""Products with each sample's own few rows of a table, without a copy of those rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numbagrad.autograd.selected_rows import SelectedRows, SparseGrad
from numbagrad.backend.bags import Bags, Factor
from numbagrad.backend.dtypes import Kind
from numbagrad.core.dtype import result_type
from numbagrad.core.maps import copy_of
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import on_one_place, run
from numbagrad.primitives.nn.embedding import look_up
from numbagrad.primitives.pointwise import FLOATING, Pointwise
from numbagrad.primitives.rows import bag_launcher, rank_rows, sort_rows, take_rows
from numbagrad.primitives.views import reshaped

_products = Pointwise("dot_rows", lambda x, row: x * row, FLOATING)


def _launch(bags: Bags, *operands: Tensor) -> Tensor:
    launch = bag_launcher(bags)
    assert launch is not None
    return launch([x if x._layout.contiguous else copy_of(x) for x in operands], ())


class _BagProduct(Op):
    """One factor's derivative, of the rows and the other two. Its gradients are such ops too."""

    def __init__(self, name: str, bags: Bags, sparse: bool = False) -> None:
        self.name, self.bags, self.sparse = name, bags, sparse
        self.shares_grads = sparse  # asking such a gradient for its storage would make it dense

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        if self.bags.wanted is not Factor.TABLE:
            return _launch(self.bags, *inputs)
        return _launch(self.bags, *sort_rows(inputs[0], self.bags.table.shape[0]), *inputs[1:])

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return [0, *(3 - at for at in (2, 1) if wanted[at])]

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        given = [factor for factor in Factor if factor is not self.bags.wanted]
        grads: list[Tensor | None] = [None] * 3
        for at, factor, other in zip((1, 2), given, given[::-1], strict=True):
            if not wanted[at]:
                continue
            bags = self.bags._replace(wanted=factor)
            factors = (grad, saved[3 - at]) if self.bags.wanted < other else (saved[3 - at], grad)
            if factor is Factor.TABLE and self.sparse and not is_recording():
                grads[at] = _sparse_table(bags, saved[0], *factors)
            else:
                grads[at] = run(_BagProduct(self.name, bags), (saved[0], *factors))
        return grads


def _sparse_table(bags: Bags, rows: Tensor, samples: Tensor, weights: Tensor) -> SparseGrad:
    height, width = bags.table.shape
    distinct, ranks, order = rank_rows(rows, height)
    used = bags._replace(table=bags.table.dense((distinct.size, width)))
    value = _launch(used, ranks, order, samples, weights) if distinct.size else allocate(used.table)
    return SparseGrad(SelectedRows(distinct, value, height, is_merged=True))


def dot_rows(name: str, samples: Tensor, table: Tensor, rows: Tensor, sparse: bool) -> Tensor:
    """``table[rows[n, k]] @ samples[n]``, not rounded to half; 0 where a row equals the height.

    The three are matrices, and the rows are checked.
    """
    rows, table, samples = on_one_place((rows, table, samples))
    dtype = result_type([samples._layout, table._layout])
    if dtype is table.dtype and dtype.kind is Kind.FLOAT and table._layout.size and rows.size:
        bags = Bags(Factor.WEIGHTS, table._layout.dense(), rows._layout.dense())
        if bag_launcher(bags):
            samples = samples if samples.dtype is dtype else samples.astype(dtype)
            dots: Tensor = run(_BagProduct(name, bags, bool(sparse)), (rows, table, samples))
            return dots
    count, width = samples._layout.shape
    vectors = look_up(name, table, rows, sparse, padded=True)
    return _products.summed(reshaped(samples, (count, 1, width)), vectors, axes=[2], wide=True)


def blend_rows(name: str, table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """``weights[n] @ table[rows[n]]``, where a row that equals the height counts as zeros.

    The three are matrices on one place. The table and the weights are float32 or float64 alike.
    """
    if table._layout.size and rows.size:
        bags = Bags(Factor.SAMPLES, table._layout.dense(), rows._layout.dense())
        if bag_launcher(bags):
            blend: Tensor = run(_BagProduct(name, bags), (rows, table, weights))
            return blend
    return _products.summed(take_rows(table, rows), weights[..., None], axes=[1])
