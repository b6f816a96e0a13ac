"""Where autocast, anomaly mode and the profiler attach to ops: a stack for each thread.

Each point of attachment tests ``in_use``, and does no more while that is empty.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextvars import ContextVar
from itertools import chain
from typing import Any, Literal, TypeVar

from numbagrad.core.scopes import Scope

Proceed = Callable[..., Any]
Point = Literal["call", "run", "backward", "custom", "walk", "receive", "update"]
Stage = Literal["conform", "accumulate", "hook"]


class Interceptor:
    """Each method stands around some work, which ``proceed`` does, given the other arguments."""

    def call(self, proceed: Proceed, definition: Any, args: Any, kwargs: Any) -> Any:
        """A registered op, which may be a composite. Its keywords are its signature's."""
        return proceed(definition, args, kwargs)

    def run(self, proceed: Proceed, op: Any, inputs: Any, scalars: Any) -> Any:
        """A planned primitive is computed and recorded."""
        return proceed(op, inputs, scalars)

    def backward(self, proceed: Proceed, node: Any, grad: Any, wanted: Any) -> Any:
        """A recorded primitive gives the gradients of its inputs."""
        return proceed(node, grad, wanted)

    def custom(self, proceed: Proceed, name: str, args: Any, kwargs: Any) -> Any:
        """An op that the user wrote, such as a ``PyLayer``."""
        return proceed(name, args, kwargs)

    def walk(self, proceed: Proceed) -> Any:
        """A whole backward pass."""
        return proceed()

    def receive(self, proceed: Proceed, stage: Stage, node: Any, args: Any) -> Any:
        """The engine works on the gradient that ``node`` receives, and gives the new one."""
        return proceed(stage, node, args)

    def update(self, proceed: Proceed, optimizer: Any, groups: Any) -> Any:
        """An optimizer clips the gradients of these lists of parameters, and changes them."""
        return proceed(optimizer, groups)


class Rewriter(Interceptor):
    """An interceptor that may change operands. The others only observe, and see what it leaves."""


# Work meets the rewriters and then the observers, and in each part the latest first.
Stack = tuple[tuple[Interceptor, ...], tuple[Interceptor, ...]]
Kind = TypeVar("Kind", bound=Interceptor)

in_use: list[Interceptor] = []  # in any thread
_in_all_threads: list[Interceptor] = []  # observers at the bottom of every stack
_stack: ContextVar[Stack] = ContextVar("interceptors", default=((), ()))


def attach(observer: Interceptor) -> None:
    """Show ``observer`` the ops of every thread."""
    _in_all_threads.append(observer)
    in_use.append(observer)


def detach(observer: Interceptor) -> None:
    _in_all_threads.remove(observer)
    in_use.remove(observer)


class intercepting(Scope, variable=_stack):
    """Puts ``added`` on this thread's stack for a block, and takes off a kind, ``without``."""

    def __init__(self, *added: Interceptor, without: type | tuple[()] = ()) -> None:
        super().__init__(None)  # the new stack depends on the one that the block is entered with
        self._added, self._without = added, without

    def __enter__(self) -> None:
        added, (rewriters, observers) = self._added, _stack.get()
        both = [*(x for x in rewriters + observers if not isinstance(x, self._without)), *added]
        rewriters = tuple([x for x in both if isinstance(x, Rewriter)])
        observers = tuple([x for x in both if not isinstance(x, Rewriter)])
        do = chain(map(_stack.set, [(rewriters, observers)]), map(in_use.append, added))
        self._enter_by(do, map(in_use.remove, added))


def rewriters(kind: type[Kind]) -> list[Kind]:
    """Those of this kind on the thread's stack; the latest last."""
    return [each for each in _stack.get()[0] if isinstance(each, kind)]


def as_written(work: Proceed, *args: Any) -> Any:
    """``work(*args)`` with no rewriter."""
    outer = _stack.get()
    if not outer[0]:
        return work(*args)
    try:
        _stack.set(((), outer[1]))
        return work(*args)
    finally:
        _stack.set(outer)


def intercept(point: Point, work: Proceed, *args: Any) -> Any:
    """``work(*args)``, inside the interceptors' methods for this point."""
    rewriters, observers = _stack.get()
    for each in (*_in_all_threads, *observers, *rewriters):
        work = functools.partial(getattr(each, point), work)
    return work(*args)
