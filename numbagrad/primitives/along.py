"""Taking, adding and putting single elements by their positions on one axis.

The index is an integer tensor of the table's rank, on its place. It is not yet checked, since a
kernel does that as it goes. ``sizes`` is the shape of the elements, to which the index broadcasts.
Without the kernel, each element is a row of the flattened table.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.backend import maths
from numbagrad.backend.along import Along, Transfer
from numbagrad.backend.dtypes import DType, Kind, computed_in, int32, int64
from numbagrad.backend.expr import cast, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout, Shape
from numbagrad.backend.memo import memoised
from numbagrad.core.maps import copy_of, filled
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import run
from numbagrad.primitives.index_checks import checked_index, read_bytes
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.rows import (
    Axes,
    add_rows,
    element_rows,
    gradient_of_rows,
    is_tall,
    put_rows,
    spread_rows,
    take_rows,
)

_Launch = Callable[[Tensor, Tensor, Tensor], None]  # of the table, the list and the index
_COMBINERS: dict[str, Callable[..., Any]] = {
    "assign": lambda old, new: new,
    "add": lambda old, new: old | new if old.dtype.kind is Kind.BOOL else old + new,
    "amax": maths.maximum,
    "amin": maths.minimum,
}


@functools.cache
def _combiner(reduce: str, dtype: DType) -> Formula:
    return Formula.trace(_COMBINERS[reduce], [dtype, dtype])


def _launcher(along: Along) -> _Launch | None:
    axis, table, sizes = along.axis, along.table, along.listed.shape
    if not (table.size and along.listed.size) or along.places.dtype is not int64:
        return None
    if any(table.shape[at] < size for at, size in enumerate(sizes) if at != axis):
        return None
    if not (
        planned := table.device.plan_along(along._replace(places=along.places.broadcast_to(sizes)))
    ):
        return None
    (kernel, faults), reserve, height = planned, table.device.allocate, table.shape[axis]
    clean = bytes(faults.nbytes)

    def launch(x: Tensor, y: Tensor, index: Tensor) -> None:
        found = reserve(faults.nbytes)
        kernel(
            x._storage, x._offset, y._storage, y._offset, index._storage, index._offset, found, 0
        )
        if read_bytes(found, faults) != clean:
            checked_index(index, height, axis=axis)

    return launch


def as_rows(shape: Shape, index: Tensor, axis: int, sizes: Shape) -> tuple[Tensor, Axes]:
    """The same elements as checked rows."""
    spans = tuple(map(min, shape, sizes))  # an axis of the table that broadcasts stays at 0
    rows = element_rows(shape, checked_index(index, shape[axis], axis=axis), axis, spans)
    return rows, Axes(tuple(range(len(shape))), 0)


def _widened(index: Tensor) -> Tensor:
    return index.astype(int64) if index._layout.dtype.kind is Kind.INTEGER else index


class _AlongOp(Op):
    """Its first input is the index."""

    def __init__(self, along: Along, launch: _Launch) -> None:
        self.along, self.launch, self.axis = along, launch, along.axis
        self.shape, self.sizes = along.table.shape, along.listed.shape

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0,)


class _Take(_AlongOp):
    name = "gather"

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        result = allocate(self.along.listed)
        self.launch(inputs[1], result, inputs[0])
        return result

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        if is_tall(self.along.table.size, self.along.table.size, self.along.listed.size):
            rows, axes = as_rows(self.shape, saved[0], self.axis, self.sizes)
            return None, gradient_of_rows(grad, rows, self.shape, axes)
        return None, spread_along(grad, saved[0], self.axis, self.shape)


class _Put(_AlongOp):
    """Of the index, the values and, unless it is zeros, the tensor to start from."""

    def __init__(self, along: Along, launch: _Launch, reduce: str, output: Layout) -> None:
        super().__init__(along, launch)
        self.name = "scatter_add" if reduce == "add" else "scatter"
        self.reduce, self.output = reduce, output

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        table, values = self.along.table, inputs[1]
        if values._layout.dtype is not table.dtype:
            values = copy_of(values, values._layout.dense(dtype=table.dtype))
        result = copy_of(inputs[2], table) if len(inputs) > 2 else filled(table, 0)
        self.launch(result, values, inputs[0])
        return result if table is self.output else copy_of(result, self.output)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        index = saved[0]
        if self.reduce == "add":
            taken = take_along(grad, index, self.axis, self.sizes) if wanted[1] else None
            return (None, taken, grad)[: len(wanted)]
        drain = _planned(_Drain, self.axis, self.sizes, index._layout, self.output)
        assert drain is not None
        return None, *run(drain, (index, grad))


class _Drain(_AlongOp):
    """The gradient of an assignment: each element goes to the last that names it, and leaves 0."""

    name = "scatter_grad"

    def forward(self, inputs: Tensors, scalars: Scalars) -> tuple[Tensor, Tensor]:
        taken, rest = allocate(self.along.listed), copy_of(inputs[1], self.along.table)
        self.launch(rest, taken, inputs[0])
        return taken, rest

    def backward(self, grad: Any, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        layouts = enumerate((self.along.listed, self.along.table))
        values, x = (grad[at] if at in grad else filled(layout, 0) for at, layout in layouts)
        return None, put_along(x, saved[0], values, self.axis, self.sizes, "assign")


@memoised
def _planned(kind: type[_AlongOp], axis: int, sizes: Shape, index: Layout, x: Layout) -> Op | None:
    transfer = Transfer.TAKE if kind is _Take else Transfer.DRAIN
    along = Along(transfer, axis, x, x.dense(sizes), index)
    launch = _launcher(along)
    return launch and kind(along, launch)


@memoised
def _putter(
    reduce: str, axis: int, sizes: Shape, index: Layout, values: Layout, shape: Shape
) -> Op | None:
    dtype = values.dtype if reduce == "assign" else computed_in(values.dtype)
    listed = (values if dtype is values.dtype else values.dense(dtype=dtype)).broadcast_to(sizes)
    table = values.dense(shape, dtype)
    along = Along(Transfer.PUT, axis, table, listed, index, _combiner(reduce, dtype))
    launch = _launcher(along)
    return launch and _Put(along, launch, reduce, values.dense(shape))


def take_along(x: Tensor, index: Tensor, axis: int, sizes: Shape) -> Tensor:
    """``out[i, j] = x[i, index[i, j]]`` for axis 1. On the other axes ``x`` may broadcast."""
    index = index if index._layout.dtype is int64 else _widened(index)
    if op := _planned(_Take, axis, sizes, index._layout, x._layout):
        result: Tensor = run(op, (index, x))
        return result
    return take_rows(x, *as_rows(x._layout.shape, index, axis, sizes))


def spread_along(values: Tensor, index: Tensor, axis: int, shape: Shape) -> Tensor:
    """Zeros of ``shape``, with the values added at their int64 positions."""
    sizes = values._layout.shape
    if op := _putter("add", axis, sizes, index._layout, values._layout, shape):
        result: Tensor = run(op, (index, values))
        return result
    rows, axes = as_rows(shape, index, axis, sizes)
    return spread_rows(values, rows, shape, axes)


def put_along(
    x: Tensor, index: Tensor, values: Tensor, axis: int, sizes: Shape, reduce: str
) -> Tensor:
    """A copy of ``x`` with the values, which broadcast, put there by "assign" or "add"."""
    index, layout = index if index._layout.dtype is int64 else _widened(index), x._layout
    values = values if values._layout.dtype is layout.dtype else values.astype(layout.dtype)
    if op := _putter(reduce, axis, sizes, index._layout, values._layout, layout.shape):
        result: Tensor = run(op, (index, values, x))
        return result
    rows, axes = as_rows(layout.shape, index, axis, sizes)
    if reduce == "add":
        return add_rows(x, rows, values, axes=axes)
    return put_rows(x, rows, values, axes)


def extremes_along(
    x: Tensor, index: Tensor, values: Tensor, axis: int, sizes: Shape, reduce: str
) -> Tensor | None:
    """``put_along`` by "amax" or "amin", of constants, if the device has the kernel."""
    index = _widened(index)
    op = _putter(reduce, axis, sizes, index._layout, values._layout, x._layout.shape)
    return run(op, (index, values, x)) if op else None


_attains = Pointwise(
    "put_along_axis", lambda x, extreme: cast((x == extreme) | maths.isnan(x), int32)
)
_if_tied = Pointwise("put_along_axis", lambda tie, share: where(tie != 0, share, 0), raw=1)


class Extremes(Op):
    """Of the index, the values, the old tensor and their extremes, to which it gives a gradient.

    Ties share it equally.
    """

    name = "put_along_axis"

    def __init__(self, axis: int, sizes: Shape, include_self: bool) -> None:
        self.axis, self.sizes, self.include_self = axis, sizes, include_self

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        return copy_of(inputs[3])  # the caller may change it

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return range(4)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        (index, values, x, extremes), at = (
            (saved[n].detach() for n in range(4)),
            (self.axis, self.sizes),
        )
        old, new = _attains(x, extremes), _attains(values, take_along(extremes, index, *at))
        if not self.include_self:
            old = put_along(old, index, filled(old._layout.dense(()), 0), *at, "assign")
        ties = old if self.sizes[self.axis] < 1 << 30 else old.astype(int64)
        share = grad / put_along(ties, index, new, *at, "add")
        for_values = _if_tied(new, take_along(share, index, *at)) if wanted[1] else None
        return None, for_values, _if_tied(old, share) if wanted[2] else None, None
