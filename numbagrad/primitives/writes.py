"""Writing into a tensor that already exists, and carrying the graph along.

A write gives the base a new node, which joins its old contents to the new value. Every view of the
base then gets a node that takes its part of that, at once or when it is next used. So edges still
lead only to smaller trace ids.
"""

from __future__ import annotations

import weakref
from typing import Any

from numbagrad.autograd.journal import current_journal
from numbagrad.autograd.tracking import move_retained_grad, node_of
from numbagrad.backend.dtypes import Kind
from numbagrad.core.exposure import may_overlap
from numbagrad.core.maps import copy_into, copy_of, fill
from numbagrad.core.tensor import Tensor, base_of, tensor_over
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.interceptors import in_use
from numbagrad.dispatch.nodes import LOCKS, LeafNode, grad_locks, record
from numbagrad.dispatch.primitive import Op
from numbagrad.primitives.views import Put, Take, Views, Window, current_views_of, views_of


def is_unwatched(target: Tensor) -> bool:
    """Whether a write of constants concerns no graph, journal or interceptor."""
    base = target if target._base is None else target._base
    is_constant = base._edge is None and base._stopped_edge is None
    return (is_constant or not is_recording()) and not (in_use or current_journal())


def check_writable(target: Tensor) -> None:
    """Comes before every write that a user asks for, so it also tells an open journal."""
    if journal := current_journal():
        journal.before_write(target)
    if not is_recording():
        return
    base = target if target._base is None else target._base
    if type(base._edge) is LeafNode:
        what = "a leaf" if target._base is None else "a view of a leaf"
        raise ValueError(
            f"{what} that has stop_gradient=False cannot be changed in place; "
            "do it under no_grad(), or change a clone"
        )
    if base._stopped_edge is not None and any(view._edge is not None for view in views_of(base)):
        raise ValueError(
            "this memory has a view that gets gradients, but its base was given "
            "stop_gradient=True, so the write could not reach that view's graph; change a clone"
        )


def write(target: Tensor, value: Tensor | complex, derived: bool = False) -> None:
    """Set ``target`` to a number, or a tensor on its place that broadcasts to it.

    A ``derived`` value was computed from ``target``, whose old contents so get a gradient anyway.
    """
    base = target if target._base is None else target._base
    is_constant = base._edge is None and base._stopped_edge is None
    if not is_constant or current_journal():
        check_writable(target)
    source = value if isinstance(value, Tensor) else None
    if source is None:
        fill(target, value)  # type: ignore[arg-type]
    else:
        copy_into(target, copy_of(source) if may_overlap(source, target) else source)
    if is_constant and (source is None or source._edge is None):
        target._storage.version += 1
    else:
        note_write(target, source, derived)


def note_write(target: Tensor, value: Tensor | None, derived: bool = False) -> None:
    """Tell the graph that ``target`` now holds ``value``, or (None) constants."""
    target._storage.version += 1
    base = target if target._base is None else target._base
    inputs = (base,) if value is None or value._edge is None else (base, value)
    if inputs[-1]._edge is None or not is_recording() or base.dtype.kind < Kind.FLOAT:
        return
    writes = len(inputs) == 2
    keeps = not (derived and writes and target is base)
    op = Put(_window(base, target), keeps, writes)
    record_write(target, op, inputs if keeps else inputs[1:], writes)


def record_write(target: Tensor, op: Op, inputs: tuple[Tensor, ...], writes: bool) -> None:
    """The base of ``target`` now holds ``op(*inputs)``, which ``writes`` tracked values or not."""
    base = base_of(target)
    was_constant = base._edge is None
    _rejoin(base, op, inputs)
    if was_constant:
        for view in views_of(base):
            _follow(view, starts=view._stopped_edge is None or (writes and view is target))
        return
    _tell_views(base)
    if writes and target is not base and target._edge is None:
        _follow(target, starts=True)


_FEW_VIEWS = 4  # as many as a write visits at once


def _tell_views(base: Tensor) -> None:
    """Many are only marked as stale, so that later writes can pass over those that lie unused."""
    views = current_views_of(base)
    if len(views) > _FEW_VIEWS:
        if not isinstance(base._views, Views):
            base._views = Views()
        for view in views:
            if type(view) is Tensor:
                base._views.stale[id(view)], view.__class__ = view, _StaleView
        views = [view for view in views if type(view) is not _StaleView]
    if base._views is not None:
        base._views[:] = map(weakref.ref, views)
    for view in views:
        _follow(view)


class _StaleView(Tensor):
    """A view whose base was written. It is a plain Tensor again once its node is asked for."""

    __slots__ = ()

    @property
    def _edge(self) -> Any:
        return _refreshed(self)._edge

    @_edge.setter
    def _edge(self, node: Any) -> None:
        _refreshed(self)._edge = node

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _refreshed(self).__reduce_ex__(protocol)

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        return _refreshed(self).__deepcopy__(memo)


_StaleView.__name__ = Tensor.__name__  # as error messages call it
_EDGE = vars(Tensor)["_edge"]  # the slot that the property hides


def _refreshed(view: Tensor) -> Tensor:
    views = base_of(view)._views
    with grad_locks[id(view) % LOCKS]:
        if type(view) is _StaleView and isinstance(views, Views):
            # Until it has its node, it must look stale to other threads.
            stand_in = tensor_over(view._storage, view._offset, view._layout)
            stand_in._base, stand_in._edge, stand_in._stopped_edge = (
                view._base,
                _EDGE.__get__(view),
                view._stopped_edge,
            )
            _follow(stand_in)
            _EDGE.__set__(view, stand_in._edge)
            views.append(weakref.ref(view))
            view._stopped_edge = stand_in._stopped_edge
            view.__class__ = Tensor  # type: ignore[assignment]
            views.stale.pop(id(view))
    return view


def _follow(view: Tensor, starts: bool = False) -> None:
    """Give a view that has a node, or that ``starts`` to, one that takes its part of the base."""
    base = base_of(view)
    if (starts or node_of(view) is not None) and (node := node_of(base)) is not None:
        whole, stays_stopped = base.detach(), view._edge is None and not starts
        whole._edge = node
        _rejoin(view, Take(_window(base, view)), (whole,))
        if stays_stopped:
            view.stop_gradient = True


def _window(base: Tensor, view: Tensor) -> Window:
    return Window(base._layout, view._layout, view._offset - base._offset)


def _rejoin(x: Tensor, op: Op, inputs: tuple[Tensor, ...]) -> None:
    old, stand_in = x._edge, x.detach()
    record(op, inputs, (), stand_in)
    x._edge, x._stopped_edge = stand_in._edge, None
    move_retained_grad(old, x)
