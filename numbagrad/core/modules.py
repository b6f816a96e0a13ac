"""Modules that Paddle lets one call, or reach by several paths."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any


def _extend(module: ModuleType, members: dict[str, Any]) -> None:
    """Members of a module's class hide none of its own, and ``dir`` does not list them."""
    module.__class__ = type("module", (type(module),), members)


def make_callable(module: ModuleType, call: Callable[..., Any]) -> None:
    _extend(module, {"__call__": staticmethod(call)})


def borrow(name: str, lender: str) -> None:
    """What the module ``name`` lacks is looked for in ``lender``, which is imported only then."""

    def find(_: ModuleType, member: str) -> Any:
        if member.startswith("__") or not hasattr(importlib.import_module(lender), member):
            raise AttributeError(f"module {name!r} has no attribute {member!r}")
        return getattr(sys.modules[lender], member)

    _extend(sys.modules[name], {"__getattr__": find})


def add_paths(name: str, parts: str, to: str | None = None) -> None:
    """Paddle spreads a namespace over submodules. Here each of ``parts`` leads to all of it.

    They go below the module ``name``, and lead to it again, or else to the module ``to``, whose
    members it then has as well.
    """
    whole = sys.modules[to or name]
    if to is not None:
        borrow(name, to)
    _extend(sys.modules[name], dict.fromkeys(parts.split(), whole))
    sys.modules.update({f"{name}.{part}": whole for part in parts.split()})
