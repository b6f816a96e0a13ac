"""Changing some rows of a tensor in place, at the cost of those rows alone."""

from __future__ import annotations

from typing import Any

from numbagrad.backend.dtypes import Kind
from numbagrad.core.tensor import Tensor, base_of
from numbagrad.dispatch.definition import Definition, Function
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.running import run
from numbagrad.primitives.advanced_indexing import Selection
from numbagrad.primitives.inplace import Declare, overwrite
from numbagrad.primitives.rows import AddRows, PutRows, add_rows_into, put_rows_into
from numbagrad.primitives.writes import (
    check_writable,
    is_unwatched,
    note_write,
    record_write,
    write,
)


def write_rows(selection: Selection, values: Tensor, add: bool = False) -> None:
    part, rows, axes = selection
    if values._edge is None and part._edge is None and is_unwatched(part):
        (add_rows_into if add else put_rows_into)(part, rows, values, axes)
        part._storage.version += 1
        return
    check_writable(part)
    tracked = any(each._edge is not None for each in (base_of(part), part, values))
    tracked = tracked and is_recording() and part.dtype.kind >= Kind.FLOAT
    op = (AddRows if add else PutRows)(axes, part._layout.shape)
    if tracked and part._base is not None:
        write(part, run(op, (rows, values, part)), derived=True)
        return
    (add_rows_into if add else put_rows_into)(part, rows, values, axes)
    if tracked:
        part._storage.version += 1
        record_write(part, op, (rows, values, part), writes=values._edge is not None)
    else:
        note_write(part, None)


class Destination(Tensor):
    """Stands for ``target``, the first argument of an in-place scatter."""

    __slots__ = ("target",)

    def __init__(self, target: Tensor) -> None:
        self._storage, self._offset, self._layout = target._storage, target._offset, target._layout
        self._edge, self._base, self.target = target._edge, base_of(target), target


def by_scatter(original: Definition, declare: Declare) -> Function:
    """For an op that may write the rows of a ``Destination``, and return its target."""
    compute = original.public

    def change(x: Tensor, /, *args: Any, **kwargs: Any) -> Tensor:
        return overwrite(x, lambda: compute(Destination(x), *args, **kwargs))

    return declare(change)
