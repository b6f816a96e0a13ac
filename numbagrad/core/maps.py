"""Running a formula over tensors, outside the graph: fills, copies and updates in place."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from numbagrad.backend import dtypes
from numbagrad.backend.device import Call, Kernel
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised
from numbagrad.backend.seam import Memory
from numbagrad.core.dtype import SCALAR_KINDS
from numbagrad.core.tensor import Tensor, allocate

# Memoised plans are dropped beyond this many, so that ever-changing shapes cannot fill memory.
PLAN_LIMIT = 4096
_INTEGER = Kind.INTEGER  # an enum's members are slow to look up


def do_nothing(*args: object) -> None:
    """The kernel for an empty output."""


def plan_map(formula: Formula, outputs: Sequence[Layout], inputs: Sequence[Layout]) -> Kernel:
    """The inputs must broadcast to the outputs' shape."""
    first = outputs[0]
    if not first.size:
        return do_nothing
    return first.device.plan_map(formula, outputs, [x.broadcast_to(first.shape) for x in inputs])


@memoised
def _planned(formula: Formula, *layouts: Layout) -> Kernel:
    count = len(formula.outputs)
    return plan_map(formula, layouts[:count], layouts[count:])


def map_into(formula: Formula, operands: Sequence[Tensor], *scalars: complex) -> None:
    """Evaluate ``formula``. ``operands`` is its outputs, then its inputs. No version changes."""
    layouts: list[Layout] = []
    memory: list[Any] = []
    for tensor in operands:
        layouts.append(tensor._layout)
        memory += (tensor._storage, tensor._offset)
    _planned(formula, *layouts)(*memory, *scalars)


def memory_of(tensors: Sequence[Tensor]) -> list[Any]:
    """Each tensor's storage and offset, as a kernel takes them."""
    return [part for x in tensors for part in (x._storage, x._offset)]


def elements_of(tensors: Sequence[Tensor]) -> list[Memory]:
    """The same, as the seam reports them."""
    return [Memory(x._storage, x._offset, x._layout) for x in tensors]


def map_call(formula: Formula, operands: Sequence[Tensor], *scalars: complex) -> Call:
    """What ``map_into`` would do, for ``Device.launch_all``."""
    return _planned(formula, *[x._layout for x in operands]), *memory_of(operands), *scalars


@memoised
def copier(target: Layout, source: Layout) -> Kernel:
    """The kernel of ``copy_into``."""
    return plan_map(conversion(source.dtype, target.dtype), [target], [source])


def copy_into(target: Tensor, source: Tensor) -> None:
    """Broadcasts and casts. The two must not overlap."""
    kernel = copier(target._layout, source._layout)
    kernel(target._storage, target._offset, source._storage, source._offset)


def copy_of(source: Tensor, layout: Layout | None = None) -> Tensor:
    """A copy in ``layout``; by default a contiguous one."""
    given = source._layout
    if layout is None:
        layout = given if given.contiguous else given.dense()
    copy = allocate(layout)
    copier(layout, given)(copy._storage, copy._offset, source._storage, source._offset)
    return copy


@functools.cache
def _filling(dtype: DType, scalar: DType) -> Formula:
    return Formula.trace(lambda value: cast(value, dtype), [], [scalar])


def filling(dtype: DType, number: type) -> Formula:
    """The formula that gives its one scalar, a Python number of this type."""
    kind = max(SCALAR_KINDS[number], min(dtype.kind, Kind.FLOAT))
    return _filling(dtype, dtypes.WIDEST[kind])


@memoised
def filler(target: Layout, number: type) -> Kernel:
    """The kernel of ``fill``."""
    return plan_map(filling(target.dtype, number), [target], [])


def check_fill(value: complex, dtype: DType) -> None:
    """An integer must not wrap around."""
    if dtype.kind is _INTEGER and isinstance(value, int):
        check_fits(int(value), dtype)


def fill(target: Tensor, value: complex) -> None:
    """Set every element to a Python number."""
    layout = target._layout
    number: type = type(value)
    if layout.dtype.kind is _INTEGER:
        check_fill(value, layout.dtype)
    filler(layout, number)(target._storage, target._offset, value)


@functools.cache
def _filling_where(dtype: DType, number: type) -> Formula:
    def choose(x: Expr, mask: Expr, value: Expr) -> Expr:
        return cast(where(mask, cast(value, dtype), x), dtype)

    return Formula.trace(choose, [dtype, dtypes.bool_], filling(dtype, number).scalars)


def fill_where(target: Tensor, mask: Tensor, value: complex) -> None:
    """``fill`` where a mask, which does not overlap the target, is true."""
    check_fill(value, target._layout.dtype)
    number: type = type(value)
    layout, storage, offset = target._layout, target._storage, target._offset
    kernel = _planned(_filling_where(layout.dtype, number), layout, layout, mask._layout)
    kernel(storage, offset, storage, offset, mask._storage, mask._offset, value)


def filled(layout: Layout, value: complex) -> Tensor:
    """A new tensor with one value throughout."""
    tensor = allocate(layout)
    fill(tensor, value)
    return tensor


def check_fits(value: int, dtype: DType) -> None:
    bits = 8 * dtype.itemsize - dtype.signed
    if not -dtype.signed << bits <= value < 1 << bits:
        raise OverflowError(f"{value} does not fit in {dtype.name}")
