"""Tools for a back end, which spare it the insides of formulas and storages."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from numbagrad.backend.device import Storage
from numbagrad.backend.dtypes import Kind
from numbagrad.backend.formula import Formula

Value = TypeVar("Value")


def new_storage(buffer: Any) -> Storage:
    """A storage whose ``buffer`` is the back end's own handle on some memory."""
    storage = Storage()
    storage.buffer, storage.version = buffer, 0
    return storage


def interpret(
    formula: Formula,
    operate: Callable[..., Value],
    tensors: Sequence[Value],
    scalars: Sequence[Value] = (),
) -> list[Value]:
    """The formula's results, by a call of ``operate(name, dtype, *arguments)`` for each step.

    Values are whatever the back end likes: arrays, to compute at once, or the names of variables,
    to write source. ``dtype`` is the NumPy type of the step's result.
    """
    program = formula.lower(native_half=False)
    operands = {"tensor": (tensors, formula.tensors), "scalar": (scalars, formula.scalars)}
    values: list[Value] = []
    for op, dtype, positions, detail in program.instructions:
        kind, args = dtype.numpy, [values[at] for at in positions]
        if op in operands:
            (given, dtypes), (at, part) = operands[op], detail
            whole = dtypes[at].kind is not Kind.COMPLEX
            value = given[at] if whole else operate(("real", "imag")[part], kind, given[at])
        elif op == "constant":
            value = operate(op, kind, _wrapped(detail, kind))
        elif op == "library":
            value = operate("select", kind, args[0], operate(detail, kind, *args[2:]), args[1])
        else:
            value = operate(op, kind, *args)
        values.append(value)
    return [
        operate("complex", dtype.numpy, *[values[at] for at in parts])
        if dtype.kind is Kind.COMPLEX
        else values[parts[0]]
        for dtype, parts in zip(program.outputs, program.results, strict=True)
    ]


def _wrapped(number: Any, dtype: Any) -> Any:
    """An integer constant may be written as its bits, which then lie outside a signed range."""
    if dtype.kind not in "iu":
        return number
    lowest = -1 << 8 * dtype.itemsize - 1 if dtype.kind == "i" else 0
    return (number - lowest) % (1 << 8 * dtype.itemsize) + lowest
