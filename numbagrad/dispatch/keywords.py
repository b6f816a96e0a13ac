"""Second keywords, such as ``dim=`` and ``out=``, and second signatures.

Paddle takes these from PyTorch, beside its own. An op declares those that either library gives it.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar, cast

Keywords = Mapping[str, str]  # each with the parameter that it stands for
F = TypeVar("F", bound=Callable[..., Any])

INPUT = {"input": "x"}
OTHER = {"other": "y"}
DIM = {"dim": "axis"}
KEEPDIMS = {"keepdims": "keepdim"}
SIZE = {"size": "shape"}
TARGET = {"target": "label"}
# These stand for no parameter, and are applied to the result. Pinning is a hint.
OUT = {"out": "out"}
NEW_LEAF = {"requires_grad": "requires_grad", "pin_memory": "pin_memory"}
ON_RESULT = frozenset(OUT | NEW_LEAF)

UNARY = INPUT | OUT
BINARY = UNARY | OTHER
REDUCTION = UNARY | DIM | KEEPDIMS
FACTORY = OUT | NEW_LEAF


class Overload(NamedTuple):
    """A second signature. ``function`` is given the op's body, and then a call that ``fits``."""

    fits: Callable[[tuple[Any, ...], dict[str, Any]], bool]
    function: Callable[..., Any]


def dim_second(function: Callable[..., Any]) -> Overload:
    """PyTorch's ``(input, dim, index, ...)``, where Paddle's second argument is the index."""
    names = {*inspect.signature(function).parameters, "out"}

    def fits(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        if len(args) > 1:
            return isinstance(args[1], int)
        return "dim" in kwargs and names.issuperset(kwargs)

    return Overload(fits, function)


def respell(kwargs: Mapping[str, Any], keywords: Keywords) -> dict[str, Any]:
    respelled = {keywords.get(key, key): value for key, value in kwargs.items()}
    if len(respelled) < len(kwargs):
        meant = [keywords.get(key, key) for key in kwargs]
        twice = [key for key, name in zip(kwargs, meant, strict=True) if meant.count(name) > 1]
        raise TypeError(f"{twice[0]} and {twice[1]} are the same argument; give one of them")
    return respelled


def also_takes(**keywords: str) -> Callable[[F], F]:
    """Second keywords for a method of a layer."""

    def decorate(method: F) -> F:
        @functools.wraps(method)
        def call(*args: Any, **kwargs: Any) -> Any:
            return method(*args, **respell(kwargs, keywords)) if kwargs else method(*args)

        return cast(F, call)

    return decorate


def deliver(result: Any, out: Any) -> Any:
    """``out``, a tensor or a sequence of them, after it has been given the result; or that."""
    if out is None:
        return result
    if not isinstance(result, list | tuple):
        return result._delivered_to(out)
    if not isinstance(out, list | tuple) or len(out) != len(result):
        raise TypeError(f"out must be a tuple of {len(result)} Tensors, got {out!r:.60}")
    return tuple(map(deliver, result, out))
