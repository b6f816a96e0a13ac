"""Nested lists, tuples and dicts of tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any


def _branches(nest: Any) -> list[Any] | None:
    if isinstance(nest, dict):
        return [nest[key] for key in sorted(nest)]
    return list(nest) if isinstance(nest, list | tuple) else None


def _rebuilt(like: Any, branches: Iterable[Any]) -> Any:
    if isinstance(like, dict):
        by_key = dict(zip(sorted(like), branches, strict=True))
        return type(like)((key, by_key[key]) for key in like)
    return type(like)(*branches) if hasattr(like, "_fields") else type(like)(branches)


def listed(given: Any) -> list[Any]:
    """A new list, of no item for None, of those in a list or tuple, or else of the one given."""
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def flatten(nest: Any) -> list[Any]:
    """The leaves of a nest, in order; a dict's go by its sorted keys."""
    branches = _branches(nest)
    return [nest] if branches is None else [leaf for each in branches for leaf in flatten(each)]


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    """A nest like the first, of ``func`` applied to the matching leaves of all."""
    found = [_branches(nest) for nest in structure]
    if len({None if each is None else len(each) for each in found}) != 1:
        raise ValueError("map_structure: expected one or more nests of the same form")
    if found[0] is None:
        return func(*structure)
    rows = zip(*[each or () for each in found], strict=True)
    return _rebuilt(structure[0], [map_structure(func, *row) for row in rows])
