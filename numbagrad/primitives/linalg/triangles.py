"""Keeping, joining and mirroring the triangles of matrices, each in one pass."""

from __future__ import annotations

from numbagrad.backend.device import Device
from numbagrad.backend.dtypes import int32
from numbagrad.backend.expr import Expr, conj, where
from numbagrad.backend.factoring import Triangle
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised_table
from numbagrad.core.maps import copy_of
from numbagrad.core.tensor import Tensor, tensor_over
from numbagrad.primitives.counting import counting
from numbagrad.primitives.linalg.matrices import transposed
from numbagrad.primitives.pointwise import Pointwise

_WRITTEN_OUT = 4096  # elements up to which a dense table pays: a map then joins the two axes


@memoised_table
def _diagonal_numbers(device: Device, rows: int, columns: int) -> Tensor:
    """``column - row``"""
    line = counting(Layout(device, int32, (rows + columns,))) - rows
    layout = line._layout.strided((rows, columns), (-1, 1))
    table = tensor_over(line._storage, rows * int32.itemsize, layout)
    return copy_of(table) if layout.size <= _WRITTEN_OUT else table


def _sides(x: Tensor) -> Tensor:
    return _diagonal_numbers(x._layout.device, *x._layout.shape[-2:])


def _mirror(side: Expr, scale: Expr, x: Expr, other: Expr) -> Expr:
    return where(side < 0, x, where(side > 0, conj(other), (x + conj(other)) * 0.5)) * scale


_negated = Pointwise(
    "tril", lambda side, low, high, x: where((side >= low) & (side <= high), -x, 0), raw=3
)
_joined = Pointwise("tril", lambda side, below, above: where(side < 0, below, above), raw=1)
_factor = Pointwise("tril", lambda side, x: where(side < 0, x, where(side == 0, 1, 0)), raw=1)
_mirrored = Pointwise("tril", _mirror, raw=1)


def negated_part(x: Tensor, triangle: Triangle) -> Tensor:
    """``-x`` where a solve with ``triangle`` reads its matrix, and 0 elsewhere."""
    upper, unit, is_transposed = triangle
    size = x._layout.shape[-1]
    low, high = (int(unit), size) if upper != is_transposed else (-size, -int(unit))
    return _negated(_sides(x), low, high, x)


def joined(below: Tensor | float, rest: Tensor) -> Tensor:
    """What the first has below the diagonal, and the second on and above it."""
    return _joined(_sides(rest), below, rest)


def unit_lower(x: Tensor) -> Tensor:
    return _factor(_sides(x), x)


def mirrored(x: Tensor, scale: float) -> Tensor:
    """``scale`` times the Hermitian matrix that has the lower triangle of ``x``."""
    return _mirrored(_sides(x), scale, x, transposed(x))
