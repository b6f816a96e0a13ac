"""Names of a package that are imported when they are first used."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any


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
