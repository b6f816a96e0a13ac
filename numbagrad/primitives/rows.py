"""Taking, adding and putting rows: the primitives under every op that has an index tensor.

``rows`` is an int64 tensor of checked row numbers. One that equals the height names no row: it
reads as zeros, and what is written to it is dropped.

A row is usually ``x[i]``. With ``Axes`` it is one position on any set of axes, counted in row-major
order, so that no op needs to transpose or copy the tensor that it indexes.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from numbagrad.backend.along import Along, Transfer
from numbagrad.backend.bags import Bags, Factor
from numbagrad.backend.device import Device, Kernel
from numbagrad.backend.dtypes import DType, Kind, bool_, int64
from numbagrad.backend.expr import Expr, cast, index, where
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout, Shape, dense_strides, merge_axes
from numbagrad.backend.memo import memoised
from numbagrad.backend.reducers import SUM
from numbagrad.core.maps import copy_of, filled, map_into, memory_of
from numbagrad.core.tensor import Tensor, allocate, tensor_over
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.partial import PartialGrad
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import different_places, dispatch, run
from numbagrad.primitives.counting import positions
from numbagrad.primitives.index_checks import as_vector, summary
from numbagrad.primitives.pointwise import Pointwise


class Axes(NamedTuple):
    """The axes that rows number, and after how many of the others the axes of ``rows`` go."""

    indexed: tuple[int, ...]
    at: int

    def height(self, shape: Shape) -> int:
        return math.prod([shape[axis] for axis in self.indexed])

    def taken(self, shape: Shape, rows: Shape) -> Shape:
        """The shape of those rows of a tensor."""
        rest = [size for axis, size in enumerate(shape) if axis not in self.indexed]
        return (*rest[: self.at], *rows, *rest[self.at :])


FIRST = Axes((0,), 0)


@memoised
def _scatterer(table: Layout, values: Layout, rows: Layout, add: bool) -> Kernel:
    return table.device.plan_scatter(table, values, rows, add)


@memoised
def _direct_scatterer(table: Layout, values: Layout, rows: Layout, add: bool) -> Kernel | None:
    return table.device.plan_direct_scatter(table, values, rows, add)


class _Table(NamedTuple):
    """A tensor as ``[height, ...]``.

    If its indexed axes have no common stride, the table has a row at every multiple of their
    strides' greatest common divisor. Those overlap, but the ones that are the tensor's do not.
    """

    layout: Layout
    shift: int = 0
    renumbering: tuple[int, ...] = ()  # the scalars of `_renumbering`


@memoised
def _table(x: Layout, indexed: tuple[int, ...]) -> _Table:
    rest = x.permuted([axis for axis in range(len(x.shape)) if axis not in indexed])
    sizes, (strides,) = merge_axes([x.shape[a] for a in indexed], [[x.strides[a] for a in indexed]])
    if len(sizes) == 1:
        return _Table(x.strided((*sizes, *rest.shape), (*strides, *rest.strides)))
    unit = math.gcd(*strides)
    axes = [(size, stride // unit) for size, stride in zip(sizes, strides, strict=True)]
    first = sum((size - 1) * -step for size, step in axes if step < 0)
    height = sum((size - 1) * abs(step) for size, step in axes) + 1
    layout = x.strided((height, *rest.shape), (unit, *rest.strides))
    steps = [number for axis in reversed(axes) for number in axis]
    return _Table(layout, -first * unit * x.dtype.itemsize, (first, height, *steps))


@functools.cache
def _renumbering(scalars: int) -> Formula:
    def renumbered(row: Expr, found: Expr, height: Expr, *steps: Expr) -> Expr:
        for size, step in zip(steps[::2], steps[1::2], strict=True):
            found, row = found + (row - row / size * size) * step, row / size
        return where(row == 0, found, height)

    return Formula.trace(renumbered, [int64], [int64] * scalars)


def _rows_in(table: _Table, rows: Tensor) -> Tensor:
    """The vector that names the same rows in the table."""
    given = as_vector(rows)
    if not table.renumbering:
        return given
    rows = allocate(given._layout)
    map_into(_renumbering(len(table.renumbering)), (rows, given), *table.renumbering)
    return rows


def _as_list(values: Layout, rows: Layout, axes: Axes) -> _Table:
    """Values with the axes of ``rows`` made one, and put first."""
    return _table(values, tuple(range(axes.at, axes.at + len(rows.shape))))


def _check_places(x: Tensor, *others: Tensor) -> None:
    for other in others:
        if other._layout.device is not x._layout.device:
            raise different_places(x.place, other.place)


@memoised
def _sorter(keys: Layout, bound: int) -> Callable[..., tuple[Tensor, Tensor]]:
    return launcher(keys.device.plan_sort(keys, bound), [keys, keys], 1)


@memoised
def _scanner(counts: Layout) -> Callable[..., Tensor]:
    return launcher(counts.device.plan_scan(counts), [counts.dense(dtype=int64)], 1)


def sort_keys(keys: Tensor, bound: int) -> tuple[Tensor, Tensor]:
    """A non-empty int64 vector in ``range(bound)`` stably sorted, and where each key came from."""
    return _sorter(keys._layout, bound)((keys,), ())


def sort_rows(rows: Tensor, height: int) -> tuple[Tensor, Tensor]:
    """``sort_keys`` for rows of any shape."""
    return sort_keys(as_vector(rows), height + 1)


@memoised
def bag_launcher(bags: Bags) -> Callable[..., Tensor] | None:
    """``launch(inputs, ())``, if the device has the kernel."""
    kernel, (output, *inputs) = bags.table.device.plan_bags(bags), bags.operands
    return None if kernel is None else launcher(kernel, [output], len(inputs))


WIDE_ROW = 16  # elements, from which on a kernel for bags has whole vectors to add


@memoised
def _spreader(shape: Shape, rows: Layout, values: Layout) -> Callable[..., Tensor] | None:
    """Adds sorted rows to zeros in one pass, with the bits of a fill and a scatter."""
    table, width = values.dense(shape), math.prod(shape[1:])
    fits = values.contiguous and values.shape == rows.shape + shape[1:]
    if not (fits and values.dtype.kind is Kind.FLOAT and width >= WIDE_ROW):
        return None
    if rows.device is not table.device or not (table.size and rows.size):
        return None
    if _ready_scatterer(table, rows, values, FIRST, True):
        return None
    bags = Bags(Factor.TABLE, table.dense((shape[0], width)), rows.dense((rows.size, 1)), False)
    kernel = table.device.plan_bags(bags)
    return None if kernel is None else launcher(kernel, [table], 3)


def _scatter_sorted(table: Tensor, values: Tensor, rows: Tensor, order: Tensor, add: bool) -> None:
    kernel = _scatterer(table._layout, values._layout, rows._layout, add)
    kernel(*[part for x in (table, values, rows, order) for part in (x._storage, x._offset)])


@memoised
def _stretched(values: Layout, shape: Shape, rows: Shape, axes: Axes) -> Layout:
    return values.broadcast_to(axes.taken(shape, rows))


@memoised
def _ready_scatterer(
    target: Layout, rows: Layout, values: Layout, axes: Axes, add: bool
) -> Kernel | None:
    """The direct scatter, if it can take all three as they lie."""
    alike = target.device is rows.device is values.device and target.dtype is values.dtype
    if not (alike and target.size and rows.size and rows.contiguous):
        return None
    table = _table(target, axes.indexed)
    listed = _as_list(_stretched(values, target.shape, rows.shape, axes), rows, axes)
    if table.renumbering or listed.renumbering:
        return None
    return _direct_scatterer(table.layout, listed.layout, rows.dense((rows.size,)), add)


def _scatter(target: Tensor, rows: Tensor, values: Tensor, axes: Axes, add: bool) -> None:
    shares = values._storage is target._storage or rows._storage is target._storage
    ready = _ready_scatterer(target._layout, rows._layout, values._layout, axes, add)
    if ready and not shares:
        start = target._offset
        ready(target._storage, start, values._storage, values._offset, rows._storage, rows._offset)
        return
    _check_places(target, rows, values)
    layout = target._layout
    if not layout.size or not rows._layout.size:
        return
    if values._layout.dtype is not layout.dtype or values._storage is target._storage:
        values = copy_of(values, values._layout.dense(dtype=layout.dtype))
    stretched = _stretched(values._layout, layout.shape, rows._layout.shape, axes)
    values = tensor_over(values._storage, values._offset, stretched)
    if (listed := _as_list(stretched, rows._layout, axes)).renumbering:
        values = copy_of(values)
        listed = _as_list(values._layout, rows._layout, axes)
    table = _table(layout, axes.indexed)
    rows, start = _rows_in(table, rows), target._offset + table.shift
    if direct := _direct_scatterer(table.layout, listed.layout, rows._layout, add):
        rows = copy_of(rows) if rows._storage is target._storage else rows
        direct(target._storage, start, values._storage, values._offset, rows._storage, rows._offset)
        return
    _scatter_sorted(
        tensor_over(target._storage, start, table.layout),
        tensor_over(values._storage, values._offset, listed.layout),
        *sort_keys(rows, table.layout.shape[0] + 1),
        add,
    )


def add_rows_into(target: Tensor, rows: Tensor, values: Tensor, axes: Axes = FIRST) -> None:
    """``add_rows`` in place and outside the graph. No version changes."""
    _scatter(target, rows, values, axes, add=True)


def put_rows_into(target: Tensor, rows: Tensor, values: Tensor, axes: Axes = FIRST) -> None:
    """``put_rows`` in place and outside the graph. No version changes."""
    _scatter(target, rows, values, axes, add=False)


class _RowsOp(Op):
    """Its first input is the rows, and ``shape`` is that of the tensor that they index."""

    def __init__(self, axes: Axes, shape: Shape) -> None:
        self.axes, self.shape = axes, shape

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (0,)


class _TakeRows(_RowsOp):
    name = "gather"

    def __init__(self, axes: Axes, rows: Layout, x: Layout) -> None:
        super().__init__(axes, x.shape)
        self.output = x.dense(axes.taken(x.shape, rows.shape))
        self.table = _table(x, axes.indexed) if x.size and rows.size else None
        if self.table:
            listed, vector = _as_list(self.output, rows, axes).layout, rows.dense((rows.size,))
            self.kernel = x.device.plan_gather(listed, self.table.layout, vector)

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        if self.table is None:
            return filled(self.output, 0)
        result, (rows, x) = allocate(self.output), inputs
        if self.table.renumbering or not rows._layout.contiguous:
            rows = _rows_in(self.table, rows)
        start = x._offset + self.table.shift
        self.kernel(result._storage, 0, x._storage, start, rows._storage, rows._offset)
        return result

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return None, gradient_of_rows(grad, saved[0], self.shape, self.axes)


class AddRows(_RowsOp):
    """Of rows, values and, unless it is zeros, the tensor to start from."""

    name = "scatter_add"

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        rows, values, *start = inputs
        from_zeros = not start and self.axes == FIRST
        if from_zeros and (spread := _spreader(self.shape, rows._layout, values._layout)):
            return spread((*sort_rows(rows, self.shape[0]), values), ())
        result = copy_of(start[0]) if start else filled(values._layout.dense(self.shape), 0)
        add_rows_into(result, rows, values, self.axes)
        return result

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        taken = take_rows(grad, saved[0], self.axes) if wanted[1] else None
        return (None, taken, grad)[: len(wanted)]

    def backward_in_place(self, grad: Tensor, wanted: Wanted, saved: Any) -> Grads:
        """It says that ``grad`` is handed on, so that earlier writes may overwrite it."""
        return self.backward(grad, wanted, saved, ())


_if_last = Pointwise("scatter_grad", lambda row, last, own, none: where(last == own, row, none))


@memoised
def _drainer(grad: Layout, rows: Layout, axes: Axes) -> tuple[Kernel, Layout, Layout] | None:
    """For a vector of rows on one axis: a kernel, and the layouts of its faults and list."""
    if not (axes.indexed == (axes.at,) and len(rows.shape) == 1 and grad.size and rows.size):
        return None
    taken = grad.dense(axes.taken(grad.shape, rows.shape))
    index = rows.strided(
        taken.shape, [rows.strides[0] * (at == axes.at) for at in range(len(taken.shape))]
    )
    planned = grad.device.plan_along(Along(Transfer.DRAIN, axes.at, grad, taken, index))
    return planned and (*planned, taken)


class PutRows(_RowsOp):
    name = "scatter"

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        rows, values, x = inputs
        result = copy_of(x)
        put_rows_into(result, rows, values, self.axes)
        return result

    def _for_values(self, grad: Tensor, rows: Tensor) -> Tensor:
        height, own = self.axes.height(self.shape), positions(rows, rows._layout.shape)
        writers = allocate(rows._layout.dense((height,)))
        put_rows_into(writers, rows, own)
        return take_rows(grad, _if_last(rows, take_rows(writers, rows), own, height), self.axes)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        if wanted[1] and wanted[2] and not is_recording():
            return self.backward_in_place(copy_of(grad), wanted, saved)
        rows, zero = saved[0], filled(grad._layout.dense(()), 0)
        for_values = self._for_values(grad, rows) if wanted[1] else None
        return None, for_values, put_rows(grad, rows, zero, self.axes) if wanted[2] else None

    def backward_in_place(self, grad: Tensor, wanted: Wanted, saved: Any) -> Grads:
        """Touches the rows alone, so that a loop of writes has a backward pass of linear cost."""
        if wanted[1] and (drain := _drainer(grad._layout, saved[0]._layout, self.axes)):
            faults, taken = allocate(drain[1]), allocate(drain[2])
            drain[0](*memory_of((grad, taken, saved[0], faults)))
            return None, taken, grad
        for_values = self._for_values(grad, saved[0]) if wanted[1] else None
        put_rows_into(grad, saved[0], filled(grad._layout.dense(()), 0), self.axes)
        return None, for_values, grad


def take_rows(x: Tensor, rows: Tensor, axes: Axes = FIRST) -> Tensor:
    """``x[rows]``"""
    result: Tensor = dispatch(_TakeRows, (rows, x), axes)
    return result


def taker(rows: Layout, x: Layout, axes: Axes) -> Callable[[Tensors, Scalars], Tensor]:
    """``take((rows, x), ())``, which is ``take_rows`` outside the graph."""
    return _TakeRows(axes, rows, x).forward


def spread_rows(values: Tensor, rows: Tensor, shape: Shape, axes: Axes) -> Tensor:
    """Zeros of ``shape``, with the values, which broadcast, added to those rows."""
    result: Tensor = run(AddRows(axes, shape), (rows, values))
    return result


class _Rows(NamedTuple):
    """The region of a tensor that some rows name."""

    rows: Tensor
    axes: Axes

    def spread(self, value: Tensor, layout: Layout) -> Tensor:
        return spread_rows(value, self.rows, layout.shape, self.axes)

    def add_into(self, total: Tensor, value: Tensor) -> None:
        # Repeated rows are summed first, as they are in a gradient that is written out.
        merged = merge_rows(self.rows, value.detach(), total._layout.shape, self.axes)
        add_rows_into(total, *merged, self.axes)

    def taken_from(self, whole: Tensor) -> Tensor:
        return take_rows(whole, self.rows, self.axes)


# A table is tall if it has this many elements, and this many rows for each one that is taken.
_LARGE_TABLE, _ROWS_FOR_EACH = 1 << 18, 8


def is_tall(size: int, height: int, taken: int) -> bool:
    return size >= _LARGE_TABLE and height >= _ROWS_FOR_EACH * taken


def gradient_of_rows(
    grad: Tensor, rows: Tensor, shape: Shape, axes: Axes = FIRST
) -> Tensor | PartialGrad:
    """``spread_rows``; for a tall table it is left to the engine, which may never write it out."""
    if is_tall(math.prod(shape), axes.height(shape), rows._layout.size):
        return PartialGrad(grad._layout.dense(shape), [(_Rows(rows, axes), grad)])
    return spread_rows(grad, rows, shape, axes)


def add_rows(
    x: Tensor | None, rows: Tensor, values: Tensor, height: int = 0, axes: Axes = FIRST
) -> Tensor:
    """A copy of ``x`` with the values, which broadcast, added to those rows in the order given.

    Without ``x`` it starts from ``height`` rows of zeros.
    """
    inputs = (rows, values) if x is None else (rows, values, x)
    shape = (height, *values._layout.shape[rows.ndim :]) if x is None else x._layout.shape
    result: Tensor = run(AddRows(axes, shape), inputs)
    return result


def put_rows(x: Tensor, rows: Tensor, values: Tensor, axes: Axes = FIRST) -> Tensor:
    """A copy of ``x`` with the values, which broadcast, in those rows. The last write wins."""
    result: Tensor = run(PutRows(axes, x._layout.shape), (rows, values, x))
    return result


_TRUES_BEFORE = Formula.trace(
    lambda count, flag: [count - cast(flag, int64), index], [int64, bool_]
)


_MOST_FLAGS = 1 << 24  # at a time, since each takes 16 bytes while it is counted


@functools.cache
def _counted(dtype: DType) -> Formula:
    return conversion(dtype, int64)


@memoised
def _finder(flags: Layout, count: int, flat: bool) -> Callable[..., Tensor] | None:
    flags = flags.dense((flags.size,)) if flat else flags
    found = flags.dense((count, len(flags.shape)), int64)
    kernel = flags.device.plan_nonzero(found, flags)
    return kernel and launcher(kernel, [found.dense((count,)) if flat else found], 1)


@functools.cache
def _can_find(device: Device) -> bool:
    return _finder(Layout(device, bool_, (1,)), 1, True) is not None


def find_true(flags: Tensor, flat: bool) -> Tensor | None:
    """The coordinates or ``flat`` positions of the true flags, if the device has the kernel."""
    layout = flags._layout
    if not (layout.size and layout.shape and _can_find(layout.device)):
        return None
    flags = flags if layout.contiguous else copy_of(flags)
    if not (count := summary(_counted, SUM, flags._layout)(flags)):
        return allocate(layout.dense((0,) if flat else (0, len(layout.shape)), int64))
    find = _finder(flags._layout, count, flat)
    return find and find((flags,), ())


def true_positions(flags: Tensor) -> Tensor:
    """The row-major positions at which a bool tensor is true."""
    if (found := find_true(flags, flat=True)) is not None:
        return found
    flags = as_vector(flags)
    counts = flags._layout.dense(dtype=int64)
    if not counts.size:
        return allocate(counts)
    if counts.size > _MOST_FLAGS:
        starts = range(0, counts.size, _MOST_FLAGS)
        parts = [true_positions(flags[start : start + _MOST_FLAGS]) + start for start in starts]
        joined, filled_to = allocate(counts.dense((sum(part.size for part in parts),))), 0
        for part in parts:
            joined[filled_to : filled_to + part.size] = part
            filled_to += part.size
        return joined
    running = _scanner(flags._layout)((flags,), ())
    result, own = allocate(counts.dense((int(running[-1]),))), allocate(counts)
    if result.size:
        # Of the positions that follow equally many true flags, the last is the next true one.
        map_into(_TRUES_BEFORE, (running, own, running, flags))
        _scatter_sorted(result, own, running, own, add=False)
    return result


_DIFFER = Formula.trace(lambda a, b: a != b, [int64, int64])


def rank_rows(rows: Tensor, height: int) -> tuple[Tensor, Tensor, Tensor]:
    """The distinct rows in ascending order, then ``sort_rows`` of the rows' places among those.

    There is at least one row. Those that equal ``height`` get the place after the last.
    """
    ascending, order = sort_rows(rows, height)
    ends, but_one = ascending < height, order._layout.dense((order.size - 1,))
    pairs = [tensor_over(ascending._storage, at, but_one) for at in (0, int64.itemsize)]
    map_into(_DIFFER, (tensor_over(ends._storage, 0, but_one.dense(dtype=bool_)), *pairs))
    running = _scanner(ends._layout)((ends,), ())
    distinct, ranks = allocate(but_one.dense((int(running[-1]),))), running - ends
    put_rows_into(distinct, ranks, ascending)
    return distinct, ranks, order


def merge_rows(
    rows: Tensor, values: Tensor, shape: Shape, axes: Axes = FIRST
) -> tuple[Tensor, Tensor]:
    """The distinct rows of a tensor of ``shape`` in ascending order, and each one's sum of values.

    Rows that equal the height are left out. The work follows the number of rows, not the height.
    """
    if not rows.size:
        return rows, values
    distinct, ranks, order = rank_rows(rows, axes.height(shape))
    renumbered = allocate(order._layout)
    put_rows_into(renumbered, order, ranks)
    renumbered = tensor_over(renumbered._storage, 0, rows._layout.dense())
    compact = axes.taken(shape, distinct._layout.shape)
    return distinct, spread_rows(values, renumbered, compact, Axes((axes.at,), axes.at))


_moved_along = Pointwise("index", lambda start, position, stride: start + position * stride)
_moved_by = Pointwise("index", lambda start, position: start + position)


def element_rows(shape: Shape, found: Tensor, axis: int, sizes: Shape | None = None) -> Tensor:
    """The row-major positions in ``shape`` of the checked positions ``found`` on ``axis``.

    The other axes count up to their ``sizes``, which by default are those of ``shape``.
    """
    starts, strides = None, dense_strides(shape)
    for other, size in enumerate(sizes or shape):
        if other != axis:  # these come first, so that only the last map is of the full size
            line = positions(found, (size, *[1] * (len(shape) - other - 1)), strides[other])
            starts = line if starts is None else _moved_by(starts, line)
    if starts is None:
        return found
    if strides[axis] == 1:
        return _moved_by(starts, found)
    return _moved_along(starts, found, strides[axis])
