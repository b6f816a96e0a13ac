"""Ops that give another look at the same memory, and the private ones behind their gradients."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from numbagrad.autograd.accumulator import add_into
from numbagrad.autograd.tracking import node_of
from numbagrad.backend.device import Kernel
from numbagrad.backend.formula import conversion
from numbagrad.backend.layout import Layout, Shape, merge_axes
from numbagrad.backend.memo import memoised
from numbagrad.backend.weak import WeakValues
from numbagrad.core.maps import copier, copy_of, fill, filler, plan_map
from numbagrad.core.tensor import Tensor, allocate, method, tensor_over
from numbagrad.dispatch.partial import PartialGrad
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch, run

_VIEW_BYTES = 800  # of a plan, with its share of two layouts
_new = object.__new__


def view_of(x: Tensor, layout: Layout, shift: int = 0) -> Tensor:
    """A view that knows its base, and is known to it, so that a write to either reaches both."""
    view, base = _new(Tensor), x._base  # two calls would add a fifth to a small view
    view._storage, view._offset = x._storage, x._offset + shift
    view._layout, view._edge = layout, None
    view._base = base = x if base is None else base
    views = base._views
    if views is None:
        base._views = views = []
    elif len(views) >= 8 and len(views) & (len(views) - 1) == 0:  # at each doubling
        alive = [reference for reference in views if reference() is not None]
        if 2 * len(alive) <= len(views):
            views[:] = alive
    views.append(weakref.ref(view))
    return view


class Views(list["weakref.ref[Tensor]"]):
    """A base's views, once writes have left some stale. Those return to the list when used."""

    def __init__(self) -> None:
        self.stale = WeakValues[int, Tensor]()


def views_of(base: Tensor) -> list[Tensor]:
    """Those that are still alive, and still its views. None of them is stale afterwards."""
    if isinstance(base._views, Views):
        for view in base._views.stale.values():
            node_of(view)
    return current_views_of(base)


def current_views_of(base: Tensor) -> list[Tensor]:
    """Those that are not stale."""
    views = (reference() for reference in base._views or ())
    return [view for view in views if view is not None and view._base is base]


class _Reshape(Op):
    name, moves = "reshape", True
    plan_bytes = _VIEW_BYTES
    takes_partial = True

    def __init__(self, shape: Shape, x: Layout) -> None:
        self.input, self.output = x, x.dense(shape)
        if self.output.size != x.size:
            raise ValueError(f"shape {list(x.shape)} cannot become {list(shape)}")
        self.view: Layout | None = self.output if x.contiguous else None
        if self.view is None and [n for n in shape if n != 1] == [n for n in x.shape if n != 1]:
            strides = iter([s for n, s in zip(x.shape, x.strides, strict=True) if n != 1])
            self.view = x.strided(shape, [0 if n == 1 else next(strides) for n in shape])

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        if self.view is None:
            return tensor_over(copy_of(inputs[0])._storage, 0, self.output)
        return view_of(inputs[0], self.view)

    def backward(self, grad: Any, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        if type(grad) is PartialGrad:
            whole = self.input.dense()
            return (view_gradient(grad, whole, self._find, needs_contiguous=True),)
        return (dispatch(_Reshape, (grad,), self.input.shape),)

    def _find(self, x: Layout) -> Window:
        return Window(x, self.output if x is self.input else x.dense(self.output.shape), 0)


@method("_reshaped")
def reshaped(x: Tensor, shape: Shape) -> Tensor:
    """``x`` in a shape of the same size, taken literally."""
    result: Tensor = dispatch(_Reshape, (x,), shape)
    return result


def in_shape(x: Tensor, shape: Shape) -> Tensor:
    """``reshaped``, but ``x`` itself if it has that shape, which saves a node."""
    return x if x._layout.shape == shape else reshaped(x, shape)


class _Restride(_Reshape):
    name = "view"

    def __init__(self, shape: Shape, x: Layout) -> None:
        super().__init__(shape, x)
        if self.view is not None:
            return
        # Each new axis must be cut from one run of evenly spaced elements.
        (runs, (steps,)), strides = merge_axes(x.shape, [x.strides]), []
        for size in reversed(shape):
            if runs[-1] == 1 and len(runs) > 1:
                del runs[-1], steps[-1]
            if runs[-1] % size:
                raise ValueError(
                    f"shape {list(x.shape)} with strides {list(x.strides)} has no view of shape "
                    f"{list(shape)}; use reshape"
                )
            strides.append(steps[-1])
            runs[-1], steps[-1] = runs[-1] // size, steps[-1] * size
        self.view = x.strided(shape, strides[::-1])


def restrided(x: Tensor, shape: Shape) -> Tensor:
    """``reshaped``, but always a view."""
    result: Tensor = dispatch(_Restride, (x,), shape)
    return result


class _Permute(Op):
    name, moves = "transpose", True
    plan_bytes = _VIEW_BYTES
    takes_partial = True

    def __init__(self, axes: tuple[int, ...], x: Layout) -> None:
        self.input, self.output = x, x.permuted(axes)
        self.axes, self.inverse = axes, tuple(map(axes.index, range(len(axes))))

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        return view_of(inputs[0], self.output)

    def backward(self, grad: Any, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        if type(grad) is PartialGrad:
            return (view_gradient(grad, self.input.dense(), self._find),)
        return (dispatch(_Permute, (grad,), self.inverse),)

    def _find(self, x: Layout) -> Window:
        return Window(x, self.output if x is self.input else x.permuted(self.axes), 0)


def permuted(x: Tensor, axes: Sequence[int]) -> Tensor:
    result: Tensor = dispatch(_Permute, (x,), tuple(axes))
    return result


class _Broadcast(Op):
    name, moves = "broadcast", True
    plan_bytes = _VIEW_BYTES

    def __init__(self, shape: Shape, x: Layout) -> None:
        self.output = x.broadcast_to(shape)

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        return tensor_over(inputs[0]._storage, inputs[0]._offset, self.output)

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (grad,)


def broadcast_view(x: Tensor, shape: Shape) -> Tensor:
    """Its elements share memory, so it must never be written to, nor reach a user."""
    result: Tensor = dispatch(_Broadcast, (x,), shape)
    return result


class _Expand(_Broadcast):
    name = "expand"
    plan_bytes = 1500

    def __init__(self, shape: Shape, x: Layout) -> None:
        output = x.dense(shape)
        self.launches(plan_map(conversion(x.dtype, x.dtype), [output], [x]), [output], 1)


def expanded(x: Tensor, shape: Shape) -> Tensor:
    """A copy, broadcast to ``shape``, which the caller has checked."""
    result: Tensor = dispatch(_Expand, (x,), shape)
    return result


class Window(NamedTuple):
    """A tensor's distinct elements at ``part`` and ``shift``, were it laid out as ``frame``."""

    frame: Layout
    part: Layout
    shift: int


# Smaller windows, and those in shorter runs, are sooner written twice than stepped around.
_LARGE_WINDOW, _LONG_RUN = 1 << 15, 64


def _surroundings(window: Window) -> list[Window]:
    """Windows that cover the rest of the frame; where that is cheaper, this one too."""
    frame, part, shift = window
    if part.size == frame.size:
        return []
    whole = [Window(frame, frame, 0)]
    if part.size < _LARGE_WINDOW or not frame.contiguous:
        return whole
    (*sizes, extent), ((*strides, step),) = merge_axes(part.shape, [part.strides])
    if step != 1 or extent < _LONG_RUN:
        return whole
    start = shift // frame.dtype.itemsize
    gaps = [(frame.dense((start,)), 0)]
    while sizes:
        size, stride = sizes.pop(), strides.pop()
        if stride < extent:
            return whole
        between = frame.strided((*sizes, size - 1, stride - extent), (*strides, stride, 1))
        gaps.append((between, start + extent))
        extent += (size - 1) * stride
    gaps.append((frame.dense((frame.size - start - extent,)), start + extent))
    return [Window(frame, gap, at * frame.dtype.itemsize) for gap, at in gaps if gap.size]


@memoised
def _plan_put(
    window: Window, kept: Layout | None, written: Layout | None
) -> tuple[list[tuple[Kernel, int]], Kernel]:
    """The kernels that set the surroundings, each with its shift, and the one for the window."""
    frame, part, _ = window
    if kept is None:
        around = [(filler(x.part, int), x.shift) for x in _surroundings(window)]
    elif kept is frame:
        around = [(copier(x.part, x.part), x.shift) for x in _surroundings(window)]
    else:
        around = [(copier(frame, kept), 0)]
    return around, filler(part, int) if written is None else copier(part, written)


def _inside(x: Tensor, window: Window) -> Tensor:
    return tensor_over(x._storage, x._offset + window.shift, window.part)


Finder = Callable[[Layout], Window]  # where a view lies in its input, given that one's layout

_DEEPEST = 8  # views of views; the cost of finding each grows with the depth


class _ViewRegion:
    """The elements of a view of a view, and so on."""

    __slots__ = ("needs_contiguous", "path")

    def __init__(self, path: tuple[Finder, ...], needs_contiguous: bool) -> None:
        self.path = path
        self.needs_contiguous = needs_contiguous  # of the layout that the path starts from

    def window(self, frame: Layout) -> Window:
        if len(self.path) == 1:
            return self.path[0](frame)
        part, shift = frame, 0
        for find in self.path:
            _, part, step = find(part)
            shift += step
        return Window(frame, part, shift if part.size else 0)

    def spread(self, value: Tensor, layout: Layout) -> Tensor:
        result: Tensor = run(Put(self.window(layout), False, True), (value,))
        return result

    def add_into(self, total: Tensor, value: Tensor) -> None:
        add_into(_inside(total, self.window(total._layout)), value)

    def taken_from(self, whole: Tensor) -> Tensor:
        result: Tensor = run(Take(self.window(whole._layout)), (whole,))
        return result


def view_gradient(
    grad: Tensor | PartialGrad, whole: Layout, find: Finder, needs_contiguous: bool = False
) -> PartialGrad:
    """The gradient, as a contiguous ``whole``, of a tensor whose view has gradient ``grad``."""
    if isinstance(grad, PartialGrad):
        ((inner, value),) = grad.pieces
        if (
            isinstance(inner, _ViewRegion)
            and len(inner.path) < _DEEPEST
            and (not inner.needs_contiguous or find(whole).part.contiguous)
        ):
            region = _ViewRegion((find, *inner.path), needs_contiguous or inner.needs_contiguous)
            return PartialGrad(whole, [(region, value)])
        grad = grad.dense()
    return PartialGrad(whole, [(_ViewRegion((find,), needs_contiguous), grad)])


class Take(Op):
    """The elements in a window."""

    name, moves = "slice", True
    takes_partial = True

    def __init__(self, window: Window) -> None:
        self.window = window

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        (x,), (frame, part, shift) = inputs, self.window
        return view_of(x if x._layout is frame else copy_of(x, frame), part, shift)

    def backward(self, grad: Any, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        if self.window.frame.contiguous:
            return (view_gradient(grad, self.window.frame, self._find, needs_contiguous=True),)
        dense = grad.dense() if type(grad) is PartialGrad else grad
        return (run(Put(self.window, keeps=False, writes=True), (dense,)),)

    def _find(self, x: Layout) -> Window:
        frame, part, shift = self.window
        start = shift // frame.dtype.itemsize if part.size else 0
        return Window(x, x.strided(part.shape, part.strides), start * x.dtype.itemsize)


class Put(Op):
    """Zeros, or its first input if it ``keeps``; in a window, zeros or what it ``writes``."""

    name = "set_value"

    def __init__(self, window: Window, keeps: bool, writes: bool) -> None:
        self.window, self.keeps, self.writes = window, keeps, writes

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        window, keeps, writes, old, new = (
            self.window,
            self.keeps,
            self.writes,
            inputs[0],
            inputs[-1],
        )
        around, inside = _plan_put(
            window, old._layout if keeps else None, new._layout if writes else None
        )
        result = allocate(window.frame)
        storage, start = result._storage, result._offset
        for kernel, shift in around:
            if keeps:
                kernel(storage, start + shift, old._storage, old._offset + shift)
            else:
                kernel(storage, start + shift, 0)
        if writes:
            inside(storage, start + window.shift, new._storage, new._offset)
        else:
            inside(storage, start + window.shift, 0)
        return result

    def backward_in_place(self, grad: Tensor, wanted: Wanted, saved: Any) -> Grads | None:
        """Touches the window alone, so that a loop of writes has a backward pass of linear cost."""
        if not (self.keeps and wanted[0] and grad._layout is self.window.frame):
            return None
        inside = _inside(grad, self.window)
        written = copy_of(inside) if self.writes and wanted[-1] else None
        fill(inside, 0)
        return (grad, written)[: len(wanted)]

    def backward(self, grad: Tensor, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        grads: list[Tensor | None] = [None] * len(wanted)
        if self.keeps and wanted[0]:
            grads[0] = run(Put(self.window, keeps=True, writes=False), (grad,))
        if self.writes and wanted[-1]:
            grads[-1] = run(Take(self.window), (grad,))
        return grads


class _Windowed(Op):
    name, moves = "slice", True
    takes_partial = True

    def __init__(self, find: Callable[..., Window], settings: Shape, x: Layout) -> None:
        self.window = window = find(x, *settings)
        self.find: Finder = lambda layout: window if layout is x else find(layout, *settings)
        self.whole = x.dense()

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        return view_of(inputs[0], self.window.part, self.window.shift)

    def backward(self, grad: Any, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        return (view_gradient(grad, self.whole, self.find),)


def windowed(x: Tensor, find: Callable[..., Window], *settings: int) -> Tensor:
    """A view of the window ``find(layout, *settings)``, which any layout of this shape has."""
    result: Tensor = dispatch(_Windowed, (x,), find, settings)
    return result
