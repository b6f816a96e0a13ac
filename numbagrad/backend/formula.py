"""A typed formula: what a map or reduce kernel computes for each element."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence

from numbagrad.backend import dtypes
from numbagrad.backend.derivative import pull_back
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, Operand, as_expr, cast, substitute, walk
from numbagrad.backend.lowering import Program, lower


@dataclasses.dataclass(frozen=True, eq=False)
class Formula:
    """Expressions of tensor elements and run-time scalars (int64, float64 or complex128)."""

    tensors: tuple[DType, ...]
    scalars: tuple[DType, ...]
    outputs: tuple[Expr, ...]
    _programs: dict[bool, Program] = dataclasses.field(default_factory=dict, repr=False)

    @classmethod
    def trace(
        cls,
        function: Callable[..., Operand | Sequence[Operand]],
        tensors: Sequence[DType],
        scalars: Sequence[DType] = (),
    ) -> Formula:
        """Call ``function`` once, on symbols for the tensors' elements and then the scalars."""
        result = function(*_symbols("tensor", tensors), *_symbols("scalar", scalars))
        values = map(as_expr, result if isinstance(result, Sequence) else [result])
        return cls(tuple(tensors), tuple(scalars), tuple(cast(v, v.dtype) for v in values))

    def lower(self, native_half: bool = True) -> Program:
        """The machine operations. Without ``native_half`` none of them converts float16."""
        if native_half not in self._programs:
            self._programs[native_half] = lower(
                self.tensors, self.scalars, self.outputs, native_half
            )
        return self._programs[native_half]

    def gradient(
        self, given: Sequence[int], wanted: Sequence[int], keeps_output: bool = True
    ) -> tuple[Formula, list[int]]:
        """The formula for the gradients of the ``wanted`` tensors, and what it must be fed.

        Its tensors are the gradients of the ``given`` outputs, then the listed values of this
        formula: its tensors by position, with its output as one more. Its scalars are the same.
        """
        inputs = _symbols("tensor", self.tensors)
        results = [self.outputs[position] for position in given]
        grads = _symbols("upstream", [result.dtype for result in results])
        found = pull_back(results, grads, [inputs[position] for position in wanted])
        outputs = [
            cast(0, self.tensors[position]) if grad is None else grad
            for position, grad in zip(wanted, found, strict=True)
        ]
        values = inputs
        if keeps_output and len(self.outputs) == 1:
            outputs, saved_output = self._reuse_output(outputs)
            values = [*inputs, saved_output]
        used = set(walk(outputs))
        saved = [position for position, value in enumerate(values) if value in used]
        operands = grads + [values[position] for position in saved]
        types = tuple(operand.dtype for operand in operands)
        renamed = substitute(outputs, dict(zip(operands, _symbols("tensor", types), strict=True)))
        return Formula(types, self.scalars, tuple(renamed)), saved

    def copies(self, output: int) -> int | None:
        """The position of the tensor that this output merely repeats, if there is one."""
        value = self.outputs[output]
        return value.detail if value.op == "tensor" else None

    def _reuse_output(self, grads: list[Expr]) -> tuple[list[Expr], Expr]:
        """Read the saved output wherever the gradients would compute it again."""
        (value,) = self.outputs
        saved = Expr("saved", value.dtype)
        if value.op == "cast" and value.dtype in dtypes.HALVES:
            value = value.args[0]
        if value.op in (
            "cast",
            "tensor",
            "constant",
        ):  # as cheap as it gets, and perhaps more exact
            return grads, saved
        return substitute(grads, {value: cast(saved, value.dtype)}), saved


@functools.cache
def conversion(source: DType, target: DType) -> Formula:
    """The formula that copies an element, with a cast if the types differ."""
    return Formula.trace(lambda x: cast(x, target), [source])


def _symbols(role: str, types: Sequence[DType]) -> list[Expr]:
    return [Expr(role, dtype, (), position) for position, dtype in enumerate(types)]
