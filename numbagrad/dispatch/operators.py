"""Python's operators on tensors, as calls of ops."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from numbagrad.core.errors import explain
from numbagrad.core.methods import TensorMethods
from numbagrad.core.tensor import Operand, Tensor, method
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.interceptors import in_use
from numbagrad.dispatch.nodes import record
from numbagrad.dispatch.running import Plans

Binary = Callable[[Any, Any], Tensor]

_OPERANDS = (Tensor, int, float, complex, np.generic, np.ndarray)
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")  # Python reflects these by itself
_UNARY = ("neg", "pos", "abs", "invert")


def _with_foreign(function: Binary, x: Tensor, y: Any) -> Tensor:
    """An operator on another library's object. Left to that library, it would lose the gradient."""
    if hasattr(y, "tocsr"):
        raise TypeError(
            f"a Tensor cannot be combined with a sparse {type(y).__name__}; "
            "use to_tensor(matrix.toarray()), or give SciPy x.numpy()"
        )
    if hasattr(type(y), "__array__"):
        return function(x, np.asarray(y))
    return NotImplemented  # type: ignore[no-any-return]


def _operator(symbol: str, function: Binary) -> Binary:
    def operator(x: Tensor, y: Operand) -> Tensor:
        if symbol == "mul" and isinstance(y, np.matrix):
            raise TypeError("* with an np.matrix is ambiguous; use @, or * with np.asarray(matrix)")
        return function(x, y) if isinstance(y, _OPERANDS) else _with_foreign(function, x, y)

    return operator


def _quick(name: str, plans: Plans, general: Binary, reflects: bool) -> Binary:
    """``calling.quick_binary``, less the tests that an operator does not need."""

    def operator(x: Tensor, y: Operand) -> Tensor:
        inputs: tuple[Tensor, ...]
        scalars: tuple[Any, ...]
        if reflects:  # so `y` is no tensor
            op, inputs, scalars = plans.get((type(y), x._layout)), (x,), (y,)
        elif isinstance(y, Tensor):
            op, inputs, scalars = plans.get((x._layout, y._layout)), (x, y), ()
        else:
            op, inputs, scalars = plans.get((x._layout, type(y))), (x,), (y,)
        if op is None or in_use:
            return general(x, y)
        try:
            result: Tensor = op.forward(inputs, scalars)
        except Exception as error:
            explain(error, name)
            raise
        if (x._edge is not None or inputs[-1]._edge is not None) and is_recording():
            record(op, inputs, scalars, result)
        return result

    return operator


def attach_operator(symbol: str, function: Callable[..., Any], plans: Plans | None = None) -> None:
    """Make ``__symbol__``, and its reflected form, call ``function``."""
    if symbol in ("getitem", "setitem"):  # which have no other public path
        method(f"__{symbol}__")(function)
        return
    if symbol in _UNARY:
        setattr(TensorMethods, f"__{symbol}__", function)
        return
    forms = {f"__{symbol}__": _operator(symbol, function)}
    if symbol not in _COMPARISONS:
        forms[f"__r{symbol}__"] = _operator(symbol, lambda x, y: function(y, x))
    for reflects, (name, form) in enumerate(forms.items()):
        method(name)(
            form if plans is None else _quick(function.__name__, plans, form, reflects > 0)
        )
