"""Changing a tensor in place, and deriving an op's in-place twin from the op."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec

from numbagrad.autograd.dispatch import Plans
from numbagrad.autograd.journal import current_journal
from numbagrad.autograd.mode import GradMode, is_recording
from numbagrad.autograd.nodes import LeafNode, Saver, current_saver, saving_with
from numbagrad.autograd.op import Op
from numbagrad.autograd.tracking import move_retained_grad, node_of
from numbagrad.backend.device import Storage
from numbagrad.backend.dtypes import Kind, bool_
from numbagrad.core.errors import named_in_errors
from numbagrad.core.exposure import exposed, may_overlap
from numbagrad.core.interception import in_use
from numbagrad.core.maps import copy_of
from numbagrad.core.tensor import Scalar, Tensor, method, tensor_over
from numbagrad.ops.arguments import as_number, check_broadcasts_to, tensor_op
from numbagrad.ops.conversion import on_device
from numbagrad.ops.pointwise import expendable
from numbagrad.ops.views import views_of
from numbagrad.ops.writes import check_writable, write

P = ParamSpec("P")


class _Rescuer(Saver):
    """Copies what an op saves from the memory that its result is about to overwrite."""

    def __init__(self, doomed: Storage) -> None:
        self.doomed, self.outer = doomed, current_saver()

    def save(self, op: Op, x: Tensor) -> Callable[[], Tensor]:
        kept = copy_of(x) if x._storage is self.doomed else x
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
    """Write into ``x`` a result that is computed from it."""
    check_writable(x)
    with saving_with(_Rescuer(x._storage)):
        result = compute()
    return _store(x, result)


def leave_views(x: Tensor) -> None:
    """Part ``x`` from its base, and hand its views to a stand-in for what it is now."""
    former = tensor_over(x._storage, x._offset, x._layout)
    former._edge, former._parked, former._views = x._edge, x._parked, x._views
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
    x._edge, x._parked = (new, None) if x._parked is None else (None, new)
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
        out._parked = None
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


def _as_twin_of(function: Callable[P, Tensor], change: Any) -> Callable[P, Tensor]:
    name = function.__name__
    functools.update_wrapper(change, function, updated=())
    change.__name__ = change.__qualname__ = f"{name}_"
    change.__doc__ = f"``{name}`` in place; returns the tensor that it changed."
    return named_in_errors(change)


def twin(function: Callable[P, Tensor]) -> Callable[P, Tensor]:
    """``function``, with its result written into its first argument."""
    compute: Callable[..., Tensor] = function

    def change(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return overwrite(x, lambda: compute(x, *args, **kwargs))

    return _as_twin_of(function, change)


def map_twin(function: Callable[P, Tensor]) -> Callable[P, Tensor]:
    """The twin of an op that gives its first argument to one ``Pointwise``, and to nothing later.

    While nothing is recorded, the kernel writes straight into that argument.
    """
    compute: Callable[..., Tensor] = function
    general, arity = vars(function).get("pointwise", (compute, 0))

    def change(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if is_recording():
            plain = x._edge is x._base is x._parked is None
            if not plain or _any_tracked(args) or (kwargs and _any_tracked(kwargs.values())):
                return overwrite(x, lambda: compute(x, *args, **kwargs))
        if current_journal() or (exposed and _any_aliased(x, (*args, *kwargs.values()))):
            return overwrite(x, lambda: compute(x, *args, **kwargs))
        target = expendable(x)
        direct = not kwargs and len(args) + 1 == arity
        result = general(target, *args) if direct else compute(target, *args, **kwargs)
        if result is not target:
            return _store(x, result)
        x._storage.version += 1
        return x

    whole = _as_twin_of(function, change)
    return _with_shortcut(whole, general.plans) if arity == 2 else whole


def _with_shortcut(whole: Callable[P, Tensor], plans: Plans) -> Callable[P, Tensor]:
    """Launch a planned map of two operands at once, where none of the twin's checks can matter."""

    @functools.wraps(whole)
    def change(*args: Any, **kwargs: Any) -> Tensor:
        try:
            x, y = args
            storage, layout = x._storage, x._layout
            if isinstance(y, Tensor):
                op: Any = plans[layout, y._layout]
                other, edge = (y._storage, y._offset), y._edge
            else:
                op, other, edge = plans[layout, type(y)], (y,), None  # type: ignore[assignment]
            direct = op.outputs[0] is layout and other[0] is not storage and not (kwargs or in_use)
            if current_journal() or (exposed and id(storage) in exposed):
                direct = False
            if direct and (edge is x._edge is x._base is x._parked is None or not is_recording()):
                op.kernel(storage, x._offset, storage, x._offset, *other)
                storage.version += 1
                return x  # type: ignore[no-any-return]
        except (ValueError, AttributeError, KeyError, OverflowError):
            pass
        return whole(*args, **kwargs)

    return change


def reshaping_twin(function: Callable[P, Tensor]) -> Callable[P, Tensor]:
    """The twin of an op that changes the shape or the dtype."""
    compute: Callable[..., Tensor] = function

    def change(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return become(x, lambda former: compute(former, *args, **kwargs))

    return _as_twin_of(function, change)


def predicate_twin(function: Callable[P, Tensor]) -> Callable[P, Tensor]:
    """The twin of an op that gives bools; an argument of another dtype becomes bool."""
    compute: Callable[..., Tensor] = function
    keeping_memory: Callable[..., Tensor] = map_twin(function)

    def change(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if x._layout.dtype is bool_:
            return keeping_memory(x, *args, **kwargs)
        result = compute(x, *args, **kwargs)
        _check_fits(x, result)
        return become(x, lambda former: result)

    return _as_twin_of(function, change)


def scan_twin(function: Callable[P, Tensor]) -> Callable[P, Tensor]:
    """The twin of a scan, which flattens its argument if it is given no axis."""
    compute: Callable[..., Tensor] = function

    def change(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        check_writable(x)
        with saving_with(_Rescuer(x._storage)):
            result = compute(x, *args, **kwargs)
        _store(x, result.reshape(x.shape))
        return become(x, lambda former: former.reshape(result.shape))

    return _as_twin_of(function, change)


@tensor_op
def fill_(x: Tensor, value: Scalar) -> Tensor:
    """Set every element to ``value``, and return this tensor."""
    write(x, as_number("value", value))
    return x


@tensor_op
def zero_(x: Tensor) -> Tensor:
    """Set every element to 0, and return this tensor."""
    return fill_(x, 0)


@tensor_op
def copy_(x: Tensor, source: Tensor, blocking: bool = True) -> Tensor:
    """``x[...] = source``, from any place; returns this tensor. ``blocking`` changes no result.

    A constant may be copied into a leaf that gets gradients, such as a parameter.
    """
    check_broadcasts_to(source._layout.shape, x._layout.shape)
    loads = x.is_leaf and x._base is None and source.stop_gradient
    write(x.detach() if loads else x, on_device(source, x._layout.device))
    return x
