"""Joining tensors along an axis, and splitting them: each is the other's gradient."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from numbagrad.backend import dtypes
from numbagrad.backend.layout import Layout, Shape
from numbagrad.core.maps import copier, filled
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.dispatch.arguments import as_axis
from numbagrad.dispatch.launchers import parts_launcher, split_launcher
from numbagrad.dispatch.partial import PartialGrad
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.slicing import Pick, Slice, cross_section, window_of
from numbagrad.primitives.views import view_gradient, view_of

_LARGE_BYTES = 1 << 18  # smaller copies are sooner launched one by one than together
_MANY_PARTS = 8  # for fewer, the launches are written out
_PARTS_FOR_EACH = 8  # that has a gradient; with more, the others are not visited


class _Parts(NamedTuple):
    """The consecutive parts of a tensor along an axis."""

    layouts: list[Layout]
    shifts: list[int]


def _blocks(whole: Layout, axis: int, sizes: Sequence[int]) -> _Parts:
    before, after = whole.shape[:axis], whole.shape[axis + 1 :]
    by_size = {size: whole.strided((*before, size, *after), whole.strides) for size in set(sizes)}
    layouts, step = [by_size[size] for size in sizes], whole.strides[axis] * whole.dtype.itemsize
    starts = zip(itertools.accumulate(sizes, initial=0), layouts, strict=False)
    return _Parts(layouts, [start * step if part.size else 0 for start, part in starts])


def _cross_sections(whole: Layout, axis: int) -> _Parts:
    (part, step), count = cross_section(whole, axis), whole.shape[axis]
    return _Parts([part] * count, [position * step for position in range(count)])


def _are_few_and_small(whole: Layout, parts: _Parts) -> bool:
    return 0 < len(parts.layouts) < _MANY_PARTS and whole.nbytes < _LARGE_BYTES


class _Join(Op):
    """Copies each input to its part of a new tensor."""

    def __init__(self, axis: int, output: Layout, parts: _Parts, inputs: Sequence[Layout]) -> None:
        self.axis, self.output = axis, output
        self.copies = [*zip(map(copier, parts.layouts, inputs), parts.shifts, strict=True)]
        if _are_few_and_small(output, parts):
            self.forward = parts_launcher(self.copies, output)  # type: ignore[method-assign]

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        result = allocate(self.output)
        target, pairs = result._storage, zip(self.copies, inputs, strict=True)
        if self.output.nbytes < _LARGE_BYTES:
            for (copy, at), x in pairs:
                copy(target, at, x._storage, x._offset)
        else:
            calls = [(copy, target, at, x._storage, x._offset) for (copy, at), x in pairs]
            self.output.device.launch_all(calls)
        return result


def _promoted(parts: Sequence[Layout]) -> dtypes.DType:
    return functools.reduce(dtypes.promote, [part.dtype for part in parts])


class _Concat(_Join):
    name = "concat"

    def __init__(self, axis: int, *parts: Layout) -> None:
        before, after = parts[0].shape[:axis], parts[0].shape[axis + 1 :]
        for part in dict.fromkeys(parts):
            if not part.shape:
                raise ValueError("0-d tensors have no axis to be joined along; use stack")
            if len(part.shape) <= axis or (part.shape[:axis], part.shape[axis + 1 :]) != (
                before,
                after,
            ):
                shapes = f"{list(parts[0].shape)} and {list(part.shape)}"
                raise ValueError(f"shapes {shapes} differ beside axis {axis}")
        self.sizes = tuple([part.shape[axis] for part in parts])
        output = parts[0].dense((*before, sum(self.sizes), *after), _promoted(parts))
        super().__init__(axis, output, _blocks(output, axis, self.sizes), parts)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        views: Grads = dispatch(_Blocks, (grad,), self.axis, self.sizes)
        return views


class _Stack(_Join):
    name = "stack"

    def __init__(self, axis: int, *parts: Layout) -> None:
        shape = parts[0].shape
        output = parts[0].dense((*shape[:axis], len(parts), *shape[axis:]), _promoted(parts))
        super().__init__(axis, output, _cross_sections(output, axis), parts)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return unbound(grad, self.axis)


class _BlockDiagonal(Op):
    name = "block_diag"

    def __init__(self, *parts: Layout) -> None:
        self.picks: list[tuple[Pick, Pick]] = []
        top = left = 0
        for part in parts:
            if (rank := len(part.shape)) > 2:
                raise ValueError(
                    f"each input must have at most 2 axes, got shape {list(part.shape)}"
                )
            rows, columns = (1, 1, *part.shape)[-2:]
            down, across = range(top, top + rows), range(left, left + columns)
            self.picks.append((down if rank > 1 else top, across if rank else left))
            top, left = down.stop, across.stop
        self.output = parts[0].dense((top, left), _promoted(parts))
        windows = zip([window_of(self.output, at) for at in self.picks], parts, strict=True)
        self.copies = [(copier(window.part, part), window.shift) for window, part in windows]

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        result = filled(self.output, 0)
        for (copy, at), x in zip(self.copies, inputs, strict=True):
            copy(result._storage, at, x._storage, x._offset)
        return result

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return [dispatch(Slice, (grad,), at) for at in self.picks]


class _Cut(Op):
    """A view of each part."""

    moves = outlasts_passes = True
    join: type[_Concat | _Stack]
    axis: int
    input: Layout
    parts: _Parts
    picks: Sequence[Pick]  # of each part, on the axis

    def forward(self, inputs: Tensors, scalars: Scalars) -> tuple[Tensor, ...]:
        return tuple(map(view_of, itertools.repeat(inputs[0]), *self.parts))

    def backward(self, grad: Any, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        layouts = self.parts.layouts
        if len(grad) * _PARTS_FOR_EACH <= len(layouts):  # or a pass for each would be quadratic
            return (self._of_few(grad),)
        unused = {part for at, part in enumerate(layouts) if at not in grad}
        zeros = {part: filled(part.dense(), 0) for part in unused}
        grads = [grad[at] if at in grad else zeros[part] for at, part in enumerate(layouts)]
        return (dispatch(self.join, grads, self.axis),)

    def _of_few(self, grads: dict[int, Tensor]) -> Tensor | PartialGrad:
        whole, before = self.input.dense(), [slice(None)] * self.axis
        pieces = []
        for at, grad in grads.items():
            find = functools.partial(window_of, index=[*before, self.picks[at]])
            pieces += view_gradient(grad, whole, find).pieces
        total = PartialGrad(whole, pieces)
        return total if len(pieces) == 1 else total.dense()


class _Blocks(_Cut):
    name, join = "slice", _Concat

    def __init__(self, axis: int, sizes: Shape, x: Layout) -> None:
        self.axis, self.input, self.parts = axis, x, _blocks(x, axis, sizes)
        edges = itertools.accumulate(sizes, initial=0)
        self.picks = [*itertools.starmap(range, itertools.pairwise(edges))]


class _Unbind(_Cut):
    name, join = "unbind", _Stack

    def __init__(self, axis: int, x: Layout) -> None:
        self.axis, self.input, self.parts = axis, x, _cross_sections(x, axis)
        self.picks = range(x.shape[axis])


class _Split(_Blocks):
    """A copy of each part."""

    name = "split"
    moves = outlasts_passes = False

    def __init__(self, axis: int, sizes: Shape, x: Layout) -> None:
        super().__init__(axis, sizes, x)
        self.outputs = [part.dense() for part in self.parts.layouts]
        kernels = map(copier, self.outputs, self.parts.layouts)
        self.copies = [*zip(kernels, self.parts.shifts, strict=True)]
        if _are_few_and_small(x, self.parts):
            self.forward = split_launcher(self.copies, self.outputs)  # type: ignore[method-assign]

    def forward(self, inputs: Tensors, scalars: Scalars) -> tuple[Tensor, ...]:
        (x,), results = inputs, tuple(map(allocate, self.outputs))
        source, start = x._storage, x._offset
        pairs = zip(self.copies, results, strict=True)
        calls = [(copy, y._storage, 0, source, start + at) for (copy, at), y in pairs]
        x._layout.device.launch_all(calls)
        return results


def concatenated(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    result: Tensor = dispatch(_Concat, parts, as_axis(axis, parts[0].ndim))
    return result


def stacked(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    """Of tensors of one shape."""
    result: Tensor = dispatch(_Stack, parts, as_axis(axis, parts[0].ndim + 1))
    return result


def block_diagonal(parts: Sequence[Tensor]) -> Tensor:
    """Of matrices; a vector or a number counts as one row."""
    result: Tensor = dispatch(_BlockDiagonal, parts)
    return result


def divided(x: Tensor, sizes: Sequence[int], axis: int) -> list[Tensor]:
    """Copies of consecutive parts, whose sizes add up to that of ``axis``."""
    return list(dispatch(_Split, (x,), axis, tuple(sizes)))


def unbound(x: Tensor, axis: int) -> list[Tensor]:
    """A view of each position along ``axis``."""
    return list(dispatch(_Unbind, (x,), axis))
