"""The cross product, as one map over the three components of each operand."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import plan_map
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.dispatch.arguments import as_axis, broadcast_shapes
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.linalg.matrices import conjugated
from numbagrad.primitives.pointwise import NUMBER, admit


@functools.cache
def _minors(dtype: DType) -> Formula:
    def minors(*components: Expr) -> tuple[Expr, ...]:
        wide = [cast(each, dtypes.computed_in(dtype)) for each in components]
        a, b = wide[:3], wide[3:]
        return tuple(cast(a[i] * b[j] - a[j] * b[i], dtype) for i, j in ((1, 2), (2, 0), (0, 1)))

    return Formula.trace(minors, [dtype] * 6)


class Cross(Op):
    """Of two tensors of one dtype. With no ``axis``, it is along the first of size 3."""

    name = "cross"

    def __init__(self, axis: int | None, x: Layout, y: Layout) -> None:
        shape = broadcast_shapes([x.shape, y.shape])
        first = shape.index(3) if 3 in shape else 0
        self.axis = along = as_axis(first if axis is None else axis, len(shape)) - len(shape)
        if not all(-len(v.shape) <= along < 0 and v.shape[along] == 3 for v in (x, y)):
            raise ValueError(
                f"expected an axis of size 3, got shapes {list(x.shape)} and {list(y.shape)}"
            )
        self.output, parts, self.steps = x.dense(shape), [], []
        for layout in (self.output, x.broadcast_to(shape), y.broadcast_to(shape)):
            sizes, strides = list(shape), list(layout.strides)
            del sizes[along]
            self.steps.append(strides.pop(along) * x.dtype.itemsize)
            parts += [layout.strided(sizes, strides)] * 3
        self.kernel = plan_map(_minors(admit(NUMBER, x.dtype)), parts[:3], parts[3:])

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        result = allocate(self.output)
        memory: list[Any] = []
        for x, step in zip((result, *inputs), self.steps, strict=True):
            storage, offset = x._storage, x._offset
            memory += storage, offset, storage, offset + step, storage, offset + 2 * step
        self.kernel(*memory)
        return result

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1,) * wanted[0] + (0,) * wanted[1]

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        return (
            dispatch(Cross, (conjugated(saved[1]), grad), self.axis) if wanted[0] else None,
            dispatch(Cross, (grad, conjugated(saved[0])), self.axis) if wanted[1] else None,
        )
