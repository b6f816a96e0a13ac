"""Functions that allocate a kernel's outputs and call it.

A loop over the operands would cost more than a small kernel does, so the function is written out
for each number of outputs, inputs and scalars.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout
from numbagrad.core.tensor import Tensor, no_room_for

_SOURCE = """
def bind(kernel, allocate, {constants}):
    def launch({parameters}, scalars):
        {unpack}
        try:
            {allocate}
        except MemoryError as error:
            raise no_room_for(layout0, error) from None
        kernel({arguments})
        {wrap}
        return {result}
    return launch
"""
_WRAP = (
    "y{0} = new(Tensor); y{0}._storage = out{0}; y{0}._offset = 0; "
    "y{0}._layout = layout{0}; y{0}._edge = None"
)


def launcher(
    kernel: Kernel, outputs: Sequence[Layout], inputs: int, scalars: int = 0
) -> Callable[..., Any]:
    """``launch(inputs, scalars)``, which gives a new contiguous tensor, or a tuple of several."""
    unpack = f"{_each('x{0},', inputs, ' ')} = inputs" if inputs else ""
    operands = _each("x{0}._storage, x{0}._offset, ", inputs, "")
    result = _each("y{0}", len(outputs), ", ")
    return _bound(kernel, outputs, scalars, "inputs", unpack, operands, result)


def gradient_launcher(
    kernel: Kernel, outputs: Sequence[Layout], saved: int, scalars: int, grads: Sequence[int | None]
) -> Callable[..., Any]:
    """``launch(grad, saved, scalars)``, straight on a node's saved memory; None if that changed.

    Each of ``grads`` is the position of an output, -1 for ``grad`` itself, or None.
    """
    unpack = _each("_, storage{0}, offset{0}, _, version{0} = saved[{0}]", saved, "; ")
    if saved:
        stale = _each("version{0} is None or storage{0}.version != version{0}", saved, " or ")
        unpack += f"\n        if {stale}: return None"
    operands = "grad._storage, grad._offset, " + _each("storage{0}, offset{0}, ", saved, "")
    result = " ".join({None: "None,", -1: "grad,"}.get(at, f"y{at},") for at in grads)
    return _bound(kernel, outputs, scalars, "grad, saved", unpack, operands, result)


def _each(template: str, count: int, separator: str) -> str:
    return separator.join(template.format(i) for i in range(count))


def _bound(kernel: Kernel, outputs: Sequence[Layout], *shape: Any) -> Callable[..., Any]:
    constants = [x for layout in outputs for x in (layout, layout.nbytes)]
    launch: Callable[..., Any] = _binder(len(outputs), *shape)(
        kernel, outputs[0].device.allocate, *constants
    )
    return launch


@functools.cache
def _binder(
    outputs: int, scalars: int, parameters: str, unpack: str, operands: str, result: str
) -> Any:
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
    names: dict[str, Any] = {"new": object.__new__, "Tensor": Tensor, "no_room_for": no_room_for}
    exec(compile(source, "<kernel launch>", "exec"), names)
    return names["bind"]
