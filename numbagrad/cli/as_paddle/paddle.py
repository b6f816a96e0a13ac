"""Imported as ``paddle``, this makes that name and each below it the very modules of numbagrad."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

import numbagrad


def _ours(name: str) -> str:
    return numbagrad.__name__ + name.removeprefix("paddle")


def _alias_imported() -> None:
    for name, module in sys.modules.copy().items():
        package, dot, rest = name.partition(".")
        if package == numbagrad.__name__:
            sys.modules[f"paddle{dot}{rest}"] = module


class _Aliases(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Without this, Python would run a module again under its second name."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name.startswith("paddle.") and importlib.util.find_spec(_ours(name)):
            return ModuleSpec(name, self)
        return None

    def exec_module(self, module: ModuleType) -> None:
        importlib.import_module(_ours(module.__name__))
        _alias_imported()  # an import gives whatever is in sys.modules when it ends


if __name__ == "paddle":
    sys.meta_path.insert(0, _Aliases())
    _alias_imported()
