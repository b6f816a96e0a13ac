"""Whether ops are recorded. Each thread has its own setting."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Generator
from contextvars import ContextVar
from typing import Any, TypeVar, cast, overload

from numbagrad.core.scopes import Scope

F = TypeVar("F", bound=Callable[..., Any])


# Context variables are private to a thread, and several times quicker to read than its locals.
_recording = ContextVar("recording", default=True)
is_recording, set_recording = _recording.get, _recording.set


class GradMode(Scope, variable=_recording):
    """A context manager and a decorator that turns recording on or off."""

    def __call__(self, function: F) -> F:
        mode = GradMode(self._value)

        def call(*args: Any, **kwargs: Any) -> Any:
            with mode:
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            # The mode must not leak to the consumer while the generator is paused.
            steps = function(*args, **kwargs)
            resume, value = steps.send, None
            while True:
                try:
                    with mode:
                        item = resume(value)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, value = steps.send, (yield item)
                except BaseException as error:
                    resume, value = steps.throw, error

        wrapper = generate if inspect.isgeneratorfunction(function) else call
        return cast(F, functools.wraps(function)(wrapper))


_OFF = GradMode(False)


@overload
def no_grad() -> GradMode: ...
@overload
def no_grad(func: F) -> F: ...
def no_grad(func: F | None = None) -> GradMode | F:
    """Record no ops in this thread: ``with no_grad():``, ``@no_grad()`` or ``@no_grad``."""
    return _OFF if func is None else _OFF(func)


def enable_grad() -> GradMode:
    """Record ops again inside ``no_grad``; a context manager and a decorator."""
    return GradMode(True)


class set_grad_enabled(GradMode):
    """Turn recording on or off at once; as a context manager or decorator, only inside it."""

    def __init__(self, mode: bool) -> None:
        super().__init__(bool(mode))
        self._before = is_recording()
        _recording.set(bool(mode))

    def __enter__(self) -> None:
        _recording.set(self._before)
        super().__enter__()

    def __call__(self, function: F) -> F:
        _recording.set(self._before)
        return super().__call__(function)


def is_grad_enabled() -> bool:
    """Whether this thread records ops."""
    return is_recording()
