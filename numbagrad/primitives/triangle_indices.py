"""The positions in a triangle of a matrix, each worked out from its own place in the list.

A lower triangle is a trapezoid, whose rows grow by one element, above a rectangle. An upper one is
a lower one turned by half a circle.
"""

from __future__ import annotations

import functools

from numbagrad.backend import maths
from numbagrad.backend.device import Device
from numbagrad.backend.dtypes import DType, float64
from numbagrad.backend.expr import Expr, cast, index, machine, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import plan_map
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.dispatch.primitive import Op, Scalars, Tensors
from numbagrad.dispatch.running import dispatch


@functools.cache
def _coordinates(dtype: DType, upper: bool) -> Formula:
    """In float64, which holds every count that fits in memory, and divides sooner than int64."""

    def coordinates(
        count: Expr, top: Expr, first: Expr, growing: Expr, rows: Expr, columns: Expr
    ) -> tuple[Expr, Expr]:
        def start(row: Expr) -> Expr:
            return row * first + row * (row - 1) / 2

        place = count - 1 - cast(index, float64) if upper else cast(index, float64)
        half = first - 0.5
        row = machine("floor", maths.sqrt(half * half + 2 * place) - half)
        # The root may have been rounded across an integer.
        row = where(start(row) > place, row - 1, where(start(row + 1) <= place, row + 1, row))
        rest = place - start(growing)
        lower = machine("floor", rest / columns)
        column = where(rest < 0, place - start(row), rest - lower * columns)
        row = top + where(rest < 0, row, growing + lower)
        if upper:
            row, column = rows - 1 - row, columns - 1 - column
        return cast(row, dtype), cast(column, dtype)

    return Formula.trace(coordinates, [], [float64] * 6)


class _Coordinates(Op):
    name, moves = "generate", True

    def __init__(self, upper: bool, output: Layout) -> None:
        self.output, line = output, output.dense(output.shape[1:])
        self.kernel = plan_map(_coordinates(output.dtype, upper), [line, line], [])

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        result = allocate(self.output)
        self.kernel(result._storage, 0, result._storage, self.output.nbytes // 2, *scalars)
        return result


def triangle_indices(
    device: Device, dtype: DType, rows: int, columns: int, offset: int, upper: bool
) -> Tensor:
    """The rows and the columns as ``[2, count]``, in row-major order."""
    if max(rows, columns) > 1 << 52:
        raise MemoryError(f"a matrix of shape {[rows, columns]} cannot be addressed")
    offset = min(max(columns - rows - offset if upper else offset, -rows), columns)
    top, first = max(-offset, 0), max(offset, 0) + 1
    growing = min(max(columns - first, 0), rows - top)
    count = growing * first + growing * (growing - 1) // 2 + (rows - top - growing) * columns
    layout, numbers = Layout(device, dtype, (2, count)), (count, top, first, growing, rows, columns)
    result: Tensor = dispatch(_Coordinates, (), upper, layout, scalars=[*map(float, numbers)])
    return result
