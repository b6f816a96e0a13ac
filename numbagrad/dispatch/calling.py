"""The function that users call, around an op's body.

It resolves keywords, passes the interceptors, and names the op in errors. So checks inside the
body need not know its name, nor test that a tensor is one.
"""

from __future__ import annotations

import dataclasses
import functools
import inspect
from typing import Any

from numbagrad.core.errors import explain
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.definition import Definition, Function
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.interceptors import in_use, intercept
from numbagrad.dispatch.keywords import ON_RESULT, deliver, respell
from numbagrad.dispatch.nodes import record
from numbagrad.dispatch.running import Plans

_ABSENT: Any = object()


def _invoke(definition: Definition, args: Any, kwargs: Any) -> Any:
    return definition.body(*args, **kwargs)


def _resolved(definition: Definition, args: Any, kwargs: dict[str, Any], overloaded: bool) -> Any:
    """A call that has second keywords, or is in the second signature."""
    keywords = definition.keywords
    extra = {key: kwargs.pop(key) for key in ON_RESULT if key in kwargs and key in keywords}
    if extra.get("out") is not None and definition.writes:
        raise TypeError("an op that writes to its argument takes no out")
    body = definition.body
    if definition.overload and overloaded:
        body = functools.partial(definition.overload.function, body)
    else:
        kwargs = respell(kwargs, keywords)
        if not args and (first := next(iter(inspect.signature(body).parameters))) in kwargs:
            args = (kwargs.pop(first),)  # an in-place form's body has its own name for this
    if in_use:
        form = dataclasses.replace(definition, body=body) if overloaded else definition
        result = intercept("call", _invoke, form, args, kwargs)
    else:
        result = body(*args, **kwargs)
    if extra.get("requires_grad"):
        result.stop_gradient = False
    return deliver(result, extra.get("out"))


def general_call(definition: Definition) -> Function:
    name, body = definition.name, definition.body
    has_own_keywords = frozenset(definition.keywords).isdisjoint
    fits = definition.overload and definition.overload.fits

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            if not (kwargs or in_use or fits):  # by far the most usual
                return body(*args)
            if fits and (kwargs or len(args) > 1) and fits(args, kwargs):
                return _resolved(definition, args, kwargs, True)
            if kwargs and not has_own_keywords(kwargs):
                return _resolved(definition, args, kwargs, False)
            if in_use:
                return intercept("call", _invoke, definition, args, kwargs)
            return body(*args, **kwargs)
        except Exception as error:
            explain(error, name)
            raise

    return call


# Calls with a known plan spell out ``running.run``, since each frame adds a tenth to a small op.
def quick_unary(name: str, plans: Plans, general: Function) -> Function:
    def call(x: Any = _ABSENT, /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(x, Tensor) and not (args or kwargs or in_use):
            op = plans.get((x._layout,))
            if op is not None:
                try:
                    result = op.forward((x,), ())
                except Exception as error:
                    explain(error, name)
                    raise
                if x._edge is not None and is_recording():
                    record(op, (x,), (), result)
                return result
        return general(*args, **kwargs) if x is _ABSENT else general(x, *args, **kwargs)

    return call


def quick_binary(name: str, plans: Plans, general: Function) -> Function:
    def call(x: Any = _ABSENT, y: Any = _ABSENT, /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(x, Tensor) and not (args or kwargs or in_use):
            inputs: tuple[Tensor, ...]
            scalars: tuple[Any, ...]
            if isinstance(y, Tensor):
                op, inputs, scalars = plans.get((x._layout, y._layout)), (x, y), ()
            else:
                op, inputs, scalars = plans.get((x._layout, type(y))), (x,), (y,)
            if op is not None:
                try:
                    result = op.forward(inputs, scalars)
                except Exception as error:
                    explain(error, name)
                    raise
                if (x._edge is not None or inputs[-1]._edge is not None) and is_recording():
                    record(op, inputs, scalars, result)
                return result
        if y is _ABSENT:
            return general(**kwargs) if x is _ABSENT else general(x, **kwargs)
        return general(x, y, *args, **kwargs)

    return call
