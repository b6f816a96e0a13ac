"""Walking nests: lists, tuples and dicts, inside one another, of tensors and other values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numbagrad.core.tensor import Tensor

_ANY_DEPTH = -1  # a nest that holds itself then raises RecursionError
_NESTS = (list, tuple, dict)


def leaves(nest: Any, depth: int = _ANY_DEPTH) -> list[Any]:
    """In order, to the given depth."""
    if not depth or not isinstance(nest, _NESTS):
        return [nest]
    found = []
    for item in nest.values() if isinstance(nest, dict) else nest:
        if isinstance(item, _NESTS):
            found += leaves(item, depth - 1)
        else:
            found.append(item)
    return found


def tensors_in(nest: Any, depth: int = _ANY_DEPTH) -> list[Tensor]:
    return [x for x in leaves(nest, depth) if isinstance(x, Tensor)]


def map_leaves(change: Callable[[Any], Any], nest: Any, depth: int = _ANY_DEPTH) -> Any:
    """A nest of the same form. Subclasses other than named tuples are leaves."""
    if depth and type(nest) is dict:
        return {key: map_leaves(change, item, depth - 1) for key, item in nest.items()}
    is_named = isinstance(nest, tuple) and hasattr(nest, "_make")
    if depth and (is_named or type(nest) in (list, tuple)):
        items = [map_leaves(change, item, depth - 1) for item in nest]
        return nest._make(items) if is_named else type(nest)(items)
    return change(nest)
