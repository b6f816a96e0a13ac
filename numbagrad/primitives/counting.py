"""Tensors that count their own positions."""

from __future__ import annotations

import functools

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, index
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, Shape
from numbagrad.core.tensor import Tensor
from numbagrad.primitives.generating import generated


@functools.cache
def progression(dtype: DType, scalar: DType) -> Formula:
    def term(start: Expr, step: Expr) -> Expr:
        return cast(start + cast(index, scalar) * step, dtype)

    return Formula.trace(term, [], [scalar, scalar])


def counting(layout: Layout, step: int = 1) -> Tensor:
    """0, 1, 2 ... times ``step``, in row-major order."""
    return generated(progression(layout.dtype, dtypes.int64), layout, 0, step)


def positions(like: Tensor, shape: Shape, step: int = 1) -> Tensor:
    """``counting`` as int64 in ``shape``, on the place of ``like``."""
    return counting(like._layout.dense(shape, dtypes.int64), step)
