"""Puts the name of the function that the user called in front of an error's message."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from numbagrad.core.interception import in_use, intercept, invoke
from numbagrad.core.keywords import respelled
from numbagrad.core.methods import TensorMethods

P = ParamSpec("P")
R = TypeVar("R")

_BAD_INPUT = (ValueError, TypeError, IndexError, OverflowError, ZeroDivisionError, MemoryError)


def blame(error: Exception, name: str) -> None:
    """Name ``name`` in ``error``, in place of any op that it called."""
    if type(error) in _BAD_INPUT:
        reason = vars(error).setdefault("_reason", str(error) or "out of memory")
        error.args = (f"{name}: {reason}",)


def alias(name: str, function: Callable[P, R]) -> Callable[P, R]:
    """``function`` under a second name, which its errors then bear."""

    @functools.wraps(function)
    def renamed(*args: P.args, **kwargs: P.kwargs) -> R:
        return function(*args, **kwargs)

    renamed.__name__ = renamed.__qualname__ = name
    return named_in_errors(renamed)


def named_in_errors(function: Callable[P, R]) -> Callable[P, R]:
    """Checks inside ``function`` need not know its name, nor test that a tensor is one.

    It also comes to take the keywords of ``core.keywords``.
    """
    name = function.__name__

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            if in_use:
                return intercept("call", invoke, function, args, kwargs)  # type: ignore[no-any-return]
            return function(*args, **kwargs)
        except Exception as error:
            meant = type(error) in (TypeError, AttributeError) and respelled(call, args, kwargs)
            if not meant:
                _explain(error, name)
                raise
        try:
            return meant()  # type: ignore[no-any-return]
        except Exception as error:
            _explain(error, name)
            raise

    return call


def _explain(error: Exception, name: str) -> None:
    """Name the op in ``error``; or raise TypeError, if it came of taking something for a tensor."""
    if isinstance(error, AttributeError):
        (tensor_class,) = TensorMethods.__subclasses__()
        if not isinstance(error.obj, tensor_class) and hasattr(tensor_class, error.name or ""):
            mistake = TypeError(f"expected a Tensor, got {type(error.obj).__name__}")
            blame(mistake, name)
            raise mistake from None
    blame(error, name)
