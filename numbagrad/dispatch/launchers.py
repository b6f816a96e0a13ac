"""Functions that allocate a kernel's outputs and call it.

A loop over the operands would cost more than a small kernel does, so the function is written out
for each number of outputs, inputs and scalars.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import CodeType, FunctionType
from typing import Any

from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout
from numbagrad.core.tensor import Tensor, no_room_for

_SOURCE = """
def launch({parameters}, scalars, kernel, allocate, {constants}):
    {unpack}
    try:
        {allocate}
    except MemoryError as error:
        raise no_room_for(layout0, error) from None
    kernel({arguments})
    {wrap}
    return {result}
"""
_NAMES = {"new": object.__new__, "Tensor": Tensor, "no_room_for": no_room_for}
_WRAP = (
    "y{0} = new(Tensor); y{0}._storage = out{0}; y{0}._offset = 0; "
    "y{0}._layout = layout{0}; y{0}._edge = None"
)


def launcher(
    kernel: Kernel, outputs: Sequence[Layout], inputs: int, scalars: int = 0
) -> Callable[..., Any]:
    """``launch(inputs, scalars)``, which gives a new contiguous tensor, or a tuple of several."""
    return _bound(_forward_code(len(outputs), inputs, scalars), kernel, outputs)


def gradient_launcher(
    kernel: Kernel, outputs: Sequence[Layout], saved: int, scalars: int, grads: Sequence[int | None]
) -> Callable[..., Any]:
    """``launch(grad, saved, scalars)``, straight on a node's saved memory; None if that changed.

    Each of ``grads`` is the position of an output, -1 for ``grad`` itself, or None.
    """
    return _bound(_gradient_code(len(outputs), saved, scalars, tuple(grads)), kernel, outputs)


def _bound(code: CodeType, kernel: Kernel, outputs: Sequence[Layout]) -> Callable[..., Any]:
    """The constants are defaults: a closure would give the garbage collector a cell for each."""
    constants = [kernel, outputs[0].device.allocate]
    for layout in outputs:
        constants += layout, layout.nbytes
    return FunctionType(code, _NAMES, None, tuple(constants))


@functools.cache
def _forward_code(outputs: int, inputs: int, scalars: int) -> CodeType:
    unpack = f"{_each('x{0},', inputs, ' ')} = inputs" if inputs else ""
    operands = _each("x{0}._storage, x{0}._offset, ", inputs, "")
    return _code(outputs, scalars, "inputs", unpack, operands, _each("y{0}", outputs, ", "))


@functools.cache
def _gradient_code(
    outputs: int, saved: int, scalars: int, grads: tuple[int | None, ...]
) -> CodeType:
    unpack = _each("_, storage{0}, offset{0}, _, version{0} = saved[{0}]", saved, "; ")
    if saved:
        stale = _each("version{0} is None or storage{0}.version != version{0}", saved, " or ")
        unpack += f"\n    if {stale}: return None"
    operands = "grad._storage, grad._offset, " + _each("storage{0}, offset{0}, ", saved, "")
    result = " ".join({None: "None,", -1: "grad,"}.get(at, f"y{at},") for at in grads)
    return _code(outputs, scalars, "grad, saved", unpack, operands, result)


def _each(template: str, count: int, separator: str) -> str:
    return separator.join(template.format(i) for i in range(count))


def _code(
    outputs: int, scalars: int, parameters: str, unpack: str, operands: str, result: str
) -> CodeType:
    source = _SOURCE.format(
        constants=_each("layout{0}, nbytes{0}", outputs, ", "),
        parameters=parameters,
        unpack=unpack,
        allocate=_each("out{0} = allocate(nbytes{0})", outputs, "; "),
        arguments=_each("out{0}, 0, ", outputs, "")
        + operands
        + _each("scalars[{0}]", scalars, ", "),
        wrap=_each(_WRAP, outputs, "; "),
        result=result,
    )
    return function_code(source, "<kernel launch>")


def function_code(source: str, filename: str) -> CodeType:
    """That of the one function that ``source`` defines."""
    module = compile(source, filename, "exec")
    return next(constant for constant in module.co_consts if isinstance(constant, CodeType))
