"""Where autocast, a profiler or a checker attaches to ops.

Each point of attachment tests ``in_use``, and does no more while that is empty.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextvars import ContextVar
from itertools import chain
from typing import Any, Literal

from numbagrad.core.scopes import Scope, Steps

Proceed = Callable[..., Any]
Point = Literal["call", "run", "backward", "custom", "walk", "chore", "update"]
Chore = Literal["conform", "accumulate", "hook"]


class Interceptor:
    """Each method stands around some work, which ``proceed`` does, given the other arguments."""

    def call(self, proceed: Proceed, function: Any, args: Any, kwargs: Any) -> Any:
        """A public function, which may be a composite. Pointwise ops pass only ``run``."""
        return proceed(function, args, kwargs)

    def run(self, proceed: Proceed, op: Any, inputs: Any, scalars: Any) -> Any:
        """A planned op is computed and recorded."""
        return proceed(op, inputs, scalars)

    def backward(self, proceed: Proceed, node: Any, grad: Any, wanted: Any) -> Any:
        """A recorded op gives the gradients of its inputs."""
        return proceed(node, grad, wanted)

    def custom(self, proceed: Proceed, name: str, args: Any, kwargs: Any) -> Any:
        """An op that the user wrote, such as a ``PyLayer``."""
        return proceed(name, args, kwargs)

    def walk(self, proceed: Proceed) -> Any:
        """A whole backward pass."""
        return proceed()

    def chore(self, proceed: Proceed, name: Chore, node: Any, args: Any) -> Any:
        """The engine works on the gradient that ``node`` receives, and gives the new one."""
        return proceed(name, node, args)

    def update(self, proceed: Proceed, optimizer: Any, groups: Any) -> Any:
        """An optimizer clips the gradients of these lists of parameters, and changes them."""
        return proceed(optimizer, groups)


in_use: list[Interceptor] = []
_observers: list[Interceptor] = []
_rewriter: ContextVar[Interceptor | None] = ContextVar("rewriter", default=None)
current_rewriter = _rewriter.get


def attach(observer: Interceptor) -> None:
    """Show ``observer`` the ops of every thread, as the rewriter leaves them."""
    _observers.append(observer)
    in_use.append(observer)


def detach(observer: Interceptor) -> None:
    _observers.remove(observer)
    in_use.remove(observer)


class rewriting(Scope, variable=_rewriter):
    """In this block and thread, a rewriter replaces the earlier one, and may change operands."""

    def _also(self, do: Steps, undo: Steps) -> tuple[Steps, Steps]:
        present = [] if self._value is None else [self._value]
        return chain(do, map(in_use.append, present)), chain(undo, map(in_use.remove, present))


def as_written(work: Proceed, *args: Any) -> Any:
    """``work(*args)`` with no rewriter."""
    outer = _rewriter.get()
    try:
        _rewriter.set(None)
        return work(*args)
    finally:
        _rewriter.set(outer)


def intercept(point: Point, work: Proceed, *args: Any) -> Any:
    """``work(*args)``, inside the interceptors' methods for this point."""
    for observer in _observers.copy():  # another thread may detach one
        work = functools.partial(getattr(observer, point), work)
    rewriter = _rewriter.get()
    return work(*args) if rewriter is None else getattr(rewriter, point)(work, *args)


def invoke(function: Proceed, args: Any, kwargs: Any) -> Any:
    """The work of the point ``call``."""
    return function(*args, **kwargs)
