"""Private methods through which the engine, which lies below the ops, reaches them."""

from __future__ import annotations

from collections.abc import Sequence

from numbagrad.backend.dtypes import computed_in
from numbagrad.backend.formula import conversion
from numbagrad.backend.layout import Layout, Shape
from numbagrad.backend.reducers import SUM
from numbagrad.core.tensor import Tensor, method
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.formulas import Reduce
from numbagrad.primitives.joining import stacked
from numbagrad.primitives.rows import add_rows, add_rows_into, merge_rows


def _plan_sum_to(shape: Shape, x: Layout) -> Reduce:
    added = len(x.shape) - len(shape)
    axes = (*range(added), *(added + axis for axis, size in enumerate(shape) if size == 1))
    return Reduce("sum", conversion(x.dtype, computed_in(x.dtype)), SUM, axes, shape, x.dtype, x)


@method()
def _summed_to(x: Tensor, shape: Shape) -> Tensor:
    result: Tensor = dispatch(_plan_sum_to, (x,), shape)
    return result


@method()
def _merge_rows(values: Tensor, rows: Tensor, height: int) -> tuple[Tensor, Tensor]:
    return merge_rows(rows, values, (height, *values._layout.shape[1:]))


@method()
def _spread_rows(values: Tensor, rows: Tensor, height: int) -> Tensor:
    return add_rows(None, rows, values, height)


@method()
def _add_rows_(target: Tensor, rows: Tensor, values: Tensor) -> None:
    add_rows_into(target, rows, values)


@method()
def _stacked_with(x: Tensor, others: Sequence[Tensor], axis: int) -> Tensor:
    return stacked([x, *others], axis)
