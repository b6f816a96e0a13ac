"""Copies of a tensor, changed at the positions that an index tensor or a mask gives.

Indices are checked as in ``gathering``. Values at a repeated index add in the order of the index,
in float32 for half types. Of plain writes the last wins, and it alone gets the gradient.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import Kind
from numbagrad.backend.expr import where
from numbagrad.backend.layout import Shape
from numbagrad.core.tensor import Scalar, Tensor
from numbagrad.dispatch.arguments import (
    as_index_tensor,
    as_int,
    as_number,
    as_tensor_list,
    broadcast_shapes,
    one_of,
)
from numbagrad.dispatch.classes import ALWAYS_FLOAT32, MOVES
from numbagrad.dispatch.definition import Function
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.keywords import DIM, INPUT, UNARY, dim_second
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import run
from numbagrad.ops.index.gathering import element_shape, select_by_coordinates, select_slices
from numbagrad.ops.shape.joining import concat
from numbagrad.primitives.advanced_indexing import NUMBERS, Selection, as_index, assignable, select
from numbagrad.primitives.along import Extremes, as_rows, extremes_along, put_along
from numbagrad.primitives.generating import constant
from numbagrad.primitives.inplace import by_copy
from numbagrad.primitives.pointwise import ORDERED, Pointwise, admit
from numbagrad.primitives.row_writes import Destination, by_scatter, write_rows
from numbagrad.primitives.rows import add_rows, put_rows, sort_keys, take_rows
from numbagrad.primitives.slicing import sliced
from numbagrad.primitives.transfer import operand_on
from numbagrad.primitives.views import broadcast_view, reshaped


def _values(given: Any, x: Tensor, shape: Shape) -> Tensor:
    if isinstance(given, Tensor):
        layout, target = given._layout, x._layout
        if layout.dtype.kind > target.dtype.kind:
            raise TypeError(f"{given.dtype.name} values do not fit in a tensor of {x.dtype.name}")
        # Only a write in place need care whether the two overlap.
        if layout.shape == shape and layout.device is target.device and type(x) is not Destination:
            return given
    return assignable(given, x, shape)


def _put(selection: Selection, values: Any) -> Tensor:
    x, rows, axes = selection
    return put_rows(x, rows, _values(values, x, selection.shape), axes)


def _add(selection: Selection, values: Any, include_self: bool = True) -> Tensor:
    x, rows, axes = selection
    start = x if include_self else _put(selection, 0)
    return add_rows(start, rows, _values(values, x, selection.shape), axes=axes)


def _result(selection: Selection, values: Any, add: bool, include_self: bool = True) -> Tensor:
    """An op's last step, which the in-place form takes in the argument's own memory."""
    x, rows, axes = selection
    if type(x) is not Destination:
        return _add(selection, values, include_self) if add else _put(selection, values)
    values, selection = _values(values, x, selection.shape), Selection(x.target, rows, axes)
    if add and not include_self:
        if x._storage in (values._storage, rows._storage):  # the zeros would change them
            return _add(Selection(x, rows, axes), values, include_self)
        write_rows(selection, _values(0, x, ()))
    write_rows(selection, values, add)
    return x.target


def _scatter_by_dim(
    _: Function,
    /,
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor | Scalar | None = None,
    reduce: str | None = None,
    *,
    value: Scalar | None = None,
) -> Tensor:
    values = value if src is None else src
    if values is None or (src is not None and value is not None):
        raise TypeError("exactly one of src and value must be given")
    index = as_index_tensor(index)
    return put_along_axis(input, index, values, dim, reduce or "assign", broadcast=False)


@op(
    "tensor.manipulation",
    method=True,
    inplace=by_scatter,
    keywords=UNARY,
    overload=dim_second(_scatter_by_dim),
    autocast=ALWAYS_FLOAT32,
    anomaly=MOVES,
    replays=True,
)
def scatter(
    x: Tensor, index: Tensor, updates: Tensor, overwrite: bool = True, name: str | None = None
) -> Tensor:
    """``x`` with row ``index[i]`` replaced by ``updates[i]``; further updates are not used.

    Without ``overwrite``, each indexed row becomes the sum of its updates.
    """
    selection = select_slices(x, index, 0)
    count = selection.rows.size
    if index.ndim and updates.ndim == x.ndim and len(updates) > count:
        updates = sliced(updates, [range(count)])
    if updates._layout.shape != selection.shape and (index.ndim or updates.shape[:1] != [1]):
        raise ValueError(f"updates must have shape {list(selection.shape)}, got {updates.shape}")
    return _result(selection, updates, add=not overwrite, include_self=False)


@op("tensor.manipulation", method=True, anomaly=MOVES, replays=True)
def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor, name: str | None = None) -> Tensor:
    """``x`` with ``updates[i]`` added to ``x[tuple(index[i])]``."""
    return _add(select_by_coordinates(x, index), updates)


def _add_by_dim(
    add: Function, /, input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Scalar = 1
) -> Any:
    return add(input, as_index_tensor(index), dim, source, alpha)


@op(
    "tensor.manipulation",
    method=True,
    inplace=by_scatter,
    keywords=UNARY | DIM | {"source": "value"},
    overload=dim_second(_add_by_dim),
    anomaly=MOVES,
    replays=True,
)
def index_add(
    x: Tensor, index: Tensor, axis: int, value: Tensor, alpha: Scalar = 1, name: str | None = None
) -> Tensor:
    """``x`` with the slices of ``alpha * value`` added at the positions ``index`` on ``axis``."""
    scale = as_number("alpha", alpha)
    return _result(select_slices(x, index, axis), value if scale == 1 else value * scale, add=True)


@op(
    "tensor.manipulation",
    method=True,
    inplace=by_scatter,
    keywords=INPUT | DIM,
    anomaly=MOVES,
    replays=True,
)
def index_fill(
    x: Tensor, index: Tensor, axis: int, value: Scalar | Tensor, name: str | None = None
) -> Tensor:
    """``x`` with one value throughout the slices at the positions ``index`` on ``axis``."""
    selection = select_slices(x, index, axis)
    if isinstance(value, NUMBERS):
        value = constant(x._layout.dense(()), as_number("the value", value))
    return _result(selection, _values(value, x, ()), add=False)


@op(
    "tensor.manipulation",
    method=True,
    inplace=by_scatter,
    keywords=UNARY,
    anomaly=MOVES,
    replays=True,
)
def index_put(
    x: Tensor,
    indices: Sequence[Tensor],
    value: Tensor,
    accumulate: bool = False,
    name: str | None = None,
) -> Tensor:
    """``x`` after ``x[tuple(indices)] = value``, or with ``accumulate`` after adding it there."""
    selection = select(x, [as_index(each, x) for each in as_tensor_list("indices", indices)])
    result = _result(selection, value, add=accumulate)
    return result if result.ndim == x.ndim else reshaped(result, x._layout.shape)


_masked = Pointwise("masked_fill", where, raw=1)


@op("tensor.manipulation", method=True, inplace=by_copy, keywords=INPUT, anomaly=MOVES)
def masked_fill(x: Tensor, mask: Tensor, value: Scalar | Tensor, name: str | None = None) -> Tensor:
    """``value`` where ``mask`` is non-zero and ``x`` elsewhere, in its dtype; all broadcast."""
    if type(value) is float and x._layout.dtype in (dtypes.float32, dtypes.float64):
        return _masked(operand_on(mask, x._layout.device), value, x)
    shapes = [each._layout.shape for each in (x, mask, value) if isinstance(each, Tensor)]
    values = _values(value, x, broadcast_shapes(shapes)).astype(x.dtype)
    return _masked(operand_on(mask, x._layout.device), values, x)


_COMBINERS = {"mul": operator.mul, "amax": maths.maximum, "amin": maths.minimum}
_combined_where = {
    name: Pointwise("put_along_axis", lambda joins, a, b, f=f: where(joins, f(a, b), b), raw=1)
    for name, f in _COMBINERS.items()
}


def _combine(selection: Selection, values: Tensor, reduce: str, include_self: bool) -> Tensor:
    """By doubling along each run of equal rows. It never divides, so zeros have right gradients."""
    x, rows, axes = selection
    flat = (rows.size,)
    rows, order = sort_keys(reshaped(rows, flat), x.size)
    totals = take_rows(reshaped(broadcast_view(values, selection.shape), flat), order)
    combined, gap = _combined_where[reduce], 1
    while gap < len(rows) and (joins := rows[:-gap] == rows[gap:]).any():
        totals, gap = concat([totals[:gap], combined(joins, totals[:-gap], totals[gap:])]), 2 * gap
    if include_self:
        totals = combined(True, take_rows(x, rows, axes), totals)
    return put_rows(x, rows, totals, axes)  # the last of each run holds the whole run's


class _Elements(NamedTuple):
    """Those of shape ``sizes`` that ``indices`` name by their position on ``axis``."""

    indices: Tensor
    axis: int
    sizes: Shape

    def selection(self, x: Tensor) -> Selection:
        return Selection(x, *as_rows(x._layout.shape, *self))

    def put(self, x: Tensor, values: Tensor) -> Tensor:
        return put_along(x, self.indices, values, self.axis, self.sizes, "assign")

    def add(self, x: Tensor, values: Tensor, include_self: bool) -> Tensor:
        start = x if include_self else self.put(x, constant(x._layout.dense(()), 0))
        return put_along(start, self.indices, values, self.axis, self.sizes, "add")

    def mean(self, x: Tensor, values: Tensor, include_self: bool) -> Tensor:
        counter = dtypes.int32 if self.sizes[self.axis] < 1 << 30 else dtypes.int64
        ones, one = (constant(x._layout.dense(shape, counter), 1) for shape in (None, ()))
        counts = self.add(ones, one, include_self)
        if x.dtype.kind >= Kind.FLOAT:
            return self.add(x, values, include_self) / counts
        return self.add(x.astype(dtypes.int64), values, include_self) // counts

    def extreme(self, x: Tensor, values: Tensor, reduce: str, include_self: bool) -> Tensor:
        admit(ORDERED, x._layout.dtype)
        (index, axis, sizes), new = self, values.detach()
        start = x.detach() if include_self else self.put(x.detach(), new)
        found = extremes_along(start, index, new, axis, sizes, reduce)
        if found is None:
            found = _combine(self.selection(start), new, reduce, include_self)
        if not is_recording() or (x._edge is None and values._edge is None):
            return found
        result: Tensor = run(Extremes(axis, sizes, include_self), (index, values, x, found))
        return result


@op("tensor.manipulation", method=True, inplace=by_scatter, anomaly=MOVES, replays=True)
def put_along_axis(
    arr: Tensor,
    indices: Tensor,
    values: Scalar | Tensor,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Tensor:
    """``arr`` with ``out[i, indices[i, j]] = values[i, j]`` for axis 1, and likewise at any rank.

    With ``reduce`` as "add", "mul" (or "multiply"), "mean", "amax" or "amin", the values that meet
    in an element are combined, along with the old one if ``include_self``. An integer mean floors.

    With ``broadcast``, the values broadcast to the indices, and those to ``arr`` on the other axes
    unless they are longer than ``arr`` on ``axis``. Without it, ``indices`` may be smaller than
    both.
    """
    one_of("reduce", reduce, ("assign", "add", "mul", "multiply", "mean", "amax", "amin"))
    layout, given = arr._layout, indices._layout.shape
    stretches = bool(broadcast) and all(map(operator.le, given, layout.shape))
    axis, sizes = element_shape(layout, indices._layout, as_int("axis", axis), stretches)
    cover = values._layout.shape if not broadcast and isinstance(values, Tensor) else given
    if cover != given and len(cover) == len(given):
        if any(map(operator.lt, cover, given)):
            raise ValueError(f"values of shape {list(cover)} do not cover {indices.shape}")
        values = sliced(cast(Tensor, values), [*map(range, given)])
    updates, elements = _values(values, arr, sizes), _Elements(indices, axis, sizes)
    if 0 in sizes or (type(arr) is Destination and reduce in ("assign", "add")):
        return _result(elements.selection(arr), updates, reduce == "add", include_self)
    if reduce == "assign":
        return elements.put(arr, updates)
    if reduce == "add":
        return elements.add(arr, updates, include_self)

    x, working = arr, dtypes.computed_in(layout.dtype)
    if not working is layout.dtype is updates._layout.dtype:
        x, updates = arr.astype(working), updates.astype(working)
    if reduce == "mean":
        result = elements.mean(x, updates, include_self)
    elif reduce in ("amax", "amin"):
        result = elements.extreme(x, updates, reduce, include_self)
    else:
        result = _combine(elements.selection(x), updates, "mul", include_self)
    return result if result._layout.dtype is layout.dtype else result.astype(layout.dtype)
