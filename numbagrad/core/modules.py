"""What the package's namespaces do beyond importing names."""

from __future__ import annotations

import contextlib
import gc
import importlib
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Importing makes no garbage, and the search for it would take a tenth of the time."""
    was_on = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_on:
            gc.enable()


def publish(path: str, *members: Any) -> None:
    """Make pickles name these members by a public ``path``, so that their files can move."""
    for member in members:
        member.__module__ = path


def make_callable(name: str, call: Callable[..., Any]) -> None:
    """Paddle lets one call the modules ``tensor`` and ``device``."""
    sys.modules[name].__class__ = type("module", (ModuleType,), {"__call__": staticmethod(call)})


def on_first_use(
    namespace: dict[str, Any], **sources: str
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A module's ``__getattr__`` and ``__dir__``. A source is ``module`` or ``module:name``."""

    def find(name: str) -> Any:
        if name not in sources:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        path, _, member = sources[name].partition(":")
        module = importlib.import_module(path)
        namespace[name] = getattr(module, member) if member else module
        return namespace[name]

    return find, lambda: sorted({*namespace, *sources})
