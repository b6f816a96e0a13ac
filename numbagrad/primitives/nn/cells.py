"""The arithmetic of recurrent cells, after their two matrix products, and one step of a cell."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from numbagrad.backend import dtypes, maths
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast, where
from numbagrad.backend.formula import Formula
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.formulas import Map
from numbagrad.primitives.joining import divided
from numbagrad.primitives.matmul import product

Exprs = Sequence[Expr]


class Weights(NamedTuple):
    """The matrices are ``[gates * hidden, inputs]``."""

    weight_ih: Tensor
    weight_hh: Tensor
    bias_ih: Tensor
    bias_hh: Tensor


class Cell(NamedTuple):
    """Its first state is its output, and is what ``weight_hh`` multiplies.

    ``advance(x, h, old)`` gets each gate's product with the input and with the state. It gives the
    new states, and notes for ``retreat(grads, notes, old, new)``. That gives the gradients of the
    products, then those that reach the old states directly. Unless the products are kept ``apart``,
    they are only added, and so have one gradient between them.
    """

    name: str
    gates: int
    states: int
    notes: int
    apart: bool
    advance: Callable[[Exprs, Exprs, Exprs], tuple[Exprs, Exprs]]
    retreat: Callable[[Exprs, Exprs, Exprs, Exprs], tuple[Exprs, Sequence[Expr | float]]]


def _simple(activation: Callable[[Expr], Expr], pull: Callable[[Expr, Expr], Expr]) -> Cell:
    return Cell(
        "simple_rnn",
        gates=1,
        states=1,
        notes=0,
        apart=False,
        advance=lambda x, h, old: ([activation(x[0] + h[0])], []),
        retreat=lambda grads, notes, old, new: ([pull(grads[0], new[0])], [0]),
    )


SIMPLE = {
    "tanh": _simple(maths.tanh, lambda grad, out: grad * (1 - out * out)),
    "relu": _simple(lambda x: where(x <= 0, 0, x), lambda grad, out: where(out > 0, grad, 0)),
}


def _advance_lstm(x: Exprs, h: Exprs, old: Exprs) -> tuple[Exprs, Exprs]:
    admit, forget, emit = (maths.sigmoid(x[gate] + h[gate]) for gate in (0, 1, 3))
    candidate = maths.tanh(x[2] + h[2])
    memory = forget * old[1] + admit * candidate
    return [emit * maths.tanh(memory), memory], [admit, forget, candidate, emit]


def _retreat_lstm(
    grads: Exprs, notes: Exprs, old: Exprs, new: Exprs
) -> tuple[Exprs, Sequence[Expr | float]]:
    (admit, forget, candidate, emit), squashed = notes, maths.tanh(new[1])
    for_memory = grads[1] + grads[0] * emit * (1 - squashed * squashed)
    for_gates = [
        for_memory * candidate * (admit * (1 - admit)),
        for_memory * old[1] * (forget * (1 - forget)),
        for_memory * admit * (1 - candidate * candidate),
        grads[0] * squashed * (emit * (1 - emit)),
    ]
    return for_gates, [0, for_memory * forget]


LSTM = Cell("lstm", 4, 2, 4, False, _advance_lstm, _retreat_lstm)


def _advance_gru(x: Exprs, h: Exprs, old: Exprs) -> tuple[Exprs, Exprs]:
    reset, keep = (maths.sigmoid(x[gate] + h[gate]) for gate in (0, 1))
    candidate = maths.tanh(x[2] + reset * h[2])
    return [(old[0] - candidate) * keep + candidate], [reset, keep, candidate, h[2]]


def _retreat_gru(grads: Exprs, notes: Exprs, old: Exprs, new: Exprs) -> tuple[Exprs, Exprs]:
    (grad,), (reset, keep, candidate, recalled) = grads, notes
    for_candidate = grad * (1 - keep) * (1 - candidate * candidate)
    for_reset = for_candidate * recalled * (reset * (1 - reset))
    for_keep = grad * (old[0] - candidate) * (keep * (1 - keep))
    shared = [for_reset, for_keep]
    return [*shared, for_candidate, *shared, for_candidate * reset], [grad * keep]


GRU = Cell("gru", 3, 1, 4, True, _advance_gru, _retreat_gru)


@functools.cache
def _step_formula(cell: Cell, types: tuple[DType, ...]) -> Formula:
    common = functools.reduce(dtypes.promote, types)

    def new_states(*symbols: Expr) -> Exprs:
        values, gates = [cast(x, dtypes.computed_in(common)) for x in symbols], cell.gates
        new, _ = cell.advance(values[:gates], values[gates : 2 * gates], values[2 * gates :])
        return [cast(state, common) for state in new]

    return Formula.trace(new_states, types)


def step(cell: Cell, x: Tensor, states: Sequence[Tensor], weights: Weights) -> list[Tensor]:
    """The states after one input, as a composite."""
    operands = []
    for source, weight, bias in zip((x, states[0]), weights[:2], weights[2:], strict=True):
        gates = product(source, weight, bias.contiguous(), flip_y=True)
        sizes = [gates.shape[-1] // cell.gates] * cell.gates
        operands += divided(gates, sizes, gates.ndim - 1) if cell.gates > 1 else [gates]
    # A projected LSTM's output is narrower than its gates, and only the product reads it.
    operands += [states[-1]] * cell.states
    formula = _step_formula(cell, tuple(operand._layout.dtype for operand in operands))
    new = dispatch(Map, operands, cell.name, formula)
    return list(new) if cell.states > 1 else [new]
