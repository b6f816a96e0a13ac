"""``with`` blocks that change a thread's setting, and restore it wherever Ctrl-C strikes.

Python raises KeyboardInterrupt on entry to a Python function, after a call, or where a loop turns.
So an ``__exit__`` written in Python can fail before its first line, and leave recording off for
good. Here the changes and their undoing are iterators of built-in calls, run by one built-in.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ClassVar

Steps = Iterable[object]


def _built_in_exit(undoing: ContextVar[Steps]) -> Callable[..., str]:
    """Runs through the iterator that ``undoing`` then holds, without a Python frame.

    ``str.format`` is the built-in that ignores spare arguments. It reads a property, which does the
    work, and gives an empty string, which lets an exception pass.
    """
    exits = map(len, map(list, iter(undoing.get, None)))
    trigger = type("Trigger", (), {"pulled": property(functools.partial(next, exits))})()
    return functools.partial("{0.pulled!s:.0}".format, trigger)


class Scope(contextlib.ContextDecorator):
    """Gives ``value`` to the ``variable`` that the subclass names. It may be nested and reused."""

    _variable: ClassVar[ContextVar[Any]]
    _undoing: ClassVar[ContextVar[Steps]]

    def __init_subclass__(cls, variable: ContextVar[Any] | None = None) -> None:
        if variable is not None:
            cls._variable, cls._undoing = variable, ContextVar("undoing", default=())
            cls.__exit__ = staticmethod(_built_in_exit(cls._undoing))  # type: ignore[assignment]

    def __init__(self, value: Any) -> None:
        self._value = value

    def __enter__(self) -> None:
        undo = self._restoring()
        try:
            self._variable.set(self._value)
            self._undoing.set(undo)
        except BaseException:
            list(undo)
            raise

    def _restoring(self) -> Steps:
        variable, undoing = self._variable, self._undoing
        return map(ContextVar.set, (variable, undoing), (variable.get(), undoing.get()))

    def _enter_by(self, do: Steps, undo: Steps) -> None:
        """For a subclass whose steps cannot be undone unless all were done."""
        undo = itertools.chain(self._restoring(), undo)
        steps = itertools.chain(do, map(self._undoing.set, [undo]))
        try:
            list(steps)
        except BaseException:
            list(undo)
            raise

    if TYPE_CHECKING:

        def __exit__(self, *exception: object) -> None: ...
