"""Modules that Paddle lets one call, or reach by several paths."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any


def make_callable(module: ModuleType, call: Callable[..., Any], parts: Sequence[str] = ()) -> None:
    """Calling ``module`` becomes ``call``, and each submodule in ``parts`` is ``module`` again."""
    members = {"__call__": staticmethod(call), **dict.fromkeys(parts, module)}
    module.__class__ = type("module", (ModuleType,), members)
    sys.modules.update({f"{module.__name__}.{part}": module for part in parts})
