"""Changing a tensor in place, and the ways to derive an op's in-place form."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from numbagrad.autograd.journal import current_journal
from numbagrad.autograd.tracking import move_retained_grad, node_of
from numbagrad.backend.device import Storage
from numbagrad.backend.dtypes import Kind, bool_
from numbagrad.core.errors import blame
from numbagrad.core.exposure import exposed, may_overlap
from numbagrad.core.maps import copy_of
from numbagrad.core.tensor import Tensor, method, tensor_over
from numbagrad.dispatch.calling import general_call
from numbagrad.dispatch.definition import Definition, Function
from numbagrad.dispatch.grad_mode import GradMode, is_recording
from numbagrad.dispatch.interceptors import in_use
from numbagrad.dispatch.nodes import LeafNode, Saver, current_saver, saving_with
from numbagrad.dispatch.primitive import Op
from numbagrad.dispatch.running import Plans
from numbagrad.primitives.pointwise import expendable
from numbagrad.primitives.transfer import on_device
from numbagrad.primitives.views import views_of
from numbagrad.primitives.writes import check_writable, write

Declare = Callable[[Function], Function]


class _CopyOnSave(Saver):
    """Copies what an op saves from the memory that its result is about to overwrite."""

    def __init__(self, overwritten: Storage) -> None:
        self.overwritten, self.outer = overwritten, current_saver()

    def save(self, op: Op, x: Tensor) -> Callable[[], Tensor]:
        kept = copy_of(x) if x._storage is self.overwritten else x
        return (self.outer or Saver()).save(op, kept)


def _check_fits(x: Tensor, result: Tensor) -> None:
    old, new = x._layout, result._layout
    if new.shape != old.shape:
        raise ValueError(f"a result of shape {result.shape} does not fit in shape {x.shape}")
    if new.dtype.kind > old.dtype.kind:
        raise TypeError(f"a {new.dtype.name} result does not fit in {old.dtype.name}")


def _store(x: Tensor, result: Tensor) -> Tensor:
    _check_fits(x, result)
    write(x, on_device(result, x._layout.device), derived=True)
    return x


def overwrite(x: Tensor, compute: Callable[[], Tensor]) -> Tensor:
    """Write into ``x`` a result that is computed from it, unless ``compute`` has done so."""
    check_writable(x)
    version = x._storage.version
    with saving_with(_CopyOnSave(x._storage)):
        result = compute()
    return x if result is x and x._storage.version != version else _store(x, result)


def leave_views(x: Tensor) -> None:
    """Part ``x`` from its base, and hand its views to a stand-in for what it is now."""
    former = tensor_over(x._storage, x._offset, x._layout)
    former._edge, former._stopped_edge, former._views = x._edge, x._stopped_edge, x._views
    for view in views_of(x):
        view._base = former
    x._base = x._views = None


def become(x: Tensor, compute: Callable[[Tensor], Tensor]) -> Tensor:
    """Make ``x`` the result of ``compute(x)``: new memory, or another view of all its elements.

    Its views keep their values, and still share its memory if the result does.
    """
    check_writable(x)
    node = node_of(x)
    former = tensor_over(x._storage, x._offset, x._layout)
    former._edge = node
    with GradMode(True):  # the old node expects gradients of the old shape
        result = compute(former)
    new = result._edge
    if isinstance(node, LeafNode) and result.dtype.kind >= Kind.FLOAT:
        new = LeafNode(result._layout.dense())
        new.hooks, new.reduce_hooks = node.hooks, node.reduce_hooks
    if result._storage is not x._storage:
        leave_views(x)
    x._storage, x._offset, x._layout = result._storage, result._offset, result._layout
    x._edge, x._stopped_edge = (new, None) if x._stopped_edge is None else (None, new)
    move_retained_grad(node, x)
    return x


@method()
def _delivered_to(result: Tensor, out: Tensor) -> Tensor:
    """``out=``: it keeps its memory if it has the result's shape, dtype and place."""
    if not isinstance(out, Tensor):
        raise TypeError(f"out must be a Tensor, got {type(out).__name__}")
    if out._layout.dense() is result._layout.dense():
        write(out, result)
        return out
    check_writable(out)
    if result._edge is not None and is_recording():
        out._stopped_edge = None
    copy = result.clone()
    return become(out, lambda former: copy)


def _any_tracked(operands: Iterable[Any]) -> bool:
    for x in operands:  # noqa: SIM110 (a generator costs more than a small kernel)
        if isinstance(x, Tensor) and x._edge is not None:
            return True
    return False


def _any_aliased(x: Tensor, operands: Iterable[Any]) -> bool:
    """Whether one overlaps ``x`` in another storage, where a ``Pointwise`` would not see it."""
    return id(x._storage) in exposed and any(
        isinstance(y, Tensor) and y._storage is not x._storage and may_overlap(x, y)
        for y in operands
    )


def by_copy(original: Definition, declare: Declare) -> Function:
    """The op, with its result written into its first argument."""
    compute = original.public

    def change(x: Tensor, /, *args: Any, **kwargs: Any) -> Tensor:
        return overwrite(x, lambda: compute(x, *args, **kwargs))

    return declare(change)


def _mapping(compute: Function) -> Function:
    def change(x: Tensor, /, *args: Any, **kwargs: Any) -> Tensor:
        if is_recording():
            plain = x._edge is x._base is x._stopped_edge is None
            if not plain or _any_tracked(args) or (kwargs and _any_tracked(kwargs.values())):
                return overwrite(x, lambda: compute(x, *args, **kwargs))
        if current_journal() or (exposed and _any_aliased(x, (*args, *kwargs.values()))):
            return overwrite(x, lambda: compute(x, *args, **kwargs))
        target = expendable(x)
        result = compute(target, *args, **kwargs)
        if result is not target:
            return _store(x, result)
        x._storage.version += 1
        return x

    return change


def by_map(original: Definition, declare: Declare) -> Function:
    """For an op that gives its first argument to one ``Pointwise``, and to nothing later.

    While nothing is recorded, the kernel writes straight into that argument.
    """
    shortcut = original.shortcut
    general = declare(_mapping(general_call(original)))  # a shortcut would make a new tensor
    return _quick(*shortcut, general) if shortcut else general


def _quick(plans: Plans, operands: int, general: Function) -> Function:
    """Launch a planned map at once, where none of the checks above can matter."""

    def change(*args: Any, **kwargs: Any) -> Any:
        if len(args) != operands or kwargs or in_use or not isinstance(args[0], Tensor):
            return general(*args, **kwargs)
        x, y = args[0], args[-1]
        storage, layout = x._storage, x._layout
        planned: Any
        other: tuple[Any, ...]
        if operands == 1:
            planned, other, edge = plans.get((layout,)), (), None
        elif isinstance(y, Tensor):
            planned, other, edge = plans.get((layout, y._layout)), (y._storage, y._offset), y._edge
        else:
            planned, other, edge = plans.get((layout, type(y))), (y,), None
        if planned is None or planned.outputs[0] is not layout or (other and other[0] is storage):
            return general(*args)
        is_tracked = not (edge is x._edge is x._base is x._stopped_edge is None) and is_recording()
        if is_tracked or current_journal() or (exposed and id(storage) in exposed):
            return general(*args)
        try:
            planned.kernel(storage, x._offset, storage, x._offset, *other)
        except OverflowError as error:
            blame(error, change.__name__)
            raise
        storage.version += 1
        return x

    return change


def by_rebinding(original: Definition, declare: Declare) -> Function:
    """For an op that changes the shape or the dtype."""
    compute = original.public

    def change(x: Tensor, /, *args: Any, **kwargs: Any) -> Tensor:
        return become(x, lambda former: compute(former, *args, **kwargs))

    return declare(change)


def by_predicate(original: Definition, declare: Declare) -> Function:
    """For an op that gives bools; an argument of another dtype becomes bool."""
    compute, keeping_memory = original.public, _mapping(general_call(original))

    def change(x: Tensor, /, *args: Any, **kwargs: Any) -> Any:
        if x._layout.dtype is bool_:
            return keeping_memory(x, *args, **kwargs)
        result = compute(x, *args, **kwargs)
        _check_fits(x, result)
        return become(x, lambda former: result)

    return declare(change)


def by_scan(original: Definition, declare: Declare) -> Function:
    """For a scan, which flattens its argument if it is given no axis."""
    compute = original.public

    def change(x: Tensor, /, *args: Any, **kwargs: Any) -> Tensor:
        check_writable(x)
        with saving_with(_CopyOnSave(x._storage)):
            result = compute(x, *args, **kwargs)
        _store(x, result.reshape(x.shape))
        return become(x, lambda former: former.reshape(result.shape))

    return declare(change)
