"""Functions that allocate a kernel's outputs and call it.

A loop over the operands would cost more than a small kernel does, so the function is written out
for each number of outputs, inputs and scalars.
"""

from __future__ import annotations

import functools
import itertools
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
    {launch}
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


def parts_launcher(parts: Sequence[tuple[Kernel, int]], output: Layout) -> Callable[..., Any]:
    """``launcher``, where each input has a kernel that writes to the output at its own offset."""
    return _bound(_parts_code(len(parts)), tuple(itertools.chain(*parts)), [output])


def split_launcher(
    parts: Sequence[tuple[Kernel, int]], outputs: Sequence[Layout]
) -> Callable[..., Any]:
    """The reverse: each output has a kernel that reads the input at its own offset."""
    return _bound(_split_code(len(parts)), tuple(itertools.chain(*parts)), outputs)


def gradient_launcher(
    kernel: Kernel, outputs: Sequence[Layout], saved: int, scalars: int, grads: Sequence[int | None]
) -> Callable[..., Any]:
    """``launch(grad, saved, scalars)``, straight on a node's saved memory; None if that changed.

    Each of ``grads`` is the position of an output, -1 for ``grad`` itself, or None.
    """
    return _bound(_gradient_code(len(outputs), saved, scalars, tuple(grads)), kernel, outputs)


def _bound(code: CodeType, kernel: Any, outputs: Sequence[Layout]) -> Callable[..., Any]:
    """The constants are defaults: a closure would give the garbage collector a cell for each."""
    constants: list[Any] = [kernel, outputs[0].device.allocate]
    for layout in outputs:
        constants += layout, layout.nbytes
    return FunctionType(code, _NAMES, None, tuple(constants))


@functools.cache
def _forward_code(outputs: int, inputs: int, scalars: int) -> CodeType:
    launch = _launch(outputs, _each("x{0}._storage, x{0}._offset, ", inputs, ""), scalars)
    return _code(outputs, "inputs", _unpacking(inputs), launch, _each("y{0}", outputs, ", "))


@functools.cache
def _parts_code(inputs: int) -> CodeType:
    launch = _each("kernel[2*{0}](out0, kernel[2*{0}+1], x{0}._storage, x{0}._offset)", inputs, ";")
    return _code(1, "inputs", _unpacking(inputs), launch, "y0")


@functools.cache
def _split_code(outputs: int) -> CodeType:
    each = "kernel[2*{0}](out{0}, 0, x0._storage, x0._offset + kernel[2*{0}+1])"
    launch, result = _each(each, outputs, ";"), _each("y{0},", outputs, " ")
    return _code(outputs, "inputs", _unpacking(1), launch, result)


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
    return _code(outputs, "grad, saved", unpack, _launch(outputs, operands, scalars), result)


def _each(template: str, count: int, separator: str) -> str:
    return separator.join(template.format(i) for i in range(count))


def _unpacking(inputs: int) -> str:
    return f"{_each('x{0},', inputs, ' ')} = inputs" if inputs else ""


def _launch(outputs: int, operands: str, scalars: int) -> str:
    written, numbers = _each("out{0}, 0, ", outputs, ""), _each("scalars[{0}]", scalars, ", ")
    return f"kernel({written}{operands}{numbers})"


def _code(outputs: int, parameters: str, unpack: str, launch: str, result: str) -> CodeType:
    source = _SOURCE.format(
        constants=_each("layout{0}, nbytes{0}", outputs, ", "),
        parameters=parameters,
        unpack=unpack,
        allocate=_each("out{0} = allocate(nbytes{0})", outputs, "; "),
        launch=launch,
        wrap=_each(_WRAP, outputs, "; "),
        result=result,
    )
    return function_code(source, "<kernel launch>")


def function_code(source: str, filename: str) -> CodeType:
    """That of the one function that ``source`` defines."""
    module = compile(source, filename, "exec")
    return next(constant for constant in module.co_consts if isinstance(constant, CodeType))
