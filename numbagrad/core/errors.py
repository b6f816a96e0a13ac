"""Puts the name of the function that the user called in front of an error's message."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from numbagrad.core.methods import TensorMethods

P = ParamSpec("P")
R = TypeVar("R")

_BAD_INPUT = (ValueError, TypeError, IndexError, OverflowError, ZeroDivisionError, MemoryError)


def blame(error: Exception, name: str) -> None:
    """Name ``name`` in ``error``, in place of any op that it called."""
    if type(error) in _BAD_INPUT:
        reason = vars(error).setdefault("_reason", str(error) or "out of memory")
        error.args = (f"{name}: {reason}",)


def explain(error: Exception, name: str) -> None:
    """``blame``; or raise TypeError, if the error came of taking something for a tensor."""
    if isinstance(error, AttributeError):
        (tensor_class,) = TensorMethods.__subclasses__()
        if not isinstance(error.obj, tensor_class) and hasattr(tensor_class, error.name or ""):
            mistake = TypeError(f"expected a Tensor, got {type(error.obj).__name__}")
            blame(mistake, name)
            raise mistake from None
    blame(error, name)


def named_in_errors(function: Callable[P, R]) -> Callable[P, R]:
    """For a public function that is no op, so that checks inside it need not know its name."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            explain(error, function.__name__)
            raise

    return call
